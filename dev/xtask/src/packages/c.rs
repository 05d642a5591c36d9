//! The C archive: header, libraries and a pkg-config file. Unpacked anywhere, its README builds the example.

use std::env::consts::{ARCH, OS};

use anyhow::{Result, ensure};
use xshell::cmd;

use super::{leave_checkout, notices, shelf};
use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    let make = cx.require("make", "make")?;
    cx.require("pkg-config", "pkg-config")?;
    let name = format!("libparley-{}-{OS}-{ARCH}", env!("CARGO_PKG_VERSION"));
    let archive = shelf(cx, "c")?.join(format!("{name}.tar.gz"));
    let stage = cx.sh.create_temp_dir()?;
    let stage = stage.path();
    let beside_itself = "PREFIX=$${pcfiledir}/../..";
    cmd!(cx.sh, "{make} --silent -C bindings/c all install ROOT={stage}/{name} {beside_itself}").run()?;
    for file in ["LICENSE", "bindings/c/README.md"] {
        cx.sh.copy_file(file, stage.join(&name))?;
    }
    let examples = cx.sh.create_dir(stage.join(&name).join("examples"))?;
    for file in cx.files("examples/c/*")? {
        cx.sh.copy_file(file, &examples)?;
    }
    cx.sh.copy_file(notices::write(cx, "bindings", &["c"])?, stage.join(&name))?;
    cmd!(cx.sh, "tar -czf {archive} -C {stage} {name}").run()?;

    let outside = leave_checkout(cx)?;
    cmd!(cx.sh, "tar -xzf {archive}").run()?;
    notices::check(cx, &outside.path().join(&name))?;
    let _inside = cx.sh.push_dir(name);
    let readme = cx.sh.read_file("README.md")?;
    let steps = readme.split("```sh\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap_or_default();
    let output = cmd!(cx.sh, "sh -ec {steps}").read()?;
    ensure!(output.starts_with("1200 cents: ordered\n"), "order.c printed:\n{output}");
    Ok(())
}
