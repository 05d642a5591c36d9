//! Which names the console answers to, and whose pages may call it.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, Uri, header};
use parley_protocol_core::Error;

/// The address at which browsers reach the console, when that is not this machine's loopback.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicUrl {
    /// As a browser spells it in `Origin`.
    origin: String,
    path: String,
}

impl FromStr for PublicUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bad = || Error::new("expected a URL such as https://parley.example.com, with no user, query or fragment");
        let uri: Uri = text.trim().parse().ok().filter(|_| !text.contains(['@', '?', '#'])).ok_or_else(bad)?;
        let (scheme, host) = uri.scheme_str().zip(uri.host()).ok_or_else(bad)?;
        let port = match (scheme, uri.port_u16()) {
            ("http", None | Some(80)) | ("https", None | Some(443)) => String::new(),
            ("http" | "https", Some(port)) => format!(":{port}"),
            _ => return Err(bad()),
        };
        let origin = format!("{scheme}://{}{port}", host.to_ascii_lowercase());
        Ok(Self { origin, path: uri.path().trim_end_matches('/').into() })
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin, self.path)
    }
}

impl PublicUrl {
    /// Whether only this machine can reach it.
    pub fn is_loopback(&self) -> bool {
        is_loopback(host_of(&self.origin))
    }

    /// Whether browsers give a page there the cryptography that the console needs.
    pub fn is_secure(&self) -> bool {
        self.origin.starts_with("https:") || self.is_loopback()
    }
}

/// Refuses a `Host` that someone else's DNS has pointed here, and a call from a page that is not our own.
pub(crate) fn check(headers: &HeaderMap, public: Option<&PublicUrl>) -> Result<(), &'static str> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default().to_ascii_lowercase());
    let host = text(header::HOST).unwrap_or_default();
    let public = public.map(|url| &*url.origin);
    let is_local = is_loopback(&host);
    if !is_local && public.map(host_of) != Some(&host) {
        return Err("the console does not answer to this host name; if it should, start it with --url");
    }
    let is_ours = |origin: String| public == Some(&origin) || (is_local && host_of(&origin) == host);
    if text(header::ORIGIN).is_none_or(is_ours) { Ok(()) } else { Err("another site cannot use the console") }
}

fn host_of(origin: &str) -> &str {
    origin.split_once("://").map_or("", |(_, host)| host)
}

fn is_loopback(host_and_port: &str) -> bool {
    let is_it = |host: &str| {
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    !host_and_port.contains('@') && host_and_port.parse::<Authority>().is_ok_and(|parsed| is_it(parsed.host()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_names_and_pages_pass() {
        let public: PublicUrl = "https://Parley.example:443/".parse().unwrap();
        for (host, origin, passes) in [
            ("localhost:7449", None, true),
            ("[::1]:7449", Some("http://[::1]:7449"), true),
            ("parley.example", Some("https://parley.example"), true),
            // A proxy that rewrites the host.
            ("127.0.0.1:7449", Some("https://parley.example"), true),
            ("localhost:7449", Some("http://localhost:3000"), false),
            ("localhost:7449", Some("null"), false),
            ("parley.example", Some("http://parley.example"), false),
            ("other.example", None, false),
            ("other.example", Some("http://other.example"), false),
            ("localhost.other.example", None, false),
            ("", None, false),
        ] {
            let pairs = [(header::HOST, Some(host)), (header::ORIGIN, origin)].into_iter();
            let headers = pairs.filter_map(|(name, value)| Some((name, value?.parse().unwrap()))).collect();
            assert_eq!(check(&headers, Some(&public)).is_ok(), passes, "{host} {origin:?}");
        }
    }

    #[test]
    fn a_url_needs_a_web_scheme_and_nothing_after_its_path() {
        for bad in ["parley.example", "ftp://a.example", "https://me@a.example", "https://a.example/#x", ""] {
            assert!(bad.parse::<PublicUrl>().is_err(), "{bad}");
        }
        assert_eq!("http://a.example:81/p/".parse::<PublicUrl>().unwrap().to_string(), "http://a.example:81/p");
    }
}
