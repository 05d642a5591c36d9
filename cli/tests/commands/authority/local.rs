use std::fs;

use parley_protocol_host::{Store, now};
use parley_protocol_machines::ledger::AuditEntry;
use parley_protocol_machines::store::Batch;

use super::{left, order, principal};
use crate::common::{User, text};

#[test]
fn each_control_binds_the_homes_own_agent() {
    let user = User::ready();
    let order = order("shop.example");
    let _shop = user.shop();
    user.run("grant --preset balanced").exits(0);
    user.run(&order).exits(0);
    user.run("status")
        .exits(0)
        .says("(vouched)")
        .says("ACTIVE")
        .says("(primary)")
        .says("87.00 USD left of 100.00 USD this month");
    for (stop, status, reason, lift) in [
        ("pause", 1, "paused", "resume"),
        ("restrict", 3, "restricted", "resume"),
        ("payments off", 1, "payments", "payments on"),
        ("disconnect shop.example", 1, "disconnected", "reconnect shop.example"),
        ("revoke-permission purchase", 1, "revoked", "grant --preset balanced --restore purchase"),
    ] {
        assert!(!user.run(stop).exits(0).says("binds this home's agents").err.contains("warning"));
        user.run(&order).exits(status).says(reason);
        user.run(lift).exits(0);
    }
    user.run(&order).exits(0);
    assert_eq!(left(&user), 7400);
    user.run_without_terminal("revoke").exits(2).says("--yes");
    assert_eq!(user.json("revoke --yes --compromised")["state"], "COMPROMISED");
    user.run("resume").exits(1).says("final");
    user.run("verify revocation").exits(1).says("compromised");
    user.run("disconnect shop.exmaple").exits(0).says("check its spelling");
    user.run(&format!("pause {}", principal(&User::ready()))).exits(0).says("no grant to this key");
    user.run("pause nobody").exits(2).says("no agent is called");
    user.run("agent replace --yes").exits(0);
    assert_eq!(left(&user), 7400);
}

#[test]
fn a_named_sub_agent_is_listed_once_and_answers_to_its_name() {
    let user = User::ready();
    let helper = text(&User::new().json("init --agent-only")["agent"]);
    for limit in ["5USD", "6USD"] {
        user.run(&format!("delegate --to {helper} --per {limit}")).exits(0);
    }
    user.run(&format!("agent add {helper} --name helper")).exits(0);
    let agents = user.json("status")["agents"].clone();
    let seen: Vec<_> = agents.as_array().unwrap().iter().map(|it| format!("{} {}", it["depth"], it["name"])).collect();
    assert_eq!(seen, ["0 null", r#"1 "helper""#, r#"1 "helper""#]);
    user.run("pause helper").exits(1).says("this is recorded").says(&helper);
    assert_eq!(user.json("grant --to helper --per 1USD")["holder"], helper);
}

#[test]
fn what_outlasts_a_new_grant_or_key_is_said() {
    let user = User::ready();
    user.run("grant --preset balanced").exits(0);
    user.run("revoke-permission purchase").exits(0);
    user.run("grant --preset balanced").exits(0).says("purchase stays revoked");
    user.run("grant --replace --per 5USD").exits(0).says("no permission called purchase");
    user.run("pause").exits(0);
    user.run("agent replace --yes").exits(0).says("The new agent is PAUSED");
}

#[test]
fn new_keys_keep_the_budget_and_kill_the_old_grants() {
    let user = User::ready();
    let order = order("shop.example");
    let shop = user.shop();
    let helper = User::new();
    let before = user.json("whoami");
    let below = user.json(&format!("delegate --to {} --per 20USD", text(&helper.json("init --agent-only")["agent"])));
    helper.run(&format!("grant-import {}", text(&below["token"]))).exits(0);
    helper.run(&super::order(&shop.urls[0])).exits(0);
    assert_eq!(user.json("status")["agents"][1]["depth"], 1);

    user.run("agent replace --yes").exits(0);
    helper.run(&super::order(&shop.urls[0])).exits(1).says("revoked");
    user.run(&order).exits(0);
    assert_eq!(left(&user), 7400);
    user.run("verify primary").exits(0);
    user.run(&format!("verify primary {}", text(&before["agent"]))).exits(1).says("not_primary");

    let old = text(&user.json("whoami")["grants"][0]["token"]);
    user.run("rotate-key --yes --no-passphrase").exits(0);
    assert_ne!(principal(&user), before["principal"]);
    assert_eq!((left(&user), user.json("whoami")["grants"].as_array().unwrap().len()), (7400.into(), 1));
    user.run(&format!("verify revocation {old}")).exits(1).says("revoked");
    assert_eq!(user.json("verify identity")["principal"], principal(&user));
    user.run(&format!("audit --former {} --event agent_replaced", text(&before["principal"])))
        .exits(0)
        .says("agent_replaced");
}

#[test]
fn a_rotation_that_stopped_after_the_keys_were_swapped_is_finished() {
    let user = User::ready();
    let old = principal(&user);
    let public = user.path(".parley/principal.pub");
    let new = user.json("rotate-key --yes --no-passphrase")["principal"].clone();
    fs::create_dir(user.path(".parley/next")).unwrap();
    fs::rename(&public, user.path(".parley/next/principal.pub")).unwrap();
    fs::write(public, old).unwrap();
    assert_eq!(user.json("rotate-key --yes --no-passphrase")["principal"], new);
    user.run("pause").exits(0);
}

#[test]
fn a_missing_authority_key_is_named_and_not_made_again() {
    let user = User::ready();
    fs::rename(user.path(".parley/authority.key"), user.path("moved")).unwrap();
    for command in ["pause", "authority --port 0"] {
        user.run(command).exits(1).says("authority.key is missing");
    }
    assert!(!user.path(".parley/authority.key").exists());
}

#[test]
fn the_log_is_listed_exported_and_verified() {
    let user = User::ready();
    let _shop = user.shop();
    user.run(&order("shop.example")).exits(0);
    user.run("pause").exits(0);
    user.run(&order("shop.example")).exits(1);
    user.run("audit").exits(0).says("13.00 USD").says("paused");
    let count = |flags: &str| user.json(&format!("audit {flags}")).as_array().unwrap().len();
    assert_eq!(
        [count("--event denied,paused"), count("-n 1"), count("--service other"), count("--until 2020-01-01")],
        [2, 1, 0, 0]
    );
    user.run("audit --event deny").exits(2).says("the events are allowed, denied");

    let export = user.run("audit export").exits(0).out;
    let verify = |text: &str| user.run_with(&["audit", "verify", "-"], text);
    let sealed = verify(&export).exits(0).says("valid: ");
    verify(&export.replacen("1300", "1200", 1)).exits(1).says("has been changed");
    verify(&export[..export.rfind("{\"seal").unwrap()]).exits(1).says("cut short");
    verify("").exits(1).says("empty");

    let auditor = User::new();
    let key = text(&user.json("status")["authority"]);
    fs::write(auditor.path("log"), &export).unwrap();
    auditor.run("audit verify log").exits(2).says("--authority");
    assert_eq!(auditor.run(&format!("audit verify log --authority {key}")).exits(0).out, sealed.out);
    User::ready().run_with(&["audit", "verify", "-"], &export).exits(1).says("not an authority that is trusted");
}

#[tokio::test]
async fn a_long_export_and_its_check_show_their_progress() {
    let user = User::ready();
    let entry = AuditEntry::new("allowed", principal(&user).parse().unwrap(), now()).to_log().unwrap();
    let store = Store::open(user.path(".parley/parley.db")).await.unwrap();
    assert!(store.apply(&Batch { writes: Vec::new(), log: vec![entry; 10_500] }).await.unwrap());
    let export = user.run("audit export").exits(0).says("10000 entries…").out;
    user.run_with(&["audit", "verify", "-"], &export).exits(0).says("10000 entries…").says("valid: 10503 entries");
}
