//! A crash, or a store that fails, at each step of a commit.

use parley_protocol_core::Grant;
use parley_protocol_core::json::Value;
use parley_protocol_machines::Answer;

use crate::rig::*;

/// Breaks each kind of commit after each number of steps, retries it, and checks the books. It counts the doubts.
fn at_every_step(mishap: impl Fn(&World, Driver<'_, Value>) -> Option<Value>) -> usize {
    let requests: [fn(&World, &Grant) -> Value; 2] = [
        |world, grant| world.order(AGENT, grant, 100),
        |_, _| js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 100}, "auto": true}),
    ];
    let grant = usual();
    let mut receipts = 0;
    let mut doubts = 0;
    for request in requests {
        for steps in 0.. {
            let world = World::new();
            let request = request(&world, &grant);
            let mut first = world.serve(world.frame(AGENT, &[&grant], request.clone()));
            if (0..steps).any(|_| first.step().is_some()) {
                break;
            }
            let sent = mishap(&world, first);
            let retry = world.send(AGENT, &[&grant], request);
            world.pass(11);

            if let Some(receipt) = sent.as_ref().and_then(|sent| sent.get("receipt")) {
                assert_eq!(at(&retry, "receipt"), receipt, "step {steps}");
            }
            let ran = world.ran();
            let spent = world.spent(Side::Service, &grant);
            let in_doubt = world.doubts(Side::Service).len();
            match (outcome(&retry), in_doubt) {
                ("RECEIPT", 0) => assert_eq!((ran, spent), (1, 100), "step {steps}"),
                ("unavailable", 1) => assert!(ran <= 1 && spent == 100, "step {steps}"),
                ("conflict" | "unavailable", 0) => assert_eq!((ran, spent), (0, 0), "step {steps}"),
                other => panic!("step {steps}: {other:?}"),
            }
            receipts += usize::from(outcome(&retry) == "RECEIPT");
            doubts += in_doubt;
        }
    }
    assert!(receipts > 2);
    doubts
}

#[test]
fn a_crash_loses_no_receipt_and_runs_nothing_twice() {
    assert!(at_every_step(|_, _| None) > 0);
}

#[test]
fn a_store_that_goes_down_fails_closed_and_loses_no_outcome() {
    assert_eq!(at_every_step(|world, first| Some(world.with_the_store_down(5, first))), 0);
}

#[test]
fn a_write_that_seemed_to_fail_may_have_been_applied() {
    let doubts = at_every_step(|_, mut first| {
        if matches!(first.answer, Answer::Applied(_)) {
            first.answer = Answer::Failed("the connection dropped".into());
        }
        Some(first.finish())
    });
    assert!(doubts > 0);
}

#[test]
fn with_the_store_down_nothing_is_read_under_a_grant() {
    let world = World::new();
    let grant = usual();
    world.store_is_down.set(true);
    assert_eq!(outcome(&world.send(AGENT, &[&grant], js!({"verb": "ASK", "capability": "shop.list"}))), "unavailable");
}
