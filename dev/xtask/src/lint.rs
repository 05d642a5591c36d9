//! The linters. Each finds its own files, so a new workspace or Python project needs no entry here.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use xshell::cmd;

use crate::context::Context;
use crate::steps::Step;
use crate::suites::npm;

pub(crate) const ALL: &[Step] = &[
    Step::new("clippy", clippy),
    Step::new("js", js),
    Step::new("mypy", mypy),
    Step::new("ruff", ruff),
    Step::new("rustfmt", rustfmt),
    Step::new("links", crate::links::run),
];

fn rustfmt(cx: &Context) -> Result<()> {
    let files = cx.files("*.rs")?;
    cmd!(cx.sh, "rustfmt --check --edition 2024 {files...}").secret().run().context("see the differences above")
}

fn clippy(cx: &Context) -> Result<()> {
    in_each(cx, "*Cargo.toml", "[workspace]", |cx| {
        let targets = if cx.sh.path_exists("memory.x") {
            cx.cross_compile("thumbv7em-none-eabihf")?
        } else if cx.sh.current_dir().ends_with("bench") {
            // The release check `peers` lints the rest.
            vec!["--all-targets".into(), "--features=authority,openapi,service".into()]
        } else {
            vec!["--all-targets".into()]
        };
        // Named in full, because cargo would look for it in rustup's folder before a conda toolchain's.
        let clippy = cx.require("cargo-clippy", "clippy")?;
        Ok(cmd!(cx.sh, "{clippy} clippy --workspace --keep-going {targets...} -- -D warnings").run()?)
    })
}

fn ruff(cx: &Context) -> Result<()> {
    let python = cx.python()?;
    let checked = cmd!(cx.sh, "{python} -m ruff check").run();
    cmd!(cx.sh, "{python} -m ruff format --check").run()?;
    Ok(checked?)
}

fn mypy(cx: &Context) -> Result<()> {
    let python = cx.python()?;
    in_each(cx, "*pyproject.toml", "[tool.mypy]", |cx| Ok(cmd!(cx.sh, "{python} -m mypy").run()?))
}

fn js(cx: &Context) -> Result<()> {
    npm::build(cx)?;
    Ok(cmd!(cx.sh, "npm run lint").run()?)
}

/// Runs `lint` beside each file that matches `pattern` and has the table `header`, whatever fails.
fn in_each(cx: &Context, pattern: &str, header: &str, lint: impl Fn(&Context) -> Result<()>) -> Result<()> {
    let mut failed: Vec<PathBuf> = Vec::new();
    for file in cx.files(pattern)? {
        if cx.sh.read_file(&file)?.lines().any(|line| line == header) {
            let name = file.strip_prefix(&cx.root)?;
            println!("--- {}", name.display());
            let inner = cx.fresh()?;
            inner.sh.change_dir(file.with_file_name(""));
            if let Err(error) = lint(&inner) {
                eprintln!("{error:#}");
                failed.push(name.to_owned());
            }
        }
    }
    ensure!(failed.is_empty(), "in {failed:?}");
    Ok(())
}
