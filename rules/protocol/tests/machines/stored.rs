//! What the first release left in a service's store and an agent's is taken up where it stopped.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Grant, Money};
use parley_protocol_machines::{Deed, Effect, Guard, Guarded, Plan, Reply, inbox, pins, wallet};

use crate::rig::*;

const BOUGHT: &str = "p_nMvHQQav";
const OPEN: &str = "p_gPTHGOIy";
const WAITING: &str = "p_TeIcyfgq";
const APPROVED: &str = "p_bjuWcNHu";
const REFUSED: &str = "p_BFiQbvWv";
const IN_DOUBT: &str = "p_hFOqjXmN";

fn held(world: &World) -> Grant {
    let held = world.start(Side::Agent, |io| async move { wallet::list(&io, key(AGENT).public_key()).await });
    held.finish().unwrap()[0].token.parse().unwrap()
}

/// What the service and the agent have counted since they were stored.
fn spent_since(world: &World) -> [i64; 2] {
    let grant = held(world);
    [world.spent(Side::Service, &grant) - 2100, world.spent(Side::Agent, &grant) - 1601]
}

/// The agent knows its grant, and the shop's address, only from its store.
fn request(world: &World, asked: Value) -> Reply {
    world.request_at(&client(AGENT, &[], true), SHOP, asked, None)
}

fn commit(world: &World, proposal: &str) -> Reply {
    request(world, js!({"verb": "COMMIT", "proposal": proposal}))
}

fn guarded(world: &World, deed: Deed) -> Guarded {
    let guard = &Guard::new(json::from_value(&js!({"key": key(AGENT).expose_seed()})).unwrap()).unwrap();
    world.start(Side::Agent, |io| async move { guard.run(&io, &deed).await }).finish()
}

fn pay(cents: i64) -> Deed {
    Deed::act("bank", "pay", Plan::new("Pay Ana").effect(Effect::charge("card")).cost(Money::new(cents, "USD")))
}

#[test]
fn a_repeat_gets_its_first_receipt_and_runs_nothing() {
    let world = World::stored();
    let auto =
        js!({"verb": "INTENT", "id": "c_auto", "auto": true, "capability": "shop.order", "params": {"cents": 500}});
    let repeats = [
        (commit(&world, BOUGHT).frame, "r_XOqUudMi", 1),
        (request(&world, js!({"verb": "UNDO", "receipt": "r_MyMYpAmA"})).frame, "r_fYtIldAm", 3),
        (world.send(AGENT, &[&held(&world)], auto), "r_PnNwbvZf", 5),
    ];
    for (reply, id, order) in repeats {
        assert_eq!((text(&reply, "receipt.id"), at(&reply, "receipt.result.order")), (id, &order.into()));
    }
    assert_eq!((world.ran(), spent_since(&world)), (0, [0, 0]));
}

#[test]
fn a_receipt_can_be_undone_and_a_proposal_committed() {
    let world = World::stored();
    assert_eq!(request(&world, js!({"verb": "UNDO", "receipt": "r_XOqUudMi"})).kind(), "RECEIPT");
    assert_eq!(commit(&world, OPEN).kind(), "RECEIPT");
    assert_eq!(*world.effects.borrow(), [r#"Undo "secret" {"order":1}"#, r#"Commit "secret" null"#]);
    assert_eq!(spent_since(&world), [300, 300]);
}

#[test]
fn requests_for_approval_stand_as_they_were_left() {
    let world = World::stored();
    let waiting =
        world.start(Side::Agent, |io| async move { inbox::waiting(&io, key(PERSON).public_key(), |it| it).await });
    let [entry] = &waiting.finish().unwrap()[..] else { panic!("one request should wait") };
    assert_eq!(commit(&world, WAITING).approval.unwrap().id, entry.id);
    assert_eq!(commit(&world, REFUSED).fault().unwrap().to_string(), "forbidden: the person refused this");
    assert_eq!(commit(&world, APPROVED).kind(), "RECEIPT");
    world.approve(&entry.id);
    assert_eq!(commit(&world, WAITING).kind(), "RECEIPT");
    assert_eq!((world.ran(), spent_since(&world)), (2, [10_300, 10_300]));
}

#[test]
fn a_guarded_call_that_was_approved_runs_once() {
    let world = World::stored();
    let call = || guarded(&world, pay(5400).params(js!({"to": "ana"})));
    assert_eq!(call().fault, None);
    assert!(call().approval.is_some());
    assert_eq!((world.ran(), spent_since(&world)), (1, [0, 5400]));
}

#[test]
fn a_doubt_is_listed_and_can_be_settled_either_way() {
    for (happened, given_back, runs) in [(true, 0, 0), (false, 400, 1)] {
        let world = World::stored();
        assert_eq!(world.doubts(Side::Service)[0].run, IN_DOUBT);
        for side in [Side::Service, Side::Agent] {
            world.settle(side, happened);
            assert_eq!(world.doubts(side), []);
        }
        assert_eq!(spent_since(&world), [-given_back; 2]);
        assert_eq!(commit(&world, IN_DOUBT).kind(), "RECEIPT");
        assert_eq!((world.ran(), spent_since(&world)), (runs, [0, 0]));
    }
}

#[test]
fn what_was_left_of_a_cent_is_used_up_first() {
    let world = World::stored();
    for (millionths, cents) in [(200_000, 0), (1, 1)] {
        assert_eq!(guarded(&world, pay(1).fraction(millionths)).fault, None);
        assert_eq!(spent_since(&world), [0, cents]);
    }
}

#[test]
fn a_handle_leads_to_the_end_of_its_list() {
    let world = World::stored();
    let mut handle = Some("h_SBsdSMLlbHgB".to_owned());
    let mut ids = Vec::new();
    while let Some(next) = handle {
        let reply = request(&world, js!({"verb": "EXPAND", "handle": next}));
        let items = at(&reply.frame, "data.items").as_array().unwrap();
        ids.extend(items.iter().map(|item| at(item, "id").as_integer().unwrap()));
        handle = reply.handles().first().map(|handle| handle.to_string());
    }
    assert_eq!(ids, Vec::from_iter(68..800));
}

#[test]
fn every_entry_of_the_logs_can_be_read() {
    let world = World::stored();
    assert_eq!([Side::Service, Side::Agent].map(|side| world.logged(side).len()), [10, 17]);
}

#[test]
fn a_service_is_known_by_its_address() {
    let pin = World::stored().start(Side::Agent, |io| async move { pins::find(&io, URL).await }).finish();
    assert_eq!(pin.unwrap().unwrap().id, SHOP);
}
