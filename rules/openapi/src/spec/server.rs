//! The servers that a description names.

use parley_protocol_core::{Error, Result};
use url::Url;

use super::{Node, Reader};
use crate::http::authority;
use crate::request::plain;
use crate::text::excerpt;

const MAX_SERVER_BYTES: usize = 2048;

pub(crate) fn default_server(reader: &Reader<'_>) -> Result<Url> {
    let root = reader.root();
    let home = Some(&reader.document().url).filter(|url| url.scheme().starts_with("http"));
    if !reader.is_swagger() {
        return match root.items("servers").next() {
            Some(server) => server_url(reader, server, home),
            None => home.and_then(|home| home.join("/").ok()).ok_or_else(|| Error::new("it names no server")),
        };
    }
    let offers = |wanted| root.items("schemes").any(|scheme| scheme.value.as_str() == Some(wanted));
    let scheme =
        ["https", "http"].into_iter().find(|scheme| offers(scheme)).or(home.map(Url::scheme)).unwrap_or("https");
    let host = root.text("host").or(home.map(authority)).ok_or_else(|| Error::new("it names no host"))?;
    let path = root.text("basePath").unwrap_or_default().trim_start_matches('/');
    Url::parse(&format!("{scheme}://{host}/{path}")).map_err(|error| Error::new(error).at("host"))
}

/// A server object's URL, with its variables' defaults. A relative one resolves against `home`.
pub(crate) fn server_url<'a>(reader: &Reader<'a>, server: Node<'a>, home: Option<&Url>) -> Result<Url> {
    let fault = |problem: &str| Error::new(problem).at("servers[0]");
    let mut text = server.text("url").ok_or_else(|| fault("it has no url"))?.trim().to_owned();
    for (name, variable) in server.entries("variables") {
        let value = variable.get("default").or_else(|| variable.items("enum").next()).map(|value| plain(value.value));
        if let Some(value) = value.filter(|value| value.len().max(text.len()) <= MAX_SERVER_BYTES) {
            text = text.replace(&format!("{{{name}}}"), &value);
        }
        reader.spend(1 + text.len() / 16)?;
    }
    if text.len() > MAX_SERVER_BYTES {
        return Err(fault("its url is too long"));
    }
    if text.contains('{') {
        return Err(fault(&format!("\"{}\" has a variable with no default", excerpt(&text))));
    }
    Url::options().base_url(home).parse(&text).map_err(|_| fault(&format!("\"{}\" is not a whole URL", excerpt(&text))))
}
