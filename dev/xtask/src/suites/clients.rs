//! `parley protect` with the real coding agents, against a scripted model.

use anyhow::Result;
use xshell::cmd;

use super::npm;
use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    cx.sh.set_var("PARLEY_CLIENTS", "claude-code");
    run_with(cx, "--omit=optional")
}

pub(crate) fn run_all(cx: &Context) -> Result<()> {
    run_with(cx, "--include=optional")
}

fn run_with(cx: &Context, choice: &str) -> Result<()> {
    npm::build(cx)?;
    let tests = cx.root.join("cli/tests/clients");
    cmd!(cx.sh, "npm install --prefix {tests} {choice} --no-save --ignore-scripts --no-audit --no-fund").run()?;
    Ok(cmd!(cx.sh, "node --test {tests}/protect.test.mjs").env("PARLEY_BIN", cx.parley()?).run()?)
}
