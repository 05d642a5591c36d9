//! The Rust tests that need more than cargo. They are marked `#[ignore]`, and a suite finds its own by their names.

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::context::Context;

pub(crate) const POSTGRES: &str = "postgres";
pub(crate) const OIDC: &str = "openid_connect";
pub(crate) const OPENAPI: &str = "openapi::";
pub(crate) const SIGNATURES: &str = "a_million_random_cases";

/// Not a test, but a process that tests start.
const REPLICA: &str = "processes::replica";

/// Not a test either, but a measurement of a list that its user brings.
const MEASUREMENT: &str = "share_of_a_list_that_runs_alone";

/// Runs those whose names hold `filter`, from the build that `cargo test --workspace` makes.
pub(crate) fn run(cx: &Context, filter: &str, flags: &[&str]) -> Result<()> {
    ensure!(!list(cx, &[&[filter], flags].concat())?.is_empty(), "no ignored test has {filter} in its name");
    Ok(cmd!(cx.sh, "cargo test --workspace --tests --no-fail-fast -- --ignored {filter} {flags...}").run()?)
}

pub(crate) fn check_each_has_a_suite(cx: &Context) -> Result<()> {
    let strays = list(
        cx,
        &[POSTGRES, OIDC, OPENAPI, SIGNATURES, REPLICA, MEASUREMENT].map(|filter| ["--skip", filter]).concat(),
    )?;
    ensure!(strays.is_empty(), "no suite runs these ignored tests: {strays:?}. See dev/xtask/src/ignored.rs");
    Ok(())
}

fn list(cx: &Context, flags: &[&str]) -> Result<Vec<String>> {
    let listing = cmd!(cx.sh, "cargo test --quiet --workspace --tests -- --ignored --list {flags...}").read()?;
    Ok(listing.lines().filter_map(|line| line.strip_suffix(": test")).map(String::from).collect())
}
