//! By how much a request passes its limits. The figures come from the grant and this store, never from the agent.

use parley_protocol_core::json::Value;
use parley_protocol_core::{Grant, Money, Request, Standing, authorize, terms};
use parley_protocol_machines::authority::{Budget, Status};
use parley_protocol_machines::inbox::Entry;

/// A phrase for each of the request's `waives` that is a matter of amount.
pub(crate) fn excesses(entry: &Entry, status: &Status, now: i64) -> Vec<Option<String>> {
    let consent = entry.request.consent();
    let cost = entry.request.proposal().cost();
    let grants = status.agents.iter().flat_map(|agent| &agent.grants);
    let grant = grants.into_iter().find(|grant| Some(&grant.id) == consent.chain.as_ref());
    let excess = |waived: &String| match waived.split_once(':') {
        Some((_, counter)) => over_budget(grant?.budgets.iter().find(|it| it.allowance.counter == counter)?, cost),
        None if waived == "per" => over_per(entry, status, cost?, now),
        None => None,
    };
    consent.waives.iter().flatten().map(excess).collect()
}

fn over_budget(Budget { allowance, used, .. }: &Budget, cost: Option<&Money>) -> Option<String> {
    let unit = &allowance.unit;
    let max = allowance.max;
    let adds = if unit == "uses" { 1 } else { cost.filter(|cost| cost.currency == *unit)?.amount };
    let show = |amount: i64| if unit == "uses" { amount.to_string() } else { Money::new(amount, unit).to_string() };
    let over = used + adds - max;
    (over > 0).then(|| format!("{} over {}, with {} already used", show(over), show(max), show(*used)))
}

fn over_per(entry: &Entry, status: &Status, cost: &Money, now: i64) -> Option<String> {
    let grant: Grant = entry.grant.parse().ok()?;
    let governing = governing_permissions(entry, &grant, status, now)?;
    let max = terms::lowest_per(&grant, &governing, &cost.currency)?;
    let show = |amount| Money::new(amount, &cost.currency);
    (cost.amount > max).then(|| format!("{} over {}", show(cost.amount - max), show(max)))
}

fn governing_permissions(entry: &Entry, grant: &Grant, status: &Status, now: i64) -> Option<Vec<String>> {
    let action = entry.request.proposal().action(&entry.request.consent().service, &Value::Null);
    let mut standing = Standing::new(grant.principal());
    standing.by = Some(status.authority);
    let request = Request::new(now, action).trust(grant.principal()).grant(grant).holder(grant.holder());
    Some(authorize(&request.usage([]).standing(standing)).ok()?.report().grant?.verified?.permissions)
}
