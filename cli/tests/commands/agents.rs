//! Several agents in one home, and agents that a stop cannot reach.

use std::fs;

use crate::common::{Ran, User, text};
use crate::grants::{buy, far_agent};

fn act_as(user: &mut User, name: &str) {
    user.variables = vec![("PARLEY_AGENT", name.into())];
}

fn with_two_agents(budget: &str) -> User {
    let user = User::ready();
    fs::write(user.path("tea.toml"), format!("write = 'allow'\npurchase.or_deny.budget = {budget}")).unwrap();
    user.run("grant --policy tea.toml").exits(0);
    user.run("agent new Helper --policy tea.toml").exits(0);
    user
}

#[test]
fn a_budget_is_the_agents_own_and_follows_it_to_new_keys() {
    let mut user = with_two_agents("'30 USD a month'");
    assert_eq!([0, 1, 2].map(|_| buy(&user).status), [0, 0, 1].map(Some));
    act_as(&mut user, "helper");
    buy(&user).exits(0);
    user.run("agent replace --yes").exits(0);
    user.run("rotate-key --yes --no-passphrase").exits(0);
    user.run("grant --policy tea.toml").exits(0);
    assert_eq!([0, 1].map(|_| buy(&user).status), [0, 1].map(Some));
    act_as(&mut user, "");
    buy(&user).exits(1).says("budget");
}

#[test]
fn a_named_meter_is_shared() {
    let mut user = with_two_agents("{ limit = '20 USD a month', meter = 'household' }");
    buy(&user).exits(0);
    act_as(&mut user, "helper");
    buy(&user).exits(1).says("budget");
}

#[test]
fn the_flag_picks_an_agent_and_a_wrong_name_is_never_another() {
    let mut user = with_two_agents("'30 USD a month'");
    let first = user.json("whoami")["agent"].clone();
    let helper = user.json("whoami --agent helper")["agent"].clone();
    assert_ne!(first, helper);
    assert_eq!(user.json("--agent helper grant --per 5USD")["holder"], helper);
    assert_eq!(user.json("grant --to helper --per 6USD")["installed"], true);
    user.run("agent new helper").exits(2).says("another agent's");
    user.run("agent new ../principal").exits(2);
    act_as(&mut user, "hepler");
    buy(&user).exits(2).says("no agent called hepler");
    assert_eq!(user.json("whoami --agent helper")["agent"], helper);
    user.run("install claude-code --agent helper").exits(0);
    assert!(fs::read_to_string(user.path(".claude.json")).unwrap().contains(r#""PARLEY_AGENT": "helper""#));
}

#[test]
fn one_pause_stops_the_whole_home_and_a_name_stops_one_agent() {
    let mut user = with_two_agents("'99 USD a month'");
    let mut both = |command: &str| {
        act_as(&mut user, "");
        user.run(command).exits(0);
        ["", "helper"].map(|name| {
            act_as(&mut user, name);
            buy(&user).status.unwrap()
        })
    };
    assert_eq!(
        ["pause", "resume", "pause helper", "resume --agent helper"].map(&mut both),
        [[1, 1], [0, 0], [0, 1], [0, 0]]
    );
}

#[test]
fn a_stop_that_cannot_reach_an_agent_fails_and_is_not_shown_as_one() {
    let user = User::ready();
    let (_, key) = far_agent();
    let token = text(&user.json(&format!("grant --to {key} --preset balanced"))["token"]);
    let until = user.run("status").out.split("works ").nth(1).unwrap().lines().next().unwrap().to_owned();
    // The agent need never import the shorter grant.
    user.run(&format!("grant --to {key} --exp 1h")).exits(0).says("still works elsewhere");
    let stops = [
        "restrict KEY",
        "pause KEY",
        "revoke-permission write KEY",
        "payments off",
        "disconnect shop",
        "revoke KEY --yes",
    ];
    for stop in stops.map(|stop| stop.replace("KEY", &key)).into_iter().chain([format!("revoke --yes --grant {token}")])
    {
        assert_eq!(user.run(&stop).exits(1).says(&format!("{key} can go on {until}")).out, "");
        user.run("status").exits(0).says(&format!("ACTIVE {key}")).says("does NOT reach it");
    }
    user.run(&format!("verify revocation {key} --principal {}", text(&user.json("whoami")["principal"])))
        .says("revoked");

    user.run("pause").exits(0);
    user.run("resume").exits(0);
    let (_, below) = far_agent();
    user.run(&format!("delegate --to {below} --per 1USD")).exits(0);
    user.run("pause").exits(1).says(&below);
    buy(&user).exits(1).says("paused");
}

fn buy_as_task(user: &mut User) -> Ran {
    act_as(user, "task");
    let bought = buy(user);
    user.variables.clear();
    bought
}

#[test]
fn a_sub_agent_of_the_home_acts_under_its_latest_delegation() {
    let mut user = User::ready();
    user.run("agent new task").exits(0);
    let first = user.json("delegate --to task --per 20USD");
    buy_as_task(&mut user).exits(0);
    let again = user.run(&format!("grant-import --agent task {}", text(&first["token"]))).exits(0);
    assert!(!again.out.contains("replaces"), "{}", again.out);
    user.run("pause task").exits(0);
    user.run("resume task").exits(0).says("is ACTIVE");

    user.run("delegate --to task --per 1USD").exits(0).says("replaces");
    buy_as_task(&mut user).says("over the limit of 1.00 USD");
    user.run("grant --exp 30d").exits(0);
    user.run("delegate --to task --per 20USD").exits(0);
    buy_as_task(&mut user).exits(0);
    user.run("revoke --yes").exits(0);
    buy_as_task(&mut user).exits(1).says("revoked");
}

#[test]
fn delegating_again_gives_back_nothing_that_was_spent() {
    let mut user = User::ready();
    user.run("agent new task").exits(0);
    user.run("delegate --to task --spend 20USD").exits(0);
    buy_as_task(&mut user).exits(0);
    for renews in [false, true] {
        if renews {
            user.run("grant --exp 30d").exits(0);
        }
        user.run("delegate --to task --spend 20USD").exits(0);
        buy_as_task(&mut user).says("would pass the budget of 20.00 USD");
    }
}

#[test]
fn a_delegation_does_not_take_the_place_of_the_persons_own_grant() {
    let mut user = User::ready();
    user.run("agent new task").exits(0);
    user.run("grant --agent task --per 20USD").exits(0);
    user.run("delegate --to task --per 1USD").exits(0).says("grant-import --agent task");
    buy_as_task(&mut user).exits(0);
}
