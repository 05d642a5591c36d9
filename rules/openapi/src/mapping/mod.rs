//! From a description's paths to named operations, each with a flat list of parameters.

mod body;
mod declare;
mod describe;
mod inputs;
mod media;
mod schema;
mod subtypes;

use std::collections::HashMap;

pub(crate) use declare::{Detail, declare};
pub(crate) use describe::describe;
use icu_normalizer::DecomposingNormalizerBorrowed;
pub(crate) use inputs::{Mapped, map};
use parley_protocol_core::Error;
use parley_protocol_machines::nearest;
pub(crate) use schema::{Schema, View};

use crate::spec::{Node, Reader};
use crate::text::{excerpt, first_sentence};

const METHODS: [&str; 9] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE", "QUERY"];
const SUMMARY_CHARS: usize = 100;

/// An operation as the document has it.
pub(crate) struct Route<'a> {
    pub(crate) method: &'static str,
    pub(crate) path: &'a str,
    /// Its capability's name, less the prefix. It does not depend on which operations are offered.
    pub(crate) name: String,
    item: Node<'a>,
    pub(crate) operation: Node<'a>,
}

impl<'a> Route<'a> {
    pub(crate) fn id(&self) -> Option<&'a str> {
        self.operation.text("operationId").map(str::trim)
    }

    /// Such as `GET /pets/{id}`.
    pub(crate) fn line(&self) -> String {
        format!("{} {}", self.method, excerpt(self.path))
    }

    pub(crate) fn summary(&self) -> String {
        let said = ["summary", "description"].into_iter().filter_map(|key| self.operation.text(key));
        let summary = said.map(|text| first_sentence(text, SUMMARY_CHARS)).find(|text| !text.is_empty());
        let summary = summary.unwrap_or_else(|| self.line());
        if self.operation.flag("deprecated") == Some(true) { summary + " (deprecated)" } else { summary }
    }

    /// The server that it names in place of the document's.
    pub(crate) fn own_server(&self) -> Option<Node<'a>> {
        self.operation.items("servers").chain(self.item.items("servers")).next()
    }
}

/// Every operation in the document's order, and a line for each path that cannot be read.
pub(crate) fn routes<'a>(reader: &Reader<'a>) -> (Vec<Route<'a>>, Vec<String>) {
    let mut routes = Vec::new();
    let mut skipped = Vec::new();
    let mut names = Names::default();
    for (path, item) in reader.root().entries("paths").filter(|(path, _)| !path.starts_with("x-")) {
        let item = reader.resolve(item).and_then(|item| match item.value.as_object() {
            None if !item.value.is_null() => {
                Err(Error::new(format_args!("expected an object, not {}", item.value.kind())))
            }
            methods => Ok((item, methods)),
        });
        let Ok((item, methods)) = item.map_err(|error| skipped.push(format!("{}: {error}", excerpt(path)))) else {
            continue;
        };
        for key in methods.into_iter().flat_map(|methods| methods.keys()) {
            let method = METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(key));
            let Some((method, operation)) = method.and_then(|method| Some((method, item.get(key)?))) else { continue };
            match reader.resolve(operation) {
                Ok(operation) => {
                    let mut route = Route { method, path, name: String::new(), item, operation };
                    route.name = names.unique(name(&route));
                    routes.push(route);
                }
                Err(error) => skipped.push(format!("{method} {}: {error}", excerpt(path))),
            }
        }
    }
    (routes, skipped)
}

/// The place of the one route that `key` names: by its id, by its method and path, or by its capability's name.
pub(crate) fn find(routes: &[Route<'_>], key: &str) -> Result<usize, Error> {
    let is_meant =
        |route: &Route<'_>| route.id() == Some(key) || key.split_once(' ') == Some((route.method, route.path));
    let mut meant = routes.iter().enumerate().filter(|(_, route)| is_meant(route));
    match (meant.next(), meant.next()) {
        (Some((place, _)), None) => Ok(place),
        (Some(_), Some(_)) => Err(Error::new("several operations have this id; name one by its method and path")),
        (None, _) => routes.iter().position(|route| route.name == key).ok_or_else(|| {
            let nearest = nearest(key, routes.iter().map(|route| route.id().unwrap_or(&route.name)));
            let unprefixed =
                key.split_once('.').map(|(_, name)| name).filter(|name| routes.iter().any(|route| route.name == *name));
            let hint = unprefixed.or(nearest).map(|name| format!("; did you mean {name}?")).unwrap_or_default();
            Error::new(format_args!("the spec has no such operation{hint}"))
        }),
    }
}

fn name(route: &Route<'_>) -> String {
    let is_plain = |id: &str| {
        id.starts_with(|first: char| first.is_ascii_alphabetic())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let from_id = route.id().map(|id| if is_plain(id) { id.into() } else { slug(id) });
    from_id.filter(|name| !name.is_empty()).unwrap_or_else(|| slug(&format!("{}_{}", route.method, route.path)))
}

/// Lower-case letters and digits without their accents, with one `_` for each run of anything else.
pub(crate) fn slug(text: &str) -> String {
    let is_accent = |character| matches!(character, '\u{300}'..='\u{36f}');
    let text = DecomposingNormalizerBorrowed::new_nfd().normalize(text).replace(is_accent, "");
    let words = text.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

/// The names given out, each with the last number that was put after it.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, usize>);

impl Names {
    pub(crate) fn is_taken(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// `wanted`, or if that is taken, `wanted2`, `wanted3` and so on.
    pub(crate) fn unique(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        while self.is_taken(&name) {
            let number = self.0.entry(wanted.clone()).or_insert(1);
            *number += 1;
            name = format!("{wanted}{number}");
        }
        self.0.insert(name.clone(), 1);
        name
    }
}
