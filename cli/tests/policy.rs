use std::process::Output;

use assert_cmd::Command;
use serde_json::{Value, json};

fn policy(arguments: &str, stdin: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_parley"));
    let Output { status, stdout, stderr } =
        command.arg("policy").args(arguments.split(' ')).write_stdin(stdin).output().unwrap();
    (status.code(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

fn data(arguments: &str, stdin: &str) -> Value {
    serde_json::from_str(&policy(&format!("{arguments} --json"), stdin).1).unwrap()
}

#[test]
fn a_preset_is_shown_and_can_be_copied() {
    assert!(policy("show balanced", "").1.contains("  - up to 25.00 USD per action (otherwise ask)\n"));
    let (_, file) = policy("show balanced --toml", "");
    assert_eq!(data("diff balanced -", &file), json!({"wider": [], "narrower": []}));
}

#[test]
fn check_points_at_the_fault() {
    let text = "read = 'allow'\npurchase.per_action = '$40'";
    let (status, words) = policy("check -", text);
    assert_eq!(status, Some(2));
    assert!(words.starts_with("-:2:23: \"$40\" could be"), "{words}");
    assert!(words.ends_with("  purchase.per_action = '$40'\n                        ^\n"), "{words}");
    assert_eq!(data("check -", text)["fault"]["line"], 2);
    assert_eq!(policy("check cautious", "").0, Some(0));
}

#[test]
fn a_misspelled_preset_lists_the_presets() {
    let (status, words) = policy("show balance", "");
    assert!(status == Some(2) && words.contains("cautious, balanced, familiar, autonomous"), "{words}");
}

#[test]
fn try_exits_with_the_decision() {
    for (arguments, status, words) in [
        ("balanced read", 0, "governed by: read"),
        ("balanced purchase --cost 52USD", 3, "52.00 USD is over the limit of 25.00 USD"),
        ("autonomous purchase --cost 5USD --spent 999USD", 1, "1.00 USD left"),
        ("balanced write --at 31d", 1, "expired"),
        ("balanced purchase --cost $5", 2, "like 5 USD"),
    ] {
        let answer = policy(&format!("try {arguments}"), "");
        assert!(answer.0 == Some(status) && answer.1.contains(words), "{answer:?}");
    }
}
