//! The public API, as text. The suite `api` compares it with `dev/api/`, and `cargo xtask api` records it there.

mod commands;
mod kotlin;
mod routes;
mod rust;

use std::path::Path;

use anyhow::{Context as _, Result};
use xshell::cmd;

use crate::context::Context;
use crate::steps::Step;
use crate::suites::{npm, python};

type Snapshot = (&'static str, fn(&Context) -> Result<String>);

const SNAPSHOTS: [Snapshot; 6] = [
    ("rust.txt", rust::describe),
    ("typescript.txt", typescript),
    ("python.txt", python),
    ("c.txt", c),
    ("commands.txt", commands::describe),
    ("routes.txt", routes::describe),
];

/// Its generator is slow to build, so the release check `kotlin` compares this one.
const KOTLIN: Snapshot = ("kotlin.txt", kotlin::describe);

pub(crate) const RECORD: &[Step] = &[Step::new("api", record)];

fn record(cx: &Context) -> Result<()> {
    write(cx, &cx.root.join("dev/api"), &[&SNAPSHOTS[..], &[KOTLIN]].concat())
}

pub(crate) fn check(cx: &Context) -> Result<()> {
    compare(cx, &SNAPSHOTS)
}

pub(crate) fn check_kotlin(cx: &Context) -> Result<()> {
    compare(cx, &[KOTLIN])
}

fn compare(cx: &Context, snapshots: &[Snapshot]) -> Result<()> {
    let folder = cx.sh.create_temp_dir()?;
    let current = folder.path();
    for file in cx.sh.read_dir("dev/api")? {
        cx.sh.copy_file(file, current)?;
    }
    write(cx, current, snapshots)?;
    cmd!(cx.sh, "git --no-pager diff --no-index dev/api {current}")
        .run()
        .context("the API changed. A line that went may break a user's program; if none does, run `cargo xtask api`")
}

fn write(cx: &Context, folder: &Path, snapshots: &[Snapshot]) -> Result<()> {
    for (name, describe) in snapshots {
        cx.sh.write_file(folder.join(name), describe(cx)?.trim().to_owned() + "\n")?;
    }
    Ok(())
}

fn typescript(cx: &Context) -> Result<String> {
    npm::build(cx)?;
    Ok(cmd!(cx.sh, "node dev/xtask/api/typescript.mjs").read()?)
}

fn python(cx: &Context) -> Result<String> {
    let python = python::install(cx)?;
    Ok(cmd!(cx.sh, "{python} dev/xtask/api/python.py").read()?)
}

fn c(cx: &Context) -> Result<String> {
    let header = cx.sh.read_file("include/parley.h")?;
    let bare = regex::Regex::new(r"(?s)/\*.*?\*/|//[^\n]*")?.replace_all(&header, "");
    Ok(bare.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
}
