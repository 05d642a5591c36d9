//! What is out of date by the time that it acts: a task that has stalled, or an operator's finding.

use parley_protocol_core::json::{self, Value};
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::{Answer, Client, ClientRequest, ErrorCode, Reply, ledger};

use crate::rig::*;

fn auto() -> Value {
    js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 100}, "auto": true})
}

/// A commit that has stalled just after the service's handler ran.
fn stalled<'a>(world: &'a World, client: &'a Client, commit: &Value) -> Driver<'a, Reply> {
    let (asked, before): (ClientRequest, _) = (json::from_value(commit).unwrap(), world.ran());
    let mut task = world.start(Side::Agent, |io| async move { client.request(&io, URL, &asked, None).await });
    while world.ran() == before {
        assert!(task.step().is_none());
    }
    task
}

/// A commit that has not happened, but of which the guarded client cannot be sure.
fn doubted(world: &World, client: &Client) -> Value {
    let commit = world.plan(client, 100);
    world.mishap.replace(Some(vec![Answer::Refused(ErrorCode::Unavailable.because("closed"))]));
    world.request(client, commit.clone());
    assert_eq!(world.doubts(Side::Agent).len(), 1);
    commit
}

#[test]
fn a_late_refusal_does_not_give_back_what_a_resend_has_spent() {
    let world = World::new();
    let grant = usual();
    let client = client(AGENT, &[&grant], true);
    let commit = world.plan(&client, 100);
    world.mishap.replace(Some(vec![Answer::Refused(ErrorCode::Conflict.because("sold out"))]));
    let first = stalled(&world, &client, &commit);
    world.pass(11);
    let second = stalled(&world, &client, &commit);
    assert_eq!([first, second].map(|task| outcome(&task.finish().frame).to_owned()), ["conflict", "RECEIPT"]);
    assert_eq!((world.spent(Side::Agent, &grant), world.doubts(Side::Agent).len()), (100, 0));
}

#[test]
fn a_doubt_cannot_be_settled_on_what_was_found_before_a_resend() {
    let world = World::new();
    let grant = usual();
    let client = client(AGENT, &[&grant], true);
    let commit = doubted(&world, &client);
    let id = &world.doubts(Side::Agent).remove(0).id;
    let settle = || world.start(Side::Agent, |io| async move { ledger::settle(&io, id, false).await }).finish();

    world.tamper.replace(Some(Box::new(|_| Answer::Failed("reset".into()))));
    let resend = stalled(&world, &client, &commit);
    assert_eq!((settle().unwrap_err().code, world.doubts(Side::Agent).len()), (ErrorCode::NotFound, 0));
    resend.finish();
    assert_eq!((settle().unwrap_err().code, world.doubts(Side::Agent).len()), (ErrorCode::NotFound, 1));
    assert_eq!(world.spent(Side::Agent, &grant), 100);
}

#[test]
fn every_stop_holds_back_a_resend() {
    let agent = key(AGENT).public_key();
    let switches = [Switch::Paused(agent), Switch::Restricted(agent), Switch::Disconnected(SHOP.into())];
    for switch in switches.map(Some).into_iter().chain([None]) {
        let world = World::new();
        let grant = usual();
        let client = client(AGENT, &[&grant], true);
        let commit = doubted(&world, &client);
        world.stop(Side::Agent, switch.clone(), switch.is_none());
        world.request(&client, commit);
        assert_eq!((world.spent(Side::Service, &grant), world.spent(Side::Agent, &grant)), (0, 100), "{switch:?}");
    }
}

#[test]
fn an_auto_that_a_repeat_calls_interrupted_never_commits() {
    let grant = usual();
    let mut interrupted = 0;
    for steps in 0.. {
        let world = World::new();
        let frame = world.frame(AGENT, &[&grant], auto());
        let mut first = world.serve(&*frame);
        if (0..steps).any(|_| first.step().is_some()) {
            break;
        }
        world.pass(71);
        let repeat = world.serve(&*frame).finish();
        first.finish();
        let is_interrupted = outcome(&repeat) == "conflict";
        assert_eq!(world.ran(), usize::from(!is_interrupted), "step {steps}");
        interrupted += usize::from(is_interrupted);
    }
    assert!(interrupted > 2);
}

#[test]
fn an_auto_that_was_in_doubt_has_a_receipt_once_it_is_settled() {
    let world = World::new();
    let grant = usual();
    world.mishap.replace(Some(vec![Answer::Failed("timeout".into())]));
    assert_eq!(outcome(&world.send(AGENT, &[&grant], auto())), "unavailable");
    world.settle(Side::Service, true);
    assert_eq!((outcome(&world.send(AGENT, &[&grant], auto())), world.ran()), ("RECEIPT", 1));
}
