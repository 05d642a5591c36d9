//! The vectors are what their generator writes, and `parley call` passes them.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    let python = cx.python()?;
    cx.sh.change_dir("vectors");
    cmd!(cx.sh, "{python} -m generate --check").run()?;
    cx.check_vectors(&driver(cx)?)
}

pub(super) fn driver(cx: &Context) -> Result<Vec<String>> {
    Ok(vec![cx.parley()?.display().to_string(), "call".into()])
}
