//! From an HTTP response to data or a fault.

mod declared;
mod faults;
mod pages;
mod projection;
mod secrets;

pub(crate) use declared::{Declared, VERDICTS, is_followed};
use encoding_rs::{Encoding, UTF_8};
pub(crate) use faults::{declared_fault, fault};
pub(crate) use pages::pagination;
use parley_protocol_core::json::{self, Object, Value};
pub(crate) use projection::Projection;
pub(crate) use secrets::Secrets;

use crate::http::Response;

/// A success's data. Where the body has no `content`, the status stands in for it.
pub(crate) fn data(response: &Response, content: Option<Value>, projection: Option<&Projection>) -> Value {
    match (content, projection) {
        (Some(value), Some(projection)) => projection.apply(&value),
        (Some(value), None) => value,
        (None, _) if response.body.trim_ascii().is_empty() => status(response).into(),
        (None, _) => status(response)
            .with("content_type", response.header("content-type"))
            .with("bytes", response.body.len())
            .into(),
    }
}

/// `data` with those of `extras` that hold anything. A list becomes `items`, which is how Lens shows it anyway.
pub(crate) fn beside(data: Value, extras: [(&str, Object); 2]) -> Value {
    let extras: Vec<_> = extras.into_iter().filter(|(_, extra)| !extra.is_empty()).collect();
    let data = match data {
        _ if extras.is_empty() => return data,
        Value::Object(fields) if extras.iter().all(|(name, _)| fields.get(name).is_none()) => fields,
        Value::Array(_) => Object::new().with("items", data),
        _ => Object::new().with("data", data),
    };
    extras.into_iter().fold(data, |data, (name, extra)| data.with(name, extra)).into()
}

pub(crate) fn status(response: &Response) -> Object {
    let status = Object::new().with("status", i64::from(response.status));
    response.header("location").into_iter().fold(status, |status, location| status.with("location", location))
}

/// The body as JSON or as text, unless it is empty or binary.
pub(crate) fn content(response: &Response) -> Option<Value> {
    let content_type = response.header("content-type").unwrap_or_default().to_ascii_lowercase();
    let charset = content_type.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="));
    let encoding = charset.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes())).unwrap_or(UTF_8);
    let (text, _, is_malformed) = encoding.decode(&response.body);
    let says_json = content_type.contains("json");
    if text.trim().is_empty()
        || text.contains('\0')
        || response.coding().is_some()
        || (is_malformed && !says_json && !content_type.starts_with("text/"))
    {
        return None;
    }
    let parsed =
        (says_json || text.trim_start().starts_with(['{', '['])).then(|| json::parse_keeping_digits(&text).ok());
    Some(parsed.flatten().unwrap_or_else(|| (*text).into()))
}
