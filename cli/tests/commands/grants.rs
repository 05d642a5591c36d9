use std::fs;

use serde_json::json;

use crate::common::{User, text};

#[test]
fn flags_become_caveats_and_replace_the_old_grant() {
    let user = User::ready();
    let starter = user.json("whoami")["grants"][0]["id"].clone();
    let flags =
        "--svc a.example,b.example --can shop.* --verbs ask,COMMIT --exp 8h --per 2.50USD --spend 9USD --risk medium";
    assert_eq!(user.json(&format!("grant {flags}"))["replaced"], json!([starter]));

    let grants = user.json("whoami")["grants"].clone();
    assert_eq!(grants.as_array().unwrap().len(), 1);
    let caveats = grants[0]["blocks"][0]["caveats"].as_array().unwrap();
    let lifetime = caveats[0]["exp"].as_i64().unwrap() - grants[0]["blocks"][0]["iat"].as_i64().unwrap();
    assert_eq!((lifetime + 600) / 3600, 8);
    let expected = json!([
        {"svc": ["a.example", "b.example"]}, {"can": ["shop.*"]}, {"verbs": ["ASK", "COMMIT"]}, {"risk": "medium"},
        {"per": {"max": 250, "currency": "USD"}}, {"spend": {"max": 900, "currency": "USD"}},
    ]);
    assert_eq!(json!(caveats[1..]), expected);
}

#[test]
fn a_bad_grant_loses_nothing() {
    let user = User::ready();
    let before = user.json("whoami");
    fs::write(user.path("typo.toml"), "reed = 'allow'").unwrap();
    user.run("grant").exits(2);
    for flags in
        ["--per $40", "--exp soon", "--exp 0s", "--svc=", "--to me --per 1USD", "--preset bold", "--policy typo.toml"]
    {
        user.run(&format!("grant {flags}")).exits(2);
    }
    assert_eq!(user.json("whoami"), before);
}

#[test]
fn a_policy_governs_real_commits() {
    let user = User::ready();
    let _shop = user.shop();
    user.run("grant --preset cautious").exits(0);
    user.run("do shop.example shop.order sku=s1").exits(3);

    fs::write(user.path("mine.toml"), "write = 'allow'\npurchase.or_deny.per_action = '5 USD'").unwrap();
    user.run("grant --policy mine.toml").exits(0);
    user.run("do shop.example shop.order sku=s1").exits(0);
    user.run("do shop.example shop.order sku=s2").exits(1).says("forbidden");
}

#[test]
fn flags_in_two_currencies_are_refused() {
    let user = User::ready();
    for flags in ["--per 5USD --spend 50EUR", "--preset balanced --per 5EUR"] {
        user.run(&format!("grant {flags}")).exits(2).says("use one currency");
    }
    user.run("grant --per 5EUR --spend 50EUR").exits(0);
}

#[test]
fn a_sub_agent_gets_less_and_never_more() {
    let (user, sub) = (User::ready(), User::new());
    let shop = user.shop();
    let key = text(&sub.json("init --agent-only")["agent"]);
    assert!(!sub.path(".parley/principal.key").exists());
    for wider in ["--per 26USD", "--exp 31d", "--risk high", "--preset autonomous"] {
        user.run(&format!("delegate --to {key} {wider}")).exits(2).says("cannot widen");
    }

    let token = user.run(&format!("delegate --to {key} --per 5USD --can shop.*")).exits(0).out;
    user.run_with(&["grant-import", "-"], &token).exits(2).says("not for");
    sub.run_with(&["grant-import", "-"], &format!("\u{feff}{token}\r\n{token}")).exits(0).says("5.00 USD");
    assert_eq!(sub.json("whoami")["principal"], user.json("whoami")["principal"]);
    sub.run(&format!("do {} shop.order sku=s1", shop.urls[0])).exits(0);
    sub.run("do shop.example shop.order sku=s2").exits(3);
}

#[test]
fn an_import_adds_unless_it_replaces() {
    let (user, agent) = (User::ready(), User::new());
    let key = text(&agent.json("init --agent-only")["agent"]);
    let import = |service: &str, flags: &str| {
        let issued = user.json(&format!("grant --to {key} --svc {service}"));
        let replaced = issued["replaced"].as_array().unwrap().len();
        assert_eq!((&issued["installed"], replaced), (&json!(false), usize::from(service != "a")));
        agent.run(&format!("grant-import {}{flags}", text(&issued["token"]))).exits(0);
        agent.json("whoami")["grants"].as_array().unwrap().len()
    };
    assert_eq!([import("a", ""), import("b", "")], [1, 2]);
    agent.run(&format!("delegate --to {key} --per 1USD")).exits(2).says("several");
    assert_eq!(import("c", " --replace"), 1);
    agent.run("grant-import pg1.nonsense").exits(2);
    agent.run("grant-import -").exits(2);
}
