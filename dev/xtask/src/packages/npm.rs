//! The library's tarball and this platform's. A new project runs an example and the demo.

use anyhow::{Result, ensure};
use xshell::cmd;

use super::{check_demo, leave_checkout, notices, shelf};
use crate::context::Context;
use crate::suites::npm;

pub(super) fn run(cx: &Context) -> Result<()> {
    npm::build(cx)?;
    let shelf = shelf(cx, "npm")?;
    notices::write(cx, "", &["cli", "wasm"])?;
    cmd!(cx.sh, "node wasm/tarballs.mjs {shelf}").run()?;

    let _outside = leave_checkout(cx)?;
    cx.sh.write_file("package.json", r#"{"type": "module"}"#)?;
    let tarballs = cx.sh.read_dir(shelf)?;
    cmd!(cx.sh, "npm install --omit=optional --prefer-offline --no-audit --no-fund {tarballs...}").run()?;
    let mut ours = cx.sh.read_dir("node_modules")?;
    ours.retain(|folder| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("parley-protocol")));
    ensure!(ours.len() == 2, "the tarballs installed {ours:?}");
    ours.iter().try_for_each(|folder| notices::check(cx, folder))?;
    cx.sh.copy_file(cx.root.join("examples/typescript/decide.ts"), ".")?;
    let readme = cx.sh.read_file("node_modules/parley-protocol/README.md")?;
    ensure!(readme.contains(&cx.sh.read_file("decide.ts")?), "the package lacks its own README");
    let tsx = cx.root.join("node_modules/.bin/tsx");
    let output = cmd!(cx.sh, "{tsx} decide.ts").read()?;
    ensure!(output.contains("REQUIRE_APPROVAL"), "decide.ts printed: {output}");
    // Offline, so that npx could not fetch the name instead.
    check_demo(cmd!(cx.sh, "npx --offline parley-protocol"))
}
