//! What an HTTP request asks of a service.

use serde::{Deserialize, Serialize};

/// Where a service can be discovered, wherever its endpoint is.
pub(crate) const WELL_KNOWN_PATH: &str = "/.well-known/parley";

/// The start of an HTTP request.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Head<'a> {
    /// The method.
    pub method: &'a str,
    /// The path, and the query if there is one.
    pub target: &'a str,
    /// The `Content-Type` header.
    pub content_type: Option<&'a str>,
    /// The path at which the service takes frames.
    pub endpoint: &'a str,
}

/// What the host must do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "route", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Route {
    /// Handle the body as a frame, and stream the replies, a line each, as `application/x-ndjson` with status 200. If
    /// the body is too long, send the `oversized` reply with status 413.
    Frame,
    /// Send the result of `discover` as `application/json`.
    Discover { budget: Option<i64> },
    /// Send this status and plain text, and on 405 this `Allow` header.
    Refuse { status: u16, text: &'static str, allow: Option<&'static str> },
}

impl Head<'_> {
    /// What it asks for.
    pub fn route(&self) -> Route {
        let (path, query) = self.target.split_once('?').unwrap_or((self.target, ""));
        let is_endpoint = path.trim_end_matches('/') == self.endpoint.trim_end_matches('/');
        // A page on another site can post other types without the browser asking first.
        let media_type = self.content_type.and_then(|header| header.split(';').next());
        let is_json = media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json"));
        let refuse = |status, text, allow| Route::Refuse { status, text, allow };
        match self.method {
            _ if !is_endpoint && path != WELL_KNOWN_PATH => refuse(404, "not found", None),
            "GET" | "HEAD" => {
                Route::Discover { budget: query.split('&').find_map(|pair| pair.strip_prefix("budget=")?.parse().ok()) }
            }
            "POST" if is_endpoint && is_json => Route::Frame,
            "POST" if is_endpoint => refuse(415, "post one frame as application/json", None),
            _ => refuse(405, "method not allowed", Some(if is_endpoint { "GET, HEAD, POST" } else { "GET, HEAD" })),
        }
    }
}
