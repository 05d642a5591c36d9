//! What a document says of credentials: its security schemes, and the parameters that stand for one.

use http::HeaderName;

use super::variables::{CLIENT_ID, CLIENT_SECRET, KEY, PASSWORD, TOKEN, TOKEN_URL, USER, word};
use crate::request::Place;
use crate::spec::{Node, Reader};
use crate::text::one_line;

const MAX_SCHEMES: usize = 64;

#[derive(Clone)]
pub(super) enum Scheme {
    /// A token, which OAuth's client credentials can fetch if there is a URL for that.
    Bearer {
        token_url: Option<String>,
    },
    Basic,
    Key {
        place: Place,
        wire: String,
        word: String,
    },
    /// Such as Digest or a client certificate.
    Unsupported,
}

/// The document's schemes, by name.
pub(super) fn schemes(reader: &Reader<'_>) -> Vec<(String, Scheme)> {
    let root = reader.root();
    let declared = root.get("components").into_iter().flat_map(|components| components.entries("securitySchemes"));
    let read = |(name, node)| (String::from(name), reader.resolve(node).map_or(Scheme::Unsupported, scheme));
    let mut schemes: Vec<_> = declared.chain(root.entries("securityDefinitions")).take(MAX_SCHEMES).map(read).collect();
    let keys = schemes.iter().filter(|(_, scheme)| matches!(scheme, Scheme::Key { .. })).count();
    for (name, scheme) in schemes.iter_mut().filter(|_| keys > 1) {
        if let Scheme::Key { word: own, .. } = scheme {
            *own = word(name);
            // These words have a meaning already, and what some of them hold is no secret.
            if [USER, PASSWORD, CLIENT_ID, CLIENT_SECRET, TOKEN_URL, ""].contains(&&**own) {
                own.push_str(KEY);
            }
        }
    }
    schemes
}

/// Whether its operations' `security: []` says nothing. Notion's document has that on nearly all of them, though each
/// needs the token. No API that asks for credentials means to exempt most operations, and among them a change to data.
pub(super) fn has_idle_exemptions(reader: &Reader<'_>) -> bool {
    let methods = ["get", "post", "put", "patch", "delete"];
    let items = reader.root().entries("paths").map(|(_, item)| item);
    let operations =
        items.flat_map(|item| methods.into_iter().filter_map(move |method| Some((method, item.get(method)?))));
    let (exempt, others): (Vec<_>, Vec<_>) =
        operations.partition(|(_, it)| it.get("security").is_some_and(is_exemption));
    exempt.len() > others.len() && exempt.iter().any(|(method, _)| !matches!(*method, "get" | "post"))
}

pub(super) fn is_exemption(security: Node<'_>) -> bool {
    security.value.as_array().is_some_and(<[_]>::is_empty)
}

fn scheme(node: Node<'_>) -> Scheme {
    let says = |key| one_line(node.text(key).unwrap_or_default(), 500).to_ascii_lowercase();
    match (&*says("type"), &*says("scheme")) {
        ("basic", _) | ("http", "basic") => Scheme::Basic,
        ("openidconnect", _) | ("http", "bearer") => Scheme::Bearer { token_url: None },
        ("oauth2", _) => {
            let flow = node.get("flows").and_then(|flows| flows.get("clientCredentials"));
            let flow = flow.or((says("flow") == "application").then_some(node));
            Scheme::Bearer { token_url: flow.and_then(|flow| flow.text("tokenUrl")).map(|url| one_line(url, 2048)) }
        }
        // Swagger 2 has no other way to declare a bearer token.
        ("apikey", _) if says("name") == "authorization" && says("description").contains("bearer") => {
            Scheme::Bearer { token_url: None }
        }
        ("apikey", _) => match (Place::beside_path(&says("in")), node.text("name").map(str::trim)) {
            (Some(place), Some(wire)) if can_be_named(place, wire) => {
                Scheme::Key { place, wire: wire.into(), word: KEY.into() }
            }
            _ => Scheme::Unsupported,
        },
        _ => Scheme::Unsupported,
    }
}

fn can_be_named(place: Place, wire: &str) -> bool {
    (1..=256).contains(&wire.len())
        && (place == Place::Query || HeaderName::from_bytes(wire.as_bytes()).is_ok())
        && !(place == Place::Header && crate::http::is_framing(wire))
}

/// Many documents declare a credential as an ordinary parameter. This gives the word of its variable, if it is one.
/// In a body, a key or a token is usually what the operation is about, so there only the description can tell.
pub(crate) fn credential_word(name: &str, description: &str, is_in_body: bool) -> Option<String> {
    const PLAIN: [&str; 9] = [
        "APIKEY",
        "APITOKEN",
        "APISECRET",
        "ACCESSTOKEN",
        "AUTHTOKEN",
        "OAUTHTOKEN",
        "PRIVATETOKEN",
        "SUBSCRIPTIONKEY",
        CLIENT_SECRET,
    ];
    let whole = word(name);
    let own = whole.strip_prefix('X').unwrap_or(&whole);
    let is_plain = PLAIN.contains(&own);
    if !is_plain && own != TOKEN && own != KEY {
        return None;
    }
    let said = one_line(description, 100).to_ascii_lowercase();
    let said = ["your ", "the ", "an "].iter().fold(&*said, |said, word| said.strip_prefix(word).unwrap_or(said));
    let starts = |phrases: &[&str]| phrases.iter().any(|phrase| said.starts_with(phrase));
    let is_credential = starts(&["authentication token", "auth token", "authentication key"])
        || !is_in_body && (is_plain || starts(&["api key", "api token", "access token"]));
    let ending = [TOKEN, KEY].into_iter().find(|ending| own.ends_with(ending));
    is_credential.then(|| ending.unwrap_or(own).into())
}
