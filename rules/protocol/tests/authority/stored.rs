//! What the first release left at an authority, and in a home that is linked to it, is taken up where it stopped.

use parley_protocol_core::Grant;
use parley_protocol_core::json::{self, Value};
use parley_protocol_machines::authority::{Authority, AuthorityClient, Control, Level, State, Verification};
use parley_protocol_machines::inbox::Entry;
use parley_protocol_machines::link::Link;
use parley_protocol_machines::{Client, Reply};

use crate::audit::{export, verify};
use crate::rig::*;

/// A second person's first key, the one that replaced it, and their agent.
const FORMER: u8 = 10;
const PRESENT: u8 = 11;
const THEIR_AGENT: u8 = 5;

fn grant_of(world: &World, person: u8, agent: u8) -> Grant {
    let tokens = world.call(person, "grants", js!({"principal": id(person), "agent": id(agent)})).unwrap();
    tokens.as_array().unwrap()[0].as_str().unwrap().parse().unwrap()
}

fn agent(world: &World) -> Client {
    client(AGENT, &grant_of(world, PERSON, AGENT), false)
}

fn commit(world: &World, proposal: &str) -> Reply {
    world.committing(&agent(world), 0, proposal).finish()
}

fn used(world: &World) -> i64 {
    world.status(PERSON).agents[0].grants[0].budgets[0].used
}

fn inbox(world: &World) -> Value {
    world.call(PHONE, "inbox", js!({"principal": id(PERSON)})).unwrap()
}

#[test]
fn the_link_and_the_standing_that_was_fetched_are_used() {
    let world = World::stored();
    let link = world.run(HOME, |io| async move { Link::current(&io).await }).unwrap().unwrap();
    assert_eq!((&*link.url, link.authority), ("http://authority", id(AUTHORITY)));
    assert_eq!(world.buy(&agent(&world), 0, 100).kind(), "RECEIPT");
    assert_eq!((world.calls.take(), used(&world)), (vec!["clear".into()], 3300));
}

#[test]
fn a_clearance_is_counted_once_and_given_back_once() {
    let world = World::stored();
    assert_eq!(commit(&world, "p_KAxoRSwG").receipt(), Some("r_RbaoaGFZ"));
    assert_eq!((world.effects.get(), used(&world)), (0, 3200));
    let release =
        |hash: &str| (world.control(PERSON, Control::Release { hash: hash.into() }).unwrap().changed, used(&world));
    assert_eq!(release("GZ8OL4HeZw9Bno2PKDVeTVa7Npe5Vefrt-ZVAk8s03U"), (false, 3200));
    assert_eq!(release("7z1VZq8I3YlcUku1XmHQ8nBlzBwFz7MWFUQxFIIvUPk"), (true, 3000));
}

#[test]
fn the_phones_approval_holds_and_it_can_give_another() {
    let world = World::stored();
    assert_eq!(commit(&world, "p_FboWFfdl").kind(), "RECEIPT");
    let [entry]: [Entry; 1] = json::from_value(&inbox(&world)).unwrap();
    let token = entry.request.approve(&key(PHONE), world.now()).unwrap();
    world.call(PHONE, "answer", js!({"principal": id(PERSON), "id": entry.id, "answer": token})).unwrap();
    assert_eq!(commit(&world, "p_OoRQuKSO").kind(), "RECEIPT");
    assert_eq!((world.effects.get(), used(&world), inbox(&world)), (2, 53_200, js!([])));
}

#[test]
fn the_phone_can_still_pause_and_the_log_goes_on() {
    let world = World::stored();
    assert_eq!(world.status(PERSON).approvers[0].name.as_deref(), Some("Phone"));
    assert_eq!(world.call(PHONE, "sequence", js!({"principal": id(PERSON)})), Ok(2.into()));
    world.control(PHONE, Control::Pause { agent: id(AGENT) }).unwrap();
    assert_eq!(verify(export(&world).as_bytes()), Ok(22));
    assert_eq!(world.act(&grant_of(&world, PERSON, AGENT), 1), "paused");
}

#[test]
fn the_store_knows_its_authority_and_whose_primary_agent_a_key_is() {
    let world = World::stored();
    let opens = |who| world.run(AT_AUTHORITY, |io| async move { Authority::new(key(who)).open(&io).await }).is_ok();
    assert_eq!([opens(STRANGER), opens(AUTHORITY)], [false, true]);
    let authority_client = AuthorityClient::local(&world.authority, id(STRANGER));
    let question = json::from_value(&js!({"about": "primary", "agent": id(AGENT)})).unwrap();
    let found =
        world.run(AT_AUTHORITY, |io| async move { authority_client.verify(&io, &question).await }).unwrap().finding;
    assert_eq!(found.answer, "primary");
}

#[test]
fn a_restriction_and_a_compromise_hold() {
    let world = World::stored();
    let states: Vec<_> = world.status(PERSON).agents.iter().map(|agent| agent.recorded_state()).collect();
    assert_eq!(states, [State::Active, State::Restricted, State::Compromised]);
    assert_eq!(world.act(&delegate(&issue(PERSON, AGENT, policy()), AGENT, HELPER), 1), "restricted");
}

#[test]
fn a_rotated_key_stays_dead_and_its_successor_has_all_that_it_had() {
    let world = World::stored();
    assert_eq!(world.act(&issue(FORMER, STRANGER, policy()), 1), "revoked");
    let old_log = |who| code(world.call(who, "audit", js!({"principal": id(FORMER)})));
    assert_eq!([old_log(PRESENT), old_log(FORMER)], ["ok", "forbidden"]);

    let grant = grant_of(&world, PRESENT, THEIR_AGENT);
    assert_eq!(world.act(&grant, 1), "payments_disabled");
    world.ordering(PRESENT, PRESENT, Control::Payments { enabled: true }, &[]).finish().unwrap();
    assert_eq!([world.act(&grant, 3001), world.act(&grant, 2999)], ["meter", "granted"]);
    world.pass(86_400);
    assert_eq!(world.act(&grant, 1), "unverified");
}

#[test]
fn a_providers_subject_still_verifies_one_key() {
    let world = World::stored();
    let identity = world.status(PRESENT).identity;
    assert_eq!((identity.level, identity.confidence), (Level::Verified, 80));
    let authority = &world.authority;
    let issuer = "https://id.example".into();
    let found = &Verification { issuer, subject: "bo".into(), confidence: 80, expires: START + 600 };
    let identify =
        |who| code(world.run(AT_AUTHORITY, |io| async move { authority.identify(&io, id(who), found).await }));
    assert_eq!([identify(PERSON), identify(PRESENT)], ["conflict", "ok"]);
}
