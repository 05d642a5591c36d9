//! What suites share: a shell at the root of the checkout, its programs and one Python environment.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use anyhow::{Context as _, Result, ensure};
use xshell::{Shell, cmd};

/// The variable that names one run of `cargo xtask`.
pub(crate) const RUN: &str = "PARLEY_XTASK_RUN";

/// Every library and program. Naming a test gives them the features of `cargo test --workspace`, so nothing compiles twice.
pub(crate) const WORKSPACE: [&str; 5] = ["--workspace", "--lib", "--bins", "--test", "seeds"];

/// Each suite gets its own, so it may change the shell's folder and variables freely.
pub(crate) struct Context {
    pub(crate) sh: Shell,
    pub(crate) root: PathBuf,
    /// Every cargo that a suite starts builds here, whatever its workspace.
    pub(crate) target: PathBuf,
    /// The Cargo profile of the packages: `dev` in the suites. The build scripts read it as `PARLEY_PROFILE`.
    pub(crate) profile: String,
}

impl Context {
    pub(crate) fn new(profile: &str) -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).context("xtask is not in dev/")?.to_owned();
        let target = env::var_os("CARGO_TARGET_DIR").map_or(Ok(root.join("target")), std::path::absolute)?;
        let sh = Shell::new()?;
        sh.change_dir(&root);
        sh.set_var("CARGO_TARGET_DIR", &target);
        sh.set_var("PARLEY_PROFILE", profile);
        // The Python module suits any Python, and links to none, as when maturin builds it.
        sh.set_var("PYO3_BUILD_EXTENSION_MODULE", "1");
        sh.set_var("PYO3_NO_PYTHON", "1");
        if let Some(folder) = env::var_os("PARLEY_EXTRA_VECTORS") {
            sh.set_var("PARLEY_EXTRA_VECTORS", std::path::absolute(folder)?);
        }
        Ok(Self { sh, root, target, profile: profile.into() })
    }

    /// One with none of the changes that were made to this one's shell.
    pub(crate) fn fresh(&self) -> Result<Self> {
        Self::new(&self.profile)
    }

    /// Waits until no other step holds `name`, and holds it as long as the result lasts.
    pub(crate) fn lock(&self, name: &str) -> Result<File> {
        let file = File::create(self.sh.create_dir(self.target.join("xtask"))?.join(format!("{name}.lock")))?;
        file.lock()?;
        Ok(file)
    }

    /// Does `job` in a fresh context, unless this run already has, with success. Other steps that need it wait.
    pub(crate) fn once(&self, name: &str, job: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let _lock = self.lock(name)?;
        let stamp = self.target.join("xtask").join(name);
        let done = format!("{} {}", env::var(RUN)?, self.profile);
        if self.sh.read_file(&stamp).ok().as_ref() != Some(&done) {
            self.sh.remove_path(&stamp)?;
            job(&self.fresh()?)?;
            self.sh.write_file(stamp, done)?;
        }
        Ok(())
    }

    /// Finds a system program on `PATH`. Without it the suite is skipped, or in CI fails.
    pub(crate) fn require(&self, program: &str, package: &str) -> Result<PathBuf> {
        let path = self.sh.var_os("PATH").unwrap_or_default();
        let found = env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file());
        Ok(found.ok_or_else(|| Missing::new(program, package))?)
    }

    /// Builds the root workspace, unoptimised, and returns the path of one of its programs or libraries.
    pub(crate) fn build(&self, file: &str) -> Result<PathBuf> {
        self.once("workspace", |cx| Ok(cmd!(cx.sh, "cargo build {WORKSPACE...}").run()?))?;
        Ok(self.target.join("debug").join(file))
    }

    pub(crate) fn parley(&self) -> Result<PathBuf> {
        self.build("parley")
    }

    pub(crate) fn conformance(&self) -> Result<PathBuf> {
        self.build("parley-conformance")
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
        self.once("venv", |cx| {
            if cx.sh.read_file(&installed).ok() != Some(cx.sh.read_file(&wanted)?) {
                let system = cx.require("python3", "python3-venv")?;
                cmd!(cx.sh, "{system} -m venv {venv}").run()?;
                let flags = ["--quiet", "--no-compile", "--disable-pip-version-check"];
                cmd!(cx.sh, "{python} -m pip install {flags...} -r {wanted}").run()?;
                cx.sh.copy_file(wanted, installed)?;
            }
            Ok(())
        })?;
        Ok(python)
    }

    /// The checkout's files that match a git pathspec, new ones included and ignored ones not.
    pub(crate) fn files(&self, pattern: &str) -> Result<Vec<PathBuf>> {
        let root = &self.root;
        let list = cmd!(self.sh, "git -C {root} ls-files -z --cached --others --exclude-standard {pattern}").read()?;
        Ok(list.split_terminator('\0').map(|file| root.join(file)).filter(|file| file.exists()).collect())
    }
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
