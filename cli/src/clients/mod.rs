//! The MCP clients that we know, and where each keeps its configuration.

mod file;
mod servers;

use std::env;
use std::path::PathBuf;

use clap::ValueEnum;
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

    pub(crate) fn is_set_up(self) -> bool {
        self.file().is_some_and(|file| match self {
            Self::ClaudeCode => file.exists(),
            _ => file.parent().is_some_and(|folder| folder.is_dir()),
        })
    }

    /// Every client's name, for a message.
    pub(crate) fn names() -> String {
        let values = Self::value_variants().iter().filter_map(Self::to_possible_value);
        values.map(|value| value.get_name().to_owned()).collect::<Vec<_>>().join(", ")
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
