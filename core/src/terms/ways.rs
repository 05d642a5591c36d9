//! What a grant's whole chain still lets through. As for a flaw, the judge is shown the easiest actions.

use alloc::{string::String, vec::Vec};

use super::flaw::{MAX_PAIRS, capabilities, easiest, obstacles, services};
use super::parts::{Part, parts};
use super::top;
use crate::{Class, Grant, Reason, Request, Standing, Verb};

/// A class of action that can go ahead, with one capability at one service.
#[derive(Clone, Debug)]
pub struct Way<'a> {
    /// Its class.
    pub class: Class,
    /// The permissions that govern it, each after the id of its block.
    pub permissions: Vec<(&'a str, &'a str)>,
    /// The counters of the budgets that hold for it.
    pub counters: Vec<String>,
}

/// The ways that are open at `now`, for each pair of a service and a capability. `None` if there are too many pairs to try.
///
/// Budgets are taken to be unspent, and hours to be kept. Of the standing, only what is revoked counts.
pub fn ways<'a>(grant: &'a Grant, standing: &Standing, now: i64) -> Option<Vec<Vec<Way<'a>>>> {
    let mut lasting = Standing::new(grant.principal());
    lasting.revoked.clone_from(&standing.revoked);
    let mut request = Request::new(now, easiest(grant)).standing(lasting).usage([]);
    let services = services(grant, now);
    let capabilities = capabilities(grant, now);
    if services.len() * capabilities.len() > MAX_PAIRS {
        return None;
    }
    let mut all = Vec::new();
    for (service, capability) in services.iter().flat_map(|service| capabilities.iter().map(move |it| (service, it))) {
        request.action.service.clone_from(service);
        request.action.capability.clone_from(capability);
        all.push(Class::ALL.iter().filter_map(|&class| way(grant, &mut request, class)).collect());
    }
    Some(all)
}

fn way<'a>(grant: &'a Grant, request: &mut Request, class: Class) -> Option<Way<'a>> {
    let is_commit = class != Class::Read;
    request.action.verb = if is_commit { Verb::Commit } else { Verb::Ask };
    request.action.classes = Vec::from_iter(is_commit.then_some(class));
    if obstacles(grant, request).iter().any(|reason| !matches!(reason, Reason::Hours | Reason::NotYetValid)) {
        return None;
    }
    let action = &request.action;
    let permits =
        grant.blocks().flat_map(|block| parts(&block.caveats).filter_map(move |it| Some((block, it.permit()?))));
    let governing: Vec<_> = permits
        .filter_map(|(block, all)| Some((block.id(), all.iter().find(|it| it.covers(action, class))?)))
        .collect();
    let limits = top(grant).chain(governing.iter().flat_map(|(_, permission)| parts(&permission.limits)));
    let budgets = limits.filter_map(Part::budget).filter_map(|slot| grant.verified().budgets.get(slot));
    let counters = budgets.filter(|_| is_commit).map(|budget| (*budget.counter_at(request.now)).into()).collect();
    Some(Way { class, counters, permissions: governing.iter().map(|&(block, it)| (block, it.id.as_str())).collect() })
}
