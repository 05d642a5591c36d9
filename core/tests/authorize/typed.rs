//! The functions that only Rust calls, which the vectors cannot reach.

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use ed25519_dalek::{Signer, SigningKey};
use parley_protocol_core::*;

use crate::{NOW, key};

fn order() -> Action {
    Action::commit("shop.example", "shop.order", "HASH", Risk::Medium)
}

fn grant(caveats: impl IntoIterator<Item = Caveat>) -> Grant {
    Grant::issue(&key(1), key(2).public_key(), caveats, NOW, "nonce").unwrap()
}

#[test]
fn the_builders_make_the_request_that_its_json_spells() {
    let action = order().target("t").cost(Money::new(5, "USD")).classes([Class::Send]).resources(["r"]);
    let action = action.contacts(["c"]).category("food").country("US").arg("n", 1);
    let person = key(1).public_key();
    let proof = Proof { key: "k".into(), ts: 7, sig: "s".into() };
    let built = Request::new(NOW, action).trust(person).grant("g").proof(proof).holder(person);
    let built = built.usage([("u".into(), 3)]).standing(Standing::new(person)).statement("s");
    let written = serde_json::json!({
        "now": NOW, "trust": [person], "grants": ["g"], "proof": {"key": "k", "ts": 7, "sig": "s"}, "holder": person,
        "usage": {"u": 3}, "standing": [{"principal": person}], "statements": ["s"],
        "action": {
            "service": "shop.example", "verb": "COMMIT", "capability": "shop.order", "hash": "HASH", "risk": "medium",
            "target": "t", "cost": {"amount": 5, "currency": "USD"}, "classes": ["send"], "resources": ["r"],
            "contacts": ["c"], "category": "food", "country": "US", "args": {"n": 1},
        },
    });
    assert_eq!(built, Request::from_json(&written.to_string()).unwrap());
}

#[test]
fn a_decision_says_what_its_report_says() {
    for (caveats, verdict) in [(vec![], Verdict::Allow), (vec![Caveat::risk(Risk::Low)], Verdict::RequireApproval)] {
        let grant = grant(caveats);
        let request = Request::new(NOW, order()).trust(grant.principal()).grant(&grant).holder(grant.holder());
        let request = request.usage([]);
        let decision = authorize(&request).unwrap();
        assert_eq!((decision.verdict(), decision.is_allowed()), (verdict, verdict == Verdict::Allow));
        assert_eq!(decision.message(), decision.report().message);
        assert_eq!(decision.to_string(), decision.report().to_string());
    }
}

#[test]
fn an_engine_verifies_a_proof_a_grant_or_a_statement_alone() {
    let engine = Engine::new();
    let [person, agent] = [1, 2].map(|number| key(number).public_key());
    let proof = Proof::sign(&key(2), "shop.example", "ASK", "shop.list", NOW).unwrap();
    assert_eq!(engine.verify_proof(&proof, "shop.example", "ASK", "shop.list", NOW), Some(agent));
    assert_eq!(engine.verify_proof(&proof, "mail.example", "ASK", "shop.list", NOW), None);

    let grant = grant([]);
    assert_eq!(engine.verify_grant(grant.token(), &[person], agent).unwrap().id(), grant.id());
    assert!(engine.verify_grant(grant.token(), &[agent], agent).is_none());
    assert!(engine.verify_grant(grant.token(), &[person], person).is_none());

    let claim = Claim::Approver(agent);
    let statement = engine.verify_statement(&claim.sign(&key(1), NOW, NOW + 1).unwrap()).unwrap();
    assert_eq!((statement.claim(), statement.issued_at(), statement.expires()), (&claim, NOW, NOW + 1));
    assert_eq!(engine.verify_statement("ps1.torn"), None);
}

#[test]
fn a_key_that_is_held_elsewhere_can_make_a_proof() {
    let message = Proof::message("shop.example", "ASK", "shop.list", NOW);
    let signature = SigningKey::from_bytes(&[2; 32]).sign(message.as_bytes());
    let proof = Proof::sign(&key(2), "shop.example", "ASK", "shop.list", NOW).unwrap();
    assert_eq!(proof.sig, URL_SAFE_NO_PAD.encode(signature.to_bytes()));
}

#[test]
fn an_exposed_seed_gives_the_key_back() {
    assert_eq!(key(1).expose_seed().parse::<SecretKey>().unwrap().public_key(), key(1).public_key());
}
