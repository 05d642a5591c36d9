//! A login at a real OpenID Connect provider.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    cmd!(cx.sh, "npm ci --ignore-scripts --prefix servers/tests/provider").run()?;
    Ok(cmd!(cx.sh, "cargo test --workspace --test commands -- --ignored openid_connect").run()?)
}
