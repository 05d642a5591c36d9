//! What a decision means for the host's counters.

use alloc::{string::String, vec::Vec};

use serde::{Deserialize, Serialize};

use crate::Request;
use crate::authorize::{Judged, approval_counter};
use crate::sort::sort;

/// An amount to add to a counter before the action runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Charge {
    /// The counter's name, as in a request's `usage`.
    pub counter: String,
    /// What to add: minor units, or uses. Never zero.
    pub amount: i64,
    /// The store must refuse if the counter would pass this. `None` is no cap.
    pub max: Option<i64>,
    /// When the store may forget the counter. `None` is never.
    pub until: Option<i64>,
}

/// How much of a budget was used before the action.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LimitUsage {
    /// The counter's name.
    pub counter: String,
    /// `uses`, or a currency.
    pub unit: String,
    /// The counter's value in the request.
    pub used: i64,
    /// The lowest maximum that the grant gives it.
    pub max: i64,
}

pub(super) fn charges(judged: &Judged, request: &Request, approved: Option<&str>) -> Vec<Charge> {
    let budgets = judged.findings.budgets(&judged.chain).map(|(budget, was_waived)| Charge {
        counter: (*budget.counter(request)).into(),
        amount: budget.amount(&request.action),
        max: (!was_waived).then_some(budget.max),
        until: budget.resets_at(request.now),
    });
    let approval = approved.map(|hash| Charge {
        counter: (*approval_counter(&request.action.service, hash)).into(),
        amount: 1,
        max: Some(1),
        until: None,
    });

    let mut charges: Vec<Charge> = Vec::new();
    for charge in budgets.filter(|charge| charge.amount > 0).chain(approval) {
        let place = charges.partition_point(|kept| kept.counter < charge.counter);
        match charges.get_mut(place).filter(|kept| kept.counter == charge.counter) {
            Some(kept) => {
                kept.max = kept.max.into_iter().chain(charge.max).min();
                kept.until = kept.until.max(charge.until);
            }
            None => charges.insert(place, charge),
        }
    }
    charges
}

pub(super) fn limits(judged: &Judged, request: &Request) -> Vec<LimitUsage> {
    let usage = judged.findings.budgets(&judged.chain).map(|(budget, _)| {
        let counter = String::from(&*budget.counter(request));
        LimitUsage { used: request.used(&counter), counter, unit: budget.unit.as_str().into(), max: budget.max }
    });
    let mut limits: Vec<LimitUsage> = usage.collect();
    sort(&mut limits);
    limits.dedup_by(|higher, lowest| (&higher.counter, &higher.unit) == (&lowest.counter, &lowest.unit));
    limits
}
