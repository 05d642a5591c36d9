//! `cargo xtask package`, without the wait for optimised builds.

use anyhow::Result;

use crate::context::Context;
use crate::packages;

pub(super) fn run(_: &Context) -> Result<()> {
    packages::ALL.iter().try_for_each(|package| {
        let cx = Context::new()?;
        cx.sh.set_var("PARLEY_PROFILE", "dev");
        (package.run)(&cx)
    })
}
