//! A client that keeps a ledger of its own.

use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::{Answer, ErrorCode};

use crate::rig::*;

#[test]
fn a_total_holds_across_services() {
    let mut world = World::new();
    let grant = usual();
    let client = client(AGENT, &[&grant], true);
    for (service, ending) in [("a.example", "RECEIPT"), ("b.example", "RECEIPT"), ("c.example", "consent_required")] {
        world.service = parley_protocol_machines::Service::new(shop(service)).unwrap();
        world.request(&client, js!({"verb": "HELLO"}));
        assert_eq!(outcome(&world.request(&client, world.plan(&client, 4000)).frame), ending);
    }
    assert_eq!((world.ran(), world.spent(Side::Agent, &grant)), (2, 8000));
}

#[test]
fn one_approval_serves_both_ledgers() {
    let world = World::new();
    let grant = usual();
    let client = client(AGENT, &[&grant], true);
    let commit = world.plan(&client, 5200);
    world.approve(&world.request(&client, commit.clone()).approval.unwrap().id);
    for _ in 0..2 {
        assert_eq!(world.request(&client, commit.clone()).kind(), "RECEIPT");
    }
    assert_eq!((world.ran(), world.spent(Side::Agent, &grant), world.spent(Side::Service, &grant)), (1, 5200, 5200));
}

#[test]
fn auto_is_counted_too_and_its_receipt_can_be_undone() {
    let world = World::new();
    let grant = usual();
    let client = client(AGENT, &[&grant], true);
    let auto = |cents| {
        world.request(
            &client,
            js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": cents}, "auto": true}),
        )
    };
    assert_eq!(auto(4001).kind(), "PROPOSALS");
    let receipt = auto(4000);
    assert_eq!((at(&receipt.frame, "auto"), world.spent(Side::Agent, &grant)), (&true.into(), 4000));
    assert_eq!(world.request(&client, js!({"verb": "UNDO", "receipt": receipt.receipt()})).kind(), "RECEIPT");
}

#[test]
fn a_refusal_releases_but_a_lost_reply_stays_counted_until_a_retry_clears_it_up() {
    let world = World::new();
    let grant = usual();
    let client = client(AGENT, &[&grant], true);
    let commit = world.plan(&client, 100);
    world.mishap.replace(Some(vec![Answer::Refused(ErrorCode::Conflict.because("sold out"))]));
    world.request(&client, commit.clone());
    assert_eq!(world.spent(Side::Agent, &grant), 0);

    world.tamper.replace(Some(Box::new(|_| Answer::Failed("reset".into()))));
    assert_eq!(outcome(&world.request(&client, commit.clone()).frame), "unavailable");
    assert_eq!((world.spent(Side::Agent, &grant), world.doubts(Side::Agent).len()), (100, 1));

    world.tamper.take();
    assert_eq!(world.request(&client, commit).kind(), "RECEIPT");
    assert_eq!((world.spent(Side::Agent, &grant), world.doubts(Side::Agent).len(), world.ran()), (100, 0, 2));
}

#[test]
fn a_stop_in_its_own_store_reaches_a_service_that_never_heard_of_it() {
    let world = World::new();
    let grant = usual();
    let client = client(AGENT, &[&grant], true);
    let commit = world.plan(&client, 1);
    world.stop(Side::Agent, Some(Switch::Paused(grant.holder())), false);
    for asked in [commit, js!({"verb": "ASK", "capability": "shop.list"})] {
        assert_eq!(outcome(&world.request(&client, asked).frame), "forbidden");
    }
    assert_eq!(world.ran(), 0);
}

#[test]
fn a_commit_that_the_operator_settles_while_it_runs_is_not_reported_as_refused() {
    let world = World::new();
    let grant = usual();
    let commit = world.order(AGENT, &grant, 100);
    let mut stalled = world.serve(world.frame(AGENT, &[&grant], commit));
    while world.ran() == 0 {
        assert!(stalled.step().is_none());
    }
    world.pass(11);
    world.settle(Side::Service, true);
    // Any other code but `internal` makes a guarded client give the charges back.
    assert_eq!(outcome(&stalled.finish()), "unavailable");
}

#[test]
fn a_crash_while_sending_again_leaves_a_doubt() {
    for steps in 0.. {
        let world = World::new();
        let grant = usual();
        let client = &client(AGENT, &[&grant], true);
        let commit = world.plan(client, 100);
        world.tamper.replace(Some(Box::new(|_| Answer::Failed("reset".into()))));
        world.request(client, commit.clone());

        let asked = &parley_protocol_core::json::from_value(&commit).unwrap();
        let mut again = world.start(Side::Agent, |io| async move { client.request(&io, URL, asked, None).await });
        let has_ended = (0..steps).any(|_| again.step().is_some());
        world.pass(10);
        assert_eq!(world.doubts(Side::Agent).len(), 1, "after {steps} steps");
        if has_ended {
            break;
        }
    }
}

#[test]
fn a_proof_that_crosses_a_network_in_the_clear_covers_its_parameters() {
    let requests = [
        js!({"verb": "ASK", "capability": "shop.list", "params": {"count": 1}}),
        js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 1}, "auto": true}),
    ];
    for (url, is_bound) in [(URL, true), ("http://shop.example", true), ("parley://[::1]", false)] {
        let world = World::new();
        let agent = client(AGENT, &[&usual()], false);
        for asked in requests.clone() {
            assert!(world.request_at(&agent, url, asked, None).fault().is_none());
            let seen = world.last_sent.take();
            assert_eq!(seen.contains(r#""bound":true"#), is_bound, "{seen}");
            let altered = seen.replace(r#""count":1"#, r#""count":2"#).replace(r#""cents":1"#, r#""cents":2"#);
            for frame in [altered.clone(), altered.replace(r#","bound":true"#, "")].into_iter().filter(|_| is_bound) {
                assert_eq!(outcome(&world.serve(frame).finish()), "unauthorized");
            }
        }
    }
}
