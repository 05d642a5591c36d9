//! The console: its committed WebAssembly and a fresh build against the vectors, then the page in Chromium.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    cx.require("chromium", "chromium")?;
    cx.require("script", "bsdutils")?;
    cx.require("openssl", "openssl")?;
    super::npm::build(cx)?;
    let fresh = cx.target.join("wasm32-unknown-unknown/wasm-dev/parley_protocol_wasm_console.wasm");
    cmd!(cx.sh, "node --test servers/tests/console/rules.test.mjs").env("PARLEY_RULES", fresh).run()?;
    let tests = cx.files("servers/tests/console/*.test.mjs")?;
    Ok(cmd!(cx.sh, "node --test {tests...}").env("PARLEY", cx.parley()?).run()?)
}
