use std::fs;

use parley_protocol::{Deed, Effect, Failure, Guard, Home, Plan};
use serde_json::json;

use crate::common::{PARLEY, Ran, User, text};

#[test]
fn flags_become_caveats_and_replace_the_old_grant() {
    let user = User::ready();
    let starter = user.json("whoami")["grants"][0]["id"].clone();
    let flags =
        "--svc a.example,b.example --can shop.* --verbs ask,COMMIT --exp 8h --per 2.50USD --spend 9USD --risk medium";
    assert_eq!(user.json(&format!("grant --replace {flags}"))["replaced"], json!([starter]));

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
    let user = User::ready();
    let sub = User::new();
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

/// Another home's agent, and its key.
pub(crate) fn far_agent() -> (User, String) {
    let agent = User::new();
    let key = text(&agent.json("init --agent-only")["agent"]);
    (agent, key)
}

/// 13 USD of tea, at a shop that forgets all, so that only the home counts.
pub(crate) fn buy(user: &User) -> Ran {
    user.run_with(
        &["do", &format!("stdio:'{PARLEY}' examples shop --stdio --store :memory:"), "shop.order", "sku=s7"],
        "",
    )
}

#[test]
fn a_flag_changes_its_own_limit_and_shows_what_changes() {
    let user = User::ready();
    let limits = || user.json("whoami")["grants"][0]["blocks"][0]["permits"].clone();
    let mut expected = limits();
    buy(&user).exits(0);
    user.run("grant --per 50USD").exits(0).says("Wider:\n  - in every case: was up to 25.00 USD per action");
    expected[1] = json!("up to 50.00 USD an action, else ask");
    assert_eq!(limits(), expected);
    user.run("grant --exp 1d").exits(0).says("Nothing becomes wider.\nNarrower:");
    assert_eq!(limits().as_array().unwrap()[..3], expected.as_array().unwrap()[..3]);
    user.run("status").says("87.00 USD left of 100.00 USD");

    user.run("grant --fresh").exits(0).says("every budget starts again");
    user.run("status").says("100.00 USD left");
    user.run("grant --replace --per 5USD").exits(0).says("no longer up to 100.00 USD in total");
    user.run("grant --replace").exits(2);
}

#[test]
fn a_grant_that_is_dead_is_still_the_one_that_flags_change() {
    let user = User::ready();
    user.run(&format!("revoke --yes --grant {}", text(&user.json("whoami")["grants"][0]["token"]))).exits(0);
    user.run("grant --exp 3s").exits(0).says("up to 100.00 USD in all");
    std::thread::sleep(std::time::Duration::from_secs(3));
    user.run("status").says("EXPIRED");
    user.run("doctor").exits(1).says("expired");
    user.run("grant --per 5USD").exits(2).says("--exp");
    user.run("agent replace --yes").exits(0);
    user.run("rotate-key --yes --no-passphrase").exits(0);
    user.run("grant --exp 1d").exits(0).says("up to 100.00 USD in all");

    user.run("agent new idle").exits(0);
    user.run("grant --agent idle --exp 1d").exits(2).says("no grant to change");
}

#[test]
fn grants_at_once_all_take_effect_and_leave_a_live_one() {
    let user = User::ready();
    let changes = ["grant --per 14USD", "grant --spend 20USD", "grant --risk high"];
    std::thread::scope(|scope| {
        changes.map(|change| scope.spawn(|| user.run(change).exits(0))).map(|it| it.join().unwrap())
    });
    user.run("whoami").says("14.00 USD an action").says("20.00 USD in all").says("high risk");
    assert_eq!([buy(&user).status, buy(&user).status], [Some(0), Some(3)]);
}

#[test]
fn an_import_replaces_the_persons_older_grants_and_gives_nothing_back() {
    let user = User::ready();
    let (mut agent, key) = far_agent();
    let issue = |flags: &str| text(&user.json(&format!("grant --to {key} {flags}"))["token"]);
    let trust =
        |agent: &mut User| agent.variables = vec![("PARLEY_TRUST", text(&user.json("whoami")["principal"]).into())];
    trust(&mut agent);
    let first = issue("--spend 99USD");
    agent.run(&format!("grant-import {first}")).exits(0);
    buy(&agent).exits(0);
    fs::write(user.path("small.toml"), "write = 'allow'\npurchase.budget = '30 USD a week'").unwrap();
    agent.run(&format!("grant-import {}", issue("--policy small.toml"))).exits(0).says("it replaces");
    assert_eq!([buy(&agent).status, buy(&agent).status], [Some(0), Some(3)]);
    agent.run(&format!("grant-import {first}")).exits(1).says("has been replaced");

    let rotated = text(&user.json("rotate-key --yes --no-passphrase")["grants"][0]);
    agent.run(&format!("grant-import {rotated}")).exits(0).says("it replaces");
    trust(&mut agent);
    buy(&agent).exits(3);
    agent.run(&format!("grant-import {}", issue("--fresh"))).exits(0);
    buy(&agent).exits(0);
    assert_eq!(agent.json("whoami")["grants"].as_array().unwrap().len(), 1);
    agent.run("grant-import pg1.nonsense").exits(2);
    agent.run("grant-import -").exits(2);
}

#[test]
fn a_wrapped_token_is_taken_wherever_one_is_pasted() {
    let user = User::ready();
    let (agent, key) = far_agent();
    let token = text(&user.json(&format!("grant --to {key} --preset balanced"))["token"]);
    let lines: Vec<_> = token.as_bytes().chunks(72).map(|line| str::from_utf8(line).unwrap()).collect();
    for joint in ["\n", "\r\n  ", "\n> "] {
        let wrapped = lines.join(joint);
        agent.run_with(&["grant-import", "-"], &wrapped).exits(0);
        agent.run_with(&["inspect", &wrapped], "").exits(0);
        agent.run_with(&["delegate", &wrapped, "--to", &key, "--per", "1USD"], "").exits(0);
        user.run_with(&["verify", "delegation", "-"], &wrapped).exits(0);
    }
    agent.run(&format!("grant-import {}", lines.join(" "))).exits(0);
    user.run_with(&["revoke", "--yes", "--grant", &lines.join("\n")], "").says("this is recorded");
}

const NEAR_DENY: &str = "write = 'allow'\npurchase = 'allow'\n\
                         [[permission]]\nname = 'no'\nactions = ['write', 'purchase']\nmode = 'deny'\n";

#[test]
fn names_that_were_never_seen_are_reported_and_a_deny_without_its_prefix_is_refused() {
    let user = User::ready();
    drop(user.serve("examples shop --port 0"));
    user.run("grant --svc shop.exmaple").exits(0).says("never seen; did you mean \"shop.example\"?");
    assert!(!user.run("grant --svc shop.example --can shop.*").exits(0).err.contains("never seen"));
    for (line, status, words) in [
        ("capabilities = 'order'", 2, "did you mean \"shop.order\""),
        ("capabilities = 'ord*'", 2, "did you mean \"shop.ord*\""),
        ("services = 'example'", 2, "did you mean \"shop.example\""),
        ("capabilities = 'shop.ordre'", 0, "did you mean \"shop.order\""),
        ("capabilities = 'shop.order'", 0, "blocked"),
    ] {
        fs::write(user.path("deny.toml"), format!("{NEAR_DENY}{line}")).unwrap();
        user.run("grant --policy deny.toml").exits(status).says(words);
    }
}

#[test]
fn a_deny_without_its_prefix_holds_at_a_service_that_is_met_later() {
    let user = User::ready();
    fs::write(user.path("deny.toml"), format!("{NEAR_DENY}capabilities = 'order'")).unwrap();
    user.run("grant --policy deny.toml").exits(0).says("never seen");
    buy(&user).exits(1).says("taken to mean");
    user.run("doctor").exits(1).says("did you mean \"shop.order\"");
}

#[tokio::test]
async fn a_guard_takes_such_a_deny_to_mean_the_whole_name_unless_the_grant_has_that() {
    let user = User::ready();
    let guard = Guard::builder().home(Home::at(user.path(".parley"))).build().await.unwrap();
    let named = "\n[[permission]]\nname = 'yes'\nactions = 'write'\ncapabilities = 'notes.erase'";
    for (more, is_allowed) in [("", false), (named, true)] {
        fs::write(user.path("deny.toml"), format!("{NEAR_DENY}capabilities = 'erase'{more}")).unwrap();
        user.run("grant --policy deny.toml").exits(0);
        let deed = Deed::act("notes", "notes.erase", Plan::new("Erase").effect(Effect::update("note")));
        assert_eq!(guard.run(deed, async || Ok::<_, Failure>(())).await.is_ok(), is_allowed);
    }
}

#[cfg(unix)]
#[test]
fn the_tools_that_a_gate_has_listed_are_known() {
    use std::io::{BufRead as _, BufReader, Write as _};
    use std::process::Stdio;

    let user = User::ready();
    let answer = json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "files.erase", "inputSchema": {}}]}});
    let mut gate =
        user.command(&["gate", "mcp", "--id", "disk", "--", "sh", "-c", &format!("read _; echo '{answer}'; cat")]);
    let mut gate = gate.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(gate.stdin.as_ref().unwrap(), "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})).unwrap();
    assert!(BufReader::new(gate.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap().contains("files.erase"));
    gate.wait().unwrap();
    fs::write(user.path("deny.toml"), format!("{NEAR_DENY}services = 'disk'\ncapabilities = 'erase'")).unwrap();
    user.run("grant --policy deny.toml").exits(2).says("did you mean \"files.erase\"");
}
