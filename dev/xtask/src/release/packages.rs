//! `cargo xtask package`, without the wait for optimised builds.

use anyhow::Result;

use crate::context::Context;
use crate::packages;

pub(super) fn run(cx: &Context) -> Result<()> {
    packages::ALL.iter().try_for_each(|package| (package.run)(&cx.fresh()?))
}
