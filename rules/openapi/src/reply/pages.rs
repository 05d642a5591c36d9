//! Passing on the `Link` header (RFC 8288), by which many APIs give the next page.

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_machines::Capability;
use url::Url;

use crate::http::Response;
use crate::request::{Place, Template};

/// Parts of the names of parameters that say where a page starts, and of those that say only how long it is.
#[rustfmt::skip]
const POSITIONS: [&str; 16] = [
    "page", "offset", "cursor", "after", "before", "start", "skip", "since", "until", "from", "marker", "token", "continu",
    "next", "maxid", "minid",
];
const SIZES: [&str; 7] = ["per", "size", "len", "limit", "count", "results", "items"];

/// The links to other pages, and since a model cannot fetch a URL, the parameters that ask for the next one. `asked` is
/// the URL that the parameters made, and `answered` the one that its redirects led to.
pub(crate) fn pagination(
    response: &Response,
    (asked, answered): (&Url, &Url),
    template: &Template,
    capability: &Capability,
) -> Object {
    let link = |wanted| response.all("link").flat_map(links).find(|(_, attributes)| has_relation(attributes, wanted));
    let url = |relation| answered.join(link(relation)?.0).ok();
    let mut pages: Object =
        ["next", "prev", "last"].into_iter().filter_map(|name| Some((name, url(name)?.as_str().into()))).collect();
    let next = url("next").filter(|next| next != answered);
    if let Some(params) = next.and_then(|next| next_params(asked, &next, template, capability)) {
        pages.insert("next_params", params);
    }
    pages
}

/// What to change in the parameters, if that surely leads to another page.
fn next_params(asked: &Url, next: &Url, template: &Template, capability: &Capability) -> Option<Object> {
    let param = |wire: &str| template.params.iter().find(|param| param.place == Place::Query && param.wire == wire);
    let was: Vec<_> = asked.query_pairs().collect();
    let pairs: Vec<_> = next.query_pairs().take(1000).collect();
    let mut params = Object::new();
    let mut is_whole = next.path() == asked.path();
    let mut moves = false;
    let mut surely_moves = false;
    for (wire, text) in pairs.iter().filter(|pair| !was.contains(pair)) {
        let value = param(wire).and_then(|param| Some((param, typed(text, &param.name, capability)?)));
        let Some((param, value)) = value else {
            is_whole = false;
            continue;
        };
        let is_new = !was.iter().any(|(old, _)| old == wire);
        // A link often spells out what was assumed before.
        let is_assumed = |start: &str| is_new && (text.is_empty() || text == start);
        let is_change = !is_assumed(param.assumed.as_deref().unwrap_or("0")) && !is_size(wire);
        moves |= is_change && (is_position(wire) || !is_new || param.assumed.is_none() && !is_order(wire));
        surely_moves |= is_change && is_position(wire) && !(param.assumed.is_none() && is_assumed("1"));
        params.insert(&param.name, value);
    }
    // A cursor that the link has dropped would hold the next request back.
    for (wire, _) in was.iter().filter(|(wire, _)| is_position(wire) && !pairs.iter().any(|(kept, _)| kept == wire)) {
        let optional = param(wire).filter(|param| capability.params.get(&format!("{}?", param.name)).is_some());
        optional.into_iter().for_each(|param| params.insert(&param.name, Value::Null));
    }
    (surely_moves || is_whole && moves).then_some(params)
}

/// The value that the parameter `name` takes for this text, if it takes one.
fn typed(text: &str, name: &str, capability: &Capability) -> Option<Value> {
    let declared = capability.params.get(name).or(capability.params.get(&format!("{name}?")))?.as_str()?;
    match declared.split(' ').next()? {
        "int" | "number" | "bool" => json::parse_exact(text).ok(),
        list if list.ends_with("[]") => None,
        _ => Some(text.into()),
    }
}

fn has_any(name: &str, parts: &[&str]) -> bool {
    let letters = name.replace(|character: char| !character.is_ascii_alphabetic(), "").to_ascii_lowercase();
    parts.iter().any(|part| letters.contains(part))
}

fn is_size(name: &str) -> bool {
    has_any(name, &SIZES) && !has_any(name, &["start", "after", "offset", "skip", "cursor", "token"])
}

fn is_order(name: &str) -> bool {
    has_any(name, &["sort", "order", "direction"])
}

fn is_position(name: &str) -> bool {
    has_any(name, &POSITIONS) && !is_size(name)
}

/// Each target, and its attributes.
fn links(header: &str) -> impl Iterator<Item = (&str, &str)> {
    header.split('<').filter_map(|link| link.split_once('>'))
}

fn has_relation(attributes: &str, wanted: &str) -> bool {
    let pairs = attributes.split([';', ',']).filter_map(|attribute| attribute.split_once('='));
    let mut relations = pairs
        .filter(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))
        .flat_map(|(_, value)| value.split([' ', '"']));
    relations.any(|relation| relation.eq_ignore_ascii_case(wanted) || (wanted, relation) == ("prev", "previous"))
}
