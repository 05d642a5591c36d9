use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt as _;
use std::process::Command;

use rexpect::process::WaitStatus;
use rexpect::session::spawn_command;

use crate::common::{User, text, words};

const PASSPHRASE: &str = "correct hörse battery";

/// Runs on a pseudo-terminal, answers each prompt, and gives the status and all that was shown.
fn converse(user: &User, arguments: &str, answers: &[(&str, &str)]) -> (i32, String) {
    let mut session = spawn_command(user.command(&words(arguments)), Some(120_000)).unwrap();
    let mut shown = String::new();
    for (prompt, answer) in answers {
        shown += &(session.exp_string(prompt).unwrap() + prompt);
        session.send_line(answer).unwrap();
    }
    shown += &session.exp_eof().unwrap();
    let WaitStatus::Exited(_, status) = session.process().wait().unwrap() else { panic!("{shown}") };
    (status, shown)
}

fn with_passphrase() -> User {
    let user = User::new();
    let (status, shown) = converse(&user, "init", &[("your key: ", PASSPHRASE), ("again: ", PASSPHRASE)]);
    assert_eq!(status, 0, "{shown}");
    user
}

fn files(user: &User) -> [Vec<u8>; 3] {
    ["agent.key", "principal.key", "principal.pub"].map(|name| fs::read(user.path(".parley").join(name)).unwrap())
}

#[test]
fn init_makes_private_files_and_the_starter_grant() {
    let user = User::new();
    user.run("init --no-passphrase").exits(0).says("warning").says("25.00 USD").says("100.00 USD").says("low risk");
    let mode = |name: &str| fs::metadata(user.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!([".parley", ".parley/agent.key", ".parley/principal.key"].map(mode), [0o700, 0o600, 0o600]);

    let me = user.json("whoami");
    let grant = &me["grants"][0];
    assert_eq!((&grant["principal"], &grant["holder"]), (&me["principal"], &me["agent"]));
    assert_ne!(me["principal"], me["agent"]);
    let lifetime = grant["expires"].as_i64().unwrap() - grant["blocks"][0]["iat"].as_i64().unwrap();
    assert_eq!((lifetime + 600) / 86_400, 30);
}

#[test]
fn init_again_changes_nothing_and_finishes_what_is_missing() {
    let user = User::ready();
    user.run("grant --preset cautious").exits(0);
    let before = (files(&user), user.json("whoami"));
    user.run("init --no-passphrase").exits(0).says("already");
    fs::remove_file(user.path(".parley/principal.pub")).unwrap();
    user.run("init").exits(0);
    assert_eq!((files(&user), user.json("whoami")), before);
}

#[test]
fn pausing_needs_no_passphrase_even_at_an_authority_but_resuming_does() {
    let user = with_passphrase();
    user.run_without_terminal("pause").exits(0).says("is PAUSED");
    user.run_without_terminal("resume").exits(1).says("passphrase");
    assert_eq!(converse(&user, "resume", &[("Passphrase: ", PASSPHRASE)]).0, 0);

    let operator = User::new();
    let authority = operator.serve("authority --port 0");
    assert_eq!(converse(&user, &format!("authority use {}", authority.urls[0]), &[("Passphrase: ", PASSPHRASE)]).0, 0);
    user.run_without_terminal("pause").exits(0).says("is PAUSED");
    assert!(converse(&user, "status", &[("Passphrase: ", PASSPHRASE)]).1.contains("PAUSED"));
}

#[test]
fn a_damaged_key_is_named_and_kept() {
    let user = User::ready();
    fs::write(user.path(".parley/agent.key"), "half a ke").unwrap();
    user.run("init --no-passphrase").exits(1).says("agent.key");
    user.run("doctor").exits(1).says("✗ agent");
    assert_eq!(files(&user)[0], b"half a ke");
}

#[test]
fn the_principal_can_live_in_another_folder() {
    let mut user = User::new();
    user.variables.push(("PARLEY_PRINCIPAL_HOME", user.path("stick")));
    let me = user.json("init --no-passphrase");
    user.run("grant --per 5USD").exits(0);

    user.variables.clear();
    assert_eq!(user.json("init --no-passphrase")["principal"], me["principal"]);
    assert!(!user.path(".parley/principal.key").exists());
    user.run("grant --per 500USD").exits(1).says("PARLEY_PRINCIPAL_HOME");
}

#[test]
fn a_passphrase_comes_only_from_a_terminal() {
    let user = User::new();
    user.run_without_terminal("init").exits(2).says("--no-passphrase");
    assert_eq!(converse(&user, "init", &[("your key: ", "one"), ("again: ", "other")]).0, 2);
    assert_eq!(converse(&user, "init", &[("your key: ", "")]).0, 2);
    assert!(!user.path(".parley").exists());
}

#[test]
fn nothing_is_signed_without_the_passphrase() {
    let user = with_passphrase();
    let _shop = user.shop();
    let held = user.run("do shop.example shop.order sku=s7 quantity=4 --json").exits(3).json();
    let approve = format!("approve {}", text(&held["approval"]["id"]));
    let before = user.json("whoami");

    user.run_without_terminal("grant --per 900USD").exits(1).says("terminal");
    user.run_without_terminal(&format!("{approve} --yes")).exits(1).says("terminal");
    user.run_without_terminal(&approve).exits(2).says("--yes");
    let guesses = [("Passphrase: ", "a"), ("again: ", "b"), ("again: ", "c")];
    assert_eq!(converse(&user, "grant --per 900USD", &guesses).0, 1);
    assert_eq!(converse(&user, &approve, &[("[y/N] ", "")]).0, 1);
    assert_eq!((user.json("whoami"), user.json("approve").as_array().unwrap().len()), (before, 1));

    let (status, shown) = converse(&user, &approve, &[("[y/N] ", "y"), ("Passphrase: ", PASSPHRASE)]);
    assert_eq!(status, 0, "{shown}");
    let (details, question) = shown.split_once("Approve this").unwrap();
    assert!(details.contains("$ charge card") && question.starts_with(" at shop.example, for 52.00 USD?"), "{shown}");
    assert!(!shown.contains("battery"));
    user.run(&format!("commit shop.example {}", text(&held["consent"]["proposal"]))).exits(0);
}

#[test]
fn an_encrypted_key_of_version_1_opens_and_signs() {
    let user = User::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1/encrypted");
    user.run("init --agent-only").exits(0);
    for name in ["principal.key", "principal.pub"] {
        fs::copy(format!("{stored}/{name}"), user.path(".parley").join(name)).unwrap();
    }
    let (status, shown) = converse(&user, "grant --per 9USD", &[("Passphrase: ", PASSPHRASE)]);
    assert_eq!(status, 0, "{shown}");
    assert_eq!(user.json("whoami")["grants"][0]["principal"], "ed25519:5V0F7mw488EGGUlp627HE2-7XwfsQFa0vN6ntjGEYd0");
}

#[test]
fn openssl_can_change_the_passphrase() {
    let user = with_passphrase();
    let key = user.path(".parley/principal.key");
    let changed = user.path("changed.key");
    let mut openssl = Command::new("openssl");
    openssl.args(["pkcs8", "-topk8", "-scrypt", "-passin", &format!("pass:{PASSPHRASE}"), "-passout", "pass:another"]);
    assert!(openssl.arg("-in").arg(&key).arg("-out").arg(&changed).status().unwrap().success());
    fs::rename(changed, key).unwrap();
    assert_eq!(converse(&user, "grant --per 9USD", &[("Passphrase: ", PASSPHRASE), ("again: ", "another")]).0, 0);
}

#[test]
fn doctor_names_each_fault() {
    let stranger = User::new();
    stranger.run("doctor").exits(1).says("parley init");
    assert!(!stranger.path(".parley").exists());

    let user = User::ready();
    let shop = user.shop();
    user.run("doctor").exits(0).says("! principal").says("✓ service: shop.example");
    drop(shop);
    fs::set_permissions(user.path(".parley/agent.key"), Permissions::from_mode(0o644)).unwrap();
    user.run("grant --exp 1h").exits(0);
    user.run("doctor").exits(1).says("✗ service: shop.example").says("chmod go=").says("! grant");
}
