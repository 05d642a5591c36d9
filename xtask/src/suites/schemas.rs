//! The JSON Schemas agree with the vectors and with what the program sends.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    let python = cx.python()?;
    Ok(cmd!(cx.sh, "{python} -m pytest -q -p no:asyncio schemas/tests").env("PARLEY", cx.parley()?).run()?)
}
