//! What a failure means, and how long to wait.

use std::time::UNIX_EPOCH;

use parley_protocol_core::json::Value;
use parley_protocol_machines::{ErrorCode, Fault};

use super::{Secrets, content};
use crate::html::without_html;
use crate::http::Response;
use crate::request::plain;
use crate::text::one_line;

const MESSAGE_CHARS: usize = 1000;
const DEFAULT_RETRY: i64 = 60;
const MAX_RETRY: i64 = 86_400;
/// A number past the first is a time and not a wait, and one past the second is a time in milliseconds.
const TIME_IN_SECONDS: f64 = 1e9;
const TIME_IN_MILLISECONDS: f64 = 1e12;

/// What a response other than a success means.
pub(crate) fn fault(response: &Response, secrets: &Secrets, now: i64) -> Fault {
    let said = said(response, secrets);
    let is_spent = remaining(response) == Some("0");
    let code = match response.status {
        403 if is_spent || retry_after(response, now).is_some() || said.to_ascii_lowercase().contains("rate limit") => {
            ErrorCode::Limit
        }
        401..=403 | 451 => ErrorCode::Forbidden,
        404 | 410 => ErrorCode::NotFound,
        409 | 412 | 423 => ErrorCode::Conflict,
        429 => ErrorCode::Limit,
        407 | 408 | 425 => ErrorCode::Unavailable,
        400..500 => ErrorCode::InvalidParams,
        _ => ErrorCode::Unavailable,
    };
    let meaning = match response.status {
        402 => " (payment is required, or it failed)",
        408 => " (the request timed out)",
        _ => "",
    };
    let colon = if said.is_empty() { "" } else { ": " };
    with_wait(code.because(format_args!("the API answered {}{meaning}{colon}{said}", response.status)), response, now)
}

/// The same for a success whose `body` says that it failed. Only the words of its error tell how.
pub(crate) fn declared_fault(response: &Response, body: &Value, secrets: &Secrets, now: i64) -> Fault {
    let error = ["error", "error_code", "code", "message"].iter().filter_map(|name| body.get(name));
    let error = one_line(&error.map(plain).collect::<Vec<_>>().join(" "), 200).to_ascii_lowercase().replace('_', " ");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
    let code = match () {
        () if says(&["internal", "fatal", "timeout", "timed out", "unavailable"]) => ErrorCode::Unavailable,
        () if says(&["ratelimit", "rate limit"]) => ErrorCode::Limit,
        () if says(&["not authed", "invalid auth", "unauthorized", "token revoked", "token expired", "scope"]) => {
            ErrorCode::Forbidden
        }
        () if says(&["not found", "no such"]) => ErrorCode::NotFound,
        // It was understood and turned down, which does not show that its parameters were wrong.
        () => ErrorCode::Conflict,
    };
    with_wait(code.because(format_args!("the API says that it failed: {}", said(response, secrets))), response, now)
}

fn said(response: &Response, secrets: &Secrets) -> String {
    let mut said = content(response).unwrap_or_default();
    // Before it is shortened, which could leave half of a secret.
    secrets.scrub(&mut said);
    let is_page = response.header("content-type").is_some_and(|kind| kind.to_ascii_lowercase().contains("html"));
    let said = plain(&said);
    one_line(&if is_page { secrets.scrubbed(&without_html(&said)) } else { said }, MESSAGE_CHARS)
}

fn with_wait(fault: Fault, response: &Response, now: i64) -> Fault {
    let by_quota = || (fault.code == ErrorCode::Limit).then(|| reset(response, now).unwrap_or(DEFAULT_RETRY));
    let wait = retry_after(response, now).or_else(by_quota);
    wait.into_iter().fold(fault, |fault, seconds| fault.retry_in(seconds.clamp(1, MAX_RETRY) as u32))
}

fn retry_after(response: &Response, now: i64) -> Option<i64> {
    let milliseconds = || response.header("retry-after-ms")?.parse::<f64>().ok();
    let stated = response.header("retry-after").and_then(|text| seconds_until(text, now));
    stated.or_else(|| Some((milliseconds()? / 1000.0).ceil() as i64))
}

/// The header `X-RateLimit-NAME`, however it is spelled.
fn rate_limit<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    ["x-ratelimit", "ratelimit", "x-rate-limit"].iter().find_map(|start| response.header(&format!("{start}-{name}")))
}

fn remaining(response: &Response) -> Option<&str> {
    rate_limit(response, "remaining")
}

/// When the quota is renewed.
fn reset(response: &Response, now: i64) -> Option<i64> {
    // With some of the quota left, it was another limit that refused this.
    if remaining(response).is_some_and(|left| left != "0") {
        return None;
    }
    seconds_until(rate_limit(response, "reset")?, now)
}

/// `text` is a wait in seconds, a date, or a unix time in seconds or milliseconds.
fn seconds_until(text: &str, now: i64) -> Option<i64> {
    let date = || Some(httpdate::parse_http_date(text).ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs_f64());
    let seconds = match text.parse::<f64>().ok().filter(|number| number.is_finite()).or_else(date)? {
        time @ TIME_IN_MILLISECONDS.. => time / 1000.0 - now as f64,
        time @ TIME_IN_SECONDS.. => time - now as f64,
        wait => wait,
    };
    Some(seconds.ceil() as i64)
}
