//! A grant's budgets, for a host that shows what is left of them.

use alloc::{string::String, vec::Vec};

use serde::{Deserialize, Serialize};

use super::Grant;
use crate::caveat::Budget;

/// One `spend` or `meter` of a grant, in the window that holds some moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Allowance {
    /// The counter's name, as in a request's `usage`. With `each`, a slash and a value's digest follow it there.
    pub counter: String,
    /// A meter's name. A `spend` has none.
    pub name: Option<String>,
    /// `uses`, or a currency.
    pub unit: String,
    /// The lowest maximum that the grant gives the counter.
    pub max: i64,
    /// `day`, `week`, `month` or `ever`.
    pub every: String,
    /// When it starts again.
    pub resets: Option<i64>,
    /// The argument for each of whose values it is counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub each: Option<String>,
}

impl Allowance {
    pub(crate) fn of(budget: &Budget, now: i64) -> Self {
        Self {
            counter: (*budget.counter_at(now)).into(),
            name: budget.name.as_deref().map(Into::into),
            unit: budget.unit.as_str().into(),
            max: budget.max,
            every: budget.every.as_str().into(),
            resets: budget.resets_at(now),
            each: budget.each.as_deref().map(Into::into),
        }
    }
}

impl Grant {
    /// The budgets of all its blocks at `now`, sorted by counter.
    pub fn allowances(&self, now: i64) -> Vec<Allowance> {
        let mut all: Vec<_> = self.chain.budgets.iter().map(|(_, budget)| Allowance::of(budget, now)).collect();
        all.sort_by(|a, b| (&a.counter, &a.unit, a.max).cmp(&(&b.counter, &b.unit, b.max)));
        all.dedup_by(|higher, lowest| (&higher.counter, &higher.unit) == (&lowest.counter, &lowest.unit));
        all
    }
}
