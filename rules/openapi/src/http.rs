//! What passes between the adapter and the host that does its I/O.

use std::fmt;
use std::io::Read;
use std::net::IpAddr;

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use serde::{Deserialize, Serialize};
pub use url::Url;

pub use crate::public::{is_plainly_private, is_public};
use crate::text::excerpt;

pub(crate) const MAX_REDIRECTS: u8 = 5;
const USER_AGENT: &str = concat!("parley-protocol/", env!("CARGO_PKG_VERSION"));
/// What every request says unless it says otherwise.
pub(crate) const USUAL_HEADERS: [(&str, &str); 2] = [("Accept-Encoding", "gzip"), ("User-Agent", USER_AGENT)];
/// The headers that carry a message, which no document, operator or model may set.
#[rustfmt::skip]
const FRAMING: [&str; 10] = [
    "host", "content-length", "transfer-encoding", "connection", "keep-alive", "upgrade", "te", "trailer", "expect",
    "accept-encoding",
];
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
    /// In JSON it is base64.
    #[serde(default, with = "in_base64")]
    pub body: Option<Vec<u8>>,
    /// That someone other than the operator chose the URL: connect only to addresses that pass [`is_public`].
    pub public_only: bool,
    /// The host stops reading once the response's body is longer than this, and hands over what it has.
    pub max_bytes: usize,
    /// How many seconds the whole exchange may take.
    pub timeout: u32,
}

mod in_base64 {
    use base64::Engine as _;
    use base64::engine::general_purpose::STANDARD;
    use serde::{Deserialize as _, Deserializer, Serialize as _, Serializer, de};

    pub(super) fn serialize<S: Serializer>(bytes: &Option<Vec<u8>>, out: S) -> Result<S::Ok, S::Error> {
        bytes.as_ref().map(|bytes| STANDARD.encode(bytes)).serialize(out)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<u8>>, D::Error> {
        Option::<String>::deserialize(input)?.map(|text| STANDARD.decode(text).map_err(de::Error::custom)).transpose()
    }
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
    pub(crate) fn all<'r>(&'r self, name: &str) -> impl Iterator<Item = &'r str> {
        self.headers.iter().filter(move |(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// How its body is compressed, if it is.
    pub(crate) fn coding(&self) -> Option<&str> {
        // Some servers name their character set here.
        let is_coding = |name: &&str| !["", "identity", "none", "utf-8"].iter().any(|it| it.eq_ignore_ascii_case(name));
        self.header("content-encoding").filter(|name| is_coding(name) && !self.body.is_empty())
    }

    /// With its body decompressed, up to just past `max_bytes`. If that fails it keeps its [`Response::coding`].
    pub(crate) fn decompressed(mut self, max_bytes: usize) -> Self {
        let read = |decoder: &mut dyn Read| {
            let mut body = Vec::new();
            decoder.take(max_bytes as u64 + 1).read_to_end(&mut body).ok().map(|_| body)
        };
        let packed = &self.body[..];
        let body = match self.coding().map(str::to_ascii_lowercase).as_deref() {
            Some("gzip" | "x-gzip") => read(&mut MultiGzDecoder::new(packed)),
            // Servers differ on whether this has zlib's wrapping.
            Some("deflate") => read(&mut ZlibDecoder::new(packed)).or_else(|| read(&mut DeflateDecoder::new(packed))),
            _ => None,
        };
        if let Some(body) = body {
            self.body = body;
            self.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-encoding"));
        }
        self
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

pub(crate) fn is_framing(header: &str) -> bool {
    FRAMING.iter().any(|name| name.eq_ignore_ascii_case(header))
}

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
