//! The Python package, tested as the wheel that it ships in.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::{Context as _, Result};
use xshell::cmd;

use crate::context::{Context, once};
use crate::postgres;

pub(super) fn run(cx: &Context) -> Result<()> {
    cx.check_vectors(&driver(cx)?)?;
    // Run from the root, where `import parley` can only find the installed wheel.
    let python = cx.python()?;
    cmd!(cx.sh, "{python} -m mypy.stubtest parley._native").run()?;
    let _server = postgres::Server::start(cx)?;
    Ok(cmd!(cx.sh, "{python} -m pytest --quiet python/tests").run()?)
}

pub(super) fn driver(cx: &Context) -> Result<Vec<String>> {
    let python = install(cx)?;
    Ok([python, cx.root.join("python/tests/call_lines.py")].map(|path| path.display().to_string()).into())
}

/// Installs a debug wheel, without the program, into `target/venv`, and returns that interpreter.
pub(crate) fn install(cx: &Context) -> Result<PathBuf> {
    static INSTALLED: AtomicBool = AtomicBool::new(false);
    let (python, manifest) = (cx.python()?, cx.root.join("python/Cargo.toml"));
    once(&INSTALLED, || {
        let folder = cx.sh.create_temp_dir()?;
        let folder = folder.path();
        cmd!(cx.sh, "{python} -m maturin build --manifest-path {manifest} --out {folder}").run()?;
        let wheel = cx.sh.read_dir(folder)?.pop().context("maturin made no wheel")?;
        cmd!(cx.sh, "{python} -m pip install --quiet --force-reinstall --no-deps {wheel}").run()?;
        Ok(())
    })?;
    Ok(python)
}
