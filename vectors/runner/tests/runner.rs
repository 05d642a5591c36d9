//! The runner must be able to fail: each test gives it something wrong.

use std::collections::BTreeSet;
use std::process::Command;

use parley_protocol_conformance::{Case, calls, cases};
use serde_json::{Value, json};

fn case(op: &str, kind: &str, expected: Value) -> Case {
    serde_json::from_value(json!({"name": "n", "op": op, "input": "1", kind: expected})).unwrap()
}

fn conformance(arguments: &[&str], extra: Option<&str>) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_parley-conformance"));
    command.args(arguments).envs(extra.map(|folder| ("PARLEY_EXTRA_VECTORS", folder)));
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_value_is_compared_exactly_but_for_its_prose() {
    let case = case("authorize", "ok", json!({"used": 1}));
    assert_eq!(case.check(r#"{"ok":{"used":1,"message":"any words"}}"#), Ok(()));
    for wrong in [
        r#"{"ok":{"used":1}}"#,
        r#"{"ok":{"used":2,"message":"m"}}"#,
        r#"{"ok":{"used":1.0,"message":"m"}}"#,
        r#"{"ok":{"used":1,"message":"m","extra":null}}"#,
        r#"{"ok":{"used":1,"message":"m"},"error":null}"#,
        r#"{"error":{"code":"bad_request","message":"m"}}"#,
        "",
    ] {
        assert!(case.check(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn an_error_needs_its_code_and_field() {
    let case = case("authorize", "error", json!({"code": "bad_request", "field": "trust[0]"}));
    assert_eq!(case.check(r#"{"error":{"code":"bad_request","message":"trust[0]: not a key"}}"#), Ok(()));
    assert!(case.check(r#"{"error":{"code":"bad_request","message":"not a key"}}"#).is_err());
    assert!(case.check(r#"{"error":{"code":"internal","message":"trust[0]"}}"#).is_err());
    assert!(case.check(r#"{"ok":null}"#).is_err());
}

#[test]
fn the_stream_is_seeded_varied_and_one_call_a_line() {
    let cases = cases().unwrap();
    let lines = calls(&cases, 4000, 1);
    assert_eq!(lines.len(), 4000);
    assert_eq!(lines[..100], calls(&cases, 100, 1));
    assert_ne!(lines[..100], calls(&cases, 100, 2));
    let mut ops = BTreeSet::new();
    for line in &lines {
        let (op, text) = line.split_once(' ').unwrap();
        assert!(!op.is_empty() && !text.trim().is_empty() && !line.contains(['\r', '\n', '\u{feff}']), "{line}");
        ops.insert(op);
    }
    assert!(cases.iter().all(|case| ops.contains(case.op.as_str())));
    for odd in ["\0", r"\u0000", r"\ud800", "__proto__", "NaN", "nope ", &"[".repeat(129)] {
        assert!(lines.iter().any(|line| line.contains(odd)), "{odd}");
    }
}

#[test]
fn extra_vectors_must_exist() {
    for folder in ["", "no-such-folder", "src"] {
        let (success, output) = conformance(&["calls"], Some(folder));
        assert!(!success && output.contains("PARLEY_EXTRA_VECTORS"), "{folder}");
    }
}

#[cfg(unix)]
#[test]
fn wrong_silent_and_differing_hosts_fail() {
    let (success, output) = conformance(&["run", "--", "cat"], None);
    assert!(!success && output.ends_with(&format!("\n0 passed, {} failed\n", cases().unwrap().len())));
    let (success, output) = conformance(&["run", "--", "true"], None);
    assert!(!success && output.contains("gave 0 answers"));
    let (success, output) = conformance(&["compare", "--count=50", "cat", "cat", "sed 7s/^/x/"], None);
    assert!(!success && output.ends_with("\n49 passed, 1 failed\n"));
    assert_eq!(conformance(&["compare", "--count=50", "cat", "cat"], None), (true, "50 passed, 0 failed\n".into()));
}
