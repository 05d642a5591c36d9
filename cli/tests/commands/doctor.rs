//! Homes that `parley doctor` must not pass.

use std::fs;

use crate::common::{PARLEY, Ran, User};

fn copy(user: &User, names: &[&str], from: &str, to: &str) {
    fs::create_dir_all(user.path(to)).unwrap();
    for name in names {
        fs::copy(user.path(from).join(name), user.path(to).join(name)).unwrap();
    }
}

#[test]
fn a_revoked_agent_is_a_problem_and_a_paused_one_a_warning() {
    let user = User::ready();
    user.run("pause").exits(0);
    user.run("doctor").exits(0).says("! grant: the agent is paused");
    user.run("revoke --yes").exits(0);
    user.run("doctor").exits(1).says("✗ grant: it, or the agent, is revoked");
}

#[cfg(unix)]
#[test]
fn a_home_with_no_room_is_a_problem() {
    let user = User::ready();
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 1000; exec \"$0\" doctor", PARLEY])
        .env_clear()
        .env("HOME", user.folder.path());
    Ran::from(limited.output().unwrap()).exits(1).says("✗ disk");
    user.run("doctor").exits(0);
}

#[test]
fn keys_from_before_a_rotation_are_a_problem() {
    let user = User::ready();
    let keys = ["principal.key", "principal.pub"];
    copy(&user, &keys, ".parley", "before");
    user.run("rotate-key --yes --no-passphrase").exits(0);
    user.run("doctor").exits(0);
    fs::remove_file(user.path(".parley/principal.key.old1")).unwrap();
    copy(&user, &keys, "before", ".parley");
    user.run("doctor").exits(1).says("can neither pause nor revoke");
}

#[test]
fn a_store_from_before_a_rotation_is_a_problem() {
    let user = User::ready();
    let store = rusqlite::Connection::open(user.path(".parley/parley.db")).unwrap();
    store.execute("VACUUM INTO ?1", [user.path("backup.db").to_str()]).unwrap();
    drop(store);
    user.run("rotate-key --yes --no-passphrase").exits(0);
    for ending in ["-wal", "-shm"] {
        let _ = fs::remove_file(user.path(&format!(".parley/parley.db{ending}")));
    }
    fs::write(user.path(".parley/parley.db"), fs::read(user.path("backup.db")).unwrap()).unwrap();
    user.run("doctor").exits(1).says("your stops do not bind it");
    user.run("pause").exits(1).says("does NOT bind");
}

#[test]
fn a_missing_authority_key_is_a_problem() {
    let user = User::ready();
    fs::remove_file(user.path(".parley/authority.key")).unwrap();
    user.run("doctor").exits(1).says("authority.key is missing");
}
