//! The services and capabilities that a home has seen, and the rules of a grant that name none of them.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::terms::{self, Scope};
use parley_protocol_core::{Action, Class, Grant, Verb};
use serde::{Deserialize, Serialize};

use crate::ledger::Caller;
use crate::service::nearest;
use crate::store::{Keep, Write, decode, encode, key, prefix};
use crate::{ErrorCode, Fault, Fix, Io, pins};

/// How many of one service's capabilities are remembered, and how long each may be.
const MAX_NAMES: usize = 4096;
const MAX_NAME_BYTES: usize = 200;

#[derive(Serialize, Deserialize)]
struct Seen {
    service: String,
    capabilities: BTreeSet<String>,
}

/// Remembers that `service` has these capabilities, among others.
pub async fn note(io: &Io, service: &str, capabilities: &[&str]) -> Result<(), Fault> {
    let row = key(&["names", service]);
    let before = io.load::<Seen>(&row).await?.map(|seen| seen.capabilities);
    let new = capabilities.iter().filter(|name| name.len() <= MAX_NAME_BYTES).map(|&name| name.to_owned());
    let capabilities: BTreeSet<_> = new.take(MAX_NAMES).chain(before.iter().flatten().cloned()).collect();
    let capabilities = capabilities.into_iter().take(MAX_NAMES).collect();
    if before.as_ref() != Some(&capabilities) {
        io.apply([Write::put(row, encode(&Seen { service: service.into(), capabilities })?, Keep::Indefinitely)])
            .await?;
    }
    Ok(())
}

/// The capabilities of each service that has been seen.
#[derive(Clone, Debug, Default)]
pub struct Known(BTreeMap<String, BTreeSet<String>>);

/// A name in a grant that matches nothing that has been seen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stranger {
    /// The name, and the nearest one that is known. It is not yet safe to print.
    pub message: String,
    /// Whether it would match with a prefix.
    pub lacks_prefix: bool,
    /// Whether its permission denies.
    pub denies: bool,
}

impl Stranger {
    /// Whether a grant with it must not be signed, because it would seem to block what it does not.
    pub fn is_fatal(&self) -> bool {
        self.lacks_prefix && self.denies
    }
}

impl Known {
    /// All that the store remembers.
    pub async fn load(io: &Io) -> Result<Self, Fault> {
        let mut known: BTreeMap<_, _> =
            pins::list(io).await?.into_iter().map(|pin| (pin.id, BTreeSet::new())).collect();
        for row in io.list(&prefix(&["names"])).await? {
            let Seen { service, capabilities } = decode(&row.value)?;
            known.insert(service, capabilities);
        }
        Ok(Self(known))
    }

    /// Whether a service with this id has been seen.
    pub fn has_service(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    /// The ids of the services.
    pub fn services(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The names in a grant that match nothing.
    pub fn strangers(&self, grant: &Grant) -> Vec<Stranger> {
        let mut found = Vec::new();
        for scope in terms::scopes(grant) {
            let services: Vec<_> = self.0.keys().map(String::as_str).collect();
            found.extend(scope.services().filter_map(|id| stranger(scope, "service", id, &services)));
            let capabilities = self.capabilities(scope);
            found.extend(scope.capabilities().filter_map(|name| stranger(scope, "capability", name, &capabilities)));
        }
        found
    }

    /// Those of the services that a scope selects, or would select with a prefix.
    fn capabilities(&self, scope: Scope<'_>) -> Vec<&str> {
        let is_selected = |id: &str| scope.has_service(id) || scope.services().any(|short| lacks_prefix(short, id));
        self.0.iter().filter(|(id, _)| is_selected(id)).flat_map(|(_, names)| names).map(String::as_str).collect()
    }
}

fn stranger(scope: Scope<'_>, kind: &str, pattern: &str, known: &[&str]) -> Option<Stranger> {
    if pattern == "*" || known.iter().any(|name| matches(pattern, name)) {
        return None;
    }
    let whole = known.iter().find_map(|name| with_prefix(pattern, name));
    let near = whole.clone().or_else(|| nearest(pattern, known.iter().copied()).map(Into::into));
    let place = scope.permission.map_or("the grant".into(), |id| format!("the permission \"{id}\""));
    let hint = near.map(|near| format!("; did you mean \"{near:.200}\"?")).unwrap_or_default();
    let message = format!("{place} names the {kind} \"{pattern:.200}\", which this home has never seen{hint}");
    Some(Stranger { message, lacks_prefix: whole.is_some(), denies: scope.denies })
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |stem| name.starts_with(stem))
}

/// The pattern with the start of `name` before it, if that makes it match.
fn with_prefix(pattern: &str, name: &str) -> Option<String> {
    let mut splits = name.match_indices('.').map(|(dot, _)| name.split_at(dot + 1));
    splits.find(|(_, rest)| matches(pattern, rest)).map(|(start, _)| format!("{start}{pattern}"))
}

fn lacks_prefix(pattern: &str, name: &str) -> bool {
    with_prefix(pattern, name).is_some()
}

/// Refuses an action that a `deny` would block but for a prefix, unless the name that it has is itself a known one, or
/// the grant names the action in full. A grant may have been signed before its service was first seen.
pub(crate) async fn require_no_near_deny(io: &Io, caller: &Caller, action: &Action) -> Result<(), Fault> {
    let is_read = matches!(action.verb, Verb::Ask | Verb::Expand);
    let is_about_it =
        |scope: &Scope<'_>| Class::ALL.iter().any(|&it| scope.has_class(it) && (it == Class::Read) == is_read);
    for scope in caller.grants().flat_map(terms::scopes).filter(|scope| scope.denies).filter(is_about_it) {
        let has_service = scope.has_service(&action.service);
        let has_capability = scope.has_capability(&action.capability);
        let service = scope.services().find(|id| !has_service && lacks_prefix(id, &action.service));
        let capability = scope.capabilities().find(|name| !has_capability && lacks_prefix(name, &action.capability));
        let is_near = (has_service || service.is_some()) && (has_capability || capability.is_some());
        let Some(short) = capability.or(service).filter(|_| is_near) else { continue };
        let names_it = |other: Scope<'_>| match capability {
            Some(_) => other.capabilities().any(|name| name == action.capability),
            None => other.services().any(|id| id == action.service),
        };
        if caller.grants().flat_map(terms::scopes).any(|other| other.permission.is_some() && names_it(other)) {
            continue;
        }
        let known = Known::load(io).await?;
        let is_real = service.is_some_and(|id| known.has_service(id))
            || capability.is_some_and(|pattern| known.capabilities(scope).iter().any(|name| matches(pattern, name)));
        if !is_real {
            let id = scope.permission.unwrap_or_default();
            let whole = if capability.is_some() { &action.capability } else { &action.service };
            let why = format_args!(
                "the permission \"{id}\" denies \"{short:.200}\", which is taken to mean \"{whole:.200}\""
            );
            return Err(ErrorCode::Forbidden
                .because(why)
                .fix(Fix::new("the person can grant a policy that has the whole name")));
        }
    }
    Ok(())
}
