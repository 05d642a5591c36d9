//! From an HTTP response to data or a fault.

mod pages;
mod projection;
mod secrets;

use std::time::UNIX_EPOCH;

use encoding_rs::{Encoding, UTF_8};
pub(crate) use pages::{pagination, with_pagination};
use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_machines::{ErrorCode, Fault};
pub(crate) use projection::Projection;
pub(crate) use secrets::Secrets;

use crate::http::Response;
use crate::request::plain;
use crate::text::one_line;

const MESSAGE_CHARS: usize = 1000;
const DEFAULT_RETRY: i64 = 60;
const MAX_RETRY: i64 = 86_400;

/// A success's data. Where the body has none, the status stands in for it.
pub(crate) fn data(response: &Response, projection: Option<&Projection>) -> Value {
    match (content(response), projection) {
        (Some(value), Some(projection)) => projection.apply(&value),
        (Some(value), None) => value,
        (None, _) if response.body.trim_ascii().is_empty() => status(response).into(),
        (None, _) => status(response)
            .with("content_type", response.header("content-type"))
            .with("bytes", response.body.len())
            .into(),
    }
}

pub(crate) fn status(response: &Response) -> Object {
    let status = Object::new().with("status", i64::from(response.status));
    response.header("location").into_iter().fold(status, |status, location| status.with("location", location))
}

/// The body as JSON or as text, unless it is empty or binary.
fn content(response: &Response) -> Option<Value> {
    let content_type = response.header("content-type").unwrap_or_default().to_ascii_lowercase();
    let charset = content_type.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="));
    let encoding = charset.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes())).unwrap_or(UTF_8);
    let (text, _, is_malformed) = encoding.decode(&response.body);
    let says_json = content_type.contains("json");
    if text.trim().is_empty()
        || text.contains('\0')
        || (is_malformed && !says_json && !content_type.starts_with("text/"))
    {
        return None;
    }
    let parsed = (says_json || text.trim_start().starts_with(['{', '['])).then(|| json::parse_for_lens(&text).ok());
    Some(parsed.flatten().unwrap_or_else(|| (*text).into()))
}

/// What a response other than a success means.
pub(crate) fn fault(response: &Response, secrets: &Secrets, now: i64) -> Fault {
    let mut said = content(response).unwrap_or_default();
    // Before it is shortened, which could leave half of a secret.
    secrets.scrub(&mut said);
    let said = one_line(&plain(&said), MESSAGE_CHARS);
    let is_spent = remaining(response) == Some("0");
    let wait = retry_after(response, now);
    let code = match response.status {
        403 if is_spent || wait.is_some() || said.to_ascii_lowercase().contains("rate limit") => ErrorCode::Limit,
        401 | 403 => ErrorCode::Forbidden,
        404 => ErrorCode::NotFound,
        409 => ErrorCode::Conflict,
        429 => ErrorCode::Limit,
        400..500 => ErrorCode::InvalidParams,
        _ => ErrorCode::Unavailable,
    };
    let colon = if said.is_empty() { "" } else { ": " };
    let fault = code.because(format_args!("the API answered {}{colon}{said}", response.status));
    let wait =
        if code == ErrorCode::Limit { wait.or_else(|| reset(response, now)).or(Some(DEFAULT_RETRY)) } else { wait };
    wait.into_iter().fold(fault, |fault, seconds| fault.retry_in(seconds.clamp(1, MAX_RETRY) as u32))
}

fn retry_after(response: &Response, now: i64) -> Option<i64> {
    let text = response.header("retry-after")?;
    let until = || Some(httpdate::parse_http_date(text).ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs() as i64 - now);
    text.parse().ok().or_else(until)
}

fn remaining(response: &Response) -> Option<&str> {
    response.header("x-ratelimit-remaining").or(response.header("ratelimit-remaining"))
}

/// When the quota is renewed. GitHub gives a time here, and others a number of seconds.
fn reset(response: &Response, now: i64) -> Option<i64> {
    // With some of the quota left, it was another limit that refused this.
    if remaining(response).is_some_and(|left| left != "0") {
        return None;
    }
    let number: i64 = response.header("x-ratelimit-reset").or(response.header("ratelimit-reset"))?.parse().ok()?;
    Some(if number > MAX_RETRY { number.saturating_sub(now) } else { number })
}
