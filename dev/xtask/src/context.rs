//! What suites share: a shell at the root of the checkout, its programs and one Python environment.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fmt};

use anyhow::{Context as _, Result, ensure};
use xshell::{Shell, cmd};

/// Each suite gets its own, so it may change the shell's folder and variables freely.
pub(crate) struct Context {
    pub(crate) sh: Shell,
    pub(crate) root: PathBuf,
    /// Every cargo that a suite starts builds here, whatever its workspace.
    pub(crate) target: PathBuf,
}

impl Context {
    pub(crate) fn new() -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).context("xtask is not in dev/")?.to_owned();
        let target = env::var_os("CARGO_TARGET_DIR").map_or(Ok(root.join("target")), std::path::absolute)?;
        let sh = Shell::new()?;
        sh.change_dir(&root);
        sh.set_var("CARGO_TARGET_DIR", &target);
        if let Some(folder) = env::var_os("PARLEY_EXTRA_VECTORS") {
            sh.set_var("PARLEY_EXTRA_VECTORS", std::path::absolute(folder)?);
        }
        Ok(Self { sh, root, target })
    }

    /// Finds a system program on `PATH`. Without it the suite is skipped, or in CI fails.
    pub(crate) fn require(&self, program: &str, package: &str) -> Result<PathBuf> {
        let path = self.sh.var_os("PATH").unwrap_or_default();
        let found = env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file());
        Ok(found.ok_or_else(|| Missing::new(program, package))?)
    }

    /// Builds a debug program. Naming a test gives it the features of `cargo test --workspace`, so nothing compiles twice.
    pub(crate) fn build(&self, program: &str) -> Result<PathBuf> {
        let manifest = self.root.join("Cargo.toml");
        cmd!(self.sh, "cargo build --manifest-path {manifest} --workspace --bin {program} --test commands").run()?;
        Ok(self.target.join("debug").join(program))
    }

    pub(crate) fn parley(&self) -> Result<PathBuf> {
        self.build("parley")
    }

    pub(crate) fn conformance(&self) -> Result<PathBuf> {
        self.build("parley-conformance")
    }

    /// Builds the whole `bindings` workspace, so that its slow generators are built with one set of features.
    pub(crate) fn build_bindings(&self) -> Result<PathBuf> {
        let manifest = self.root.join("bindings/Cargo.toml");
        cmd!(self.sh, "cargo build --manifest-path {manifest} --workspace").run()?;
        Ok(self.target.join("debug"))
    }

    /// Runs every vector through a program that reads `OP JSON` lines and writes one answer a line.
    pub(crate) fn check_vectors(&self, driver: &[impl AsRef<OsStr>]) -> Result<()> {
        let runner = self.conformance()?;
        Ok(cmd!(self.sh, "{runner} run -- {driver...}").run()?)
    }

    /// Checks that a page has code in `language`, and that all of it is quoted from `source`, which a suite runs.
    pub(crate) fn check_page(&self, page: &str, language: &str, source: &str) -> Result<()> {
        let text = self.sh.read_file(self.root.join(page))?;
        let code = self.sh.read_file(self.root.join(source))?;
        let opening = format!("```{language}\n");
        let blocks: Vec<&str> = text.split(&opening).skip(1).filter_map(|rest| rest.split("```").next()).collect();
        ensure!(!blocks.is_empty() && blocks.iter().all(|block| code.contains(block)), "{page} differs from {source}");
        Ok(())
    }

    /// The interpreter of `target/venv`, which holds `dev/xtask/requirements.txt`.
    pub(crate) fn python(&self) -> Result<PathBuf> {
        let venv = self.target.join("venv");
        let python = venv.join("bin/python");
        let installed = venv.join("requirements.txt");
        let wanted = self.root.join("dev/xtask/requirements.txt");
        if self.sh.read_file(&installed).ok() != Some(self.sh.read_file(&wanted)?) {
            let system = self.require("python3", "python3-venv")?;
            cmd!(self.sh, "{system} -m venv {venv}").run()?;
            cmd!(self.sh, "{python} -m pip install --quiet --disable-pip-version-check -r {wanted}").run()?;
            self.sh.copy_file(wanted, installed)?;
        }
        Ok(python)
    }

    /// The checkout's files that match a git pathspec, new ones included and ignored ones not.
    pub(crate) fn files(&self, pattern: &str) -> Result<Vec<PathBuf>> {
        let root = &self.root;
        let list = cmd!(self.sh, "git -C {root} ls-files -z --cached --others --exclude-standard {pattern}").read()?;
        Ok(list.split_terminator('\0').map(|file| root.join(file)).filter(|file| file.exists()).collect())
    }
}

/// Does `job` unless this run already has, with success.
pub(crate) fn once(done: &AtomicBool, job: impl FnOnce() -> Result<()>) -> Result<()> {
    if !done.load(Ordering::Relaxed) {
        job()?;
        done.store(true, Ordering::Relaxed);
    }
    Ok(())
}

/// Something that only the system's package manager can supply is not installed.
#[derive(Debug)]
pub(crate) struct Missing(String);

impl Missing {
    pub(crate) fn new(what: &str, package: &str) -> Self {
        Self(format!("{what} IS MISSING: install {package}"))
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}
