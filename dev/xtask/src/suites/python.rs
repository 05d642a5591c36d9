//! The Python package, installed, over real sockets and databases.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use xshell::cmd;

use crate::context::Context;
use crate::postgres;

pub(crate) fn run(cx: &Context) -> Result<()> {
    cx.check_vectors(&driver(cx)?)?;
    // Run from the root, where `import parley` can only find the installed package.
    let python = cx.python()?;
    cmd!(cx.sh, "{python} -m mypy.stubtest parley._native").run()?;
    let _server = postgres::Server::start(cx)?;
    // Unoptimised, a thousand take over a minute.
    let users = if cx.profile == "dev" { "50" } else { "1000" };
    Ok(cmd!(cx.sh, "{python} -m pytest --quiet python/tests").env("PARLEY_TEST_USERS", users).run()?)
}

pub(super) fn driver(cx: &Context) -> Result<Vec<String>> {
    let python = install(cx)?;
    Ok([python, cx.root.join("python/tests/call_lines.py")].map(|path| path.display().to_string()).into())
}

/// Installs the package, without the program, into `target/venv`, and returns that interpreter.
pub(crate) fn install(cx: &Context) -> Result<PathBuf> {
    let python = cx.python()?;
    cx.once("python", |cx| if cx.profile == "dev" { copy_files(cx, &python) } else { install_wheel(cx, &python) })?;
    Ok(python)
}

/// Takes the module from the workspace's build. maturin would compile every crate again, with fewer features.
fn copy_files(cx: &Context, python: &Path) -> Result<()> {
    let module = cx.build(&format!("{DLL_PREFIX}parley_python{DLL_SUFFIX}"))?;
    let installed = installed(cx, python)?;
    cx.sh.remove_path(&installed)?;
    cmd!(cx.sh, "cp -R python/parley {installed}").run()?;
    Ok(cx.sh.copy_file(module, installed.join("_native.abi3.so"))?)
}

fn install_wheel(cx: &Context, python: &Path) -> Result<()> {
    let folder = cx.sh.create_temp_dir()?;
    let folder = folder.path();
    let profile = &cx.profile;
    cmd!(cx.sh, "{python} -m maturin build --profile {profile} --manifest-path python/Cargo.toml --out {folder}")
        .run()?;
    // Files that were copied there could hide one that the wheel lacks.
    cx.sh.remove_path(installed(cx, python)?)?;
    let wheel = cx.sh.read_dir(folder)?.pop().context("maturin made no wheel")?;
    Ok(cmd!(cx.sh, "{python} -m pip install --quiet --force-reinstall --no-deps {wheel}").run()?)
}

fn installed(cx: &Context, python: &Path) -> Result<PathBuf> {
    let question = "import sysconfig; print(sysconfig.get_path('platlib'))";
    Ok(Path::new(&cmd!(cx.sh, "{python} -c {question}").read()?).join("parley"))
}
