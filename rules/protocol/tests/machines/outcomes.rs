//! Tickets, outcomes that only we know, and the same action again while one is in doubt.

use parley_protocol_core::{Action, Money, Risk, json};
use parley_protocol_machines::ledger::{Credentials, Span};
use parley_protocol_machines::{Answer, Deed, ErrorCode, Fault, Guard, Guarded, Outcome, Ticket};

use crate::guard::{ending, guard, pay, run_for, start};
use crate::rig::*;

fn reserve(world: &World, guard: &Guard, deed: Deed) -> Guarded {
    world.start(Side::Agent, |io| async move { guard.reserve(&io, &deed, Span::Fixed(60)).await }).finish()
}

fn settle(world: &World, guard: &Guard, ticket: &Ticket, outcome: Outcome) -> Result<(), Fault> {
    world.start(Side::Agent, |io| async move { guard.settle(&io, ticket, outcome).await }).finish()
}

fn why(guarded: &Guarded) -> &str {
    guarded.report.as_ref().unwrap().reason.as_str()
}

#[test]
fn a_ticket_is_settled_once_by_any_guard_on_the_store() {
    let world = World::new();
    let grant = usual();
    let ours = guard(&[&grant]);
    let other = guard(&[]);
    let ticket = |invoice: i64| {
        Ticket::from(reserve(&world, &ours, pay(100, js!({"invoice": invoice}))).ticket.unwrap().to_string())
    };
    let [paid, declined, lost, forgotten] = [1, 2, 3, 4].map(ticket);
    assert_eq!(world.spent(Side::Agent, &grant), 400);

    assert_eq!(settle(&world, &other, &paid, Outcome::Happened), Ok(()));
    assert_eq!(settle(&world, &other, &paid, Outcome::DidNotHappen).unwrap_err().code, ErrorCode::Conflict);
    for _ in 0..2 {
        assert_eq!(settle(&world, &other, &declined, Outcome::DidNotHappen), Ok(()));
    }
    assert_eq!(settle(&world, &other, &lost, Outcome::Unknown), Ok(()));
    assert_eq!((world.spent(Side::Agent, &grant), world.doubts(Side::Agent).len()), (300, 1));
    world.pass(60);
    assert_eq!(world.doubts(Side::Agent).len(), 2);

    let forged = Ticket::from(forgotten.to_string().replace(",100]", ",300]"));
    assert_ne!(forged, forgotten);
    assert!(settle(&world, &other, &forged, Outcome::DidNotHappen).is_err());
    assert!(settle(&world, &other, &Ticket::from("{".to_owned()), Outcome::Happened).is_err());
    assert_eq!(world.spent(Side::Agent, &grant), 300);
}

#[test]
fn an_outcome_is_kept_until_the_store_takes_it() {
    let world = World::new();
    let guard = guard(&[&usual()]);
    for (done, seconds) in [(1, 5), (2, 600)] {
        let mut paying = start(&world, &guard, pay(100, js!({})));
        while world.ran() < done {
            assert_eq!(paying.step(), None);
        }
        assert_eq!(ending(&world.with_the_store_down(seconds, paying)), "ran");
    }
    assert_eq!(world.logged(Side::Agent), ["allowed", "done", "allowed", "done"]);
    assert!(world.doubts(Side::Agent).is_empty());
}

#[test]
fn the_same_action_asks_while_one_is_in_doubt() {
    let world = World::new();
    let grant = usual();
    let guard = guard(&[&grant]);
    let call = |params: &str| start(&world, &guard, pay(100, json::parse(params).unwrap())).finish();
    world.mishap.replace(Some(vec![Answer::Failed("timeout".into())]));
    assert_eq!(ending(&call(r#"{"to": "ana", "for": {"a": 1, "b": 2}}"#)), "unavailable");

    let same = r#"{"for": {"b": 2, "a": 1}, "to": "ana"}"#;
    let again = call(same);
    assert_eq!((why(&again), world.ran()), ("in_doubt", 1));
    assert_eq!(ending(&call(r#"{"to": "ben", "for": {"a": 1, "b": 2}}"#)), "ran");

    world.approve(&again.approval.unwrap().id);
    assert_eq!([why(&call(same)), why(&call(same))], ["approved", "in_doubt"]);
    world.settle(Side::Agent, false);
    assert_eq!((why(&call(same)), world.spent(Side::Agent, &grant)), ("granted", 300));
}

#[test]
fn a_purchase_waits_for_its_twin_in_case_that_has_crashed() {
    let world = World::new();
    let guard = guard(&[&usual()]);
    let mut crashed = start(&world, &guard, pay(100, js!({})));
    while world.ran() == 0 {
        crashed.step();
    }
    drop(crashed);
    assert_eq!(why(&start(&world, &guard, pay(100, js!({}))).finish()), "in_doubt");
    assert_eq!((world.ran(), world.now()), (1, START + 10));
}

#[test]
fn a_service_asks_too_before_it_repeats_a_commit_in_doubt() {
    let world = World::new();
    let grant = usual();
    world.mishap.replace(Some(vec![Answer::Failed("timeout".into())]));
    let endings = [100, 100, 101].map(|cents| outcome(&world.buy(AGENT, &grant, cents)).to_owned());
    assert_eq!(endings, ["unavailable", "consent_required", "RECEIPT"]);
}

#[test]
fn an_action_that_did_not_happen_spends_no_approval() {
    let world = World::new();
    let guard = guard(&[&usual()]);
    let call = || start(&world, &guard, pay(5000, js!({}))).finish();
    world.approve(&call().approval.unwrap().id);
    world.mishap.replace(Some(vec![Answer::Refused(ErrorCode::Unauthorized.because("log in first"))]));
    assert_eq!([ending(&call()), ending(&call()), ending(&call())], ["unauthorized", "ran", "consent_required"]);
}

#[test]
fn the_loser_of_a_race_for_one_hash_is_told_so() {
    for seed in 0..100 {
        let world = World::new();
        let guard = guard(&[]);
        let grant = usual();
        let action = Action::commit("bank", "pay", "HASH", Risk::Low).cost(Money::new(4000, "USD"));
        let shown = |action: &Action| -> Credentials {
            let proof = parley_protocol_core::Proof::for_action(&key(AGENT), action, START).unwrap();
            json::from_value(&js!({"grants": [grant.token()], "proof": proof})).unwrap()
        };
        let earlier = Action::commit("bank", "rent", "EARLIER", Risk::Low).cost(Money::new(4000, "USD"));
        assert_eq!(ending(&run_for(&world, &guard, shown(&earlier), earlier).finish()), "ran");
        let racers = (0..3).map(|_| run_for(&world, &guard, shown(&action), action.clone())).collect();
        let mut endings: Vec<_> = interleave(seed, racers).iter().map(|it| ending(it).to_owned()).collect();
        endings.sort();
        assert_eq!(endings, ["conflict", "conflict", "ran"], "seed {seed}");
    }
}

#[test]
fn reads_are_logged_together() {
    let world = World::new();
    let guard = guard(&[&usual()]);
    let tickets: Vec<_> = (0..3).map(|_| reserve(&world, &guard, Deed::read("bank", "list")).ticket.unwrap()).collect();
    assert_eq!(world.bytes_written.get(), 0);
    settle(&world, &guard, &tickets[0], Outcome::Happened).unwrap();
    assert_eq!(world.logged(Side::Agent), ["read"; 3]);
}

#[test]
fn a_doubt_outlives_a_change_of_either_key_and_holds_back_no_stranger() {
    let world = World::new();
    let call = |person, agent| {
        let config = js!({"key": key(agent).expose_seed(), "grants": [grant(person, agent, js!([])).token()]});
        start(&world, &Guard::new(json::from_value(&config).unwrap()).unwrap(), pay(100, js!({}))).finish()
    };
    world.mishap.replace(Some(vec![Answer::Failed("timeout".into())]));
    assert_eq!(ending(&call(PERSON, AGENT)), "unavailable");
    let retries = [call(SECOND_PERSON, AGENT), call(PERSON, OTHER), call(SECOND_PERSON, OTHER)];
    assert_eq!(retries.each_ref().map(why), ["in_doubt", "in_doubt", "granted"]);
}
