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
    let listed = help.split("\nCommands:\n").nth(1).unwrap_or_default().lines().take_while(|line| !line.is_empty());
    for inner in listed.filter_map(|line| line.split_whitespace().next()).filter(|&inner| inner != "help") {
        text += &walk(cx, parley, &[command, &[inner]].concat())?;
    }
    Ok(text)
}
