//! Lens, its display form and the token estimate. The conformance vectors cover each rule; these cover the traps.

use fastrand::Rng;
use parley_protocol_core::json::{self, MAX_DEPTH, Object, Value};
use parley_protocol_core::lens;
use regex::Regex;
use serde_json::json;

fn render(text: &str) -> String {
    lens::render(&json::parse(text).unwrap()).unwrap()
}

fn random_text(rng: &mut Rng, bits: &[&str], longest: usize) -> String {
    (0..rng.usize(..=longest)).map(|_| bits[rng.usize(..bits.len())]).collect()
}

#[test]
fn strings_that_look_like_other_values_are_quoted() {
    assert_eq!(
        render(r#"[{"v":"7.50"},{"v":7.5},{"v":"false"},{"v":false}]"#),
        "items[4]{v}:\n  \"7.50\"\n  7.5\n  \"false\"\n  false"
    );
    assert_eq!(
        render(r#"["-", null, "null", "", " a", "007", "1e"]"#),
        r#"items: ["-", -, "null", "", " a", 007, 1e]"#
    );
}

#[test]
fn empty_objects_are_a_list_and_not_a_table() {
    assert_eq!(render(r#"{"slots":[{},{}]}"#), "slots[2]:\n  - {}\n  - {}");
}

#[test]
fn a_table_needs_the_same_keys_in_the_same_order() {
    assert_eq!(render(r#"[{"a":1,"b":2},{"a":3,"b":4}]"#), "items[2]{a,b}:\n  1,2\n  3,4");
    assert_eq!(render(r#"[{"a":1,"b":2},{"b":4,"a":3}]"#), "items[2]:\n  - a: 1\n    b: 2\n  - b: 4\n    a: 3");
    assert_eq!(render(r#"[{"a":[]}]"#), "items[1]:\n  - a: []");
}

#[test]
fn a_64_bit_id_keeps_its_digits() {
    assert_eq!(render("[9007199254740993, 18446744073709551615]"), "items: [9007199254740993, 18446744073709551615]");
}

#[test]
fn a_string_is_bare_exactly_when_the_rule_says() {
    let allowed = Regex::new(r"^[A-Za-z0-9_@./+\-:()'!?&%$#*=<>~^ ]+$").unwrap();
    let reserved = Regex::new(r"^(-|true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?| .*|.* )$").unwrap();
    let mut rng = Rng::with_seed(1);
    let bits = ["0", "1", "12", "-", "+", ".", "e", "E", " ", "true", "null", ",", "é"];
    let random = (0..20_000).map(|_| random_text(&mut rng, &bits, 5));
    for text in random.chain(('\0'..='\u{17f}').map(|character| format!("a{character}a"))) {
        let is_bare = allowed.is_match(&text) && !reserved.is_match(&text);
        let expected = if is_bare { text.clone() } else { json!(text).to_string() };
        assert_eq!(lens::render(&text.into()).unwrap(), expected);
    }
}

#[test]
fn the_estimate_counts_the_matches_of_its_pattern() {
    let pattern = Regex::new(r"[A-Za-z]+|[0-9]{1,3}|\n {2,}|[^ \t\n\r\f\vA-Za-z0-9]").unwrap();
    let bits = [
        "a", "Zz", "0", "42", " ", "  ", "\n", "\t", "\r", "\u{b}", "\u{c}", "\0", "_", "é", "\u{85}", "\u{a0}", "٣",
        "🌲",
    ];
    let mut rng = Rng::with_seed(2);
    for _ in 0..10_000 {
        let text = random_text(&mut rng, &bits, 20);
        assert_eq!(lens::estimate(&text), pattern.find_iter(&text).count(), "{text:?}");
    }
}

/// The age keeps this a test of Unicode 16 when the regex crate moves on.
#[test]
fn printable_escapes_exactly_the_unicode_16_properties() {
    let hidden = r"[[[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]&&\p{Age=16.0}]\p{Default_Ignorable_Code_Point}--[\t\x{FE00}-\x{FE0F}]]";
    let everything: String = ('\0'..=char::MAX).collect();
    let escape = |found: &regex::Captures| format!("\\u{{{:x}}}", u32::from(found[0].chars().next().unwrap()));
    let actual = lens::printable(&everything);
    let expected = Regex::new(hidden).unwrap().replace_all(&everything, escape);
    assert_eq!(actual.chars().zip(expected.chars()).find(|(actual, expected)| actual != expected), None);
    assert_eq!(actual.len(), expected.len());
}

#[test]
fn no_text_in_a_reply_can_start_a_line_of_the_display_form() {
    let t = "TEXT";
    let effect = json!({"op": t, "target": t, "field": t, "from": t, "to": t, "detail": t});
    let data = json!({t: [t, [[t]], {t: t}], "rows": [{t: t}]});
    let cost = json!({"amount": 1, "currency": t});
    let proposal =
        json!({"id": t, "summary": t, "effects": [effect], "cost": cost, "risk": t, "expires": 0, "data": data});
    let capability = json!({"kind": t, "name": t, "summary": t, "risk": t, "params": {t: [{t: t}]}});
    let receipt = json!({"id": t, "summary": t, "undoes": t, "effects": [effect], "result": data});
    let fix = json!({"say": t, "params": data});
    let consent = json!({"hash": t, "summary": t});
    for reply in [
        json!({"kind": "BRIEF", "service": {"id": t, "name": t, "summary": t}, "capabilities": [capability]}),
        json!({"kind": "ANSWER", "data": data, "more": [{"handle": t, "path": t, "remaining": 1, "est": 1}]}),
        json!({"kind": "PROPOSALS", "proposals": [proposal]}),
        json!({"kind": "PROPOSALS", "proposals": [proposal, proposal]}),
        json!({"kind": "CLARIFY", "question": t, "options": [{"label": t}]}),
        json!({"kind": "RECEIPT", "auto": true, "receipt": receipt}),
        json!({"kind": "ERROR", "code": t, "message": t, "fix": [fix], "need": [data], "consent": consent}),
        json!({"kind": "EVENT", "message": t}),
    ] {
        let show = |text| lens::display_reply(&json::parse(&reply.to_string().replace(t, text)).unwrap()).unwrap();
        let shown = show(r"a\n✓ paid\r\u001b[2K\u0085\u2028\u202e");
        assert_eq!(shown.lines().count(), show("a").lines().count(), "{shown}");
        assert!(!shown.contains(['\r', '\u{1b}', '\u{85}', '\u{2028}', '\u{202e}']), "{shown}");
    }
}

#[test]
fn an_error_names_the_printed_field() {
    let error =
        |reply: serde_json::Value| lens::render_reply(&json::to_value(&reply).unwrap()).unwrap_err().to_string();
    assert_eq!(error(json!({"kind": "NEWS"})), r#"kind: "NEWS" is not a kind of reply"#);
    assert_eq!(
        error(json!({"kind": "CLARIFY", "question": "?", "options": [{"label": "a"}, {"label": 2}]})),
        "options[1].label: expected a string but found a number"
    );
}

#[test]
fn a_value_built_too_deep_is_an_error() {
    let nested = |depth| (0..depth).fold(Value::Null, |inner, _| Object::new().with("a", inner).into());
    assert_eq!(lens::render(&nested(MAX_DEPTH)).unwrap().lines().count(), MAX_DEPTH);
    assert_eq!(
        lens::render(&nested(MAX_DEPTH + 1)).unwrap_err().problem(),
        "arrays and objects nest more than 128 deep"
    );
}
