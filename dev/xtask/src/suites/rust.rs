//! The unit, integration and doc tests of the root workspace.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;
use crate::ignored;

pub(super) fn run(cx: &Context) -> Result<()> {
    // Other suites are waiting for this part of the build.
    cx.parley()?;
    cmd!(cx.sh, "cargo test --workspace --no-fail-fast").run()?;
    ignored::check_each_has_a_suite(cx)
}
