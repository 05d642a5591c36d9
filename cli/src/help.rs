//! `parley --help`, with the commands grouped by what a person wants to do. clap has only one heading for them all.

use clap::Command;

/// The everyday commands come first. One that is not named here is listed last, under "Other".
const GROUPS: [(&str, &str); 9] = [
    ("Get started", "demo protect init doctor"),
    ("Approve and watch", "approve status audit console pair notify doubts"),
    ("Set limits", "grant policy why whoami delegate grant-import"),
    ("Stop an agent", "pause resume restrict unrestrict payments disconnect reconnect revoke-permission revoke"),
    ("Connect an agent to tools", "gate openapi mcp install uninstall unprotect hook add remove services examples"),
    ("Act as the agent", "hello ask do intent commit undo expand"),
    ("Manage keys", "agent rotate-key"),
    ("Work across machines", "authority verify"),
    ("Build on Parley", "authorize inspect lens hash call"),
];

pub(crate) fn grouped(program: Command) -> Command {
    let heading = program.get_styles().get_header();
    let literal = program.get_styles().get_literal();
    let names = || program.get_subcommands().map(Command::get_name);
    let width = names().map(str::len).max().unwrap_or_default();
    let line = |name: &str| {
        let about = program.find_subcommand(name)?.get_about()?;
        Some(format!("  {literal}{name:width$}{literal:#}  {about}\n"))
    };
    let is_grouped = |name: &&str| GROUPS.iter().any(|(_, names)| names.split(' ').any(|known| known == *name));
    let others = names().filter(|name| !is_grouped(name)).collect::<Vec<_>>().join(" ");
    let sections = GROUPS.into_iter().chain([("Other", &*others)]).map(|(title, names)| {
        format!("{heading}{title}:{heading:#}\n{}\n", names.split(' ').filter_map(line).collect::<String>())
    });
    let commands: String = sections.collect();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{commands}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    program.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory as _;

    use super::*;
    use crate::Arguments;

    #[test]
    fn each_command_is_listed_once_and_the_everyday_ones_first() {
        let program = Arguments::command();
        let help = grouped(program.clone()).render_help().to_string();
        let entries = help.lines().filter_map(|line| line.strip_prefix("  ")?.split_whitespace().next());
        let mut listed: Vec<_> = entries.filter(|word| !word.starts_with('-')).collect();
        let named: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        assert_eq!(listed[..named.len()], named);

        let mut all: Vec<_> = program.get_subcommands().map(Command::get_name).collect();
        all.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, all);
    }
}
