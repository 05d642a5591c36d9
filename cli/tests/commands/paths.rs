//! Paths that no shell has read. `host/tests/homes.jsonl` has the rule's cases.

use std::fs;

use crate::common::User;

#[test]
fn a_tilde_is_the_users_home_in_variables_and_arguments() {
    let mut user = User::new();
    user.variables = vec![("PARLEY_HOME", "~/agent".into()), ("PARLEY_PRINCIPAL_HOME", "~/person".into())];
    user.run("init --no-passphrase").exits(0);
    assert!(user.path("agent/agent.key").exists() && user.path("person/principal.key").exists());

    user.run("doubts --store ~/agent/parley.db").exits(0);
    user.run("doubts --store ~/absent.db").exits(2).says("there is no store");
    user.run("install --config ~/client.json").exits(0);
    assert!(fs::read_to_string(user.path("client.json")).unwrap().contains(user.path("agent").to_str().unwrap()));
    assert!(!user.path("~").exists());
}

#[test]
fn keys_in_a_folder_named_tilde_are_not_left_behind() {
    let mut user = User::new();
    user.variables = vec![("PARLEY_HOME", "./~/keys".into())];
    user.run("init --no-passphrase").exits(0);
    let before = user.json("whoami");

    user.variables = vec![("PARLEY_HOME", "~/keys".into())];
    user.run("init --no-passphrase").says(user.path("~/keys").to_str().unwrap()).says("Move the second to the first");
    assert!(!user.path("keys").exists());
    fs::rename(user.path("~/keys"), user.path("keys")).unwrap();
    assert_eq!(user.json("whoami")["agent"], before["agent"]);
}

#[test]
fn a_variable_is_refused_in_a_path_but_not_in_a_url() {
    let user = User::new();
    user.run("openapi $SPECS/shop.json").exits(2).says("no shell has read this path");
    let ran = user.run(&format!("openapi file://{}/$metadata", user.folder.path().display()));
    assert!(ran.status != Some(0) && !ran.err.contains("no shell"), "{}", ran.err);
}
