//! Errors that teach.

use parley_protocol_core::json::{self, Value};
use parley_protocol_machines::{Service, patched};

use crate::rig::*;

fn check(world: &World, params: &Value) -> Value {
    world.anonymous(js!({"verb": "ASK", "capability": "shop.check", "params": params}))
}

#[test]
fn a_near_miss_gets_a_patch_that_works() {
    let world = World::new();
    for (params, patch) in [
        (js!({"quantty": 2}), js!({"quantty": null, "quantity": 2})),
        (js!({"Quantity": "2"}), js!({"Quantity": null, "quantity": 2})),
        (js!({"quantity": 2, "colour": "red"}), js!({"colour": null})),
        (js!({"quantity": 2, "size": "Lrage"}), js!({"size": "large"})),
        (js!({"quantity": 2, "tags": "a"}), js!({"tags": ["a"]})),
        (js!({"quantity": 2, "gift": "True"}), js!({"gift": true})),
        (js!({"quantity": 2, "day": "2026-09-24T10:00Z"}), js!({"day": "2026-09-24"})),
        (js!({"quantity": 2, "at": "2026-09-24 10:00:00+02:00"}), js!({"at": "2026-09-24T10:00:00+02:00"})),
        (js!({"quantity": 2, "to": {"stret": "a"}}), js!({"to": {"stret": null, "street": "a"}})),
        (js!({"quantity": 2, "lines": [{"sku": "a"}, {"sku": 5}]}), js!({"lines": [{"sku": "a"}, {"sku": "5"}]})),
    ] {
        let reply = check(&world, &params);
        assert_eq!(outcome(&reply), "invalid_params");
        assert_eq!(json::canonical(at(&reply, "fix.0.params")), json::canonical(&patch), "{params}");
        let fixed = patched(params.as_object().unwrap(), patch.as_object().unwrap());
        assert_eq!(outcome(&check(&world, &fixed.into())), "ANSWER");
    }
}

#[test]
fn what_cannot_be_guessed_is_named_and_gets_no_patch() {
    let world = World::new();
    for (params, message) in [
        (js!({}), "quantity is required"),
        (js!({"quantity": null}), "quantity must be an integer, not null"),
        (js!({"quantity": 1.5}), "quantity must be an integer, not 1.5"),
        (js!({"quantity": 1, "day": "2026-02-30"}), r#"day must be a date like 2026-09-24, not "2026-02-30""#),
        (
            js!({"quantity": 1, "at": "2026-09-24T10:00"}),
            r#"at must be a time like 2026-09-24T14:30Z, not "2026-09-24T10:00""#,
        ),
        (js!({"quantity": 1, "lines": [{}]}), "lines[0].sku is required"),
    ] {
        let reply = check(&world, &params);
        assert_eq!((text(&reply, "message"), at(&reply, "fix.0").get("params")), (message, None));
    }
    assert_eq!(
        outcome(&check(&world, &js!({"quantity": u64::MAX, "size": null, "at": "2026-09-24T10:00Z"}))),
        "ANSWER"
    );
}

#[test]
fn whatever_patch_is_offered_makes_the_request_pass() {
    let names = ["quantity", "quantiy", "size", "sise", "tags", "Tags", "to", "street", "streat", "lines", "sku", "x"];
    fn random(rng: &mut fastrand::Rng, names: &[&str], depth: u8) -> Value {
        match rng.u8(..if depth == 0 { 4 } else { 6 }) {
            0 => Value::Null,
            1 => 3.into(),
            2 => "3".into(),
            3 => "smal".into(),
            4 => (0..rng.u8(..3)).map(|_| random(rng, names, depth - 1)).collect(),
            _ => object(rng, names, depth - 1).into(),
        }
    }
    fn object(rng: &mut fastrand::Rng, names: &[&str], depth: u8) -> json::Object {
        (0..rng.u8(..3)).map(|_| (names[rng.usize(..names.len())], random(rng, names, depth))).collect()
    }
    let world = World::new();
    let mut rng = fastrand::Rng::with_seed(4);
    let mut patches = 0;
    for _ in 0..2000 {
        let params = object(&mut rng, &names, 2).with(names[rng.usize(..2)], 1);
        let reply = check(&world, &params.clone().into());
        if let Some(patch) = reply.get("fix").and_then(|fixes| at(fixes, "0").get("params")) {
            assert_eq!(outcome(&check(&world, &patched(&params, patch.as_object().unwrap()).into())), "ANSWER");
            patches += 1;
        }
    }
    assert!(patches > 500);
}

#[test]
fn a_near_miss_capability_is_named() {
    let world = World::new();
    let fix = |name| at(&world.anonymous(js!({"verb": "ASK", "capability": name})), "fix.0").clone();
    for typed in ["shop.lsit", "Shop.List", "list"] {
        assert_eq!(text(&fix(typed), "capability"), "shop.list");
    }
    assert_eq!(text(&fix("shop.order"), "say"), "send shop.order as an INTENT");
    assert_eq!(text(&fix("weather"), "say"), "send HELLO for the list of capabilities");
}

#[test]
fn a_bad_declaration_is_refused_at_once() {
    let config =
        js!({"id": "a", "name": "A", "capabilities": [{"name": "a.b", "kind": "ask", "params": {"n": "integer"}}]});
    let error = Service::new(json::from_value(&config).unwrap()).unwrap_err();
    assert_eq!(error.field(), "a.b.params.n");
}
