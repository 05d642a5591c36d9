//! Asking for a clearance: under which grant, how often, and with a crash at each step.

use parley_protocol_core::Grant;
use parley_protocol_core::json::{Object, Value};
use parley_protocol_machines::authority::Control;
use parley_protocol_machines::ledger::doubts;
use parley_protocol_machines::store::{Keep, Write, prefix};

use crate::rig::*;

fn proposal(world: &World, grant: &Grant) -> Value {
    let asked = js!({"verb": "INTENT", "capability": "order", "params": {"cents": 100}});
    let offer = world.request(&client(AGENT, grant, false), 0, asked).finish();
    offer.frame.get("proposals").unwrap().as_array().unwrap()[0].clone()
}

fn clear(world: &World, grant: &Grant, service: &str, proposal: &Value) -> &'static str {
    let clearing = Object::new().with("grant", grant.token()).with("service", service);
    code(world.call(AGENT, "clear", clearing.with("proposal", proposal.clone()).into()))
}

fn release(world: &World, proposal: &Value) -> &'static str {
    code(world.control(PERSON, Control::Release { hash: proposal.get("hash").unwrap().as_str().unwrap().into() }))
}

#[test]
fn only_a_grant_that_names_the_authority_is_cleared() {
    let (world, grant) = World::with_agent(policy());
    assert_eq!(clear(&world, &grant, "a.example", &proposal(&world, &grant)), "invalid_params");
}

/// Asking again counts nothing, so either would be a purchase for free.
#[test]
fn a_clearance_is_not_given_again_for_another_service_or_after_its_release() {
    let (world, grant) = World::with_agent(tied());
    let proposal = proposal(&world, &grant);
    let ask = |service| clear(&world, &grant, service, &proposal);
    assert_eq!([ask("a.example"), ask("a.example"), ask("b.example")], ["ok", "ok", "conflict"]);
    world.pass(60);
    assert_eq!([release(&world, &proposal), ask("a.example")], ["ok", "conflict"]);
}

#[test]
fn a_release_that_could_not_refund_says_so() {
    let (world, grant) = World::with_agent(tied());
    let proposal = proposal(&world, &grant);
    assert_eq!(clear(&world, &grant, "a.example", &proposal), "ok");
    let damage = world.run(AT_AUTHORITY, |io| async move {
        let runs = io.list(&prefix(&["run"])).await?;
        io.apply(runs.into_iter().map(|run| Write::put(run.key, "?".into(), Keep::Indefinitely))).await
    });
    world.pass(60);
    assert_eq!((damage, release(&world, &proposal)), (Ok(true), "internal"));
}

/// A doubt could be settled as not having happened, and the purchase would then be cleared again for nothing.
#[test]
fn a_crash_leaves_no_clearance_in_doubt() {
    let (world, grant) = World::with_agent(tied());
    let agent = client(AGENT, &grant, false);
    for steps in 0.. {
        let mut commit = world.committing(&agent, 0, &world.plan(&agent, 0, steps + 1).unwrap());
        if let Some(reply) = (0..steps).find_map(|_| commit.step()) {
            assert_eq!(reply.kind(), "RECEIPT");
            break;
        }
    }
    world.pass(11);
    assert_eq!(world.run(AT_AUTHORITY, |io| async move { doubts(&io).await }), Ok(Vec::new()));
}
