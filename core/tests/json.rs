//! Reading and writing JSON.

use fastrand::Rng;
use parley_protocol_core::json::{self, MAX_BYTES, MAX_DEPTH};
use serde_json::{Value as Theirs, json};

fn compact(text: &str) -> String {
    json::parse(text).unwrap().to_compact()
}

fn canonical(text: &str) -> Result<String, String> {
    json::canonical(&json::parse(text).unwrap()).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused(text: &str, cause: &str) {
    let error = json::parse(text).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn depth_is_limited() {
    for (open, close) in [("[", "]"), ("{\"a\":", "}")] {
        let nested = |depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(canonical(&nested(MAX_DEPTH)), Ok(nested(MAX_DEPTH)));
        assert_refused(&nested(MAX_DEPTH + 1), "nest more than 128 deep");
        assert_refused(&open.repeat(1_000_000), "nest more than 128 deep");
    }
}

#[test]
fn length_is_limited() {
    let longest = format!("\"{}\"", "a".repeat(MAX_BYTES - 2));
    assert_eq!(json::parse(&longest).unwrap().as_str().unwrap().len(), MAX_BYTES - 2);
    assert_refused(&(longest + " "), "longer than 33554432 bytes");
}

#[test]
fn surrogates_must_pair() {
    assert_eq!(compact(r#""\ud83c\uDF32""#), "\"🌲\"");
    for text in [r#""\ud83c""#, r#""\udf32""#, r#""\udf32\ud83c""#, r#""\ud83c\u0041""#, r#"{"\ud83cx":1}"#] {
        assert_refused(text, "a lone surrogate");
        assert!(json::parse_for_lens(text).is_err());
    }
    assert_refused(r#""\u+041""#, "four hex digits");
}

#[test]
fn a_repeated_key_is_an_error_unless_it_is_only_shown() {
    // Small and large objects are checked in different ways.
    for others in [0, 40] {
        let between: String = (0..others).map(|key| format!(r#""k{key}":0,"#)).collect();
        let text = format!(r#"{{"a":1,{between}"b":2,"\u0061":3}}"#);
        assert_refused(&text, r#"the key "a" is repeated"#);
        assert_eq!(json::parse_for_lens(&text).unwrap().to_compact(), format!(r#"{{"a":3,{between}"b":2}}"#));
    }
}

#[test]
fn display_order_puts_array_indices_first() {
    assert_eq!(
        compact(r#"{"b":0,"4294967295":0,"10":0,"01":0,"-1":0,"4294967294":0,"2":0}"#),
        r#"{"2":0,"10":0,"4294967294":0,"b":0,"4294967295":0,"01":0,"-1":0}"#
    );
}

#[test]
fn canonical_order_is_by_code_point_and_not_by_utf_16() {
    assert_eq!(canonical(r#"{"🌲":0,"ｚ":0,"2":0,"10":0}"#).unwrap(), r#"{"10":0,"2":0,"ｚ":0,"🌲":0}"#);
}

#[test]
fn numbers_print_as_in_ecmascript_but_64_bit_integers_stay_exact() {
    for (text, printed) in [
        ("-0", "0"),
        ("-0.0", "0"),
        ("1.0", "1"),
        ("1E2", "100"),
        ("1e20", "100000000000000000000"),
        ("1e21", "1e+21"),
        ("0.000001", "0.000001"),
        ("0.0000001", "1e-7"),
        ("1e-999", "0"),
        ("9007199254740993", "9007199254740993"),
        ("9007199254740993.0", "9007199254740992"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("-9223372036854775809", "-9223372036854776000"),
        ("18446744073709551615", "18446744073709551615"),
        ("18446744073709551616", "18446744073709552000"),
    ] {
        assert_eq!(compact(text), printed);
    }
    assert_refused("1e309", "too large");
    for text in ["01", "+1", "1.", ".5", "1e", "-", "0x10", "NaN", "Infinity"] {
        assert_refused(text, "invalid JSON");
    }
}

#[test]
fn a_number_keeps_its_digits_or_is_refused_or_quoted() {
    let kept = "-0 0.0e7 1.50 15e-1 0.1 1e20 1e300 5e-324 0.30000000000000004 1503435956.000247 18446744073709551615";
    for text in kept.split(' ') {
        assert_eq!(json::parse_exact(text), json::parse(text));
        assert_eq!(json::parse_keeping_digits(text), json::parse(text));
    }
    let lost = "18446744073709551616 -9223372036854775809 1000000000000000000000 9007199254740993.0 \
                0.1234567890123456789 1.00000000000000000001 1e-999 4e-324 1e309";
    for text in lost.split(' ') {
        assert!(json::parse_exact(text).is_err(), "{text}");
        assert_eq!(json::parse_keeping_digits(text).unwrap().as_str(), Some(text));
    }
}

#[test]
fn a_short_number_is_read_as_the_standard_library_reads_it() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..50_000 {
        let whole = rng.u64(..1_000_000_000_000_000) >> rng.u8(..51);
        let fraction: String = (0..rng.usize(1..18)).map(|_| rng.digit(10)).collect();
        let text = format!("{}{whole}.{fraction}", if rng.bool() { "-" } else { "" });
        assert_eq!(json::parse(&text).unwrap(), json::Number::from_f64(text.parse().unwrap()).into(), "{text}");
        // An exponent takes it the long way.
        assert_eq!(json::parse_exact(&text).ok(), json::parse_exact(&format!("{text}e0")).ok(), "{text}");
    }
}

#[test]
fn only_safe_integers_are_canonical() {
    assert_eq!(canonical("[1e0, -0, -9007199254740991]").unwrap(), "[1,0,-9007199254740991]");
    for number in ["1.5", "9007199254740992", "-9007199254740992"] {
        let error = canonical(&format!(r#"{{"a":[{number}]}}"#)).unwrap_err();
        assert!(error.starts_with(&format!("a[0]: {number} is not an integer")), "{error}");
    }
}

#[test]
fn an_error_gives_its_line_and_column_in_characters() {
    assert_refused("{\r\n  \"é\": 1,\r\n  \"🌲\" 2}", "expected `:` but found `2` at line 3, column 7");
}

fn random_text(rng: &mut Rng) -> String {
    let character = |rng: &mut Rng| if rng.u8(..5) == 0 { rng.char(..) } else { rng.char(..'\u{80}') };
    (0..rng.usize(..20)).map(|_| character(rng)).collect()
}

fn random_value(rng: &mut Rng, depth: usize) -> Theirs {
    match rng.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => [json!(null), json!(true), json!(false)][rng.usize(..3)].clone(),
        1 => json!(rng.i64(..) >> rng.u8(..64)),
        2 => json!(rng.u64(..)),
        3 => json!(f64::from_bits(rng.u64(..))),
        4 | 5 => json!(random_text(rng)),
        6 | 7 => (0..rng.usize(..5)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..5)).map(|_| (random_text(rng), random_value(rng, depth - 1))).collect(),
    }
}

/// serde_json tells `1.0` from `1`, and we do not.
fn same(ours: &json::Value, theirs: &Theirs) -> bool {
    match (ours, theirs) {
        (json::Value::Number(ours), Theirs::Number(theirs)) if theirs.is_f64() => {
            Some(ours.as_f64()) == theirs.as_f64()
        }
        (json::Value::Array(ours), Theirs::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| same(ours, theirs))
        }
        (json::Value::Object(ours), Theirs::Object(theirs)) => {
            ours.len() == theirs.len()
                && ours.iter().all(|(key, ours)| theirs.get(key).is_some_and(|it| same(ours, it)))
        }
        _ => ours.to_compact() == serde_json::to_string(theirs).unwrap(),
    }
}

#[test]
fn serde_json_and_this_crate_read_each_others_text() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let theirs = random_value(&mut rng, 3);
        let text = if rng.bool() { format!("{theirs}") } else { format!("{theirs:#}") };
        let ours = json::parse(&text).unwrap();
        assert!(same(&ours, &theirs), "{text}");
        assert!(same(&ours, &serde_json::from_str(&ours.to_compact()).unwrap()), "{text}");
        assert_eq!(json::from_value::<json::Value>(&ours).unwrap(), ours);
        assert_eq!(json::to_value(&ours).unwrap(), ours);
    }
}

#[test]
fn damaged_text_is_refused_exactly_when_serde_json_refuses_it() {
    let marks: Vec<char> = "{}[]\",:\\/ \t\n\u{c}-+.eE019udn\u{feff}".chars().collect();
    let mut rng = Rng::with_seed(2);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut text: Vec<char> = random_value(&mut rng, 2).to_string().chars().collect();
        let start = rng.usize(..text.len());
        let end = start + rng.usize(..2);
        let mark = marks[rng.usize(..marks.len())];
        text.splice(start..end, rng.bool().then_some(mark));
        let text = String::from_iter(text);
        match (json::parse_for_lens(&text), serde_json::from_str(&text)) {
            (Ok(ours), Ok(theirs)) if same(&ours, &theirs) => accepted += 1,
            (Err(_), Err(_)) => {}
            (ours, theirs) => panic!("{text}: {ours:?} against {theirs:?}"),
        }
    }
    assert!((2000..18_000).contains(&accepted), "{accepted} is too one-sided to test both outcomes");
}

#[test]
fn a_common_slip_is_named() {
    for (text, cause) in [
        ("// note\n{}", "no comments"),
        ("```json\n{}\n```", "Markdown fence"),
        ("{'a': 1}", "double quotes"),
        ("[1,\n]", "remove the comma"),
        (r#"{"a": 1,}"#, "remove the comma"),
        ("[NaN]", "no such number"),
        ("[-Infinity]", "no such number"),
        ("{“a”: 1}", "straight double quotes"),
        ("{\"a\":\u{a0}1}", "plain space"),
        ("{}\n{}\n", "in one array"),
    ] {
        let error = json::parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
