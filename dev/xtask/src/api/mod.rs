//! The public API, as text. The suite `api` compares it with `dev/api/`, and `cargo xtask api` records it there.

mod commands;
mod kotlin;
mod routes;
mod rust;

use anyhow::{Context as _, Result};
use xshell::cmd;

use crate::context::Context;
use crate::steps::Lane::Main;
use crate::steps::Step;
use crate::suites::{npm, python};

type Describe = fn(&Context) -> Result<String>;

const SNAPSHOTS: [(&str, Describe); 7] = [
    ("rust.txt", rust::describe),
    ("typescript.txt", typescript),
    ("python.txt", python),
    ("c.txt", c),
    ("kotlin.txt", kotlin::describe),
    ("commands.txt", commands::describe),
    ("routes.txt", routes::describe),
];

pub(crate) const RECORD: &[Step] = &[Step::new(Main, "api", |cx| write(cx, &cx.root.join("dev/api")))];

pub(crate) fn check(cx: &Context) -> Result<()> {
    let folder = cx.sh.create_temp_dir()?;
    let current = folder.path();
    write(cx, current)?;
    cmd!(cx.sh, "git --no-pager diff --no-index dev/api {current}")
        .run()
        .context("the API changed. A line that went may break a user's program; if none does, run `cargo xtask api`")
}

fn write(cx: &Context, folder: &std::path::Path) -> Result<()> {
    for (name, describe) in SNAPSHOTS {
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
