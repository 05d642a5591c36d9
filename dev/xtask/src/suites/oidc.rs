//! A login at a real OpenID Connect provider.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;
use crate::ignored;

pub(super) fn run(cx: &Context) -> Result<()> {
    cmd!(cx.sh, "npm ci --ignore-scripts --prefix servers/tests/provider").run()?;
    ignored::run(cx, ignored::OIDC, &[])
}
