//! The wheel and the sdist. Installed in a new environment, each runs a decision, a guard and the demo.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use xshell::{TempDir, cmd};

use super::{check_demo, leave_checkout, notices, shelf};
use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    let shelf = shelf(cx, "python")?;
    let tools = cx.python()?;
    let project = cx.root.join("python");
    notices::write(cx, "", &["cli", "python"])?;
    let user = Environment::new(cx)?;
    cmd!(cx.sh, "{tools} -m build --no-isolation --wheel --sdist --outdir {shelf} {project}").run()?;
    let files: Vec<String> = cx.sh.read_dir(shelf)?.iter().map(|file| file.display().to_string()).collect();
    let built = |ending| files.iter().find(|file| file.ends_with(ending)).context("the build left a package out");

    user.try_package(built(".whl")?)?;
    user.try_source(built(".tar.gz")?)?;
    let bin = &user.bin;
    let sdist = built(".tar.gz")?;
    let without_rust = cmd!(cx.sh, "{bin}/python -m pip install --no-cache-dir {sdist}").env("PATH", bin);
    let refusal = without_rust.ignore_status().read_stderr()?;
    ensure!(refusal.contains("https://rustup.rs"), "an install without Rust said: {refusal}");
    Ok(())
}

/// A user's virtual environment, outside the checkout.
pub(crate) struct Environment<'a> {
    cx: &'a Context,
    bin: PathBuf,
    _folder: TempDir,
}

impl<'a> Environment<'a> {
    pub(crate) fn new(cx: &'a Context) -> Result<Self> {
        let tools = cx.python()?;
        let folder = leave_checkout(cx)?;
        cx.sh.set_var("MATURIN_PEP517_ARGS", format!("--profile {}", cx.profile));
        for example in ["decide.py", "guarded.py"] {
            cx.sh.copy_file(cx.root.join("examples/python").join(example), example)?;
        }
        cmd!(cx.sh, "{tools} -m venv venv").run()?;
        Ok(Self { cx, bin: folder.path().join("venv/bin"), _folder: folder })
    }

    /// A copy of the source shares the checkout's compiled dependencies. A wrapper gives its own crates other file names.
    pub(crate) fn try_source(&self, source: &str) -> Result<()> {
        let cx = self.cx;
        let installed = {
            let _wrapper = cx.sh.push_env("RUSTC_WORKSPACE_WRAPPER", cx.require("env", "coreutils")?);
            self.try_package(source)
        };
        // The library keeps its name, and the checkout must not take the copy's for its own.
        let library = format!("libparley_python{}", std::env::consts::DLL_SUFFIX);
        for profile in ["debug", "release"] {
            cx.sh.remove_path(cx.target.join(profile).join("deps").join(&library))?;
        }
        installed
    }

    fn try_package(&self, source: &str) -> Result<()> {
        let sh = &self.cx.sh;
        let bin = &self.bin;
        cmd!(sh, "{bin}/python -m pip install --quiet --no-cache-dir {source}").run()?;
        if source.ends_with(".whl") {
            notices::check(self.cx, &bin.with_file_name("share/doc/parley-protocol"))?;
        }
        let question =
            "from importlib.metadata import metadata; print(metadata('parley-protocol').json['description'])";
        let readme = cmd!(sh, "{bin}/python -c {question}").read()?;
        ensure!(readme.contains(&sh.read_file("decide.py")?), "{source} lacks its own README");
        let output = cmd!(sh, "{bin}/python decide.py").read()?;
        ensure!(output.starts_with("REQUIRE_APPROVAL") && output.ends_with("approved"), "{source} printed: {output}");
        let output = cmd!(sh, "{bin}/python guarded.py").read()?;
        ensure!(output.starts_with("booked\n✗ consent_required"), "{source} printed: {output}");
        check_demo(cmd!(sh, "{bin}/parley"))?;
        cmd!(sh, "{bin}/python -m pip uninstall --quiet --yes parley-protocol").run()?;
        ensure!(!bin.join("parley").exists(), "uninstalling {source} left the program behind");
        Ok(())
    }
}
