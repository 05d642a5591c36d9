//! The shell examples in the manual, run as they are printed.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::common::{PARLEY, Ran, User};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(format!("{ROOT}/docs/{page}.md")).unwrap();
    let opening = format!("```{language}\n");
    let blocks: Vec<String> =
        text.split(&opening).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect();
    assert!(!blocks.is_empty(), "{page} has no {language}");
    blocks
}

fn shell(user: &User, script: &str) -> Ran {
    let path = format!("{}:{}", Path::new(PARLEY).parent().unwrap().display(), env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).current_dir(ROOT).env_clear().env("PATH", path).env("HOME", user.folder.path());
    shell.output().unwrap().into()
}

#[test]
fn commands_print_what_the_pages_show() {
    for block in ["authorize", "call", "lens"].into_iter().flat_map(|page| blocks(page, "console")) {
        let (command, shown) = block.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        assert_eq!(shell(&User::new(), command).out, shown, "{command}");
    }
}

#[test]
fn a_key_leads_to_a_decision() {
    assert_eq!(shell(&User::new(), &blocks("call", "sh")[0]).exits(3).out, blocks("call", "text")[0]);
}

#[test]
fn the_command_lines_first_steps_work() {
    let (user, mut server) = (User::new(), None);
    for line in blocks("cli", "sh")[0].lines() {
        if line.starts_with("parley examples &") {
            server = Some(user.serve("examples --port 0"));
            continue;
        }
        // A test has no terminal for a passphrase, and no claim to a fixed port.
        let shop = server.as_ref().map_or("", |server| &server.urls[1]);
        let line = line.replace("parley init", "parley init --no-passphrase").replace("parley://127.0.0.1:7448", shop);
        let ran = shell(&user, &line).exits(if line.ends_with("exits 3") { 3 } else { 0 });
        if let Some((_, comment)) = line.split_once("# ")
            && let Some((cost, _)) = comment.split_once(" USD")
        {
            ran.says(cost);
        }
    }
}
