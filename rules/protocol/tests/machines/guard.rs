//! `Guard`.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Action, Grant, Money, Proof, Risk};
use parley_protocol_machines::ledger::Credentials;
use parley_protocol_machines::wallet::Held;
use parley_protocol_machines::{Answer, Deed, Effect, ErrorCode, Guard, Guarded, Plan};

use crate::rig::*;

pub(crate) fn guard(grants: &[&Grant]) -> Guard {
    let grants: Vec<_> = grants.iter().map(|grant| grant.token()).collect();
    let config =
        js!({"key": key(AGENT).expose_seed(), "grants": grants, "trust": [key(PERSON).public_key().to_string()]});
    Guard::new(json::from_value(&config).unwrap()).unwrap()
}

pub(crate) fn pay(cents: i64, params: Value) -> Deed {
    Deed::act("bank", "pay", Plan::new("Pay Ana").effect(Effect::charge("card")).cost(Money::new(cents, "USD")))
        .params(params)
}

pub(crate) fn start<'a>(world: &'a World, guard: &'a Guard, deed: Deed) -> Driver<'a, Guarded> {
    world.start(Side::Agent, |io| async move { guard.run(&io, &deed).await })
}

pub(crate) fn run_for<'a>(
    world: &'a World,
    guard: &'a Guard,
    shown: Credentials,
    action: Action,
) -> Driver<'a, Guarded> {
    world.start(Side::Agent, |io| async move {
        let guarded = guard.reserve_for(&io, &shown, None, action).await;
        if let Some(ticket) = &guarded.ticket {
            guard.attend(&io, ticket).await.unwrap();
        }
        guarded
    })
}

pub(crate) fn ending(guarded: &Guarded) -> &str {
    guarded.fault.as_ref().map_or("ran", |fault| fault.code.as_str())
}

#[test]
fn concurrent_deeds_never_pass_the_cap() {
    let world = World::new();
    let grant = usual();
    let guard = guard(&[&grant]);
    let results = interleave(3, (0..12).map(|_| start(&world, &guard, pay(2500, js!({})))).collect());
    assert_eq!(results.iter().filter(|guarded| ending(guarded) == "ran").count(), 4);
    assert_eq!((world.ran(), world.spent(Side::Agent, &grant)), (4, 10_000));
}

#[test]
fn an_approval_covers_the_exact_call_once() {
    let world = World::new();
    let guard = guard(&[&usual()]);
    let call = |params: &str| start(&world, &guard, pay(5200, json::parse(params).unwrap()));
    let id = call(r#"{"to": "ana", "memo": "rent"}"#).finish().approval.unwrap().id;
    world.approve(&id);
    assert_eq!(ending(&call(r#"{"to": "eve", "memo": "rent"}"#).finish()), "consent_required");

    let retries = interleave(5, (0..4).map(|_| call(r#"{"memo": "rent", "to": "ana"}"#)).collect());
    assert_eq!(retries.iter().filter(|guarded| ending(guarded) == "ran").count(), 1);
    assert!(retries.iter().filter_map(|guarded| guarded.approval.as_ref()).all(|pending| pending.id != id));
    assert_eq!(world.ran(), 1);
}

#[test]
fn charges_come_back_only_when_the_action_did_not_happen() {
    let world = World::new();
    let grant = usual();
    let guard = guard(&[&grant]);
    let run = |news| {
        world.mishap.replace(Some(vec![news]));
        start(&world, &guard, pay(100, js!({}))).finish()
    };
    assert_eq!(ending(&run(Answer::Refused(ErrorCode::NotFound.because("no such payee")))), "not_found");
    assert_eq!(world.spent(Side::Agent, &grant), 0);
    let thrown = run(Answer::Failed("boom".into()));
    assert_eq!((ending(&thrown), world.spent(Side::Agent, &grant)), ("unavailable", 100));

    let guard = &guard;
    let hash = &thrown.hash.unwrap();
    let release = || world.start(Side::Agent, |io| async move { guard.release(&io, "bank", hash).await }).finish();
    assert!(release().is_ok() && release().is_err());
    assert_eq!(world.spent(Side::Agent, &grant), 0);
    assert_eq!(world.logged(Side::Agent), ["allowed", "released", "allowed", "in_doubt", "released"]);
}

#[test]
fn a_guard_with_no_grant_of_its_own_uses_the_wallet() {
    let world = World::new();
    let guard = guard(&[]);
    let grant = usual();
    assert_eq!(ending(&start(&world, &guard, Deed::read("bank", "balance")).finish()), "unauthorized");
    let write = Held::new(grant.holder(), grant.token()).unwrap().add(grant.holder()).unwrap();
    world.start(Side::Agent, |io| async move { io.apply([write]).await }).finish().unwrap();
    assert_eq!(ending(&start(&world, &guard, Deed::read("bank", "balance")).finish()), "ran");
}

#[test]
fn another_agents_action_runs_once_and_never_on_a_consent() {
    let world = World::new();
    let guard = guard(&[]);
    let run = |grant: &Grant, signer| {
        let action = Action::commit("bank", "pay", "HASH", Risk::Low);
        let proof = Proof::for_action(&key(signer), &action, START).unwrap();
        let shown: Credentials = json::from_value(&js!({"grants": [grant.token()], "proof": proof})).unwrap();
        let guard = &guard;
        ending(&run_for(&world, guard, shown, action).finish()).to_owned()
    };
    assert_eq!(run(&grant(PERSON, OTHER, js!([{"only": "HASH"}])), OTHER), "unauthorized");
    assert_eq!(run(&grant(STRANGER, OTHER, js!([])), OTHER), "unauthorized");
    let theirs = grant(PERSON, OTHER, js!([]));
    assert_eq!([run(&theirs, STRANGER), run(&theirs, OTHER), run(&theirs, OTHER)], ["unauthorized", "ran", "conflict"]);
}

#[test]
fn a_failure_is_in_doubt_at_once() {
    let world = World::new();
    let guard = guard(&[&usual()]);
    world.mishap.replace(Some(vec![Answer::Failed("boom".into())]));
    assert_eq!(ending(&start(&world, &guard, pay(100, js!({}))).finish()), "unavailable");
    assert_eq!((world.now(), world.doubts(Side::Agent).len()), (START, 1));
}

#[test]
fn fractions_share_a_cent_but_not_a_use() {
    let uses = |max: i64| js!({"meter": {"name": "m", "unit": "uses", "max": max, "every": "ever"}});
    for (most_uses, runs) in [(9, 4), (3, 3)] {
        let caveats = vec![js!({"spend": {"max": 1, "currency": "USD"}}), uses(most_uses)];
        let world = World::new();
        let grant = grant(PERSON, AGENT, caveats.into());
        let guard = guard(&[&grant]);
        let endings = (0..6).map(|_| start(&world, &guard, pay(1, js!({})).fraction(250_000)).finish());
        assert_eq!(endings.take_while(|guarded| ending(guarded) == "ran").count(), runs);
        assert_eq!(world.spent(Side::Agent, &grant), 1);
    }
}

#[test]
fn a_released_fraction_is_left_over_for_later_ones() {
    let world = World::new();
    let grant = usual();
    let guard = &guard(&[&grant]);
    let take = |millionths| start(&world, guard, pay(1, js!({})).fraction(millionths)).finish().hash.unwrap();
    let release = |hash: String| {
        world.start(Side::Agent, |io| async move { guard.release(&io, "bank", &hash).await }).finish().unwrap();
    };
    let charged = take(600_000);
    let paid_from_the_rest = take(300_000);
    release(paid_from_the_rest);
    take(400_000);
    release(charged);
    take(600_000);
    assert_eq!(world.spent(Side::Agent, &grant), 1);
    take(1);
    assert_eq!(world.spent(Side::Agent, &grant), 2);
}
