//! The C archive: header, libraries and a pkg-config file. Unpacked anywhere, it builds the example.

use std::env::consts::{ARCH, OS};

use anyhow::{Result, ensure};
use xshell::cmd;

use super::{leave_checkout, notices, shelf};
use crate::context::Context;

pub(super) fn run(cx: &Context) -> Result<()> {
    let make = cx.require("make", "make")?;
    let pkg_config = cx.require("pkg-config", "pkg-config")?;
    let name = format!("libparley-{}-{OS}-{ARCH}", env!("CARGO_PKG_VERSION"));
    let archive = shelf(cx, "c")?.join(format!("{name}.tar.gz"));
    let stage = cx.sh.create_temp_dir()?;
    let stage = stage.path();
    let beside_itself = "PREFIX=$${pcfiledir}/../..";
    cmd!(cx.sh, "{make} --silent -C bindings/c all install ROOT={stage}/{name} {beside_itself}").run()?;
    cx.sh.copy_file("LICENSE", stage.join(&name))?;
    cx.sh.copy_file(notices::write(cx, "bindings", &["c"])?, stage.join(&name))?;
    cmd!(cx.sh, "tar -czf {archive} -C {stage} {name}").run()?;

    let outside = leave_checkout(cx)?;
    cmd!(cx.sh, "tar -xzf {archive}").run()?;
    notices::check(cx, &outside.path().join(&name))?;
    for file in ["order.c", "sample.h"] {
        cx.sh.copy_file(cx.root.join("examples/c").join(file), file)?;
    }
    let libraries = outside.path().join(name).join("lib");
    let flags = cmd!(cx.sh, "{pkg_config} --cflags --libs parley").env("PKG_CONFIG_PATH", libraries.join("pkgconfig"));
    let flags = shell_words::split(&flags.read()?)?;
    cmd!(cx.sh, "cc order.c {flags...} -Wl,-rpath,{libraries} -o order").run()?;
    let order = outside.path().join("order");
    let output = cmd!(cx.sh, "{order}").read()?;
    ensure!(output.starts_with("1200 cents: ordered\n"), "order.c printed:\n{output}");
    Ok(())
}
