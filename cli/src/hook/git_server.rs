//! A tool of mcp-server-git does what some Git command does, and is judged by the same files. Those may be in the
//! history only, where no description of the tool would find them.

use parley_protocol_core::json::{Object, Value};
use parley_protocol_machines::Deed;
use parley_protocol_machines::gates::Tools;
use parley_protocol_servers::commands::{self, Place};

/// `None` if the call is like no command.
pub(super) fn deeds(server: &str, tool: &str, arguments: &Object, place: &Place) -> Option<Vec<Deed>> {
    // The server would expand a variable, and take a relative path from a folder that we are not told.
    let repository = arguments.get("repo_path")?.as_str().filter(|path| !path.contains('$'))?;
    let place = Place { cwd: repository.into(), ..place.clone() };
    let command = shlex::try_join(["git"].into_iter().chain(words(tool, arguments)?)).ok()?;
    let as_the_tool = |mut deed: Deed| {
        (deed.service, deed.capability) = (server.into(), tool.into());
        deed.called_with(arguments.clone())
    };
    Some(commands::deeds(&command, &place, &Tools::default()).ok()?.into_iter().map(as_the_tool).collect())
}

fn words<'a>(tool: &str, arguments: &'a Object) -> Option<Vec<&'a str>> {
    // The server reads a revision by itself, and agrees with Git only on the plain ones.
    let is_plain = |name: &&str| {
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "_-./~^:".contains(c))
    };
    let revision = |name| arguments.get(name)?.as_str().filter(is_plain);
    Some(match tool {
        "git_diff_unstaged" => vec!["diff"],
        "git_diff_staged" => vec!["diff", "--cached"],
        "git_diff" => vec!["diff", revision("target")?],
        "git_show" => vec!["show", "--first-parent", revision("revision")?],
        "git_add" => {
            let files = arguments.get("files")?.as_array()?.iter().map(Value::as_str);
            [Some("add"), Some("--")].into_iter().chain(files).collect::<Option<_>>()?
        }
        "git_commit" => vec!["commit"],
        "git_reset" => vec!["reset"],
        "git_create_branch" => vec!["branch", revision("branch_name")?],
        "git_checkout" => vec!["checkout", revision("branch_name")?],
        _ => return None,
    })
}
