//! A seeded stream of calls, good and bad, on which all hosts must agree.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::Value;

use crate::Case;

const MAX_DEPTH: usize = 128;

/// Stands in a tree for text that a `Value` cannot hold.
const HOLE: &str = "<<hole>>";

const ODD_VALUES: &[&str] = &[
    "null",
    "true",
    "0",
    "-0",
    "-1",
    "1.0",
    "1.5",
    "1e21",
    "5e-324",
    "1e999",
    "NaN",
    "-Infinity",
    "undefined",
    "9007199254740992",
    "-9223372036854775808",
    "18446744073709551615",
    "123456789012345678901234567890123456789012345678901234567890",
    "[]",
    "[null]",
    "{}",
    r#"{"a":1,"a":2}"#,
    r#"{"__proto__":{"polluted":true}}"#,
    r#""""#,
    r#""text""#,
    r#""\ud800""#,
    r#""\udc00\ud800""#,
    r#""a\u0000b""#,
    "\"a\0b\"",
    "\"é\u{202e}🌲\"",
];
const ODD_KEYS: &[&str] = &["__proto__", "constructor", "toString", "", "0", "4294967295", "\0", "ключ", "extra"];
const ODD_CHARACTERS: &[char] = &['A', 'b', '0', '9', '_', '-', '"', '\\', ',', ':', '{', ']', ' ', '\0', 'é', '🌲'];
const UNKNOWN_OPS: &[&str] = &["nope", "Authorize", "lens2", "__proto__", "constructor", "é"];

/// `count` lines of `OP TEXT`, drawn from `cases` and mostly mutated. The same arguments give the same lines.
///
/// No line is blank or holds a line break or a byte order mark, so every host splits the stream alike.
pub fn calls(cases: &[Case], count: usize, seed: u64) -> Vec<String> {
    let mut by_op = BTreeMap::<&str, Vec<&Case>>::new();
    for case in cases {
        by_op.entry(&case.op).or_default().push(case);
    }
    let mut rng = Rng::with_seed(seed);
    let mut next = || {
        // Most cases are decisions, so half of the draws give every op the same chance.
        let case =
            if rng.bool() { rng.choice(cases)? } else { rng.choice(by_op.values()).and_then(|c| rng.choice(c))? };
        Some(call(case, &mut rng))
    };
    (0..count).map_while(|_| next()).collect()
}

fn call(case: &Case, rng: &mut Rng) -> String {
    let input = match rng.u8(..20) {
        0 => return format!("{} {}", pick(UNKNOWN_OPS, rng), case.input),
        1..=6 => None,
        7 => Some(case.input.chars().take(position(&case.input, rng)).collect()),
        8..=10 => Some(change_character(&case.input, rng)),
        _ => change_tree(&case.input, rng),
    };
    match input {
        Some(text) if !text.trim().is_empty() => format!("{} {}", case.op, text.replace('\u{feff}', "\\ufeff")),
        _ => case.line(),
    }
}

fn change_character(input: &str, rng: &mut Rng) -> String {
    let at = position(input, rng);
    let odd = pick(ODD_CHARACTERS, rng);
    input.chars().enumerate().map(|(index, character)| if index == at { odd } else { character }).collect()
}

/// Drops, renames, adds or replaces one node. Gives nothing when the input is not JSON to begin with.
fn change_tree(input: &str, rng: &mut Rng) -> Option<String> {
    let mut root: Value = serde_json::from_str(input).ok()?;
    let (node, depth) = descend(&mut root, 0, rng);
    let mut filling = pick(ODD_VALUES, rng).to_owned();
    match (rng.u8(..6), node) {
        (choice @ (0 | 1), Value::Object(fields)) => {
            let key = rng.choice(fields.keys())?.clone();
            let value = fields.remove(&key)?;
            if choice == 1 {
                fields.insert(pick(ODD_KEYS, rng).into(), value);
            }
        }
        (2, Value::Object(fields)) => {
            fields.insert(pick(ODD_KEYS, rng).into(), HOLE.into());
        }
        (0 | 1, Value::Array(items)) => {
            items.pop();
        }
        (3, node) => {
            let levels = MAX_DEPTH - depth + usize::from(rng.bool());
            let (open, close) = pick(&[("[", "]"), (r#"{"a":"#, "}")], rng);
            filling = format!("{}1{}", open.repeat(levels), close.repeat(levels));
            *node = HOLE.into();
        }
        (_, node) => *node = HOLE.into(),
    }
    Some(root.to_string().replace(&format!("\"{HOLE}\""), &filling))
}

/// A random node, and how many containers lie round it.
fn descend<'a>(node: &'a mut Value, depth: usize, rng: &mut Rng) -> (&'a mut Value, usize) {
    let deeper = rng.u8(..4) > 0;
    if let Some(key) = node.as_object().filter(|_| deeper).and_then(|fields| rng.choice(fields.keys())).cloned() {
        descend(&mut node[key], depth + 1, rng)
    } else if let Some(index) = node.as_array().filter(|_| deeper).and_then(|items| rng.choice(0..items.len())) {
        descend(&mut node[index], depth + 1, rng)
    } else {
        (node, depth)
    }
}

fn position(text: &str, rng: &mut Rng) -> usize {
    rng.usize(..text.chars().count().max(1))
}

fn pick<T: Copy>(options: &[T], rng: &mut Rng) -> T {
    options[rng.usize(..options.len())]
}
