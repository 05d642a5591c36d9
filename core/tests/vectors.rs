//! The conformance vectors, with those that `PARLEY_EXTRA_VECTORS` names.

use parley_protocol_core::Engine;

#[test]
fn every_vector_passes_and_a_warm_engine_repeats_it() {
    let engine = Engine::new();
    let mut failures = Vec::new();
    for case in parley_protocol_conformance::cases().unwrap() {
        let answer = engine.call(&case.op, &case.input);
        if let Err(difference) = case.check(&answer) {
            failures.push(format!("{}: {difference}", case.name));
        }
        assert_eq!(engine.call(&case.op, &case.input), answer, "{}", case.name);
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
