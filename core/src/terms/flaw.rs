//! Whether a grant is dead. The judge itself is shown the easiest actions that the grant names, so the two cannot differ.

use alloc::string::String;
use alloc::{collections::BTreeSet, format, vec::Vec};

use super::parts::{Part, parts};
use super::{everywhere, has_ended, top};
use crate::authorize::{Evidence, Failure, Statements, Trace, judge};
use crate::caveat::Permission;
use crate::json::Value;
use crate::{Action, Class, Grant, Reason, Request, Risk, Standing, Verb};

/// How many pairs of a service and a capability are tried. A grant that has no use among them is taken to have none.
pub(super) const MAX_PAIRS: usize = 1024;
/// Stands for every name, or ending of a name, that a grant does not spell out.
pub(super) const OTHER: &str = "\0";

/// Why `authorize()` denies every action under this grant at `now`, if it does.
///
/// Budgets are taken to be unspent, and whatever an agent can still bring, such as a clearance, to be there.
pub fn flaw(grant: &Grant, standing: &Standing, now: i64) -> Option<Reason> {
    let mut request = Request::new(now, easiest(grant)).standing(standing.clone()).usage([]);
    let services = services(grant, now);
    let capabilities = capabilities(grant, now);
    let pairs = services.iter().flat_map(|service| capabilities.iter().map(move |capability| (service, capability)));
    let commits = Class::ALL.iter().filter(|&&class| class != Class::Read).map(|&class| (Verb::Commit, Some(class)));
    let kinds = commits.chain(Verb::ALL.iter().filter(|&&verb| verb != Verb::Commit).map(|&verb| (verb, None)));
    let mut flaw = None;
    for (service, capability) in pairs.take(MAX_PAIRS) {
        request.action.service.clone_from(service);
        request.action.capability.clone_from(capability);
        for (verb, class) in kinds.clone() {
            request.action.verb = verb;
            request.action.classes = Vec::from_iter(class);
            let reason = *obstacles(grant, &request).first()?;
            if matches!(reason, Reason::Revoked | Reason::Paused) {
                return Some(reason);
            }
            if has_ended(grant, now) {
                return Some(Reason::Expired);
            }
            if flaw.is_none_or(|first| is_about_scope(first) && !is_about_scope(reason)) {
                flaw = Some(reason);
            }
        }
    }
    flaw
}

/// That an action is outside the grant says less than what stops one that is inside.
fn is_about_scope(reason: Reason) -> bool {
    matches!(reason, Reason::Service | Reason::Capability | Reason::Verb | Reason::Permit)
}

pub(super) fn obstacles(grant: &Grant, request: &Request) -> Vec<Reason> {
    let statements = Statements::default();
    let mut trace = Trace::default();
    judge(&Evidence::gather(request, grant.verified(), &statements), Some(&mut trace));
    let lacks_an_argument = |failure: &Failure<'_>| failure.reason == Reason::Meter && !failure.subject.is_empty();
    let hard = trace.failures.iter().filter(|it| !it.is_soft && !lacks_an_argument(it)).map(|it| it.reason);
    hard.filter(|reason| !matches!(reason, Reason::MissingFact | Reason::Checked | Reason::Cleared)).collect()
}

/// An empty list passes every set and range.
pub(super) fn easiest(grant: &Grant) -> Action {
    let hash = top(grant).find_map(Part::only).unwrap_or_default();
    let action = Action::commit("", "", hash, Risk::Low).resources([""; 0]).contacts([""; 0]);
    let names = everywhere(grant).filter_map(Part::args).flat_map(|args| args.names());
    names.fold(action, |action, name| action.arg(name, Value::Array(Vec::new())))
}

pub(super) fn services(grant: &Grant, now: i64) -> Vec<String> {
    let named = grant.blocks().flat_map(super::services).map(String::from);
    let selects = |permission: &Permission, name: &str| {
        permission.services.as_ref().is_none_or(|ids| ids.iter().any(|id| **id == *name))
    };
    promising(grant, now, named, |name| super::is_for(grant, name), selects)
}

pub(super) fn capabilities(grant: &Grant, now: i64) -> Vec<String> {
    let of_permissions = top(grant).filter_map(Part::permit).flatten().filter_map(|it| it.capabilities.as_ref());
    let patterns = top(grant).filter_map(Part::capabilities).chain(of_permissions).flat_map(|it| it.written());
    let named =
        patterns.map(|pattern| pattern.strip_suffix('*').map_or(pattern.into(), |stem| format!("{stem}{OTHER}")));
    let is_listed = |name: &str| top(grant).filter_map(Part::capabilities).all(|patterns| patterns.matches(name));
    let selects =
        |permission: &Permission, name: &str| permission.capabilities.as_ref().is_none_or(|it| it.matches(name));
    promising(grant, now, named, is_listed, selects)
}

/// The names that an open permission of each `permit` selects. If there is none, those that best show why.
fn promising(
    grant: &Grant,
    now: i64,
    named: impl Iterator<Item = String>,
    is_listed: impl Fn(&str) -> bool,
    selects: impl Fn(&Permission, &str) -> bool,
) -> Vec<String> {
    let is_open = |permission: &&Permission| !parts(&permission.limits).any(|part| part.is_shut(now));
    let permits: Vec<Vec<_>> =
        top(grant).filter_map(Part::permit).map(|all| all.iter().filter(is_open).collect()).collect();
    let names: BTreeSet<String> = named.chain([OTHER.into()]).collect();
    let (open, shut): (Vec<_>, Vec<_>) = (names.into_iter().filter(|name| is_listed(name)))
        .partition(|name| permits.iter().all(|permit| permit.iter().any(|permission| selects(permission, name))));
    [open, shut].into_iter().find(|names| !names.is_empty()).unwrap_or_else(|| [OTHER.into()].into())
}
