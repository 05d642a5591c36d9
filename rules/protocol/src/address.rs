//! Where a service is.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use http::Uri;
use parley_protocol_core::Error;
use serde::Serialize;

/// The port of `parley://`.
pub const TCP_PORT: u16 = 7447;
/// The port of `parleys://`.
pub(crate) const TLS_PORT: u16 = 7448;
/// The path of the HTTP endpoint, unless a URL names another.
pub(crate) const HTTP_PATH: &str = "/parley";

/// A service's URL, taken apart. It displays in one spelling, however it was typed.
///
/// ```
/// use parley_protocol_machines::Address;
///
/// assert_eq!("parley://Shop.example".parse::<Address>()?.to_string(), "parley://shop.example:7447");
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "transport", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Address {
    /// One frame a line over TCP, or over TLS. An IPv6 `host` has no brackets.
    Tcp { host: String, port: u16, tls: bool },
    /// One frame a line over the standard input and output of a program, which is run with no shell.
    Stdio { command: Vec<String> },
    /// One `POST` a request, with no redirect followed.
    Http { url: String },
    /// The one service that the client's own process hosts. No URL names it.
    Hosted,
}

impl Address {
    /// Whether `text` is meant as a URL rather than as a service's id.
    pub fn is_url(text: &str) -> bool {
        text.contains("://") || text.starts_with("stdio:")
    }

    /// Whether what is sent to it crosses a network in the clear.
    pub(crate) fn is_exposed(&self) -> bool {
        let is_loopback = |host: &str| {
            let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
            host == "localhost" || address.is_ok_and(|address| address.to_canonical().is_loopback())
        };
        match self {
            Self::Tcp { host, tls, .. } => !tls && !is_loopback(host),
            Self::Stdio { .. } | Self::Hosted => false,
            Self::Http { url } => {
                !url.starts_with("https:") && !url.parse::<Uri>().is_ok_and(|uri| uri.host().is_some_and(is_loopback))
            }
        }
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || {
            Error::new(format_args!(
                "{text:?} is not a parley://, parleys://, http://, https:// or stdio:COMMAND address"
            ))
        };
        if let Some(command) = text.strip_prefix("stdio:") {
            let command = shlex::split(command).filter(|words| !words.is_empty() && !text.contains('\0'));
            return command.map(|command| Self::Stdio { command }).ok_or_else(invalid);
        }
        let uri: Uri = text.trim().parse().map_err(|_| invalid())?;
        let (Some(scheme), Some(authority)) = (uri.scheme_str(), uri.authority()) else { return Err(invalid()) };
        let host = authority.host().to_ascii_lowercase();
        let port = authority.port_u16();
        // `Uri` passes over a user name, and a port that is not one.
        if host.is_empty()
            || authority.as_str().contains('@')
            || (port.is_none() && authority.as_str().len() > host.len())
        {
            return Err(invalid());
        }
        let tcp = |default_port, tls| Self::Tcp {
            host: host.trim_matches(['[', ']']).into(),
            port: port.unwrap_or(default_port),
            tls,
        };
        match (&*scheme.to_ascii_lowercase(), uri.path()) {
            ("parley", "" | "/") => Ok(tcp(TCP_PORT, false)),
            ("parleys", "" | "/") => Ok(tcp(TLS_PORT, true)),
            (scheme @ ("http" | "https"), path) => {
                let path = if matches!(path, "" | "/") { HTTP_PATH } else { path };
                let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
                Ok(Self::Http { url: format!("{scheme}://{}{path}{query}", authority.as_str().to_ascii_lowercase()) })
            }
            _ => Err(invalid()),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port, tls } => {
                let scheme = if *tls { "parleys" } else { "parley" };
                if host.contains(':') {
                    write!(f, "{scheme}://[{host}]:{port}")
                } else {
                    write!(f, "{scheme}://{host}:{port}")
                }
            }
            Self::Stdio { command } => {
                write!(f, "stdio:{}", shlex::try_join(command.iter().map(String::as_str)).unwrap_or_default())
            }
            Self::Http { url } => f.write_str(url),
            Self::Hosted => f.write_str("this process"),
        }
    }
}
