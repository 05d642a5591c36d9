//! The library's tarball and this platform's. A new project runs an example and the demo.

use anyhow::{Result, ensure};
use xshell::cmd;

use super::{check_demo, leave_checkout, profile, shelf};
use crate::context::Context;
use crate::suites::npm;

pub(super) fn run(cx: &Context) -> Result<()> {
    npm::build(cx)?;
    let shelf = shelf(cx, "npm")?;
    cmd!(cx.sh, "node wasm/tarballs.mjs {shelf}").env("PARLEY_PROFILE", profile(cx)).run()?;

    let _outside = leave_checkout(cx)?;
    cx.sh.write_file("package.json", r#"{"type": "module"}"#)?;
    let tarballs = cx.sh.read_dir(shelf)?;
    cmd!(cx.sh, "npm install --omit=optional --prefer-offline --no-audit --no-fund {tarballs...}").run()?;
    cx.sh.copy_file(cx.root.join("examples/typescript/decide.ts"), ".")?;
    let tsx = cx.root.join("node_modules/.bin/tsx");
    let output = cmd!(cx.sh, "{tsx} decide.ts").read()?;
    ensure!(output.contains("REQUIRE_APPROVAL"), "decide.ts printed: {output}");
    // Offline, so that npx could not fetch the name instead.
    check_demo(cmd!(cx.sh, "npx --offline parley-protocol"))
}
