//! The MCP clients that we know, and where each keeps its configuration.

mod dialect;
mod file;
mod launch;
mod protection;
mod sandbox;
mod servers;

use std::path::{Path, PathBuf};
use std::{env, fmt};

use clap::ValueEnum;
pub(crate) use dialect::{Dialect, Searcher};
pub(crate) use file::replace_file;
pub(crate) use launch::{Launch, tools_file};
pub(crate) use protection::{Protection, Setup};
pub(crate) use servers::Servers;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Copilot,
    Cursor,
    Gemini,
    Vscode,
}

impl Client {
    /// The file with this user's servers.
    pub(crate) fn file(self) -> Option<PathBuf> {
        let in_home = |folder| Some(env::home_dir()?.join(folder));
        Some(match self {
            Self::ClaudeCode => variable("CLAUDE_CONFIG_DIR").or_else(env::home_dir)?.join(".claude.json"),
            Self::ClaudeDesktop => dirs::config_dir()?.join("Claude").join("claude_desktop_config.json"),
            Self::Codex => variable("CODEX_HOME").or_else(|| in_home(".codex"))?.join("config.toml"),
            Self::Copilot => variable("COPILOT_HOME").or_else(|| in_home(".copilot"))?.join("mcp-config.json"),
            Self::Cursor => in_home(".cursor")?.join("mcp.json"),
            Self::Gemini => variable("GEMINI_CLI_HOME").or_else(env::home_dir)?.join(".gemini").join("settings.json"),
            Self::Vscode => dirs::config_dir()?.join("Code").join("User").join("mcp.json"),
        })
    }

    /// The file that `parley protect` changes.
    pub(crate) fn protected_file(self) -> Option<PathBuf> {
        let servers = self.file()?;
        Some(match self {
            Self::ClaudeCode => {
                variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| servers.with_file_name(".claude")).join("settings.json")
            }
            Self::Codex | Self::Cursor => servers.with_file_name("hooks.json"),
            Self::Copilot => servers.with_file_name("hooks").join("parley.json"),
            Self::ClaudeDesktop | Self::Gemini => servers,
            Self::Vscode => return None,
        })
    }

    /// Those that this user has, and that `parley protect` knows.
    pub(crate) fn protectable() -> Vec<Self> {
        let is_here = |client: &Self| {
            client.protected_file().is_some_and(|file| client.is_set_up() || file.parent().is_some_and(Path::is_dir))
        };
        Self::value_variants().iter().copied().filter(is_here).collect()
    }

    pub(crate) fn is_set_up(self) -> bool {
        self.file().is_some_and(|file| match self {
            Self::ClaudeCode => file.exists(),
            _ => file.parent().is_some_and(|folder| folder.is_dir()),
        })
    }

    /// Every client's name, for a message.
    pub(crate) fn names() -> String {
        Self::value_variants().iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
