//! `parley mcp` under the official TypeScript and Python clients, in both families of MCP revisions.

use anyhow::Result;
use xshell::cmd;

use super::npm;
use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    cx.sh.set_var("PARLEY", cx.parley()?);
    npm::build(cx)?;
    let files = ["bridge", "typed", "budget"].map(|name| format!("servers/tests/bridge/{name}.test.mjs"));
    cmd!(cx.sh, "node --test {files...}").run()?;
    let python = cx.python()?;
    Ok(cmd!(cx.sh, "{python} -m pytest --quiet servers/tests/bridge").run()?)
}
