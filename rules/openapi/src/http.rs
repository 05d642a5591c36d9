//! What passes between the adapter and the host that does its I/O.

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
pub use url::Url;

pub use crate::public::{is_plainly_private, is_public};
use crate::text::excerpt;

pub(crate) const MAX_REDIRECTS: u8 = 5;
pub(crate) const USER_AGENT: &str = concat!("parley-protocol/", env!("CARGO_PKG_VERSION"));
/// Why a request with [`Request::public_only`] was not sent.
pub const NOT_PUBLIC: &str = "its address is not public, and the operator did not choose it";

/// One request. The host sends it once, follows no redirect, and adds only the headers that frame it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// In upper case.
    pub method: String,
    /// An `http:` or `https:` URL, or while a spec loads, a `file:` URL.
    pub url: Url,
    /// Names and values, in ASCII.
    pub headers: Vec<(String, String)>,
    /// Sent as UTF-8.
    pub body: Option<String>,
    /// That someone other than the operator chose the URL: connect only to addresses that pass [`is_public`].
    pub public_only: bool,
    /// The host stops reading once the response's body is longer than this, and hands over what it has.
    pub max_bytes: usize,
    /// How many seconds the whole exchange may take.
    pub timeout: u32,
}

/// Headers and the query are left out, since they may hold credentials.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, shown(&self.url))
    }
}

/// What came back. For a file it is status 200 and the file's bytes.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Names, in any case, and values.
    #[serde(default)]
    pub headers: Vec<(String, String)>,
    /// The body, or more than [`Request::max_bytes`] of it.
    #[serde(skip)]
    pub body: Vec<u8>,
    /// The address that answered.
    pub peer: Option<IpAddr>,
}

impl Response {
    pub(crate) fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.headers.iter().filter(move |(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    pub(crate) fn header(&self, name: &'static str) -> Option<&str> {
        self.all(name).next()
    }

    /// Where it sends a client that asked for `from`.
    pub(crate) fn redirect(&self, from: &Url) -> Option<Url> {
        from.join(self.header("location").filter(|_| matches!(self.status, 301..=303 | 307 | 308))?).ok()
    }
}

/// Why there is no response.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// No connection was made, so the server saw nothing.
    NotSent(String),
    /// The server may have seen the request.
    Interrupted(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::NotSent(why) | Self::Interrupted(why)) = self;
        f.write_str(why)
    }
}

impl std::error::Error for Failure {}

/// Why `url` may not be requested, as far as the URL alone can tell.
pub(crate) fn refusal(url: &Url, public_only: bool) -> Option<&'static str> {
    if !matches!(url.scheme(), "http" | "https") {
        Some("it is not an http or https URL")
    } else if !url.username().is_empty() || url.password().is_some() {
        Some("it holds a user name or password; give credentials in a header")
    } else {
        (public_only && is_plainly_private(url)).then_some(NOT_PUBLIC)
    }
}

/// Host and port.
pub(crate) fn authority(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}

/// A URL for a message, without the parts that may hold credentials.
pub(crate) fn shown(url: &Url) -> String {
    excerpt(&match url.scheme() {
        "file" => percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().into_owned(),
        "http" | "https" => format!("{}://{}{}", url.scheme(), authority(url), url.path()),
        "parley" => url.path().into(),
        other => format!("{other}:…"),
    })
}
