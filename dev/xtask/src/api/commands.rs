//! The program's commands and flags, with their defaults and choices, as its help gives them.

use std::path::Path;

use anyhow::Result;
use regex::Regex;
use xshell::cmd;

use crate::context::Context;

pub(super) fn describe(cx: &Context) -> Result<String> {
    walk(cx, &cx.parley()?, &[])
}

fn walk(cx: &Context, parley: &Path, command: &[&str]) -> Result<String> {
    let help = cmd!(cx.sh, "{parley} {command...} -h").read()?;
    let name = [&["parley"], command].concat().join(" ");
    let fact = Regex::new(r"(?m)^ {2,6}([-<\[]\S*(?: \S+)*)|(\[(?:default|possible values): [^\]]*\])")?;
    let mut text = name.clone();
    for found in fact.captures_iter(&help) {
        match found.get(1).map(|argument| argument.as_str()) {
            Some("-h, --help" | "--json") if !command.is_empty() => {}
            Some(argument) => text += &format!("\n{name} {argument}"),
            None => text += &format!(" {}", &found[2]),
        }
    }
    text += "\n";
    // The program's own help groups its commands. A completion script has them all, however they are grouped.
    let (listing, entry) = if command.is_empty() {
        (cmd!(cx.sh, "{parley} completions fish").read()?, r#"needs_command" -f -a "([\w-]+)""#)
    } else {
        let section = help.split("\nCommands:\n").nth(1).and_then(|rest| rest.split("\n\n").next());
        (section.unwrap_or_default().to_owned(), r"(?m)^  (\S+)")
    };
    for (_, [inner]) in Regex::new(entry)?.captures_iter(&listing).map(|found| found.extract()) {
        if inner == "help" {
            continue;
        }
        text += &walk(cx, parley, &[command, &[inner]].concat())?;
    }
    Ok(text)
}
