use parley_protocol_core::Statement;
use parley_protocol_core::json::{self, Value};
use parley_protocol_machines::authority::{AuthorityClient, Control, Verification};
use parley_protocol_machines::link::{Asking, Question, Verified};

use crate::rig::*;

fn ask(world: &World, question: Value) -> Verified {
    let (authority_client, question): (_, Question) =
        (AuthorityClient::local(&world.authority, id(STRANGER)), json::from_value(&question).unwrap());
    world.run(AT_AUTHORITY, |io| async move { authority_client.verify(&io, &question).await }).unwrap()
}

/// The five answers about one subject, the action being a purchase of 70 USD.
fn five(world: &World, field: &str, subject: &str) -> [Verified; 5] {
    let order = serde_json::json!({"service": "shop0", "verb": "COMMIT", "capability": "order", "risk": "low",
        "cost": {"amount": 7000, "currency": "USD"}, "contacts": ["ana@example.com"]});
    ["identity", "primary", "delegation", "action", "revocation"]
        .map(|about| ask(world, js!({"about": about, field: subject, "action": (about == "action").then_some(&order)})))
}

fn words(world: &World, field: &str, subject: impl ToString) -> [String; 5] {
    five(world, field, &subject.to_string()).map(|verified| verified.finding.answer)
}

#[test]
fn answers_follow_the_records_and_reserve_nothing() {
    let (world, grant) = World::with_agent(policy());
    let below = delegate(&grant, AGENT, HELPER);
    for _ in 0..2 {
        assert_eq!(words(&world, "agent", id(AGENT)), ["vouched", "primary", "valid", "allowed", "not_revoked"]);
    }
    assert_eq!(words(&world, "grant", &below), ["vouched", "not_primary", "valid", "allowed", "not_revoked"]);
    assert_eq!(world.act(&grant, 7000), "granted");
    assert_eq!(words(&world, "agent", id(AGENT))[3], "approval_required");
    world.control(PERSON, Control::Pause { agent: id(AGENT) }).unwrap();
    assert_eq!(words(&world, "grant", &below), ["vouched", "not_primary", "invalid", "denied", "not_revoked"]);
    world.control(PERSON, Control::Revoke { agent: id(AGENT), compromised: true }).unwrap();
    assert_eq!(words(&world, "agent", id(AGENT)), ["unverified", "not_primary", "invalid", "denied", "compromised"]);
    assert_eq!(words(&world, "grant", &below)[4], "revoked");
}

#[test]
fn a_replaced_grant_is_revoked_though_its_agent_is_not() {
    let (world, old) = World::with_agent(policy());
    world.record(&issue(PERSON, AGENT, policy())).unwrap();
    assert_eq!([&words(&world, "grant", &old)[4], &words(&world, "agent", id(AGENT))[4]], ["revoked", "not_revoked"]);
}

#[test]
fn a_stranger_is_unknown_and_cannot_claim_an_agent() {
    let (world, _) = World::with_agent(policy());
    assert_eq!(words(&world, "agent", id(SPARE)), ["unknown"; 5]);
    assert_eq!(words(&world, "grant", issue(STRANGER, SPARE, policy())), ["unknown"; 5]);
    assert!(five(&world, "agent", &id(SPARE).to_string()).iter().all(|answer| !answer.positive));

    world.vouch(STRANGER, true);
    let claim = issue(STRANGER, AGENT, policy());
    world.ordering(STRANGER, STRANGER, Control::grant(), &[&claim]).finish().unwrap();
    world.call(STRANGER, "introduce", js!({"grant": claim.token()})).unwrap();
    assert_eq!(ask(&world, js!({"about": "identity", "agent": id(AGENT)})).finding.principal, Some(id(PERSON)));
}

#[test]
fn no_answer_holds_a_name_a_contact_or_an_amount() {
    let (world, grant) = World::with_agent(policy());
    assert_eq!(world.act(&grant, 4321), "granted");
    for verified in five(&world, "agent", &id(AGENT).to_string()) {
        let body = Statement::verify(&verified.statement).unwrap().claim().to_parts().unwrap().1.to_compact();
        for private in ["Ana's", "example.com", "4321", "43.21", "7000", "10000", "5679", "shopping"] {
            assert!(!body.contains(private), "{body}");
        }
    }
}

#[test]
fn no_answer_outlives_what_it_rests_on() {
    let expiries =
        |world: &World| five(world, "agent", &id(AGENT).to_string()).map(|verified| verified.expires - START);
    assert_eq!(expiries(&World::with_agent(policy()).0), [60; 5]);
    assert_eq!(expiries(&World::with_agent(js!([{"exp": START + 9}])).0), [9; 5]);
    assert_eq!(
        expiries(&World::with_agent(js!([{"permit": [{"id": "a", "limits": [{"or_ask": {"exp": START + 8}}]}]}])).0)[3],
        8
    );

    let (world, _) = World::with_agent(policy());
    let authority = &world.authority;
    let found = Verification { issuer: "i".into(), subject: "s".into(), confidence: 90, expires: START + 7 };
    world.run(AT_AUTHORITY, |io| async move { authority.identify(&io, id(PERSON), &found).await }).unwrap();
    assert_eq!((expiries(&world), &*words(&world, "agent", id(AGENT))[0]), ([7; 5], "verified"));
}

#[test]
fn an_answer_fits_only_its_own_question_nonce_and_authority() {
    let (world, _) = World::with_agent(policy());
    let asking =
        |who, nonce: &str| Asking { question: js!({"about": "revocation", "agent": id(who)}), nonce: nonce.into() };
    let token = world.call(STRANGER, "verify", json::to_value(&asking(AGENT, "n")).unwrap()).unwrap();
    let check = |asking: Asking, by| code(asking.check(id(by), token.as_str().unwrap().into()));
    assert_eq!(check(asking(AGENT, "n"), AUTHORITY), "ok");
    let wrong =
        [check(asking(AGENT, "m"), AUTHORITY), check(asking(HELPER, "n"), AUTHORITY), check(asking(AGENT, "n"), SPARE)];
    assert_eq!(wrong, ["unauthorized"; 3]);
}
