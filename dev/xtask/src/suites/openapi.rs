//! The OpenAPI adapter against published documents, and against Prism as a mock that validates requests.

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    let npm = cx.require("npm", "Node.js")?;
    let documents = cx.root.join("rules/openapi/tests/documents");
    cmd!(cx.sh, "{npm} install --prefix {documents} --no-save --ignore-scripts --no-audit --no-fund").run()?;
    let skip =
        if std::env::var_os("PARLEY_EXTRA_OPENAPI_CASES").is_some() { &[][..] } else { &["--skip", "extra_cases"] };
    // With `--workspace` this is the build that the suite `rust` made.
    Ok(cmd!(cx.sh, "cargo test --workspace --test commands -- --ignored --show-output openapi:: {skip...}").run()?)
}
