//! The unit, integration and doc tests of the root workspace.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    Ok(cmd!(cx.sh, "cargo test --workspace --no-fail-fast").run()?)
}
