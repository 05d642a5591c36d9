//! Carrying the budgets that are counted for each value of an argument, value by value.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::terms::PlacedBudget;

use super::sources::{are_twins, sum};
use super::{GRACE, Succession, budgets};
use crate::authority::counters::Counters;
use crate::store::{MAX_NUMBER, Write};
use crate::{Fault, Io};

/// What one ledger holds for such budgets.
#[derive(Default)]
pub(super) struct Values {
    /// By the budget's counter, and then by the value's digest.
    totals: BTreeMap<String, BTreeMap<String, i64>>,
    /// They hold until an old grant counts for a value that is not here.
    pub(super) guards: Vec<Write>,
}

impl Values {
    /// What one budget has counted for all values together.
    pub(super) fn sum(&self, counter: &str) -> i64 {
        self.each(counter).fold(0, |sum, (_, total)| (sum + total).min(MAX_NUMBER))
    }

    fn each(&self, counter: &str) -> impl Iterator<Item = (&String, &i64)> + use<'_> {
        self.totals.get(counter).into_iter().flatten()
    }

    fn of(&self, counter: &str, mark: &str) -> i64 {
        self.totals.get(counter).and_then(|totals| totals.get(mark)).copied().unwrap_or(0)
    }

    /// Guards that hold while no value's total changes.
    pub(super) fn checks(&self, ledger: Counters<'_>, counter: &str) -> Vec<Write> {
        let check = |(mark, total): (&String, &i64)| Write::Check {
            key: ledger.key(&format!("{counter}/{mark}")),
            expect: Some(total.to_string()).into(),
        };
        self.each(counter).map(check).collect()
    }
}

fn is_for_each(budget: &&PlacedBudget<'_>) -> bool {
    budget.allowance.each.is_some()
}

impl Succession<'_> {
    /// Whether it is for each value, and the replaced grants have a total in its unit where the new ones have none.
    pub(super) fn outlasts_a_total(&self, budget: &PlacedBudget<'_>) -> bool {
        let is_total = |other: &PlacedBudget<'_>| !is_for_each(&other) && other.allowance.unit == budget.allowance.unit;
        let mut replaced = self.old.iter().filter(|old| !old.is_dormant).flat_map(|old| &old.budgets);
        is_for_each(&budget) && replaced.any(is_total) && !budgets(self.new).any(is_total)
    }

    /// There may be very many, so they are read only if some new budget could take over from another counter.
    pub(super) async fn values(&self, io: &Io, ledger: Counters<'_>) -> Result<Values, Fault> {
        let mut values = Values::default();
        let moves = |(budget, sources): (&PlacedBudget<'_>, _)| {
            self.outlasts_a_total(budget)
                || sum(&self.earlier(budget, sources, &|counter| i64::from(counter != budget.allowance.counter))) > 0
        };
        if !budgets(self.old).any(|old| is_for_each(&old)) || !self.successors().any(moves) {
            return Ok(values);
        }
        for old in self.old {
            values.guards.push(ledger.no_new_counter(io, old.grant).await?);
        }
        let all = budgets(self.old).chain(budgets(self.new)).filter(is_for_each);
        for counter in all.map(|budget| &budget.allowance.counter).collect::<BTreeSet<_>>() {
            values.totals.insert(counter.clone(), ledger.values(io, counter).await?);
        }
        Ok(values)
    }

    pub(super) fn for_each_value(&self, ledger: Counters<'_>, values: &Values) -> Vec<Write> {
        let mut writes = Vec::new();
        for (budget, sources) in self.successors().filter(|(budget, _)| is_for_each(budget)) {
            let counter = &budget.allowance.counter;
            let alike = budgets(self.old).filter(|old| old.allowance.each == budget.allowance.each);
            let marks = alike.flat_map(|old| values.each(&old.allowance.counter)).map(|(mark, _)| mark);
            let joins = budget.is_shared && !budgets(self.old).any(|old| old.is_shared && are_twins(old, budget));
            for mark in marks.collect::<BTreeSet<_>>() {
                let row = |counter: &str| ledger.key(&format!("{counter}/{mark}"));
                let found = self.earlier(budget, sources, &|counter| values.of(counter, mark));
                for (source, &total) in found.iter().filter(|&(source, _)| source != counter) {
                    if total > 0 {
                        writes.push(Write::Check { key: row(source), expect: Some(total.to_string()).into() });
                    }
                }
                let stored = values.of(counter, mark);
                if let amount @ 1.. = (sum(&found) + if joins { stored } else { 0 }).min(MAX_NUMBER) - stored {
                    let until = budget.allowance.resets.map(|resets| resets + GRACE);
                    writes.push(Write::Add { key: row(counter), amount, max: None, until });
                }
            }
        }
        writes
    }
}
