use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use super::{authority_for, left, order, principal, shop_for};
use crate::common::{Ran, User, text, words};

#[test]
fn a_stop_reaches_a_shop_that_never_calls_the_authority() {
    let user = User::ready();
    let (_operator, authority) = authority_for(&user, "");
    let (_owner, shop) = shop_for(&user);
    user.run(&format!("authority use {}", authority.urls[0])).exits(0).says("linked to");
    user.run("grant --preset balanced --max-age 2s").exits(0).says("now only in good standing");
    let search = format!("ask {} shop.search", shop.urls[0]);
    user.run(&order(&shop.urls[0])).exits(0);
    user.run("pause").exits(0);
    sleep(Duration::from_secs(3));
    user.run(&search).exits(1).says("paused");
    User::new()
        .run(&format!("verify delegation {} --url {}", text(&user.json("whoami")["agent"]), authority.urls[0]))
        .exits(1)
        .says("invalid (paused)");
    user.run("resume").exits(0);
    user.run(&search).exits(0);
    user.run_with(&["audit", "verify", "-"], &user.run("audit export").exits(0).out).exits(0);

    user.run("agent replace --yes").exits(0);
    user.run(&order(&shop.urls[0])).exits(0);
    user.run("rotate-key --yes --no-passphrase").exits(0);
    assert_eq!(left(&user), 7400);

    drop(authority);
    user.run(&search).exits(1).says("needs fresh standing").says("did not answer");
    user.run("pause").exits(1).says("holds on this store, but NOT at the authority");
    user.run("doctor").exits(1).says("✗ authority");
}

#[test]
fn status_warns_of_a_stop_that_missed_the_authority() {
    let user = User::ready();
    let (operator, authority) = authority_for(&user, "");
    let port = authority.urls[0].rsplit(':').next().unwrap().to_owned();
    user.run(&format!("authority use {}", authority.urls[0])).exits(0);
    drop(authority);
    user.run("pause").exits(1).says("run it again");
    let _authority = operator.serve(&format!("authority --port {port}"));
    user.run("status").exits(0).says("warning: `parley pause ed25519:");
    user.run("pause").exits(0);
    assert!(!user.run("status").exits(0).says("PAUSED").err.contains("warning"));
}

#[test]
fn linking_carries_stops_over_and_leaves_a_stranger_unverified() {
    let user = User::ready();
    let operator = User::new();
    let authority = operator.serve("authority --port 0 --store records.db");
    user.run("payments off").exits(0);
    user.run("restrict").exits(0);
    user.run(&format!("authority use {} --key {}", authority.urls[0], principal(&user))).exits(1).says("has the key");
    user.run(&format!("authority use {}", authority.urls[0])).exits(0).says("unverified");
    user.run("status").exits(0).says("unverified").says("payments: OFF").says("RESTRICTED");
    user.run("authority login").exits(1).says("no identity provider");
    operator.run(&format!("authority vouch {} --store records.db", principal(&user))).exits(0);
    user.run("status").exits(0).says("(vouched)");
}

#[test]
fn linking_carries_over_sub_agents_and_revoked_agents_and_leaves_nothing_to_warn_of() {
    let user = User::ready();
    let [named, unnamed, revoked] = [(); 3].map(|()| text(&User::new().json("init --agent-only")["agent"]));
    user.run(&format!("grant --to {revoked} --preset balanced")).exits(0);
    user.run(&format!("revoke-permission purchase {revoked}")).exits(1).says("this is recorded");
    user.run(&format!("revoke {revoked} --yes")).exits(1).says("this is recorded");
    for helper in [&named, &unnamed] {
        user.run(&format!("delegate --to {helper} --per 5USD")).exits(0);
    }
    user.run(&format!("agent add {named} --name scout")).exits(0);
    user.run(&format!("pause {unnamed}")).exits(1).says("this is recorded");

    let (_operator, authority) = authority_for(&user, "");
    user.run(&format!("authority use {}", authority.urls[0])).exits(0);
    let status = user.run("status").exits(0).says(&format!("{named} (scout)"));
    let agents = user.json("status")["agents"].clone();
    let recorded = |key: &str| {
        let agent = agents.as_array().unwrap().iter().find(|agent| agent["agent"] == key).unwrap();
        (agent["paused"] == true, agent["revoked"] == true)
    };
    assert_eq!([recorded(&unnamed), recorded(&revoked)], [(true, false), (false, true)]);
    assert!(!status.err.contains("warning"), "{}", status.err);
}

#[test]
fn linking_again_sends_a_stop_that_missed_the_authority() {
    let user = User::ready();
    let (operator, authority) = authority_for(&user, "");
    let link = format!("authority use {}", authority.urls[0]);
    let port = authority.urls[0].rsplit(':').next().unwrap();
    let serve = format!("authority --port {port}");
    user.run(&link).exits(0);
    drop(authority);
    user.run("pause").exits(1);
    let _authority = operator.serve(&serve);
    user.run(&link).exits(0);
    user.run("status").exits(0).says("PAUSED");
}

pub(super) fn a_budget_holds_across_three_shops(store: &str) {
    let person = User::ready();
    let agent = User::new();
    let (_operator, authority) = authority_for(&person, &format!("--rate 1000 --store {store}"));
    let shops = [(); 3].map(|()| shop_for(&person));
    let key = text(&agent.json("init --agent-only")["agent"]);
    for user in [&person, &agent] {
        user.run(&format!("authority use {}", authority.urls[0])).exits(0);
    }
    let grant = person.json(&format!("grant --to {key} --preset balanced"));
    // All three call themselves shop.example, and a home pins one address to an id, so each has a copy of the agent.
    let copies = shops.each_ref().map(|_| {
        let copy = User::new();
        copy.run("init --agent-only").exits(0);
        std::fs::copy(agent.path(".parley/agent.key"), copy.path(".parley/agent.key")).unwrap();
        copy.run(&format!("authority use {}", authority.urls[0])).exits(0);
        copy.run(&format!("grant-import {}", text(&grant["token"]))).exits(0);
        copy
    });
    let start = |n: usize| {
        let mut order = copies[n % 3].command(&words(&order(&shops[n % 3].1.urls[0])));
        order.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let orders: Vec<_> = (0..12).map(start).collect();
    let ran: Vec<Ran> = orders.into_iter().map(|order| order.wait_with_output().unwrap().into()).collect();
    let count = |status| ran.iter().filter(|ran| ran.status == Some(status)).count();
    assert_eq!((count(0), count(3)), (7, 5), "{ran:#?}");

    let waiting = person.json("approve");
    assert_eq!(waiting.as_array().unwrap().len(), 5);
    person.run(&format!("approve {} --yes", text(&waiting[0]["id"]))).exits(0);
    person.run(&format!("approve {} --yes", text(&waiting[0]["id"]))).exits(1).says("already been approved");
    let commit =
        |n: usize| copies[n].run(&format!("commit {} {}", shops[n].1.urls[0], text(&waiting[0]["proposal"]))).status;
    assert_eq!((0..3).map(commit).filter(|status| *status == Some(0)).count(), 1);
}

#[test]
fn a_budget_holds_across_three_shops_on_sqlite() {
    a_budget_holds_across_three_shops("records.db");
}

#[test]
fn it_serves_tls() {
    let mut user = User::ready();
    let operator = User::new();
    let request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost -keyout key.pem -out cert.pem \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    assert!(
        Command::new("openssl").args(words(request)).current_dir(&operator.folder).output().unwrap().status.success()
    );
    let authority = operator.serve("authority --port 0 --tls-cert cert.pem --tls-key key.pem");
    let link = format!("authority use {}", authority.urls[0]);
    user.run(&link).exits(1).says("certificate");
    user.variables.push(("SSL_CERT_FILE", operator.path("cert.pem")));
    user.run(&link).exits(0).says("https://");
}
