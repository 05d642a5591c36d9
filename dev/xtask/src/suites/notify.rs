//! Messages to the person, from the program and the SDKs, against a real ntfy server and independent receivers.

use anyhow::Result;
use xshell::cmd;

use super::{npm, python};
use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    let ntfy = cx.target.join("ntfy");
    cx.conda(&ntfy, "ntfy", &["ntfy"])?;
    npm::build(cx)?;
    cx.sh.set_var("PARLEY_NTFY", ntfy.join("bin/ntfy"));
    cx.sh.set_var("PARLEY_PYTHON", python::install(cx)?);
    cx.sh.set_var("PARLEY_BIN", cx.parley()?);
    let tests = cx.files("servers/tests/notify/*.test.mjs")?;
    Ok(cmd!(cx.sh, "node --test --test-concurrency=1 {tests...}").run()?)
}
