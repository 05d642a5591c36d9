//! `cargo xtask`: every test and linter, with all that they need set up under `target/`.

mod api;
mod context;
mod ignored;
mod links;
mod lint;
mod packages;
mod postgres;
mod release;
mod steps;
mod suites;
mod toolchain;

use std::env;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Result;

use crate::steps::Step;

fn main() -> ExitCode {
    forget_own_package();
    name_this_run();
    let arguments: Vec<String> = env::args().skip(1).collect();
    let outcome: Result<bool> = match arguments.split_first() {
        Some((task, [])) if task == "test" => steps::run_together(task, suites::ALL),
        Some((task, [])) if task == "lint" => steps::run_together(task, lint::ALL),
        Some((task, names)) if task == "test" => steps::run(suites::ALL, names),
        Some((task, names)) if task == "lint" => steps::run(lint::ALL, names),
        Some((task, names)) if task == "release-check" => steps::run(release::ALL, names),
        Some((task, names)) if task == "package" => packages::run(names),
        Some((task, [])) if task == "api" => steps::run(api::RECORD, &[]),
        _ => Err(anyhow::anyhow!(
            "cargo xtask test [SUITE…]            {}\n\
             cargo xtask lint [LINTER…]           {}\n\
             cargo xtask release-check [CHECK…]   {}\n\
             cargo xtask package [KIND…]          {}\n\
             cargo xtask api",
            Step::names(suites::ALL),
            Step::names(lint::ALL),
            Step::names(release::ALL),
            Step::names(packages::ALL),
        )),
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::from(2)
        }
    }
}

/// `cargo run` describes this package in variables that some build scripts watch, so passing them on forces rebuilds.
fn forget_own_package() {
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            // SAFETY: no other thread has started.
            unsafe { env::remove_var(name) };
        }
    }
}

/// The steps' own processes inherit the name, and know by it what this run has already built.
fn name_this_run() {
    if env::var_os(context::RUN).is_none() {
        // SAFETY: no other thread has started.
        unsafe { env::set_var(context::RUN, format!("{:?}", SystemTime::now())) };
    }
}
