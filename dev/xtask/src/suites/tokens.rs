//! The token benchmark: its scripts do their tasks, and its page gives what it measures.

use anyhow::Result;
use xshell::cmd;

use super::npm;
use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    cx.sh.set_var("PARLEY", cx.parley()?);
    npm::build(cx)?;
    Ok(cmd!(cx.sh, "node --import tsx dev/bench/tokens/main.ts --check docs/project/tokens.md").run()?)
}
