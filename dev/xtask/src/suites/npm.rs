//! The npm package: its API, sockets, stores and adapters, and its tarball in Node, Chromium, Vite, workerd and esbuild.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;
use crate::postgres::Server;

pub(crate) fn run(cx: &Context) -> Result<()> {
    cx.require("chromium", "chromium")?;
    build(cx)?;
    cx.conformance()?;
    cx.parley()?;
    // One that has a SQLite of its own.
    let later = cx.target.join("node");
    cx.conda(&later, "node", &["nodejs=24"])?;
    cx.sh.set_var("PARLEY_TEST_LATER_NODE", later.join("bin/node"));
    let _server = Server::start(cx)?;
    Ok(cmd!(cx.sh, "npm test").run()?)
}

/// The tarball in a Next.js application, with each of its bundlers.
pub(crate) fn run_in_next(cx: &Context) -> Result<()> {
    cx.require("chromium", "chromium")?;
    build(cx)?;
    let _server = Server::start(cx)?;
    Ok(cmd!(cx.sh, "node --test wasm/test/release/next.test.mjs").run()?)
}

pub(super) fn driver(cx: &Context) -> Result<Vec<String>> {
    build(cx)?;
    Ok(vec!["node".into(), cx.root.join("wasm/test/calls.mjs").display().to_string()])
}

/// Installs the locked dependencies, unless they are installed, and builds the package without the program.
pub(crate) fn build(cx: &Context) -> Result<()> {
    cx.once("npm", |cx| {
        let npm = cx.require("npm", "Node.js")?;
        // The build script would add the target itself, but perhaps while another step is adding one.
        cx.cross_compile("wasm32-unknown-unknown")?;
        // `npm ci` would compile the SQLite addon again each time, and optimised that takes 85 s. This runs `prepare` too.
        let unoptimised = [("CFLAGS", "-O0"), ("CXXFLAGS", "-O0")];
        let install = cmd!(cx.sh, "{npm} install --no-save --no-audit --no-fund");
        Ok(install.envs(unoptimised).env("PARLEY_PROGRAM", "none").run()?)
    })
}
