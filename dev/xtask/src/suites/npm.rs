//! The npm package: its API, sockets and stores, its tarball in Node, Chromium, Vite and workerd, and an install from git.

use std::sync::atomic::AtomicBool;

use anyhow::Result;
use xshell::cmd;

use crate::context::{Context, once};
use crate::postgres::Server;

pub(super) fn run(cx: &Context) -> Result<()> {
    cx.require("chromium", "chromium")?;
    cx.conformance()?;
    build(cx)?;
    cx.parley()?;
    // One that has a SQLite of its own.
    let later = cx.target.join("node");
    cx.conda(&later, "node", &["nodejs=24"])?;
    cx.sh.set_var("PARLEY_TEST_LATER_NODE", later.join("bin/node"));
    let _server = Server::start(cx)?;
    Ok(cmd!(cx.sh, "npm test").run()?)
}

pub(super) fn driver(cx: &Context) -> Result<Vec<String>> {
    build(cx)?;
    Ok(vec!["node".into(), cx.root.join("wasm/test/calls.mjs").display().to_string()])
}

/// Installs the locked dependencies, unless they are installed, and builds the package, unoptimised and without the program.
pub(crate) fn build(cx: &Context) -> Result<()> {
    static BUILT: AtomicBool = AtomicBool::new(false);
    let npm = cx.require("npm", "Node.js")?;
    let _root = cx.sh.push_dir(&cx.root);
    // `npm ci` would compile the SQLite addon again each time, and optimised that takes 85 s. This runs `prepare` too.
    let unoptimised = [("CFLAGS", "-O0"), ("CXXFLAGS", "-O0"), ("PARLEY_PROFILE", "dev")];
    let install = cmd!(cx.sh, "{npm} install --no-save --no-audit --no-fund");
    once(&BUILT, || Ok(install.envs(unoptimised).env("PARLEY_PROGRAM", "none").run()?))
}
