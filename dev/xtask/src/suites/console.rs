//! The console: its committed WebAssembly and a fresh build against the vectors, then the page in a browser.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;
use crate::postgres::Server;

const ALL: &str = "servers/tests/console/*.test.mjs";

pub(super) fn run(cx: &Context) -> Result<()> {
    cx.require("chromium", "chromium")?;
    super::npm::build(cx)?;
    let fresh = cx.target.join("wasm32-unknown-unknown/wasm-dev/parley_protocol_wasm_console.wasm");
    cmd!(cx.sh, "node --test servers/tests/console/rules.test.mjs").env("PARLEY_RULES", fresh).run()?;
    browse(cx, ALL)
}

pub(crate) fn run_in_firefox(cx: &Context) -> Result<()> {
    cx.require("firefox-esr", "firefox-esr")?;
    cx.sh.set_var("PARLEY_BROWSER", "firefox");
    browse(cx, ALL)
}

/// The other files are about a home's own console.
pub(crate) fn run_on_postgres(cx: &Context) -> Result<()> {
    cx.require("chromium", "chromium")?;
    let _server = Server::start(cx)?;
    ["authority", "inbox"].iter().try_for_each(|name| browse(cx, &ALL.replace('*', name)))
}

fn browse(cx: &Context, pattern: &str) -> Result<()> {
    cx.require("script", "bsdutils")?;
    cx.require("openssl", "openssl")?;
    super::npm::build(cx)?;
    let tests = cx.files(pattern)?;
    // They mostly wait, and one of them for a whole minute.
    Ok(cmd!(cx.sh, "node --test --test-concurrency=3 {tests...}").env("PARLEY", cx.parley()?).run()?)
}
