//! A project outside the checkout depends on `parley-protocol` by git URL, and runs the main job.
//!
//! Cargo fetches the last commit, so uncommitted changes are not tested.

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::context::Context;
use crate::packages::leave_checkout;

pub(crate) const PROGRAM: &str = include_str!("git_dependency/main.rs");

pub(super) fn run(cx: &Context) -> Result<()> {
    let commit = cmd!(cx.sh, "git rev-parse HEAD").read()?;
    let root = cx.root.display();
    let _project = leave_checkout(cx)?;
    cmd!(cx.sh, "cargo init --quiet --name user --vcs none").run()?;
    let url = format!("file://{root}");
    cmd!(cx.sh, "cargo add parley-protocol --git {url} --rev {commit} --no-default-features").run()?;
    cx.sh.write_file("src/main.rs", PROGRAM)?;

    let tree = cmd!(cx.sh, "cargo tree --prefix none").read()?;
    let ours = tree.lines().filter_map(|line| line.split(' ').next()).filter(|name| name.starts_with("parley"));
    let ours: Vec<&str> = ours.collect();
    ensure!(ours == ["parley-protocol", "parley-protocol-core"], "with no features it still takes {ours:?}");

    // Without debug information, as in this workspace, most dependencies are already built.
    check_output(&cmd!(cx.sh, "cargo run").env("CARGO_PROFILE_DEV_DEBUG", "false").read()?)
}

pub(crate) fn check_output(output: &str) -> Result<()> {
    ensure!(output == "1200: ALLOW\n5200: REQUIRE_APPROVAL", "the project printed:\n{output}");
    Ok(())
}
