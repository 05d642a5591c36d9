//! The OpenAPI adapter against published documents, and against Prism as a mock that validates requests.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;
use crate::ignored;

/// The tests of the largest documents, some of which only a release check installs.
const GITHUB: &str = "openapi::real::github_";
const VENDORS: &str = "openapi::vendors::";

pub(super) fn run(cx: &Context) -> Result<()> {
    install(cx, "--omit=optional")?;
    let mut flags = vec!["--show-output", "--skip", GITHUB, "--skip", VENDORS];
    if cx.sh.var_os("PARLEY_EXTRA_OPENAPI_CASES").is_none() {
        println!("Left out: extra_cases, since PARLEY_EXTRA_OPENAPI_CASES is not set.");
        flags.extend(["--skip", "extra_cases"]);
    }
    ignored::run(cx, ignored::OPENAPI, &flags)
}

pub(crate) fn run_vendors(cx: &Context) -> Result<()> {
    install(cx, "--include=optional")?;
    ignored::run(cx, GITHUB, &[VENDORS, "--show-output"])?;
    super::npm::build(cx)?;
    Ok(cmd!(cx.sh, "node --test servers/tests/bridge/vendors.test.mjs").env("PARLEY_BIN", cx.parley()?).run()?)
}

fn install(cx: &Context, choice: &str) -> Result<()> {
    let npm = cx.require("npm", "Node.js")?;
    let documents = cx.root.join("rules/openapi/tests/documents");
    Ok(cmd!(cx.sh, "{npm} install --prefix {documents} {choice} --no-save --ignore-scripts --no-audit --no-fund")
        .run()?)
}
