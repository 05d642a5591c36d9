//! What the tools of mcp-server-git show. That may be a file that is no longer on the disk, so only Git can tell.

use parley_protocol_core::json::{Object, Value};
use parley_protocol_machines::Reach;
use parley_protocol_machines::gates::Tools;
use parley_protocol_servers::commands::{self, Place};

/// These hold only for a call whose [`reach`] is known.
pub(super) const TOOLS: &str = r#"[tools]
git_diff = { class = "read", trees = "repo_path" }
git_diff_staged = { class = "read", trees = "repo_path" }
git_diff_unstaged = { class = "read", trees = "repo_path" }
git_show = { class = "read", trees = "repo_path" }"#;

/// The reach of the command that shows the same.
pub(super) fn reach(tool: &str, arguments: &Object, place: &Place) -> Option<Reach> {
    let text = |name| arguments.get(name).and_then(Value::as_str);
    // The server reads a revision by itself, and agrees with Git only on the plain ones.
    let is_plain = |name: &&str| {
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "_-./~^:".contains(c))
    };
    let command = match tool {
        "git_diff_unstaged" => "git diff".into(),
        "git_diff_staged" => "git diff --cached".into(),
        "git_diff" => format!("git diff '{}'", text("target").filter(is_plain)?),
        "git_show" => format!("git show --first-parent '{}'", text("revision").filter(is_plain)?),
        _ => return None,
    };
    // The server would expand a variable.
    let place = Place { cwd: text("repo_path").filter(|path| !path.contains('$'))?.into(), ..place.clone() };
    let [deed] = commands::deeds(&command, &place, &Tools::default()).ok()?.try_into().ok()?;
    deed.disk?.reach
}
