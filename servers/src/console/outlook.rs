//! What approving a request would mean now, which may not be what it meant when it was asked. The figures come from the
//! grant and this store, never from the agent.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::json;
use parley_protocol_core::{Grant, Money, Reason, Request, authorize, terms};
use parley_protocol_machines::authority::{Budget, Status, used};
use parley_protocol_machines::inbox::Entry;
use parley_protocol_machines::ledger::standing;
use parley_protocol_machines::{Fault, Io};
use parley_protocol_policy::always_warning;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub(crate) struct Outlook {
    /// For each of the request's `waives`, by how much it is passed, in lines. Only a matter of amount has any.
    excesses: Vec<Vec<String>>,
    /// Why it would be denied even if it were approved.
    obstacle: Option<&'static str>,
    /// A limit that it has come to pass since, which this approval would not lift.
    caution: Option<String>,
    /// What to know before approving it always.
    always: Option<String>,
}

pub(crate) async fn outlook(io: &Io, entry: &Entry, status: &Status) -> Result<Outlook, Fault> {
    let consent = entry.request.consent();
    let cost = entry.request.proposal().cost();
    let grant: Grant = entry.grant.parse()?;
    let grants = status.agents.iter().flat_map(|agent| &agent.grants).filter(|it| it.id == grant.chain_id());
    let waives = consent.waives.clone().unwrap_or_default();
    let params = entry.request.proposal().params().and_then(|text| json::parse(text).ok()).unwrap_or_default();
    let action = entry.request.proposal().action(&consent.service, &params);

    // Which value a budget counts for shows in the arguments, if the proposal has them, and in what it asks to lift.
    let met = terms::allowances_of(&grant, &action, io.now()).into_iter().filter(|_| !params.is_null());
    let lifted: BTreeSet<_> = waives.iter().map(|waived| waived.split_once(':').map_or(&**waived, |it| it.1)).collect();
    let named: BTreeSet<_> = met.map(|it| it.counter).chain(lifted.iter().map(|&it| it.into())).collect();
    let mut budgets = BTreeMap::new();
    let mut is_value_unknown = false;
    for budget in grants.flat_map(|it| &it.budgets) {
        if budget.allowance.each.is_none() {
            budgets.insert(budget.allowance.counter.clone(), budget.clone());
            continue;
        }
        is_value_unknown |= params.is_null();
        for counter in named.iter().filter(|it| it.starts_with(&format!("{}/", budget.allowance.counter))) {
            let mut of_value = budget.clone();
            of_value.used = used(io, counter).await?;
            budgets.insert(counter.clone(), of_value);
        }
    }

    let (mut standing, _) = standing::load(io, grant.principal(), &[&grant], &[], &[&consent.service]).await?;
    standing.by = Some(status.authority);
    let is_restricted = !standing.restricted.is_empty();
    let request = Request::new(io.now(), action).trust(grant.principal()).grant(&grant).holder(grant.holder());
    let request = request.usage(budgets.iter().map(|(counter, it)| (counter.clone(), it.used))).standing(standing);
    let decision = authorize(&request)?;
    let report = decision.report();
    let governing = report.grant.and_then(|it| it.verified).map(|it| it.permissions).unwrap_or_default();

    let excess = |waived: &String| match waived.split_once(':') {
        Some((_, counter)) => budget_lines(counter, budgets.get(counter), cost),
        None if waived == "per" => cost.and_then(|cost| over_per(&grant, &governing, cost)).into_iter().collect(),
        None => Vec::new(),
    };
    let unlifted = report.limits.iter().filter(|limit| !lifted.contains(&*limit.counter));
    let passed = unlifted.filter_map(|limit| budgets.get(&*limit.counter)).find_map(|budget| {
        Some(format!("Now also {} over the budget “{}”", amount(budget, overshoot(budget, cost)?), budget.title))
    });
    let restricted = (is_restricted && !lifted.contains("restricted")).then(|| "The agent is now restricted".into());
    Ok(Outlook {
        excesses: waives.iter().map(excess).collect(),
        obstacle: decision
            .denials()
            .into_iter()
            .filter(|&it| it != Reason::Meter || !is_value_unknown)
            .find_map(obstacle),
        always: entry.request.offers().iter().find_map(|offer| always_warning(&grant, offer, io.now())),
        caution: passed.or(restricted).filter(|_| !entry.request.is_v1()).map(|why| why + ", so it will ask again."),
    })
}

/// The proposal need not hold the arguments or the resolved paths, so a denial for those says nothing here.
fn obstacle(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::Paused => "This agent, or one above it, is paused",
        Reason::Disconnected => "This service is disconnected",
        Reason::PaymentsDisabled => "Payments are off",
        Reason::Unverified => "You are not verified",
        Reason::PermissionRevoked => "A permission that it needs is revoked",
        Reason::Expired => "The agent's grant has expired",
        Reason::Hours => "It is outside the grant's hours",
        Reason::Meter => "It now passes a budget that no approval lifts",
        _ => return None,
    })
}

fn budget_lines(counter: &str, budget: Option<&Budget>, cost: Option<&Money>) -> Vec<String> {
    let Some(budget) = budget else { return vec!["No count of it".into(), "is kept here for this period".into()] };
    let each = budget.allowance.each.as_ref();
    if let Some(argument) = each.filter(|_| counter.rsplit('/').next() == Some(terms::NO_VALUE)) {
        return vec![format!("It has no plain {argument},"), "by which this is counted".into()];
    }
    let whose = each.map(|argument| format!(" for this {argument}")).unwrap_or_default();
    let max = amount(budget, budget.allowance.max) + &whose;
    let first = match overshoot(budget, cost) {
        Some(over) => format!("{} over {max},", amount(budget, over)),
        None if addition(budget, cost).is_some() => format!("Within {max} by the count here,"),
        None => format!("Not comparable with {max},"),
    };
    vec![first, format!("with {} already used", amount(budget, budget.used))]
}

fn addition(budget: &Budget, cost: Option<&Money>) -> Option<i64> {
    let unit = &budget.allowance.unit;
    if unit == "uses" { Some(1) } else { cost.filter(|cost| cost.currency == *unit).map(|cost| cost.amount) }
}

fn overshoot(budget: &Budget, cost: Option<&Money>) -> Option<i64> {
    addition(budget, cost).map(|adds| budget.used + adds - budget.allowance.max).filter(|&over| over > 0)
}

fn amount(budget: &Budget, amount: i64) -> String {
    let unit = &budget.allowance.unit;
    if unit == "uses" { amount.to_string() } else { Money::new(amount, unit).to_string() }
}

fn over_per(grant: &Grant, governing: &[String], cost: &Money) -> Option<String> {
    let max = terms::lowest_per(grant, governing, &cost.currency)?;
    let show = |amount| Money::new(amount, &cost.currency);
    (cost.amount > max).then(|| format!("{} over {}", show(cost.amount - max), show(max)))
}
