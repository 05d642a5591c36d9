//! A decision blames the right caveat, and does so once.

use serde_json::{Value, json};

use crate::{NOW, call, issue, key};

fn meter(name: &str, max: i64) -> Value {
    json!({"meter": {"name": name, "unit": "uses", "max": max, "every": "ever"}})
}

fn decide(caveats: Vec<Value>, action: Value) -> Value {
    let [person, agent] = [1, 2].map(|number| key(number).public_key());
    let request = json!({"now": NOW, "trust": [person], "grants": [issue(caveats, "n")], "holder": agent, "usage": {}, "action": action});
    call("authorize", request).unwrap()
}

fn commit(classes: &[&str]) -> Value {
    json!({"service": "s", "verb": "COMMIT", "capability": "c", "hash": "h", "risk": "high", "classes": classes})
}

#[test]
fn only_the_budget_that_is_passed_must_be_waived() {
    for passed in 0..3 {
        let meters = (0..3).map(|place| meter(&format!("m{place}"), i64::from(place != passed)));
        let waives = decide(meters.collect(), commit(&["write"]))["approval"]["waives"].take();
        let [waived] = &waives.as_array().unwrap()[..] else { panic!("{waives}") };
        assert!(waived.as_str().unwrap().contains(&format!("/m{passed}/")), "{waived}");
    }
}

#[test]
fn each_permissions_limit_is_named_once_however_many_classes_it_covers() {
    let permit = json!({"permit": [
        {"id": "first", "class": ["write"], "limits": [meter("first", 0)]},
        {"id": "second", "class": ["delete", "send"], "limits": [meter("second", 0)]},
    ]});
    let need = decide(vec![permit], commit(&["write", "delete", "send"]))["need"].take();
    assert_eq!(need, json!([meter("first", 0), meter("second", 0)]));
}

#[test]
fn an_earlier_failure_is_not_blamed_on_a_permit() {
    let caveats = vec![json!({"svc": ["other"]}), json!({"permit": [{"id": "all"}]})];
    let intent = json!({"service": "s", "verb": "INTENT", "capability": "c"});
    assert_eq!(decide(caveats, intent)["need"], json!([{"svc": ["other"]}]));
}

#[test]
fn a_malformed_caveat_leaves_no_budget() {
    let caveats = vec![json!({"permit": [{"id": "good", "limits": [meter("lost", 1)]}, {"id": 7}]}), meter("kept", 1)];
    let grant: parley_protocol_core::Grant = issue(caveats, "n").parse().unwrap();
    let names: Vec<_> = grant.allowances(NOW).into_iter().filter_map(|allowance| allowance.name).collect();
    assert_eq!(names, ["kept"]);
}
