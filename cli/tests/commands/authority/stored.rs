//! What each release stored still opens, and what a later one stored is refused untouched.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{left, order, shop_for};
use crate::common::{User, text};
use crate::grants::buy;

pub(super) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1").join(name)
}

fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())).collect()
}

fn stored_user() -> User {
    user_with("home")
}

fn user_with(home: &str) -> User {
    let user = User::new();
    fs::create_dir(user.path(".parley")).unwrap();
    for (name, bytes) in files(&fixture(home)) {
        fs::write(user.path(".parley").join(name), bytes).unwrap();
    }
    for name in ["policy.toml", "home.jsonl"] {
        fs::copy(fixture(home).with_file_name(name), user.path(name)).unwrap();
    }
    user
}

fn states(user: &User) -> Vec<String> {
    let recorded = |agent: &Value| text(agent.pointer("/out_of_reach/recorded").unwrap_or(&agent["state"]));
    user.json("status")["agents"].as_array().unwrap().iter().map(recorded).collect()
}

/// `audit export` itself fails unless the whole log matches its checkpoints, old and new.
fn purchases_in_the_log(user: &User) -> usize {
    let listed = user.json("audit -n 1000");
    let export = user.run("audit export").exits(0).out;
    let listed: &Vec<Value> = listed.as_array().unwrap();
    user.run_with(&["audit", "verify", "-"], &export).exits(0).says(&format!("valid: {} entries", listed.len()));
    listed.iter().filter(|line| line["entry"]["event"] == "done").count()
}

#[test]
fn a_home_and_its_export_of_version_1_open_whole() {
    let user = stored_user();
    user.run("audit verify home.jsonl").exits(0);
    assert_eq!((states(&user), left(&user)), (["ACTIVE", "PAUSED", "REVOKED"].map(String::from).into(), 8700.into()));
    user.run("status").says("(tea, primary)").says("delete (revoked)").says("disconnected: casino.example");
    user.run("verify primary").exits(0);
    assert_eq!(purchases_in_the_log(&user), 2);

    user.run("remove shop.example").exits(0);
    let _shop = user.shop();
    user.run(&order("shop.example")).exits(0);
    assert_eq!(left(&user), 7400);
    user.run("pause").exits(1).says("does NOT reach");
    user.run(&order("shop.example")).exits(1).says("paused");
    let stored = fs::read_to_string(fixture("home.jsonl")).unwrap();
    assert!(user.run("audit export").exits(0).out.starts_with(&stored[..stored.rfind("{\"seal\"").unwrap()]));
}

#[test]
fn a_home_with_schema_2_opens_whole() {
    let mut user = user_with("../v2/home");
    user.variables.push(("CLAUDE_PROJECT_DIR", "/home/ana/app".into()));
    let hook = |flags: &[&str], command: &str| {
        let call = json!({"session_id": "s-1", "tool_use_id": "t-3", "cwd": "/home/ana/app", "tool_name": "Bash",
            "tool_input": {"command": command}});
        user.run_with(&[&["hook", "claude-code"], flags].concat(), &call.to_string()).exits(0).out
    };
    hook(&["--after"], "touch ../notes.txt");
    user.run("audit").says("touch notes.txt").says("cat .env.eu").says("in the client");
    assert!(hook(&[], "cat .env.example").is_empty() && hook(&[], "cat .env.eu").contains("Parley refused"));

    user.run("audit verify home.jsonl").exits(0).says("20 entries");
    let stored = fs::read_to_string(user.path("home.jsonl")).unwrap();
    assert!(user.run("audit export").exits(0).out.starts_with(&stored[..stored.rfind("{\"seal\"").unwrap()]));
    user.run("grant --policy policy.toml").exits(0);
    assert_eq!(left(&user), 8700);
}

pub(super) fn an_authority_of_version_1_opens_whole(operator: &User, store: &str) {
    fs::copy(fixture("authority.key"), operator.path("authority.key")).unwrap();
    let authority = operator.serve(&format!("authority --port 0 --key authority.key --store {store}"));
    let user = stored_user();
    user.run(&format!("authority use {}", authority.urls[0])).exits(0);
    assert_eq!((states(&user), left(&user)), (["ACTIVE", "PAUSED"].map(String::from).into(), 8700.into()));
    user.run("verify identity").exits(0).says("vouched");

    let (_owner, shop) = shop_for(&user);
    user.run("remove shop.example").exits(0);
    user.run("grant --policy policy.toml").exits(0).says("It replaces");
    user.run(&order(&shop.urls[0])).exits(0);
    assert_eq!((left(&user), purchases_in_the_log(&user)), (7400.into(), 2));
    user.run("status").says("delete (revoked)").says("disconnected: casino.example");
}

#[test]
fn an_authority_of_version_1_opens_whole_on_sqlite() {
    let operator = User::new();
    fs::copy(fixture("authority.db"), operator.path("records.db")).unwrap();
    an_authority_of_version_1_opens_whole(&operator, "records.db");
}

#[test]
fn what_a_later_release_stored_is_refused_untouched() {
    let home = stored_user();
    let store = stored_user();
    let bare = User::new();
    fs::create_dir(bare.path(".parley")).unwrap();
    for user in [&home, &bare] {
        fs::write(user.path(".parley/parley.version"), "2\n").unwrap();
    }
    let database = rusqlite::Connection::open(store.path(".parley/parley.db")).unwrap();
    database.execute_batch("UPDATE parley_version SET version = 3").unwrap();
    drop(database);
    for (user, known) in [(&home, 1), (&store, 2), (&bare, 1)] {
        let cause = format!("version {}, and this release of Parley knows only {known}; upgrade Parley", known + 1);
        let before = files(&user.path(".parley"));
        for command in ["init --no-passphrase", "status", "pause", "services", "doctor", "authority --port 0"] {
            let ran = user.run(command).says(&cause);
            assert_ne!(ran.status, Some(0), "{command}");
        }
        assert!(files(&user.path(".parley")) == before);
    }

    let later = fs::read_to_string(fixture("home.jsonl")).unwrap().replacen(r#""version":1"#, r#""version":2"#, 1);
    stored_user().run_with(&["audit", "verify", "-"], &later).exits(1).says("version 2").says("upgrade Parley");
}

#[test]
fn what_a_plain_client_of_version_1_spent_at_local_services_stays_spent() {
    for first in ["status", "grant --per 20USD", "whoami"] {
        let user = user_with("plain-home");
        user.run(first).exits(0);
        // 13 USD each: under an earlier grant once plain and once guarded, and under this one twice plain and once guarded.
        assert_eq!([0, 1, 2].map(|_| buy(&user).status), [0, 0, 3].map(Some), "{first}");
        assert_eq!(left(&user), 900);
    }
}
