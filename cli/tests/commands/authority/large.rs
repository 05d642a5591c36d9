//! A linked home with more than fits in one call, or in the authority's allowance.

use parley_protocol::json::Object;
use parley_protocol::{Caveat, Deed, Effect, Grant, Guard, Home, Money, Plan, SecretKey, Store, random};
use parley_protocol_host::{drive, now};
use parley_protocol_machines::authority::{Authority, AuthorityClient, Control};
use parley_protocol_machines::ledger::AuditEntry;
use parley_protocol_machines::store::Batch;

use super::{authority_for, left, principal};
use crate::common::{User, text};
use crate::grants::buy;

fn key_in(user: &User, file: &str) -> SecretKey {
    std::fs::read_to_string(user.path(".parley").join(file)).unwrap().trim().parse().unwrap()
}

#[tokio::test]
async fn every_request_is_listed_from_the_store_that_is_named() {
    let user = User::ready();
    let mut elsewhere = User::new();
    let (_operator, authority) = authority_for(&user, "--rate 3");
    user.run(&format!("authority use {}", authority.urls[0])).exits(0);
    let (_second, authority) = authority_for(&user, "");
    elsewhere.variables.push(("PARLEY_PRINCIPAL_HOME", user.path(".parley")));
    elsewhere.run("init").exits(0);
    elsewhere.run(&format!("authority use {}", authority.urls[0])).exits(0);
    elsewhere.run("grant --preset cautious").exits(0);
    let guard = Guard::builder().home(Home::at(elsewhere.path(".parley"))).build().await.unwrap();
    for n in 0..5 {
        let deed = Deed::act("notes", "save", Plan::new("Save").effect(Effect::create("note")));
        let deed = deed.params(Object::new().with("text", n.to_string().repeat(200_000)));
        assert!(guard.run(deed, async || Ok::<_, parley_protocol::Failure>(())).await.is_err());
    }
    let flag = format!("--store {}", elsewhere.path(".parley/parley.db").display());
    let waiting = || user.json(&format!("approve {flag}")).as_array().unwrap().clone();
    assert_eq!((waiting().len(), user.json("approve")), (5, serde_json::json!([])));
    user.run(&format!("approve {} --yes {flag}", text(&waiting()[0]["id"]))).exits(0);
    assert_eq!([waiting().len(), elsewhere.json("approve").as_array().unwrap().len()], [4, 4]);
}

#[tokio::test]
async fn an_export_waits_out_the_rate_limit() {
    let user = User::ready();
    let (operator, authority) = authority_for(&user, "--rate 2 --store records.db");
    user.run(&format!("authority use {}", authority.urls[0])).exits(0);
    let entry = AuditEntry::new("allowed", principal(&user).parse().unwrap(), now()).to_log().unwrap();
    let store = Store::open(operator.path("records.db")).await.unwrap();
    assert!(store.apply(&Batch { writes: Vec::new(), log: vec![entry; 9000] }).await.unwrap());
    user.run_with(&["audit", "verify", "-"], &user.run("audit export").exits(0).out).exits(0).says("valid: 900");
}

#[test]
fn what_was_spent_before_the_link_and_since_is_counted_at_the_authority() {
    let user = User::ready();
    buy(&user).exits(0);
    let (_operator, authority) = authority_for(&user, "");
    user.run(&format!("authority use {}", authority.urls[0])).exits(0);
    assert_eq!(left(&user), 8700);
    buy(&user).exits(0);
    user.run("grant --preset balanced").exits(0);
    assert_eq!(left(&user), 7400);
}

#[tokio::test]
async fn a_person_with_more_agents_than_a_control_holds_rotates() {
    let user = User::ready();
    let person = &key_in(&user, "principal.key");
    let authority = &Authority::new(key_in(&user, "authority.key"));
    let store = Store::open(user.path(".parley/parley.db")).await.unwrap();
    let agents = Control::MAX_GRANTS + 2;
    for _ in 1..agents {
        let total = [Caveat::spend(Money::new(100, "USD"))];
        let grants = &[Grant::issue(person, random::key().public_key(), total, now(), "n").unwrap()];
        let authority_client = AuthorityClient::local(authority, person.public_key()).signing(person);
        drive(&store, |io| async move { authority_client.control(&io, &Control::grant(), grants).await })
            .await
            .unwrap();
    }
    buy(&user).exits(0);
    assert_eq!(user.json("rotate-key --yes --no-passphrase")["grants"].as_array().unwrap().len(), agents - 1);
    let listed = user.json("status")["agents"].clone();
    assert_eq!(listed.as_array().unwrap().iter().filter(|agent| agent["state"] == "ACTIVE").count(), agents);
    assert_eq!(left(&user), 8700);
}
