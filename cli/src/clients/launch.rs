//! How a client starts an MCP server, and what that says of the server.

use std::path::{Path, PathBuf};
use std::{env, fs};

use parley_protocol::Home;
use parley_protocol_core::json::Value;

const GIT: &str = "mcp-server-git";

/// The official servers' packages, and what their tools do.
const OFFICIAL: [(&str, &str); 6] = [
    ("@modelcontextprotocol/server-filesystem", include_str!("tools/server-filesystem.toml")),
    ("@modelcontextprotocol/server-memory", include_str!("tools/server-memory.toml")),
    ("@modelcontextprotocol/server-sequential-thinking", include_str!("tools/server-sequential-thinking.toml")),
    ("mcp-server-fetch", include_str!("tools/mcp-server-fetch.toml")),
    (GIT, include_str!("tools/mcp-server-git.toml")),
    ("mcp-server-time", include_str!("tools/mcp-server-time.toml")),
];

#[derive(Default)]
pub(crate) struct Launch {
    /// Its program and arguments. A remote server has none.
    pub(super) words: Vec<String>,
    pub(super) home: Option<String>,
}

impl Launch {
    pub(super) fn of(entry: &Value) -> Self {
        let arguments = entry.get("args").and_then(Value::as_array).unwrap_or_default();
        let words = entry.get("command").into_iter().flat_map(|program| [program].into_iter().chain(arguments));
        let home = entry.get("env").and_then(|variables| variables.get("PARLEY_HOME")?.as_str());
        Self { words: words.filter_map(Value::as_str).map(Into::into).collect(), home: home.map(Into::into) }
    }

    /// Whether it is this program's bridge or gate, on `home`, so that it judges its own calls.
    pub(crate) fn is_guarded_by(&self, home: &Home) -> bool {
        let words: Vec<_> = self.words.iter().map(String::as_str).collect();
        let ([program, "mcp", ..] | [program, "gate", "mcp", ..]) = words[..] else { return false };
        let path = env::var_os("PATH").unwrap_or_default();
        // Joined to a folder, an absolute path is still itself.
        let mut found = env::split_paths(&path).chain(["/".into()]).map(|folder| folder.join(program));
        let its_home = self.home.as_ref().map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".parley")));
        is_same(found.find(|file| file.is_file()), env::current_exe().ok())
            && is_same(its_home, Some(home.path().into()))
    }

    /// The tools file of an official server.
    pub(crate) fn description(&self) -> Option<&'static str> {
        OFFICIAL.iter().find(|(package, _)| self.runs(package)).map(|&(_, tools)| tools)
    }

    pub(crate) fn is_git(&self) -> bool {
        self.runs(GIT)
    }

    fn runs(&self, package: &str) -> bool {
        let is_named = |word: &String| {
            // `python -m` takes a module's name.
            let word = word.replace("mcp_server_", "mcp-server-");
            let is_versioned = word.strip_prefix(package).is_some_and(|rest| rest.starts_with(['@', '=']));
            is_versioned || format!("/{word}/").contains(&format!("/{package}/"))
        };
        // Later words are the server's own arguments.
        self.words.iter().filter(|word| !word.starts_with('-')).take(2).any(is_named)
    }

    /// The folders that it is given, from which it may take a relative path.
    pub(crate) fn folders(&self) -> impl Iterator<Item = String> {
        let in_home = |word: &str| Some(env::home_dir()?.join(word.strip_prefix("~/")?));
        let paths =
            self.words.iter().filter_map(move |word| fs::canonicalize(in_home(word).unwrap_or(word.into())).ok());
        paths.filter(|path| path.is_dir()).map(|path| path.to_string_lossy().into())
    }
}

/// The file in which the person describes a server's tools, a client's, or the shell's commands.
pub(crate) fn tools_file(home: &Home, name: &str) -> PathBuf {
    home.path().join("tools").join(format!("{}.toml", name.replace(['/', '\\'], "_")))
}

pub(super) fn is_same(one: Option<impl AsRef<Path>>, other: Option<PathBuf>) -> bool {
    let one = one.and_then(|path| fs::canonicalize(path).ok());
    one.is_some() && one == other.and_then(|path| fs::canonicalize(path).ok())
}
