//! The notices that the licences of compiled dependencies ask a binary package to carry.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;
use xshell::cmd;

use crate::context::Context;

pub(super) const FILE: &str = "THIRD-PARTY-NOTICES";

const PREFACE: &str = "This package is compiled with the Rust standard library (MIT OR Apache-2.0, the Rust Project \
    Developers) and some or all of\nthe crates below, unchanged. The source of each is on crates.io, under its name and \
    version.\n";

/// Writes the file for the crates in these `folders` of a `workspace`, and names it in `PARLEY_NOTICES`.
pub(super) fn write(cx: &Context, workspace: &str, folders: &[&str]) -> Result<PathBuf> {
    let workspace = cx.root.join(workspace);
    let compiler = cmd!(cx.sh, "rustc -vV").read()?;
    let host = compiler.lines().find_map(|line| line.strip_prefix("host: ")).context("rustc names no host")?;
    let platforms = [host, "wasm32-unknown-unknown"].map(|platform| format!("--filter-platform={platform}"));
    let metadata =
        cmd!(cx.sh, "cargo metadata --format-version 1 --manifest-path {workspace}/Cargo.toml {platforms...}");
    let metadata = serde_json::from_str(&metadata.read()?)?;

    let mut list = format!("{PREFACE}\n");
    let mut users = BTreeMap::<String, Vec<String>>::new();
    let roots: Vec<_> = folders.iter().map(|folder| workspace.join(folder)).collect();
    for package in compiled_in(&metadata, &roots) {
        let [name, version, licence] = ["name", "version", "license"].map(|key| text(&package[key]));
        let authors: Vec<_> = items(&package["authors"]).map(text).collect();
        list += format!("{name} {version} ({licence}) {}", authors.join(", ")).trim_end();
        list.push('\n');
        for file in licence_files(cx, &folder(package))? {
            users.entry(cx.sh.read_file(file)?.trim().into()).or_default().push(format!("{name} {version}"));
        }
    }
    let texts: String =
        users.iter().map(|(licence, names)| format!("\n==== {}\n\n{licence}\n", names.join(", "))).collect();
    let file = cx.target.join("packages").join(FILE);
    cx.sh.write_file(&file, list + &texts)?;
    cx.sh.set_var("PARLEY_NOTICES", &file);
    Ok(file)
}

/// Checks the copy in an installed package.
pub(super) fn check(cx: &Context, folder: &Path) -> Result<()> {
    let notices = cx.sh.read_file(folder.join(FILE))?;
    let has_text = notices.lines().any(|line| line.starts_with("==== ") && line.contains("ed25519-dalek"));
    ensure!(has_text, "{FILE} in {} lacks the signature library's licence", folder.display());
    Ok(())
}

/// The outside packages that those under `roots` depend on, apart from macros and build tools.
fn compiled_in<'a>(metadata: &'a Value, roots: &[PathBuf]) -> Vec<&'a Value> {
    let by_id = |list: &'a Value| items(list).map(|item| (text(&item["id"]), item)).collect::<BTreeMap<_, _>>();
    let packages = by_id(&metadata["packages"]);
    let nodes = by_id(&metadata["resolve"]["nodes"]);
    let is_root = |id: &&str| roots.iter().any(|root| folder(packages[id]).starts_with(root));
    let mut open: Vec<_> = items(&metadata["workspace_members"]).map(text).filter(is_root).collect();
    let mut found = BTreeSet::new();
    while let Some(id) = open.pop() {
        let is_macro = items(&packages[id]["targets"]).any(|target| target["kind"][0] == "proc-macro");
        if !is_macro && found.insert(id) {
            let is_linked = |edge: &&Value| items(&edge["dep_kinds"]).any(|kind| kind["kind"].is_null());
            open.extend(items(&nodes[id]["deps"]).filter(is_linked).map(|edge| text(&edge["pkg"])));
        }
    }
    found.into_iter().map(|id| packages[id]).filter(|package| !package["source"].is_null()).collect()
}

fn licence_files(cx: &Context, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in cx.sh.read_dir(folder)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        if ["LICEN", "COPYING", "COPYRIGHT", "NOTICE"].iter().any(|start| name.starts_with(start)) {
            files.extend(if path.is_dir() { cx.sh.read_dir(path)? } else { vec![path] });
        }
    }
    Ok(files)
}

fn folder(package: &Value) -> PathBuf {
    Path::new(text(&package["manifest_path"])).with_file_name("")
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
