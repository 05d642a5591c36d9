//! The clients' own sandboxes, which also bind what a build or a test does.
//!
//! None is turned on for the person: each also cuts commands off from the network, and from the caches of builds.

use parley_protocol_core::json::{Object, Value};

use super::file::{ConfigFile, Syntax};
use super::{Client, Setup};
use crate::exit::Outcome;

const FILESYSTEM: [&str; 2] = ["sandbox", "filesystem"];

/// Claude Code's lists, and what we put in each. Their spelling tells them from the person's own entries.
fn entries(file: &ConfigFile, setup: &Setup) -> [(&'static str, Vec<Value>); 2] {
    let entry = |path: &str| Value::from(format!("/{path}"));
    let settings = file.path().to_string_lossy();
    [
        ("denyRead", vec![entry(&setup.home)]),
        ("denyWrite", vec![entry(&setup.home), entry(&settings), entry(&setup.program)]),
    ]
}

fn missing(file: &ConfigFile, setup: &Setup) -> Vec<(&'static str, Value)> {
    let all =
        entries(file, setup).into_iter().flat_map(|(list, items)| items.into_iter().map(move |item| (list, item)));
    let is_listed = |list: &str, item: &Value| {
        file.get(&[FILESYSTEM[0], FILESYSTEM[1], list])
            .is_some_and(|all| all.as_array().unwrap_or_default().contains(item))
    };
    all.filter(|(list, item)| !is_listed(list, item)).collect()
}

/// Puts Parley's home, its program and the hook's settings out of reach whenever the sandbox is on.
pub(super) fn fence(client: Client, file: &mut ConfigFile, setup: &Setup) -> Outcome<()> {
    if client != Client::ClaudeCode {
        return Ok(());
    }
    missing(file, setup).iter().try_for_each(|(list, item)| file.push(&FILESYSTEM, list, item))
}

pub(super) fn unfence(client: Client, file: &mut ConfigFile, setup: &Setup) {
    if client != Client::ClaudeCode {
        return;
    }
    for (list, items) in entries(file, setup) {
        if !file.remove_items(&FILESYSTEM, list, &|item| items.contains(item)) {
            continue;
        }
        let keys = [FILESYSTEM[0], FILESYSTEM[1], list];
        for last in (0..keys.len()).rev() {
            if file
                .get(&keys[..=last])
                .is_some_and(|left| left == Value::Array(Vec::new()) || left == Object::new().into())
            {
                file.remove(&keys[..last], keys[last]);
            }
        }
    }
}

/// Whether a sandbox or only the hook binds the client, by the user's own settings.
pub(super) fn bounds(client: Client, file: &ConfigFile, setup: &Setup) -> &'static str {
    let is = |keys: &[&str], value: bool| file.get(keys) == Some(value.into());
    match client {
        Client::ClaudeCode if !missing(file, setup).is_empty() => {
            "only the hook binds it, since its sandbox has not been told of Parley's home; run `parley protect`"
        }
        Client::ClaudeCode
            if !is(&["sandbox", "enabled"], true) || is(&["sandbox", "filesystem", "disabled"], true) =>
        {
            "only the hook binds it; with `sandbox.enabled` in its settings, its sandbox would keep builds from Parley's home"
        }
        Client::ClaudeCode
            if is(&["sandbox", "failIfUnavailable"], true) && is(&["sandbox", "allowUnsandboxedCommands"], false) =>
        {
            "the hook binds it, and its sandbox keeps commands from Parley's home and the hook's settings"
        }
        Client::ClaudeCode => {
            "the hook binds it, and its sandbox keeps commands from Parley's home and the hook's settings, unless it cannot \
             start or you let one out"
        }
        Client::Codex if has_codex_sandbox(client) => {
            "the hook binds it, and its sandbox keeps commands from changing Parley's home and the hook's settings, but not \
             from reading them"
        }
        _ => "only the hook binds it",
    }
}

/// Its own modes let commands write only in the project and in temporary folders. Others are the person's to judge.
fn has_codex_sandbox(client: Client) -> bool {
    let Some(config) = client.file().and_then(|path| ConfigFile::read(&path, Syntax::Toml).ok()) else { return false };
    let is_one_of =
        |key, own: [&str; 2]| config.get(&[key]).is_none_or(|mode| own.iter().any(|own| mode.as_str() == Some(own)));
    is_one_of("sandbox_mode", ["read-only", "workspace-write"])
        && is_one_of("default_permissions", [":read-only", ":workspace"])
        && config.get(&["sandbox_workspace_write", "writable_roots"]).is_none()
        && config.get(&["profile"]).is_none()
}
