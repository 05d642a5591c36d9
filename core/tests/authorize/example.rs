//! `examples/request.json`, which the manual shows.

use parley_protocol_core::{Grant, Money, Request, authorize};

#[test]
fn the_example_asks_above_40_dollars_and_allows_up_to_them() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/request.json");
    let mut request = Request::from_json(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert!(request.proof.is_some() && request.grants[0].parse::<Grant>().unwrap().blocks().count() == 2);
    assert_eq!(
        authorize(&request).unwrap().to_string(),
        "REQUIRE_APPROVAL (per): 52.00 USD is over the limit of 40.00 USD per action"
    );
    request.action.cost = Some(Money::new(4000, "USD"));
    assert!(authorize(&request).unwrap().is_allowed());
}
