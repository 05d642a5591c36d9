//! How each client calls a hook, and how it is answered. Only this table tells one client from another.

use parley_protocol_core::json::{Object, Value};

use super::Client;

pub(crate) struct Dialect {
    /// The event before a call, and those after it.
    pub(super) before: &'static str,
    pub(super) after: &'static [&'static str],
    /// An event's entry for a command line, which must end within so many seconds, and whose failure must block.
    pub(super) entry: fn(&str, u32, bool) -> Object,
    pub(super) has_version: bool,
    /// Where its input has the session, the tool and the tool's arguments.
    pub(crate) fields: [&'static str; 3],
    /// The variable with the folder in which the session began. With none, the hook is started there.
    pub(crate) project: Option<&'static str>,
    /// Its tools that take a `command`, and the arguments that may name the folder to run it in.
    pub(crate) shells: &'static [&'static str],
    pub(crate) shell_folders: &'static [&'static str],
    /// What its other tools do.
    pub(crate) tools: &'static str,
    /// Those of them that search files, and how.
    pub(crate) search: Option<(&'static [&'static str], Searcher)>,
    /// The arguments whose paths it decodes, or searches for, once the hook has answered.
    pub(crate) guessed_paths: &'static [&'static str],
    /// What comes before and after a server's name in the name of an MCP tool.
    pub(crate) mcp: Option<(&'static str, &'static str)>,
    /// Where its input names that server, if it does.
    pub(crate) server: Option<[&'static str; 2]>,
    /// A project's files with servers of its own.
    pub(crate) project_servers: &'static [&'static str],
    /// The values of `permission_mode` in which its user is there to answer "ask".
    pub(crate) prompts_in: &'static [&'static str],
    /// Its answer, from "deny" or "ask", and a reason.
    pub(crate) answer: fn(&str, &str) -> Object,
    /// What to print when there is no objection. Silence leaves the client's own permissions in force.
    pub(crate) consent: &'static str,
    /// What the person must know.
    pub(crate) caveat: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) enum Searcher {
    ClaudeCode,
    Copilot,
    Gemini,
}

const CLAUDE_CODE: Dialect = Dialect {
    before: "PreToolUse",
    after: &["PostToolUse", "PostToolUseFailure"],
    entry: |line, seconds, blocks| {
        let hook = command(line, seconds);
        for_every_tool(if blocks { hook.with("onFailure", "block") } else { hook })
    },
    has_version: false,
    fields: ["session_id", "tool_name", "tool_input"],
    project: Some("CLAUDE_PROJECT_DIR"),
    shells: &["Bash", "Monitor"],
    shell_folders: &[],
    tools: include_str!("tools/claude-code.toml"),
    search: Some((&["Grep"], Searcher::ClaudeCode)),
    guessed_paths: &[],
    mcp: Some(("mcp__", "__")),
    server: Some(["mcp_server", "name"]),
    project_servers: &[".mcp.json"],
    prompts_in: &["default", "acceptEdits", "plan"],
    answer: |word, why| {
        Object::new().with("hookSpecificOutput", decision(word, why).with("hookEventName", "PreToolUse"))
    },
    consent: "",
    caveat: None,
};

const CODEX: Dialect = Dialect {
    after: &["PostToolUse"],
    entry: |line, seconds, _| for_every_tool(command(line, seconds)),
    project: None,
    shells: &["Bash"],
    tools: include_str!("tools/codex.toml"),
    search: None,
    server: None,
    project_servers: &[".codex/config.toml"],
    // It takes "ask" for leave to run.
    prompts_in: &[],
    caveat: Some("Codex skips a hook until you trust it; start `codex`, and do so under /hooks"),
    ..CLAUDE_CODE
};

const GEMINI: Dialect = Dialect {
    before: "BeforeTool",
    after: &["AfterTool"],
    entry: |line, seconds, _| for_every_tool(command(line, seconds * 1000)),
    project: Some("GEMINI_PROJECT_DIR"),
    shells: &["run_shell_command"],
    shell_folders: &["dir_path"],
    tools: include_str!("tools/gemini.toml"),
    search: Some((&["grep_search"], Searcher::Gemini)),
    guessed_paths: &["file_path", "dir_path"],
    mcp: Some(("mcp_", "_")),
    server: Some(["mcp_context", "server_name"]),
    project_servers: &[".gemini/settings.json"],
    prompts_in: &[],
    answer: |word, why| Object::new().with("decision", word).with("reason", why),
    caveat: Some("Gemini CLI runs no hook in a folder that you have not trusted"),
    ..CLAUDE_CODE
};

const COPILOT: Dialect = Dialect {
    before: "preToolUse",
    after: &["postToolUse", "postToolUseFailure"],
    entry: |line, seconds, _| Object::new().with("type", "command").with("bash", line).with("timeoutSec", seconds),
    has_version: true,
    fields: ["sessionId", "toolName", "toolArgs"],
    project: Some("COPILOT_PROJECT_DIR"),
    shells: &["bash"],
    shell_folders: &[],
    tools: include_str!("tools/copilot.toml"),
    search: Some((&["grep", "rg"], Searcher::Copilot)),
    guessed_paths: &[],
    mcp: Some(("", "-")),
    server: None,
    project_servers: &[".mcp.json", ".github/mcp.json"],
    prompts_in: &[],
    answer: decision,
    consent: "",
    caveat: None,
};

const CURSOR: Dialect = Dialect {
    entry: |line, seconds, blocks| command(line, seconds).with("failClosed", blocks),
    fields: ["conversation_id", "tool_name", "tool_input"],
    project: Some("CURSOR_PROJECT_DIR"),
    shells: &["Shell"],
    shell_folders: &["working_directory", "cwd"],
    tools: include_str!("tools/cursor.toml"),
    search: None,
    mcp: None,
    project_servers: &[],
    answer: |word, why| Object::new().with("permission", word).with("user_message", why).with("agent_message", why),
    // Under `failClosed`, silence is a failure.
    consent: r#"{"permission":"allow"}"#,
    caveat: Some("this has never been tried with Cursor itself; check that `parley pause` stops it"),
    ..COPILOT
};

impl Client {
    /// Only a client with hooks has one.
    pub(crate) fn dialect(self) -> Option<&'static Dialect> {
        match self {
            Self::ClaudeCode => Some(&CLAUDE_CODE),
            Self::Codex => Some(&CODEX),
            Self::Copilot => Some(&COPILOT),
            Self::Cursor => Some(&CURSOR),
            Self::Gemini => Some(&GEMINI),
            Self::ClaudeDesktop | Self::Vscode => None,
        }
    }
}

fn command(line: &str, timeout: u32) -> Object {
    Object::new().with("type", "command").with("command", line).with("timeout", timeout)
}

fn for_every_tool(hook: Object) -> Object {
    Object::new().with("matcher", ".*").with("hooks", vec![Value::from(hook)])
}

fn decision(word: &str, why: &str) -> Object {
    Object::new().with("permissionDecision", word).with("permissionDecisionReason", why)
}
