//! A warm engine reaches its verdict without the heap.

use std::hint::black_box;

use parley_protocol_core::{Action, Engine, Grant, Proof, Reason, Request};

use crate::scenario::{Coverage, Scenario};
use crate::{NOW, key};

fn allocations(engine: &Engine, request: &Request) -> u64 {
    let decide = || {
        let decision = engine.authorize(request).unwrap();
        black_box((decision.verdict(), decision.reason(), decision.code()));
    };
    allocation_counter::measure(decide).count_total
}

#[test]
fn a_warm_decision_does_not_allocate() {
    let mut coverage = Coverage::default();
    for seed in 0..400 {
        let engine = Engine::new();
        let scenario = Scenario::new(seed);
        assert!(allocations(&engine, &scenario.request) > 0, "the counter must see a cold engine's work");
        assert_eq!(allocations(&engine, &scenario.request), 0, "seed {seed}");
        coverage.note(&scenario.report());
    }
    coverage.assert_wide();
}

#[test]
fn a_stranger_leaves_nothing_behind() {
    let engine = Engine::new();
    let delegated = |principal| {
        let root = Grant::issue(&key(principal), key(2).public_key(), [], NOW, "n").unwrap();
        root.delegate(&key(2), key(3).public_key(), [], NOW).unwrap().token().to_string()
    };
    let mut forged = delegated(1);
    // Four characters spell three of the last signature's.
    let place = (forged.len() - 40) / 4 * 4;
    forged.replace_range(place..place + 4, "QUFB");
    let attempts = [
        (delegated(9), 3, Reason::Untrusted),
        (delegated(1), 9, Reason::WrongHolder),
        (forged, 3, Reason::BadSignature),
    ];
    for (token, agent, reason) in attempts {
        let action = Action::ask("shop.example", "shop.list");
        let proof = Proof::for_action(&key(agent), &action, NOW).unwrap();
        let request = Request::new(NOW, action).trust(key(1).public_key()).grant(token).proof(proof);
        let insist = || (0..3).for_each(|_| assert_eq!(engine.authorize(&request).unwrap().reason(), reason));
        assert_eq!(allocation_counter::measure(insist).bytes_current, 0, "{reason}");
    }
}

#[test]
fn a_flood_of_grants_leaves_memory_bounded() {
    let engine = Engine::with_capacity(20_000);
    let requests = (0..200).map(|seed| Scenario::new(seed).request);
    let requests: Vec<Request> = requests.collect();
    let decide_all = |engine: &Engine| {
        let flood = || requests.iter().for_each(|request| _ = engine.authorize(request).unwrap());
        allocation_counter::measure(flood).bytes_current
    };
    let bounded = decide_all(&engine);
    let unbounded = decide_all(&Engine::new());
    assert!(bounded < 20_000 * 12 && unbounded > bounded * 5, "{bounded} and {unbounded} bytes");
}
