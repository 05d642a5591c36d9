//! The bridge's entry among a client's servers, in that client's own format.

use std::ffi::OsStr;
use std::path::{self, Path};

use clap::ValueEnum as _;
use parley_protocol_core::json::{Object, Value};

use super::file::{ConfigFile, Syntax, unusable};
use super::{Client, Launch};
use crate::exit::Outcome;

/// Its format, with `mcpServers`, is also that of most clients that we do not name.
const USUAL: Client = Client::ClaudeDesktop;

pub(crate) struct Servers {
    pub(crate) file: ConfigFile,
    client: Client,
}

impl Servers {
    /// With no `client`, the file's path or else its keys must tell whose it is.
    pub(crate) fn read(path: &Path, client: Option<Client>) -> Outcome<Self> {
        let client = client.or_else(|| by_path(path));
        let syntax = match (lower(path.extension()).as_str(), client.map(syntax)) {
            ("yaml" | "yml", _) => return Err(unusable(path, "YAML is not edited; add the server by hand")),
            ("toml", Some(Syntax::Json)) => return Err(unusable(path, "this client reads JSON")),
            ("json" | "jsonc", Some(Syntax::Toml)) => return Err(unusable(path, "this client reads TOML")),
            ("toml", _) => Syntax::Toml,
            (_, own) => own.unwrap_or(Syntax::Json),
        };
        let file = ConfigFile::read(path, syntax)?;
        let client = client.or_else(|| by_keys(&file, syntax)).ok_or_else(|| {
            file.unusable(format_args!(
                "it is not clear where its client looks for servers; name the client too ({}), or add the server by hand",
                Client::names()
            ))
        })?;
        Ok(Self { file, client })
    }

    /// Adds the bridge. If it is there already, it keeps the arguments and variables that the user has given it.
    pub(crate) fn add(&mut self, name: &str, program: &str, variables: &[(&str, String)]) -> Outcome<()> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_:@/.".contains(&byte);
        if self.client == Client::Codex && (name.is_empty() || !name.bytes().all(is_plain)) {
            return Err(self.file.unusable("Codex takes a --name of letters, digits and -_:@/."));
        }
        let servers = key(self.client);
        if !self.has_bridge(name)? {
            self.file.set(&[servers], name, &entry(self.client, program).into())?;
        }
        self.file.set(&[servers, name], "command", &program.into())?;
        for (variable, value) in variables {
            self.file.set(&[servers, name, "env"], variable, &value.as_str().into())?;
        }
        Ok(())
    }

    pub(crate) fn remove(&mut self, name: &str) -> Outcome<()> {
        if self.has_bridge(name)? {
            self.file.remove(&[key(self.client)], name);
        }
        Ok(())
    }

    pub(crate) fn launches(&self) -> Vec<(String, Launch)> {
        launches(&self.file, self.client)
    }

    /// An entry of this name must be ours: other programs are called parley too.
    fn has_bridge(&self, name: &str) -> Outcome<bool> {
        let Some(entry) = self.file.get(&[key(self.client), name]) else { return Ok(false) };
        let verb = entry.get("args").and_then(|args| args.as_array()?.first()?.as_str());
        let program = entry.get("command").and_then(|path| Path::new(path.as_str()?).file_stem());
        if verb != Some("mcp") || program != Some("parley".as_ref()) {
            return Err(self.file.unusable(format_args!("its server {name:?} is another program; choose a --name")));
        }
        Ok(true)
    }
}

/// Each server in a client's file, by name.
pub(super) fn launches(file: &ConfigFile, client: Client) -> Vec<(String, Launch)> {
    let servers = file.get(&[key(client)]).unwrap_or_default();
    servers
        .as_object()
        .into_iter()
        .flat_map(Object::iter)
        .map(|(name, entry)| (name.into(), Launch::of(entry)))
        .collect()
}

fn syntax(client: Client) -> Syntax {
    if client == Client::Codex { Syntax::Toml } else { Syntax::Json }
}

fn key(client: Client) -> &'static str {
    match client {
        Client::Codex => "mcp_servers",
        Client::Vscode => "servers",
        _ => "mcpServers",
    }
}

fn entry(client: Client, program: &str) -> Object {
    let list = |word: &str| Value::from(vec![Value::from(word)]);
    let start = match client {
        Client::Codex | Client::Gemini => Object::new(),
        Client::Copilot => Object::new().with("type", "local").with("tools", list("*")),
        _ => Object::new().with("type", "stdio"),
    };
    start.with("command", program).with("args", list("mcp"))
}

/// Projects and profiles have files too.
fn by_path(path: &Path) -> Option<Client> {
    let path = path::absolute(path).ok()?;
    let names: Vec<_> = path.iter().map(|name| lower(Some(name))).collect();
    match names.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [.., ".claude.json" | ".mcp.json"] => Some(Client::ClaudeCode),
        [.., "claude_desktop_config.json"] => Some(Client::ClaudeDesktop),
        [.., ".codex", "config.toml"] => Some(Client::Codex),
        [.., ".copilot", "mcp-config.json"] => Some(Client::Copilot),
        [.., ".cursor", "mcp.json"] => Some(Client::Cursor),
        [.., ".gemini", "settings.json"] => Some(Client::Gemini),
        [.., ".vscode", "mcp.json"]
        | [.., "code" | "code - insiders" | "vscodium", "user", "mcp.json"]
        | [.., "user", "profiles", _, "mcp.json"] => Some(Client::Vscode),
        _ => Client::value_variants().iter().copied().find(|client| client.file().as_ref() == Some(&path)),
    }
}

fn by_keys(file: &ConfigFile, syntax: Syntax) -> Option<Client> {
    let root = file.get(&[])?;
    let has = |client| root.get(key(client)).is_some();
    let is_new = root.as_object()?.is_empty();
    let stem = lower(file.path().file_stem());
    match (syntax, has(USUAL), has(Client::Vscode)) {
        (Syntax::Toml, ..) => (has(Client::Codex) || is_new && stem == "config").then_some(Client::Codex),
        (_, true, false) => Some(USUAL),
        (_, false, true) => Some(Client::Vscode),
        // Zed, VS Code and OpenCode have files of these names, each with a key of its own.
        _ => (is_new && !matches!(&*stem, "settings" | "opencode")).then_some(USUAL),
    }
}

fn lower(name: Option<&OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().to_lowercase()
}
