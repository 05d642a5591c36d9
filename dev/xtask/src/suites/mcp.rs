//! `parley mcp` under the official TypeScript and Python clients, in both families of MCP revisions.

use anyhow::Result;
use xshell::cmd;

use super::npm;
use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    cx.sh.set_var("PARLEY", cx.parley()?);
    npm::build(cx)?;
    cmd!(cx.sh, "node --test servers/tests/bridge/bridge.test.mjs").run()?;
    let python = cx.python()?;
    Ok(cmd!(cx.sh, "{python} -m pytest --quiet servers/tests/bridge").run()?)
}
