//! Any text, as JSON; then the value as Lens, and fitted to a budget.

#![no_main]

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::lens::{self, Fitted};
use parley_protocol_fuzz::{assert_one_safe_line, assert_safe_to_print, may_be_too_deep};
use serde_json::Value as Theirs;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let Some(value) = read(text) else { return };
    write(&value);
    assert_safe_to_print(&lens::display(&value).unwrap());

    let is_reply = lens::display_reply(&value).inspect(|shown| assert_safe_to_print(shown)).is_ok();
    assert_eq!(lens::render_reply(&value).is_ok(), is_reply);
    if !may_be_too_deep(text) {
        fit(&if is_reply { value } else { Object::new().with("kind", "ANSWER").with("data", value).into() });
    }
});

fn read(text: &str) -> Option<Value> {
    let lenient = json::parse_for_lens(text);
    match json::parse(text) {
        Ok(strict) => assert_eq!(lenient, Ok(strict)),
        Err(error) => {
            assert_one_safe_line(&error.to_string());
            assert!(lenient.is_err() || error.to_string().contains("is repeated"), "{error}");
        }
    }
    match (&lenient, serde_json::from_str(text)) {
        (Ok(ours), Ok(theirs)) => assert!(same(ours, &theirs), "{ours} against {theirs}"),
        (Err(_), Err(_)) => {}
        (Ok(_), Err(_)) if may_be_too_deep(text) => {}
        (ours, theirs) => panic!("{ours:?} against {theirs:?}"),
    }
    lenient.ok()
}

/// serde_json tells `1.0` from `1`, and we do not.
fn same(ours: &Value, theirs: &Theirs) -> bool {
    match (ours, theirs) {
        (Value::Number(ours), Theirs::Number(theirs)) if theirs.is_f64() => Some(ours.as_f64()) == theirs.as_f64(),
        (Value::Array(ours), Theirs::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| same(ours, theirs))
        }
        (Value::Object(ours), Theirs::Object(theirs)) => {
            ours.len() == theirs.len()
                && ours.iter().all(|(key, ours)| theirs.get(key).is_some_and(|it| same(ours, it)))
        }
        _ => ours.to_compact() == serde_json::to_string(theirs).unwrap(),
    }
}

fn write(value: &Value) {
    let compact = value.to_compact();
    assert_eq!(json::parse(&compact).unwrap().to_compact(), compact);
    assert_eq!(json::from_value::<Value>(value).as_ref(), Ok(value));
    assert_eq!(json::to_value(value).as_ref(), Ok(value));
    if let (Ok(canonical), Ok(sorted)) = (json::canonical(value), serde_json::from_str::<Theirs>(&compact)) {
        assert_eq!(canonical, sorted.to_string());
    }
}

fn tokens(reply: &Value) -> usize {
    lens::estimate(&lens::display_reply(reply).unwrap())
}

/// Every handle takes as many tokens as this one.
fn handle() -> String {
    "h_abcdefghijkl".into()
}

fn fit(reply: &Value) {
    let fit = |budget| lens::fit(reply.clone(), budget, &mut handle).unwrap();
    let whole = tokens(reply);
    let least = tokens(&fit(0).reply);
    assert!(least <= whole, "cutting made it longer");
    let budget = least + reply.to_compact().len() % (whole - least + 1);
    let fitted = fit(budget);
    assert!(tokens(&fitted.reply) <= budget, "{budget} could be met, as {least} was");
    if reply.get("more").is_none() && !has_dotted_key(reply) {
        assert_eq!(&follow(fitted, budget), reply);
    }
}

/// A cut's path is for reading, and does not say whether a dot is in a key.
fn has_dotted_key(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_dotted_key),
        Value::Object(object) => object.iter().any(|(key, value)| key.contains('.') || has_dotted_key(value)),
        _ => false,
    }
}

/// The reply with every cut put back.
fn follow(Fitted { mut reply, cuts }: Fitted, budget: usize) -> Value {
    let Value::Object(fields) = &mut reply else { panic!("a reply is an object") };
    let more = fields.remove("more").unwrap_or_default();
    for (place, cut) in cuts.into_iter().enumerate() {
        let mut rest = follow(lens::expand(cut.rest, budget, &mut handle).unwrap(), budget);
        match at(&mut reply, more.as_array().unwrap()[place].get("path").unwrap().as_str().unwrap()) {
            Value::Array(items) => items.extend_from_slice(at(&mut rest, "data.items").as_array().unwrap()),
            text => {
                let kept = text.as_str().unwrap().strip_suffix('…').unwrap();
                *text = format!("{kept}{}", at(&mut rest, "data.text").as_str().unwrap()).into();
            }
        }
    }
    reply
}

fn at<'a>(value: &'a mut Value, path: &str) -> &'a mut Value {
    path.split('.').fold(value, |value, step| match value {
        Value::Array(items) => &mut items[step.parse::<usize>().unwrap()],
        Value::Object(object) => object.get_mut(step).unwrap(),
        _ => panic!("nothing is at {path}"),
    })
}
