//! Passing on the `Link` header (RFC 8288), by which many APIs give the next page.

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_machines::Capability;
use url::Url;

use crate::http::Response;
use crate::request::{Place, Template};

/// The links to other pages, and since a model cannot fetch a URL, the parameters that ask for the next one.
pub(crate) fn pagination(
    response: &Response,
    asked: &Url,
    template: &Template,
    capability: &Capability,
) -> Option<Object> {
    let link = |wanted| response.all("link").flat_map(links).find(|(_, attributes)| has_relation(attributes, wanted));
    let url = |relation| asked.join(link(relation)?.0).ok();
    let mut pages: Object =
        ["next", "prev", "last"].into_iter().filter_map(|name| Some((name, url(name)?.as_str().into()))).collect();
    if let Some(next) = url("next") {
        let changed = next.query_pairs().filter(|pair| !asked.query_pairs().any(|old| old == *pair));
        let params = changed.filter_map(|(wire, text)| {
            let name = &template.params.iter().find(|param| param.place == Place::Query && param.wire == wire)?.name;
            let declared = capability.params.get(name).or(capability.params.get(&format!("{name}?")))?.as_str()?;
            let is_text = !matches!(declared.split(' ').next(), Some("int" | "number" | "bool"));
            Some((&**name, if is_text { Value::from(&*text) } else { json::parse(&text).ok()? }))
        });
        let params: Object = params.collect();
        if !params.is_empty() {
            pages.insert("next_params", params);
        }
    }
    (!pages.is_empty()).then_some(pages)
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

/// A list becomes `items`, which is how Lens shows it anyway.
pub(crate) fn with_pagination(data: Value, pages: Object) -> Value {
    let data = match data {
        Value::Object(fields) if fields.get("pagination").is_none() => fields,
        Value::Array(_) => Object::new().with("items", data),
        _ => Object::new().with("data", data),
    };
    data.with("pagination", pages).into()
}
