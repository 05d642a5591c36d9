//! A warm engine reaches its verdict without the heap.

use std::hint::black_box;

use parley_protocol_core::{Engine, Request};

use crate::scenario::{Coverage, Scenario};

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
