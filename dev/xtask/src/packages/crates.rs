//! The crates. A workspace made only of their contents runs the demo, and a project that depends on them.

use anyhow::{Context as _, Result, ensure};
use xshell::cmd;

use super::{check_demo, leave_checkout, shelf};
use crate::context::Context;
use crate::release::git_dependency;

pub(super) fn run(cx: &Context) -> Result<()> {
    let shelf = shelf(cx, "crates")?;
    let scratch = cx.sh.create_temp_dir()?;
    let scratch = scratch.path();
    // Cargo's own check would compile the dependencies again for each crate's features.
    cmd!(cx.sh, "cargo package --workspace --no-verify --allow-dirty --exclude-lockfile --target-dir {scratch}")
        .args(unpublished(cx)?.iter().flat_map(|name| ["--exclude", name]))
        .run()?;

    let _outside = leave_checkout(cx)?;
    let version = env!("CARGO_PKG_VERSION");
    let profile = &cx.profile;
    let mut manifest = format!("[workspace]\nresolver = '3'\nmembers = ['*-{version}', 'user']\n[patch.crates-io]\n");
    for file in cx.sh.read_dir(scratch.join("package"))? {
        let name = file.file_name().and_then(|name| name.to_str()).context("a crate has no name")?;
        if let Some(name) = name.strip_suffix(&format!("-{version}.crate")) {
            cx.sh.copy_file(&file, &shelf)?;
            // With the archive's fixed times, cargo would take an earlier build for current.
            cmd!(cx.sh, "tar -xmzf {file}").quiet().run()?;
            ensure!(cx.sh.read_file(format!("{name}-{version}/LICENSE"))?.contains("Apache"), "{name} has no licence");
            manifest += &format!("{name}.path = '{name}-{version}'\n");
        }
    }
    // With the checkout's profiles and versions, the dependencies are already built.
    let ours = cx.sh.read_file(cx.root.join("Cargo.toml"))?;
    cx.sh.write_file("Cargo.toml", manifest + &ours[ours.find("[profile.").context("no profiles")?..])?;
    cx.sh.copy_file(cx.root.join("Cargo.lock"), ".")?;
    let user = format!("[package]\nname = 'user'\nedition = '2024'\n[dependencies]\nparley-protocol = '{version}'\n");
    cx.sh.write_file("user/Cargo.toml", user)?;
    cx.sh.write_file("user/src/main.rs", git_dependency::PROGRAM)?;

    cmd!(cx.sh, "cargo build --profile {profile} --package parley-protocol-cli --package user").run()?;
    let built = cx.target.join(if profile == "dev" { "debug" } else { profile });
    check_demo(cmd!(cx.sh, "{built}/parley"))?;
    git_dependency::check_output(&cmd!(cx.sh, "{built}/user").read()?)
}

fn unpublished(cx: &Context) -> Result<Vec<String>> {
    let metadata: serde_json::Value = cmd!(cx.sh, "cargo metadata --no-deps --format-version 1").read()?.parse()?;
    let packages = metadata["packages"].as_array().context("cargo listed no packages")?;
    let private = packages.iter().filter(|package| package["publish"].is_array());
    Ok(private.filter_map(|package| package["name"].as_str()).map(String::from).collect())
}
