//! What an action costs its store: round trips, and rows that stay.

use parley_protocol_core::Grant;
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::store::{Batch, Read, Write};
use parley_protocol_machines::{Answer, Deed, Effect, ErrorCode, Guard, Plan};

use crate::guard::{ending, guard, pay, start};
use crate::rig::*;

const DAY: i64 = 86_400;

fn monthly() -> Grant {
    grant(PERSON, AGENT, js!([{"meter": {"name": "month", "unit": "USD", "max": 10_000, "every": "month"}}]))
}

/// How many runs a sweep leaves after so many more days.
fn runs_after(world: &World, days: i64) -> usize {
    world.pass(days * DAY);
    let mut store = world.stores[Side::Agent as usize].borrow_mut();
    store.apply(&Batch::from([Write::Sweep { now: world.now() }])).unwrap();
    store.read(&Read::Range { prefix: "run/".into(), after: None, limit: 99 }).len()
}

fn release(world: &World, guard: &Guard, hash: &str) -> Result<(), ErrorCode> {
    let released = world.start(Side::Agent, |io| async move { guard.release(&io, "bank", hash).await });
    released.finish().map_err(|fault| fault.code)
}

#[test]
fn a_deed_is_forgotten_35_days_after_its_budget_has_started_again_and_the_log_keeps_it() {
    let world = World::new();
    let guard = guard(&[&monthly()]);
    let [early, late] = [1, 2].map(|cents| start(&world, &guard, pay(cents, js!({}))).finish().hash.unwrap());
    // The month ends between 9 and 10 days after the start.
    assert_eq!(runs_after(&world, 44), 2);
    assert_eq!(release(&world, &guard, &early), Ok(()));
    assert_eq!(runs_after(&world, 1), 0);
    assert_eq!(release(&world, &guard, &late), Err(ErrorCode::NotFound));
    assert_eq!(world.logged(Side::Agent), ["allowed", "done", "allowed", "done", "released"]);
}

#[test]
fn a_deed_that_a_total_counts_can_always_be_released() {
    let world = World::new();
    let grant = usual();
    let guard = guard(&[&grant]);
    let hash = start(&world, &guard, pay(100, js!({}))).finish().hash.unwrap();
    let free = Deed::act("bank", "rename", Plan::new("Rename").effect(Effect::other("account")));
    assert_eq!(ending(&start(&world, &guard, free).finish()), "ran");
    assert_eq!(runs_after(&world, 3650), 1);
    assert_eq!((release(&world, &guard, &hash), world.spent(Side::Agent, &grant)), (Ok(()), 0));
}

#[test]
fn a_doubt_is_never_forgotten() {
    let world = World::new();
    let guard = guard(&[&monthly()]);
    let (guard, deed) = (&guard, &pay(100, js!({})));
    let reserved = world.start(Side::Agent, |io| async move { guard.reserve(&io, deed, guard.unattended()).await });
    assert!(reserved.finish().ticket.is_some());
    assert_eq!((runs_after(&world, 3650), world.doubts(Side::Agent).len()), (1, 1));
    world.settle(Side::Agent, true);
    assert_eq!([34, 2].map(|days| runs_after(&world, days)), [1, 0]);
}

#[test]
fn the_first_stop_of_all_binds_the_next_read() {
    let world = World::new();
    let guard = guard(&[&usual()]);
    let read = || start(&world, &guard, Deed::read("bank", "balance")).finish();
    assert_eq!([ending(&read()), ending(&read())], ["ran"; 2]);
    world.stop(Side::Agent, Some(Switch::Paused(key(AGENT).public_key())), false);
    assert_eq!([ending(&read()), ending(&read())], ["forbidden"; 2]);
}

#[test]
fn a_commit_reads_its_store_three_times() {
    let world = World::new();
    let grant = usual();
    world.stop(Side::Service, Some(Switch::Paused(key(OTHER).public_key())), false);
    let mut commit = world.serve(world.frame(AGENT, &[&grant], world.order(AGENT, &grant, 100)));
    let mut reads = 0;
    let reply = loop {
        match commit.step() {
            Some(reply) => break reply,
            None => reads += usize::from(matches!(commit.answer, Answer::Rows(_))),
        }
    };
    // Its proposal and its run; its twins; standing and counters.
    assert_eq!((outcome(&reply), reads), ("RECEIPT", 3));
}

#[test]
fn an_idempotency_key_outlasts_every_sweep() {
    let world = World::new();
    let guard = guard(&[&monthly()]);
    let mut deed = pay(100, js!({}));
    deed.idempotency_key = Some("order-7".into());
    let run = || start(&world, &guard, deed.clone()).finish();
    assert_eq!(ending(&run()), "ran");
    assert_eq!((runs_after(&world, 3650), ending(&run()), world.ran()), (1, "conflict", 1));
}
