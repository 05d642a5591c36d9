//! The gates with the official MCP, x402 and A2A packages.

use anyhow::Result;
use xshell::cmd;

use super::{npm, python};
use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    npm::build(cx)?;
    cx.sh.set_var("PARLEY_PYTHON", python::install(cx)?);
    cx.sh.set_var("PARLEY_BIN", cx.parley()?);
    let tests = cx.files("servers/tests/gates/*.test.mjs")?;
    Ok(cmd!(cx.sh, "node --test --test-concurrency=1 {tests...}").run()?)
}
