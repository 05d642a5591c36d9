//! Seeded properties of decisions. A failure names its seed.

use parley_protocol_core::*;

use crate::scenario::{Coverage, Scenario};
use crate::{NOW, key};

const SEEDS: std::ops::Range<u64> = 0..400;

fn freedom(report: &Report) -> u8 {
    match report.decision {
        Verdict::Deny => 0,
        Verdict::RequireApproval => 1,
        Verdict::Allow => 2,
    }
}

fn text(request: &Request) -> String {
    json::to_value(request).unwrap().to_string()
}

#[test]
fn appending_a_block_never_loosens_a_decision() {
    let mut coverage = Coverage::default();
    let mut tightened = 0;
    for seed in SEEDS {
        let mut scenario = Scenario::new(seed);
        let before = scenario.report();
        scenario.delegate();
        let after = scenario.report();
        assert!(freedom(&after) <= freedom(&before), "seed {seed}: {before}, then {after}");
        tightened += usize::from(after.decision != before.decision);
        coverage.note(&before);
    }
    coverage.assert_wide();
    assert!(tightened >= 40, "{tightened}");
}

#[test]
fn appending_a_block_never_sheds_a_charge() {
    let mut compared = 0;
    for seed in 1000..1600 {
        let mut scenario = Scenario::new(seed);
        scenario.approve();
        let before = scenario.report();
        scenario.delegate();
        scenario.approve();
        let after = scenario.report();
        for charge in before.charges.iter().filter(|_| after.decision == Verdict::Allow) {
            let kept = after.charges.iter().find(|kept| kept.counter == charge.counter);
            let kept = kept.unwrap_or_else(|| panic!("seed {seed}: {charge:?} is gone"));
            assert_eq!(kept.amount, charge.amount, "seed {seed}");
            assert!(kept.max.unwrap_or(i64::MAX) <= charge.max.unwrap_or(i64::MAX), "seed {seed}: {kept:?}");
            compared += 1;
        }
    }
    assert!(compared >= 100, "{compared}");
}

#[test]
fn setting_a_switch_never_loosens_a_decision() {
    let mut coverage = Coverage::default();
    let mut tightened = 0;
    for seed in SEEDS {
        let mut scenario = Scenario::crowded(seed);
        let mut before = scenario.report();
        coverage.note(&before);
        for _ in 0..3 {
            scenario.set_a_switch();
            let after = scenario.report();
            assert!(freedom(&after) <= freedom(&before), "seed {seed}: {before}, then {after}");
            tightened += usize::from(after.decision != before.decision);
            before = after;
        }
    }
    coverage.assert_wide();
    assert!(tightened >= 100, "{tightened}");
}

#[test]
fn a_cached_engine_and_a_fresh_one_give_the_same_bytes() {
    // The small one holds a handful of tokens, so it evicts all the time.
    let engines = [Engine::new(), Engine::with_capacity(10_000)];
    let mut coverage = Coverage::default();
    let mut earlier = Vec::new();
    for seed in SEEDS {
        let mut scenario = Scenario::crowded(seed);
        coverage.note(&scenario.report());
        let first = text(&scenario.request);

        // The same tokens again, with a change to something that must not have been cached with them.
        match scenario.rng.u8(..5) {
            0 => scenario.set_a_switch(),
            1 => scenario.request.now = NOW + 3600,
            2 => scenario.request.trust = vec![key(99).public_key()],
            3 => (scenario.request.proof, scenario.request.holder) = (None, Some(key(99).public_key())),
            _ => scenario.request.action.hash = Some("another".into()),
        }
        for input in [first, text(&scenario.request)] {
            earlier.push((Engine::with_capacity(0).call("authorize", &input), input));
        }
        let count = earlier.len();
        for (fresh, input) in [count - 2, count - 1, scenario.rng.usize(..count)].map(|place| &earlier[place]) {
            assert!(fresh.starts_with(r#"{"ok":"#), "seed {seed}: {fresh}");
            engines.iter().for_each(|engine| assert_eq!(&engine.call("authorize", input), fresh, "seed {seed}"));
        }
    }
    coverage.assert_wide();
}

#[test]
fn threads_that_share_an_engine_get_the_answers_of_a_fresh_one() {
    let cases: Vec<_> = (0..40).map(Scenario::crowded).map(|scenario| (scenario.report(), scenario.request)).collect();
    let engine = Engine::with_capacity(10_000);
    let decide_all = || {
        for (fresh, request) in cases.iter().chain(&cases) {
            assert_eq!(&engine.authorize(request).unwrap().report(), fresh);
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(decide_all)));
}

#[test]
fn json_postcard_and_typed_requests_give_the_same_decision() {
    let engine = Engine::new();
    let mut coverage = Coverage::default();
    for seed in SEEDS {
        let scenario = Scenario::crowded(seed);
        let typed = scenario.report();
        coverage.note(&typed);

        // serde_json writes the request and reads the answer, so our reader and writer cannot hide each other's faults.
        let answer = crate::call("authorize", serde_json::to_value(&scenario.request).unwrap()).unwrap();
        assert_eq!(answer, serde_json::to_value(&typed).unwrap(), "seed {seed}");

        let bytes = scenario.request.to_postcard().unwrap();
        assert_eq!(Request::from_postcard(&bytes).unwrap(), scenario.request, "seed {seed}");
        assert_eq!(Report::from_postcard(&engine.authorize_postcard(&bytes).unwrap()).unwrap(), typed, "seed {seed}");
    }
    coverage.assert_wide();
}

#[test]
fn a_postcard_request_of_the_wrong_length_is_an_error() {
    let mut bytes = Scenario::new(1).request.to_postcard().unwrap();
    for length in 0..bytes.len() {
        assert!(!Request::from_postcard(&bytes[..length]).unwrap_err().field().is_empty(), "{length}");
    }
    bytes.push(0);
    assert!(Request::from_postcard(&bytes).is_err());
}
