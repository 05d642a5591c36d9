//! pip installs the wheel, the sdist and a git URL outside the checkout. Each runs a decision, a guard and the demo.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use xshell::cmd;

use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    let (outside, tools) = (cx.sh.create_temp_dir()?, cx.python()?);
    cx.sh.change_dir(outside.path());
    cx.sh.set_var("PARLEY_HOME", outside.path().join("home"));
    cx.sh.set_var("MATURIN_PEP517_ARGS", "--profile dev");
    let [wheel, sdist] = [package(cx, "wheel")?, package(cx, "sdist")?];
    let git = format!("git+file://{}#subdirectory=python", cx.root.display());
    for example in ["decide.py", "guarded.py"] {
        cx.sh.copy_file(cx.root.join("examples/python").join(example), example)?;
    }
    cmd!(cx.sh, "{tools} -m venv venv").run()?;
    let bin = outside.path().join("venv/bin");
    install_and_run(cx, &bin, &wheel)?;
    install_from_source(cx, &bin, &sdist)?;
    // Only the sdist could lack some of the program's source, so the clone is spared compiling it.
    cx.sh.set_var("PARLEY_PROGRAM", cx.parley()?);
    install_from_source(cx, &bin, &git)?;

    let without_rust = cmd!(cx.sh, "{bin}/python -m pip install --no-cache-dir {sdist}").env("PATH", outside.path());
    let refusal = without_rust.ignore_status().read_stderr()?;
    ensure!(refusal.contains("https://rustup.rs"), "an install without Rust said: {refusal}");
    Ok(())
}

/// Builds the `wheel` or the `sdist` from the checkout.
fn package(cx: &Context, kind: &str) -> Result<String> {
    let (python, project) = (cx.python()?, cx.root.join("python"));
    cmd!(cx.sh, "{python} -m build --no-isolation --{kind} --outdir {kind} {project}").run()?;
    Ok(cx.sh.read_dir(kind)?.pop().context("the build made no package")?.display().to_string())
}

/// A copy of the source shares the checkout's compiled dependencies. A wrapper gives its own crates other file names.
fn install_from_source(cx: &Context, bin: &Path, source: &str) -> Result<()> {
    let installed = {
        let _wrapper = cx.sh.push_env("RUSTC_WORKSPACE_WRAPPER", cx.require("env", "coreutils")?);
        install_and_run(cx, bin, source)
    };
    // The library and the program keep their names, and the checkout must not take the copy's for its own.
    let library = format!("libparley_python{}", std::env::consts::DLL_SUFFIX);
    cx.sh.remove_path(cx.target.join("debug/deps").join(library))?;
    cx.parley()?;
    installed
}

fn install_and_run(cx: &Context, bin: &Path, source: &str) -> Result<()> {
    let python = bin.join("python");
    cmd!(cx.sh, "{python} -m pip install --quiet --no-cache-dir {source}").run()?;
    let output = cmd!(cx.sh, "{python} decide.py").read()?;
    ensure!(output.starts_with("REQUIRE_APPROVAL") && output.ends_with("approved"), "{source} printed: {output}");
    let output = cmd!(cx.sh, "{python} guarded.py").read()?;
    ensure!(output.starts_with("booked\n✗ consent_required"), "{source} printed: {output}");
    let output = cmd!(cx.sh, "{bin}/parley demo").read()?;
    ensure!(output.contains("All of that was real"), "{source}'s demo printed: {output}");
    cmd!(cx.sh, "{python} -m pip uninstall --quiet --yes parley-protocol").run()?;
    ensure!(!bin.join("parley").exists(), "uninstalling {source} left the program behind");
    Ok(())
}
