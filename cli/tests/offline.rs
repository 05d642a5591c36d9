//! The commands that need only their input, run as a user runs them.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use assert_cmd::Command;
use parley_protocol_core::{Action, Caveat, Grant, Money, Request, Risk, SecretKey, lens};
use serde_json::{Value, json};

const PARLEY: &str = env!("CARGO_BIN_EXE_parley");
const NOW: i64 = 1_790_000_000;

#[derive(Debug, PartialEq)]
struct Run {
    status: i32,
    out: String,
    err: String,
}

fn parley(arguments: &[&str], input: impl Into<Vec<u8>>) -> Run {
    let output = Command::new(PARLEY).args(arguments).write_stdin(input).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

#[track_caller]
fn assert_bad_input(run: Run, cause: &str) {
    assert!(run.status == 2 && run.out.is_empty() && run.err.contains(cause), "{run:?}");
}

fn keys() -> [SecretKey; 2] {
    [1, 2].map(|byte| SecretKey::from_seed([byte; 32]))
}

fn token() -> String {
    let [person, agent] = keys();
    let caveats = [Caveat::services(["shop.example"]), Caveat::expires(NOW + 60), Caveat::per(Money::new(4000, "USD"))];
    Grant::issue(&person, agent.public_key(), caveats, NOW, "nonce").unwrap().to_string()
}

fn request(service: &str, cents: i64) -> String {
    let [person, agent] = keys().map(|key| key.public_key());
    let order = Action::commit(service, "shop.order", "HASH", Risk::Low).cost(Money::new(cents, "USD"));
    serde_json::to_string_pretty(&Request::new(NOW, order).trust(person).grant(token()).holder(agent).usage([]))
        .unwrap()
}

#[test]
fn the_exit_status_is_the_decision() {
    for (service, cents, status, decision) in [
        ("shop.example", 4000, 0, "ALLOW"),
        ("bank.example", 1, 1, "DENY"),
        ("shop.example", 4001, 3, "REQUIRE_APPROVAL"),
    ] {
        let run = parley(&["authorize", "-"], request(service, cents));
        assert!(run.status == status && run.out.starts_with(decision) && run.err.is_empty(), "{run:?}");
        let run = parley(&["authorize", "--json", "-"], request(service, cents));
        assert_eq!(run.status, status);
        assert_eq!(serde_json::from_str::<Value>(&run.out).unwrap()["decision"], decision);
    }
}

#[test]
fn bad_input_exits_with_2_and_names_its_cause() {
    assert_bad_input(parley(&["authorize", "-"], request("shop.example", -1)), "action.cost.amount");
    assert_bad_input(parley(&["authorize", "no such file.json"], ""), "cannot read no such file.json");
    assert_bad_input(parley(&["lens", "-"], ""), "the text ends");
    assert_bad_input(parley(&["lens", "-"], &b"\"caf\xe9\""[..]), "not UTF-8");
    assert_bad_input(parley(&["lens", "-", "--budget", "0"], "1"), "--budget");
    assert_bad_input(parley(&["hash", "-"], "[]"), "a proposal is an object");
    assert_bad_input(parley(&["hash", "-"], r#"{"id": 1, "id": 2}"#), "repeated");
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let clean = request("shop.example", 100);
    let marked = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
    let utf_16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    for command in ["authorize", "lens", "hash"] {
        let expected = parley(&[command, "-"], &*clean);
        assert_eq!(expected.status, 0);
        for bytes in [marked.as_bytes(), &utf_16] {
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(parley(&[command, file.path().to_str().unwrap()], ""), expected);
        }
    }
}

#[test]
fn utf_16_that_cannot_be_read_is_named() {
    let utf_16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    assert_bad_input(parley(&["lens", "-"], utf_16("{}")), "save it as UTF-8");
    assert!(parley(&["call"], utf_16("\u{feff}lens 1\r\n")).out.contains("save it as UTF-8"));
}

#[test]
fn a_token_may_keep_its_json_quotes() {
    let run = parley(&["inspect", "-"], format!("\"{}\"\n", token()));
    assert_eq!((run.status, run.out), (0, parley(&["inspect", &token()], "").out));
}

#[test]
fn hash_covers_the_canonical_text_without_hash_and_data() {
    // The SHA-256 of `{}`.
    let run = parley(&["hash", "-"], r#"{"hash": "x", "data": 1.5}"#);
    assert_eq!(run.out, "RBNvo1WzZ4oRRq0W9-hknpT7T8If536DEMBg9hyq_4o\n");
}

#[test]
fn white_space_round_a_pasted_token_is_trimmed() {
    let expected = parley(&["inspect", &token()], "");
    assert!(expected.status == 0 && expected.out.contains("shop.example"), "{expected:?}");
    assert_eq!(parley(&["inspect", &format!(" \t{} \r\n", token())], ""), expected);
    assert_eq!(parley(&["inspect", "-"], format!("\u{feff}{}\r\n", token())), expected);
}

#[test]
fn a_mangled_token_is_a_clear_error() {
    assert_bad_input(parley(&["inspect", &format!("{}%3D", token())], ""), "URL-encoded");
    assert_bad_input(parley(&["inspect", &format!("{}=", token())], ""), "no padding");
    assert_bad_input(parley(&["inspect", &token()[..100]], ""), "cut short");
}

#[test]
fn lens_shows_a_frame_as_a_reply_and_keeps_the_terminal_safe() {
    let event = r#"{"parley": 1, "kind": "EVENT", "message": "a\u001b[2J\u202e"}"#;
    assert_eq!(parley(&["lens", "-"], event).out, "… a\\u{1b}[2J\\u{202e}\n");
    assert_eq!(parley(&["lens", "-"], r#"{"kind": "EVENT"}"#).out, "kind: EVENT\n");
}

#[test]
fn lens_fills_its_budget() {
    let pets: Value = (0..4019).map(|id| json!({"id": id, "name": "Rex", "status": "sold"})).collect();
    let run = parley(&["lens", "-", "--budget", "300"], pets.to_string());
    assert_eq!((run.status, &*run.err), (0, ""));
    assert!((270..=300).contains(&lens::estimate(&run.out)), "{}", run.out);
    let shown = run.out.lines().count() - 2;
    assert!(run.out.starts_with(&format!("items[{shown}]{{id,name,status}}:\n  0,Rex,sold\n")));
    assert!(run.out.contains(&format!("\n… {} more at data — EXPAND ", 4019 - shown)));
}

#[test]
fn lens_says_when_a_budget_is_out_of_reach() {
    let run = parley(&["lens", "-", "--budget", "2"], r#"{"a": 1}"#);
    assert_eq!((run.status, &*run.out), (0, "a: 1\n"));
    assert_eq!(run.err, "parley: this takes 3 tokens; it cannot be cut to 2\n");
}

#[test]
fn call_answers_each_line_and_goes_on_after_a_bad_one() {
    let run = parley(&["call"], &b"\xef\xbb\xbflens 1\r\n\nnope 1\nlens {\nlens\nlens \"\xff\"\n  lens\t2"[..]);
    let answers: Vec<Value> = run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((run.status, answers.len()), (0, 7));
    assert_eq!([&answers[0], &answers[6]], [&json!({"ok": "1"}), &json!({"ok": "2"})]);
    for (answer, cause) in answers[1..].iter().zip(["op: ", "op: \"nope\"", "invalid JSON", "the text ends", "UTF-8"]) {
        assert_eq!(answer["error"]["code"], "bad_request");
        assert!(answer["error"]["message"].as_str().unwrap().contains(cause), "{answer}");
    }
}

#[test]
fn call_answers_a_co_process_before_its_next_line_is_complete() {
    let mut command = std::process::Command::new(PARLEY);
    let mut child = command.arg("call").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let output = BufReader::new(child.stdout.take().unwrap());
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    for (sent, expected) in
        [("lens 1\n", r#"{"ok":"1"}"#), ("lens 2\nlen", r#"{"ok":"2"}"#), ("s 3\n", r#"{"ok":"3"}"#)]
    {
        input.write_all(sent.as_bytes()).unwrap();
        assert_eq!(answers.recv_timeout(Duration::from_secs(60)).unwrap(), expected);
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}
