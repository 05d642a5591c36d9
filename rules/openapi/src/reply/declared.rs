//! What the document says of an operation's replies: which headers matter, and what marks one as a failure.

use parley_protocol_core::json::{Object, Value};

use crate::credentials::credential_word;
use crate::http::{Response, is_framing};
use crate::mapping::{Route, Schema, View};
use crate::spec::{Node, Reader};
use crate::text::shortened;

const MAX_HEADERS: usize = 64;
const MAX_HEADER_CHARS: usize = 2000;
/// Headers that are meant for a browser or a proxy, or that hold a session. `Link` becomes `pagination`.
#[rustfmt::skip]
const NOT_SHOWN: [&str; 17] = [
    "access-control-", "authorization", "cf-", "content-encoding", "content-security-policy", "content-type", "expect-ct",
    "referrer-policy", "set-cookie", "strict-transport-security", "x-content-", "x-dns-", "x-download-options",
    "x-frame-options", "x-permitted-", "x-webkit-", "x-xss-",
];
const NOT_SHOWN_EXACTLY: [&str; 4] = ["date", "link", "server", "vary"];

/// The fields that can give a verdict. Any other that differs from its schema may only show that the document is old.
pub(crate) const VERDICTS: [&str; 12] = [
    "ok",
    "success",
    "successful",
    "succeeded",
    "error",
    "failed",
    "status",
    "stat",
    "result",
    "code",
    "errcode",
    "error_code",
];
const GOOD_WORDS: [&str; 4] = ["ok", "success", "successful", "succeeded"];
const BAD_WORDS: [&str; 6] = ["error", "fail", "failed", "failure", "nok", "ko"];

#[derive(Default)]
pub(crate) struct Declared {
    /// By status, such as `200` or `2XX`.
    headers: Vec<(String, Vec<String>)>,
    verdicts: Vec<Verdict>,
}

/// A field that tells a success from a failure.
struct Verdict {
    name: &'static str,
    good: Vec<Value>,
    bad: Vec<Value>,
}

impl Declared {
    /// What cannot be read says nothing.
    pub(crate) fn of<'a>(reader: &Reader<'a>, route: &Route<'a>) -> Self {
        let mut declared = Self::default();
        let responses = route.operation.entries("responses").filter(|(status, _)| is_followed(status));
        for (status, response) in responses.filter_map(|(status, node)| Some((status, reader.resolve(node).ok()?))) {
            let names = response.entries("headers").map(|(name, _)| name).filter(|name| is_shown(name));
            declared.headers.push((status.to_ascii_uppercase(), names.take(MAX_HEADERS).map(Into::into).collect()));
            if let Some(view) = schema(response).and_then(|schema| Schema::At(schema).view(reader).ok()) {
                declared.note_verdicts(reader, &view, status != "default");
            }
        }
        declared
    }

    fn note_verdicts<'a>(&mut self, reader: &Reader<'a>, view: &View<'a>, is_success: bool) {
        for (name, schema) in &view.fields {
            let Some(name) = VERDICTS.into_iter().find(|verdict| verdict == name) else { continue };
            let choices = schema.view(reader).ok().and_then(|field| field.choices).unwrap_or_default();
            let [good, bad] = [is_good, is_bad]
                .map(|test| choices.iter().copied().filter(|it| test(name, it)).cloned().collect::<Vec<_>>());
            // With any third value, such as `pending`, it is the state of the thing that the reply describes.
            if good.len() + bad.len() == choices.len() && !(if is_success { &good } else { &bad }).is_empty() {
                self.verdicts.push(Verdict { name, good: if is_success { good } else { Vec::new() }, bad });
            }
        }
    }

    pub(crate) fn has_verdict(&self) -> bool {
        !self.verdicts.is_empty()
    }

    /// Whether the body of a success says, in the document's own terms, that it is a failure.
    pub(crate) fn is_failure(&self, body: &Value, is_read: bool) -> bool {
        self.verdicts.iter().any(|Verdict { name, good, bad }| match (body.get(name), good.first()) {
            (None, _) => false,
            (Some(value), None) => bad.contains(value),
            // To read that a build's status is `failure` is to succeed.
            (Some(Value::String(_)), Some(_)) if is_read && !bad.is_empty() => false,
            (Some(code @ Value::Number(_)), Some(Value::Number(_))) => !is_good(name, code),
            (Some(value), Some(_)) => is_bad(name, value),
        })
    }

    pub(crate) fn headers(&self, response: &Response) -> Object {
        let keys = [response.status.to_string(), "2XX".into(), "DEFAULT".into()];
        let names = keys.iter().find_map(|key| self.headers.iter().find(|(status, _)| status == key));
        let header = |name: &String| {
            let values: Vec<_> = response.all(name).collect();
            (!values.is_empty()).then(|| (name.clone(), Value::from(values.join(", "))))
        };
        let is_short = |(_, value): &(_, Value)| value.as_str().is_some_and(|it| shortened(it, MAX_HEADER_CHARS) == it);
        names.into_iter().flat_map(|(_, names)| names).filter_map(header).filter(is_short).collect()
    }
}

/// The responses that are read: the successes, and the one for all else.
pub(crate) fn is_followed(status: &str) -> bool {
    status.starts_with('2') || status == "default"
}

fn schema(response: Node<'_>) -> Option<Node<'_>> {
    let is_json = |(media_type, _): &(&str, _)| media_type.contains("json") || media_type.contains('*');
    response.entries("content").find(is_json).map_or(response, |(_, media)| media).get("schema")
}

fn is_shown(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    !is_framing(name)
        && !NOT_SHOWN_EXACTLY.contains(&&*lower)
        && !NOT_SHOWN.iter().any(|start| lower.starts_with(start))
        && credential_word(name, "", false).is_none()
}

fn is_good(name: &str, value: &Value) -> bool {
    match value {
        Value::Bool(flag) => *flag != matches!(name, "error" | "failed"),
        Value::String(word) => GOOD_WORDS.iter().any(|good| good.eq_ignore_ascii_case(word)),
        _ => matches!(value.as_integer(), Some(0 | 200..300)) && (name.ends_with("code") || name == "status"),
    }
}

fn is_bad(name: &str, value: &Value) -> bool {
    match value {
        Value::Bool(_) => !is_good(name, value),
        Value::String(word) => BAD_WORDS.iter().any(|bad| bad.eq_ignore_ascii_case(word)),
        _ => false,
    }
}
