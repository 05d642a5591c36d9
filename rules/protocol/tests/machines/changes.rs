//! A client whose grant, or whose service's description, changes under it.

use parley_protocol_core::{Grant, json};
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::wallet::Held;
use parley_protocol_machines::{Act, Client, ClientConfig};

use crate::rig::*;

fn spending(max: i64) -> Grant {
    grant(PERSON, AGENT, js!([{"spend": {"max": max, "currency": "USD"}}]))
}

#[test]
fn a_commit_that_a_service_refuses_for_a_renewal_goes_again_under_the_new_grant() {
    let agent = key(AGENT).public_key();
    let held = |grant: &Grant| Held::new(agent, grant.token()).unwrap();
    let [old, new] = [1000, 2000].map(spending);
    for guarded in [false, true] {
        for steps in 1.. {
            let world = World::new();
            let write = |writes: Vec<_>| world.stores[Side::Agent as usize].borrow_mut().apply(&writes.into()).unwrap();
            write(vec![held(&old).add(agent).unwrap()]);
            let client = &client(AGENT, &[], guarded);
            let commit = &json::from_value(&world.plan(client, 100)).unwrap();
            let mut task = world.start(Side::Agent, |io| async move { client.request(&io, URL, commit, None).await });
            if (0..steps).any(|_| task.step().is_some()) {
                break;
            }
            write(vec![held(&old).remove(agent), held(&new).add(agent).unwrap()]);
            world.stop(Side::Service, Some(Switch::Revoked(old.id().into())), false);
            let reply = task.finish();
            assert!(reply.receipt().is_some() && world.ran() == 1, "after {steps} steps: {reply}");
        }
    }
}

#[test]
fn an_action_that_has_been_described_since_it_asked_is_judged_at_its_price() {
    let world = World::new();
    let grant = spending(1000);
    let config = js!({"key": key(AGENT).expose_seed(), "grants": [grant.token()], "guarded": true});
    let mut config: ClientConfig = json::from_value(&config).unwrap();
    config.is_bridge = true;
    let client = &Client::new(config).unwrap();
    drop(world.request(client, js!({"verb": "HELLO"})));
    let order = || {
        let act = Act { capability: "shop.order".into(), params: js!({"cents": 300}), is_literal: true };
        world.start(Side::Agent, |io| async move { client.act(&io, SHOP, act, None).await }).finish()
    };
    world.is_undescribed.set(true);
    let [first, again] = [order(), order()];
    assert!(first.held.is_some() && first.tried == again.tried, "{first:?}");
    world.is_undescribed.set(false);
    assert!(order().reply.receipt().is_some());
    assert_eq!(world.spent(Side::Agent, &grant), 300);
}
