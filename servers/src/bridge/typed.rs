//! A capability as a tool of its own.

use std::collections::HashMap;
use std::sync::Arc;

use parley_protocol::json::{Object, Value};
use parley_protocol::{Action, Class, Kind, Risk, lens};
use parley_protocol_machines::{digest, json_schema};
use rmcp::model::{Tool, ToolAnnotations};

use super::directory::{Brief, Offer};
use super::tools;

/// The longest name of a tool or a parameter that every model's API takes.
const MAX_NAME: usize = 64;
const MARK_CHARS: usize = 8;

#[derive(Clone)]
pub(crate) struct Typed {
    pub(crate) service: Arc<Brief>,
    pub(crate) offer: Arc<Offer>,
}

/// The tools' names. One that has been given out never comes to mean another capability.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, Typed>);

impl Names {
    pub(crate) fn get(&self, name: &str) -> Option<&Typed> {
        self.0.get(name)
    }

    /// A name for each of `all`. Those that would clash are all marked, so that none passes for another.
    pub(crate) fn assign(&mut self, all: &[Typed]) -> Vec<String> {
        let mut counts = HashMap::<_, usize>::new();
        all.iter().for_each(|typed| *counts.entry(typed.plain_name()).or_default() += 1);
        let assign = |typed: &Typed| {
            let plain = typed.plain_name();
            let is_free = counts[&plain] == 1 && self.0.get(&plain).is_none_or(|known| known.key() == typed.key());
            let is_fit = (1..=MAX_NAME).contains(&plain.len()) && !tools::is_own(&plain);
            let name = if is_free && is_fit { plain } else { marked(&plain, &format!("{:?}", typed.key())) };
            if self.0.get(&name).is_none_or(|known| known.key() == typed.key()) {
                self.0.insert(name.clone(), typed.clone());
            }
            name
        };
        all.iter().map(assign).collect()
    }
}

impl Typed {
    pub(crate) fn key(&self) -> (&str, &str) {
        (&self.service.id, &self.offer.name)
    }

    fn plain_name(&self) -> String {
        plain(&self.offer.name, "-")
    }

    /// What a call may turn out to be. The tool is of use if a grant covers any.
    pub(crate) fn outlines(&self) -> Vec<Action> {
        let (service, name) = self.key();
        let commit = || Action::commit(service, name, "outline", Risk::Low);
        match (self.offer.kind, &self.offer.classes[..]) {
            (Kind::Ask, _) => vec![Action::ask(service, name)],
            (_, []) if self.offer.literal => {
                let mut action = commit();
                action.undescribed = true;
                vec![action]
            }
            (_, []) => [Class::Write, Class::Send, Class::Delete, Class::Purchase]
                .map(|class| commit().classes([class]))
                .into(),
            (_, classes) => vec![commit().classes(classes.iter().copied())],
        }
    }

    /// The first of a service's tools also carries what the service says of itself.
    pub(crate) fn tool(&self, name: &str, is_first: bool) -> Tool {
        let Offer { kind, summary, params, classes, .. } = &*self.offer;
        let mut description = format!("{:.500}", summary.as_deref().unwrap_or(&self.offer.name));
        if name != self.plain_name() {
            description += &format!(" ({:.253})", self.service.id);
        }
        if is_first && !self.service.summary.is_empty() {
            description = format!("{}. {:.200}", description.trim_end_matches('.'), self.service.summary);
        }
        let params = params.iter().flat_map(Object::iter).map(|(key, shape)| match key.strip_suffix('?') {
            Some(name) => (alias(name) + "?", shape.clone()),
            None => (alias(key), shape.clone()),
        });
        let schema = json_schema(&params.collect::<Object>().into());
        // A write may overwrite, and money that is spent is gone.
        let only_adds = classes[..] == [Class::Send];
        let annotations = match kind {
            Kind::Ask => ToolAnnotations::new().read_only(true),
            Kind::Intent => ToolAnnotations::new().read_only(false).destructive(!only_adds).idempotent(false),
        };
        let schema: serde_json::Map<_, _> = serde_json::from_str(&Value::from(schema).to_compact()).unwrap_or_default();
        Tool::new(name.to_owned(), lens::printable(&description).to_string(), schema).annotate(annotations)
    }

    /// A call's arguments, under the names that the service knows.
    pub(crate) fn params(&self, arguments: &Object) -> Value {
        let declared = self.offer.params.iter().flat_map(Object::keys).map(|key| key.strip_suffix('?').unwrap_or(key));
        let real: HashMap<_, _> = declared.map(|name| (alias(name), name)).collect();
        let renamed = arguments.iter().map(|(name, value)| (real.get(name).copied().unwrap_or(name), value.clone()));
        renamed.collect::<Object>().into()
    }
}

/// A model's API refuses every tool if one has a parameter such as `$filter` or `ids[]`.
fn alias(name: &str) -> String {
    let plain = plain(name, "-.");
    if plain == name && (1..=MAX_NAME).contains(&name.len()) { plain } else { marked(&plain, name) }
}

fn plain(name: &str, also: &str) -> String {
    name.replace(|next: char| !next.is_ascii_alphanumeric() && !also.contains(next), "_")
}

fn marked(plain: &str, identity: &str) -> String {
    format!("{plain:.0$}_{1:.MARK_CHARS$}", MAX_NAME - MARK_CHARS - 1, digest(identity))
}
