//! pip installs the wheel, the sdist and a git URL outside the checkout, and each runs a decision and a guard.

use std::path::Path;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use xshell::cmd;

use super::python::package;
use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    // Cargo judges freshness by the files' times, and an sdist's are otherwise years old.
    cx.sh.set_var("SOURCE_DATE_EPOCH", SystemTime::UNIX_EPOCH.elapsed()?.as_secs().to_string());
    let [wheel, sdist] = [package(cx, "build")?, package(cx, "sdist")?].map(|file| file.display().to_string());
    let git = format!("git+file://{}#subdirectory=python", cx.root.display());

    let (outside, system) = (cx.sh.create_temp_dir()?, cx.python()?);
    cx.sh.change_dir(outside.path());
    for example in ["decide.py", "guarded.py"] {
        cx.sh.copy_file(cx.root.join("examples/python").join(example), example)?;
    }
    cmd!(cx.sh, "{system} -m venv venv").run()?;
    let python = outside.path().join("venv/bin/python");

    // The copies share the checkout's compiled dependencies. A wrapper gives their own crates other file names, all
    // but the library itself, which is removed so that the checkout does not take it for its own.
    cx.sh.set_var("MATURIN_PEP517_ARGS", "--profile dev");
    cx.sh.set_var("RUSTC_WORKSPACE_WRAPPER", cx.require("env", "coreutils")?);
    let installed = [&wheel, &sdist, &git].into_iter().try_for_each(|source| install_and_run(cx, &python, source));
    let library = format!("libparley_python{}", std::env::consts::DLL_SUFFIX);
    cx.sh.remove_path(cx.target.join("debug/deps").join(library))?;
    installed?;

    // Without Rust, maturin fetches a toolchain. Told not to, it must say what to install.
    let without_rust = cmd!(cx.sh, "{python} -m pip install --no-cache-dir {sdist}").env("PATH", outside.path());
    let refusal = without_rust.env("MATURIN_NO_INSTALL_RUST", "1").ignore_status().read_stderr()?;
    ensure!(refusal.contains("https://rustup.rs"), "an install without Rust said: {refusal}");
    Ok(())
}

fn install_and_run(cx: &Context, python: &Path, source: &str) -> Result<()> {
    cmd!(cx.sh, "{python} -m pip install --quiet --no-cache-dir {source}").run()?;
    let output = cmd!(cx.sh, "{python} decide.py").read()?;
    ensure!(output.starts_with("REQUIRE_APPROVAL") && output.ends_with("approved"), "{source} printed: {output}");
    let output = cmd!(cx.sh, "{python} guarded.py").read()?;
    ensure!(output.starts_with("booked\n✗ consent_required"), "{source} printed: {output}");
    Ok(cmd!(cx.sh, "{python} -m pip uninstall --quiet --yes parley-protocol").run()?)
}
