//! Where a URL leads.

use parley_protocol_core::{Error, Result};
use url::Url;

/// What fetching a URL reaches.
pub(crate) enum Reach {
    /// This host, in its one spelling: lower case, Punycode, and an address in its usual form.
    Host(String),
    /// A file, by the same URL.
    File(String),
}

pub(crate) fn reach(text: &str) -> Result<Reach> {
    let text = text.trim();
    // Programs disagree on where these end a host.
    let authority =
        text.split_once("://").map_or(text, |(_, rest)| rest).split(['/', '?', '#']).next().unwrap_or_default();
    if authority.contains(|c: char| c == '\\' || c.is_whitespace() || c.is_control()) {
        return Err(Error::new("is not a plain URL: its host has a backslash or white space"));
    }
    let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']));
    let url = if has_scheme { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
    let url = url.map_err(|error| Error::new(format_args!("is not a URL: {error}")))?;
    if url.scheme() == "file" {
        return Ok(Reach::File(url.into()));
    }
    let is_plain = has_scheme || !text.starts_with(['/', '.', '~']) && url.username().is_empty();
    // Only for the web's own schemes has the parser normalised it.
    let host = url.host_str().filter(|_| is_plain).map(url::Host::parse);
    match host {
        Some(Ok(host)) => Ok(Reach::Host(host.to_string().trim_end_matches('.').into())),
        _ => Err(Error::new("is not a URL with a host")),
    }
}
