//! `cargo xtask release-check`: what is too slow for CI. The checks share `target/`, so they run one at a time.

mod agentdojo;
pub(crate) mod git_dependency;
pub(crate) mod kotlin;
mod packages;
mod python_git;
mod signatures;

use anyhow::Result;
use xshell::cmd;

use crate::context::Context;
use crate::steps::Step;
use crate::suites::{clients, console, npm, openapi, python, same_bytes};

pub(crate) const ALL: &[Step] = &[
    Step::optimised("npm", npm::run),
    Step::optimised("sizes", sizes),
    Step::optimised("console", console_rules),
    Step::optimised("python", python::run),
    Step::optimised("same-bytes", |cx| same_bytes::run_with(cx, &[kotlin::driver])),
    Step::new("console-firefox", console::run_in_firefox),
    Step::new("console-postgres", console::run_on_postgres),
    Step::new("clients", clients::run_all),
    Step::new("kotlin", kotlin::run),
    Step::new("vendors", openapi::run_vendors),
    Step::new("signatures", signatures::run),
    Step::new("seeds", seeds),
    Step::new("planted-bugs", |cx| Ok(cmd!(cx.sh, "dev/simulation/plant.sh").run()?)),
    Step::new("agentdojo", agentdojo::run),
    Step::new("peers", peers),
    Step::new("git-dependency", git_dependency::run),
    Step::new("next", npm::run_in_next),
    Step::new("npm-git", npm_git),
    Step::new("python-git", python_git::run),
    Step::new("packages", packages::run),
];

fn sizes(cx: &Context) -> Result<()> {
    npm::build(cx)?;
    Ok(cmd!(cx.sh, "node --test wasm/test/release/sizes.test.mjs").run()?)
}

/// The page's WebAssembly, built as the committed one is.
fn console_rules(cx: &Context) -> Result<()> {
    let fresh = cx.target.join("console-rules.wasm");
    cmd!(cx.sh, "node wasm/console/build.mjs {fresh}").run()?;
    let tests = ["rules", "module"].map(|name| format!("servers/tests/console/{name}.test.mjs"));
    Ok(cmd!(cx.sh, "node --test {tests...}").env("PARLEY_RULES", fresh).run()?)
}

fn seeds(cx: &Context) -> Result<()> {
    Ok(cmd!(cx.sh, "cargo run --release --package parley-protocol-simulation -- 0..10000").run()?)
}

/// Builds the benchmarks with the engines that they are compared with, and lints them in the same pass.
fn peers(cx: &Context) -> Result<()> {
    let build = cmd!(cx.sh, "cargo build --manifest-path dev/bench/Cargo.toml --all-features --keep-going");
    Ok(build.env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver").env("CLIPPY_ARGS", "-Dwarnings").run()?)
}

fn npm_git(cx: &Context) -> Result<()> {
    npm::build(cx)?;
    cx.parley()?;
    Ok(cmd!(cx.sh, "node --test wasm/test/release/git.test.mjs").run()?)
}
