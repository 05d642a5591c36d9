//! Finding capabilities when there are too many to list.

use parley_protocol::json::{Object, Value};
use parley_protocol::{Error, Kind, lens};
use parley_protocol_openapi::Catalog;

use super::typed::Typed;

const MAX_MATCHES: usize = 8;

/// The best matches, each as in its service's brief, so that it can be called on the next turn.
pub(crate) fn search(all: &[Typed], query: &str) -> Result<String, Error> {
    let mut catalog = Catalog::default();
    for Typed { offer, .. } in all {
        catalog.add_capability(&offer.name, offer.summary.as_deref().unwrap_or_default(), offer.kind);
    }
    let found: Vec<_> = catalog.search(query).into_iter().take(MAX_MATCHES).map(|place| &all[place]).collect();
    if found.is_empty() {
        return Ok(format!(
            "None of the {} capabilities that are permitted matches. Try other words, or parley_ask with only a service.",
            all.len()
        ));
    }
    let briefs = found.chunk_by(|one, next| one.service.id == next.service.id).map(|run| {
        let service = &run[0].service;
        let about = Object::new().with("id", &*service.id).with("name", &*service.name);
        // An API's signatures are terse, and this capability gives the rest.
        let guide =
            all.iter().find(|it| it.service.id == service.id && it.offer.name.ends_with(".describe_capability"));
        let guide = guide.filter(|guide| run.iter().all(|match_| match_.key() != guide.key()));
        let entries: Value = run.iter().copied().chain(guide).map(entry).collect();
        lens::display_reply(
            &Object::new().with("kind", "BRIEF").with("service", about).with("capabilities", entries).into(),
        )
    });
    Ok(briefs.collect::<Result<Vec<_>, _>>()?.join("\n"))
}

fn entry(Typed { offer, .. }: &Typed) -> Object {
    let kind = if offer.kind == Kind::Ask { "ask" } else { "intent" };
    let entry = Object::new().with("name", &*offer.name).with("kind", kind).with("summary", offer.summary.as_deref());
    entry.with("params", offer.params.clone().unwrap_or_default())
}
