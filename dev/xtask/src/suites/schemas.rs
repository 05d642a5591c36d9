//! The JSON Schemas agree with the vectors and with what the program sends, and the specification's examples run.

use anyhow::Result;
use xshell::cmd;

use super::{npm, python};
use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    npm::build(cx)?;
    let python = python::install(cx)?;
    Ok(cmd!(cx.sh, "{python} -m pytest -q -p no:asyncio vectors/schemas/tests").env("PARLEY", cx.parley()?).run()?)
}
