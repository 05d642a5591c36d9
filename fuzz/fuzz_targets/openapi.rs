//! A document, a parameter's value and the API's response, with a NUL between them. Nothing is sent anywhere.

#![no_main]

use parley_protocol_core::json::{Object, Value};
use parley_protocol_fuzz::{NOW, assert_safe_to_print};
use parley_protocol_machines::{Answer, Capability, Handler, Kind, Service};
use parley_protocol_openapi::http::{Request, Response};
use parley_protocol_openapi::{Adapter, Options, Sent, Spec, Turn};

const BASE: &str = "https://api.test/v1";
const SECRET: &str = "tea-for-two-0123456789";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(3, |&byte| byte == 0);
    let document = parts.next().unwrap_or_default();
    let [word, response] = [(); 2].map(|()| String::from_utf8_lossy(parts.next().unwrap_or_default()));
    let spec = match Spec::parse(document) {
        Ok(spec) => spec,
        Err(error) => return assert_safe_to_print(&error.to_string()),
    };
    let options = Options::default().header("Authorization", format!("Bearer {SECRET}"));
    let has_fixed_base = bytes.len().is_multiple_of(2);
    let Ok(adapter) = Adapter::new(&spec, &if has_fixed_base { options.base_url(BASE) } else { options }) else {
        return;
    };
    Service::new(adapter.config().clone()).expect("the service takes every declaration");

    for capability in adapter.config().capabilities.iter().take(4) {
        let Some(sent) = begin(&adapter, capability, &fill(&capability.params, &word)) else { continue };
        let request = sent.request();
        assert!(request.method == "GET" || capability.kind == Kind::Intent);
        assert!(!has_fixed_base || request.url.as_str().starts_with(&format!("{BASE}/")), "{}", request.url);
        check_headers(request);
        answer(&adapter, sent, &response);
    }
});

/// Parameters of the declared shape, with `word` wherever text goes.
fn fill(declared: &Object, word: &str) -> Value {
    Value::Object(
        declared.iter().map(|(name, shape)| (name.strip_suffix('?').unwrap_or(name), value(shape, word))).collect(),
    )
}

fn value(shape: &Value, word: &str) -> Value {
    match shape {
        Value::Object(declared) => fill(declared, word),
        Value::Array(shapes) => shapes.iter().map(|shape| value(shape, word)).collect(),
        _ => match shape.as_str().unwrap().split(' ').next().unwrap() {
            "int" | "number" => word.len().into(),
            "bool" => true.into(),
            "any" => parley_protocol_core::json::parse(word).unwrap_or_else(|_| word.into()),
            list if list.ends_with("[]") => vec![word; 2].into(),
            _ => word.into(),
        },
    }
}

/// Asks, or plans and commits. A write goes out only with the payload of its plan.
fn begin(adapter: &Adapter, capability: &Capability, params: &Value) -> Option<Sent> {
    let begin = |handler, payload: &Value| adapter.begin(handler, &capability.name, params, payload, None, NOW);
    let sent = |turn| if let Turn::Send(sent) = turn { Some(*sent) } else { None };
    assert!(sent(begin(Handler::Commit, &Value::Null)).is_none());
    match begin(Handler::Plan, &Value::Null) {
        Turn::Send(sent) => panic!("planning sent {sent:?}"),
        Turn::Done(Answer::Returned(plan)) => {
            Some(sent(begin(Handler::Commit, plan.get("payload").unwrap())).expect("what was planned can be committed"))
        }
        Turn::Done(_) => sent(begin(Handler::Ask, &Value::Null)),
    }
}

fn check_headers(request: &Request) {
    let named = |wanted| request.headers.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(wanted));
    assert!(named("authorization").all(|(_, value)| value.ends_with(SECRET)));
    assert!(["host", "content-length", "transfer-encoding"].into_iter().all(|name| named(name).next().is_none()));
    for (name, value) in &request.headers {
        assert!(!name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':'), "{name:?}");
        assert!(value.bytes().all(|byte| matches!(byte, b'\t' | b' '..=b'~')), "{value:?}");
    }
}

/// `text` is a status, headers, an empty line and a body. `$secret` in it echoes the credential.
fn answer(adapter: &Adapter, sent: Sent, text: &str) {
    let text = text.replace("$secret", SECRET);
    let (head, body) = text.split_once("\n\n").unwrap_or((&text, ""));
    let status = head.lines().next().and_then(|line| line.parse().ok()).unwrap_or(200);
    let headers =
        head.lines().filter_map(|line| line.split_once(": ")).map(|(name, value)| (name.into(), value.into()));
    let response = Response { status, headers: headers.collect(), body: body.into(), peer: None };

    let first = sent.request().clone();
    match adapter.resume(sent, Ok(response), NOW) {
        Turn::Done(answer) => assert!(!format!("{answer:?}").contains(SECRET), "{answer:?}"),
        Turn::Send(next) => {
            assert_eq!(first.method, "GET", "a write was sent again");
            let has_secret = next.request().headers.iter().any(|(_, value)| value.contains(SECRET));
            assert!(!has_secret || next.request().url.host() == first.url.host(), "the credential left for {next:?}");
        }
    }
}
