//! Which counters of the old grants hold what was spent on the actions that a new budget will count.
//!
//! A counter does not say what was bought, so where the old budgets do not fit the new one, the larger figure is taken.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::terms::{self, PlacedBudget};
use parley_protocol_core::{Block, Class, Grant};
use parley_protocol_policy::{Handover, handovers};

pub(super) const USES: &str = "uses";

/// Counters, and their totals.
pub(super) type Totals<'a> = BTreeMap<&'a str, i64>;

/// Units, each with the argument by which it is counted, if it is.
pub(super) type Measures = BTreeSet<(String, Option<String>)>;

/// One block of a grant, and its budgets.
pub(super) struct Budgeted<'a> {
    pub(super) grant: &'a Grant,
    pub(super) block: &'a Block,
    pub(super) budgets: Vec<PlacedBudget<'a>>,
    pub(super) is_dormant: bool,
    /// What later grants have taken over from it already.
    carried: Measures,
}

impl<'a> Budgeted<'a> {
    /// The blocks that have budgets.
    pub(super) fn all(grants: impl IntoIterator<Item = &'a Grant>, now: i64) -> Vec<Self> {
        let of_block = |grant: &'a Grant, block| {
            let budgets = terms::budgets(grant, block, now);
            (!budgets.is_empty()).then_some(Self { grant, block, budgets, is_dormant: false, carried: Measures::new() })
        };
        grants.into_iter().flat_map(|grant| grant.blocks().filter_map(move |block| of_block(grant, block))).collect()
    }

    /// The same as a block of a dormant grant, whose successors count these.
    pub(super) fn behind(self, carried: &Measures) -> Self {
        Self { is_dormant: true, carried: carried.clone(), ..self }
    }

    pub(super) fn has_twin_of(&self, budget: &PlacedBudget<'_>) -> bool {
        self.budgets.iter().any(|own| are_twins(own, budget))
    }
}

/// Whether they are the same limit, perhaps under another key or on another account.
pub(super) fn are_twins(one: &PlacedBudget<'_>, other: &PlacedBudget<'_>) -> bool {
    let one = &one.allowance;
    let other = &other.allowance;
    (&one.name, &one.unit, &one.every, &one.each) == (&other.name, &other.unit, &other.every, &other.each)
}

/// An old block, as it stands to one new block.
pub(super) struct Source<'a> {
    pub(super) old: &'a Budgeted<'a>,
    new: &'a Budgeted<'a>,
    handovers: Option<Vec<Handover>>,
}

impl<'a> Source<'a> {
    pub(super) fn new(old: &'a Budgeted<'a>, new: &'a Budgeted<'a>) -> Self {
        Self { old, new, handovers: handovers(old.block, new.block) }
    }

    /// The old counters whose sum is what `budget` would have counted, or more.
    pub(super) fn of(&self, budget: &PlacedBudget<'_>, total: &impl Fn(&str) -> i64) -> Totals<'a> {
        if self.old.carried.contains(&(budget.allowance.unit.clone(), budget.allowance.each.clone())) {
            return Totals::new();
        }
        let spans = |old: &PlacedBudget<'_>| old.first_day <= budget.first_day;
        // Counts for each value add up to a total, but a total does not say how it was divided.
        let tells =
            |old: &&PlacedBudget<'_>| budget.allowance.each.is_none() || old.allowance.each == budget.allowance.each;
        let alike = || self.old.budgets.iter().filter(|old| old.allowance.unit == budget.allowance.unit).filter(tells);
        let fit = |old: &&PlacedBudget<'_>| {
            (are_twins(old, budget), spans(old).then_some(old.first_day), total(&old.allowance.counter))
        };
        let best = |permission: Option<&str>| alike().filter(|old| old.permission == permission).max_by_key(fit);
        let totals = |found: &[Option<&'a PlacedBudget<'a>>]| -> Totals<'a> {
            found.iter().flatten().map(|old| (&*old.allowance.counter, total(&old.allowance.counter))).collect()
        };
        let sharers = self.new.budgets.iter().filter(|other| other.allowance.counter == budget.allowance.counter);
        let counted: Option<BTreeSet<&str>> = sharers.map(|other| other.permission).collect();
        let overall = [best(None)];
        let parts: Vec<_> = self.governing(budget, counted.as_ref()).into_iter().map(|id| best(Some(id))).collect();
        let nearest = if counted.is_some() { &parts[..] } else { &overall[..] };
        if !nearest.is_empty() && nearest.iter().all(|old| old.is_some_and(spans)) {
            return totals(nearest);
        }
        let mut choices = vec![totals(&overall), totals(&parts)];
        if choices.iter().all(Totals::is_empty) && budget.allowance.unit != USES {
            // Money is not forgotten because its budget has moved to other actions.
            choices.extend(alike().filter(|old| !self.new.has_twin_of(old)).map(|old| totals(&[Some(old)])));
        }
        choices.into_iter().max_by_key(|totals| (sum(totals), totals.len())).unwrap_or_default()
    }

    /// The old permissions whose actions go to the new ones that are `counted`, or to any.
    fn governing(&self, budget: &PlacedBudget<'_>, counted: Option<&BTreeSet<&str>>) -> BTreeSet<&str> {
        let Some(handovers) = &self.handovers else {
            let is_kin = |old: &&PlacedBudget<'_>| are_twins(old, budget) || !self.old.has_twin_of(budget);
            return self.old.budgets.iter().filter(is_kin).filter_map(|old| old.permission).collect();
        };
        let is_counted = |Handover { to, class, .. }: &&Handover| {
            let counts_class =
                if budget.allowance.unit == USES { *class != Class::Read } else { *class == Class::Purchase };
            counts_class && counted.is_none_or(|ids| ids.contains(&**to))
        };
        handovers.iter().filter(is_counted).map(|handover| &*handover.from).collect()
    }
}

pub(super) fn sum(totals: &Totals<'_>) -> i64 {
    totals.values().sum()
}
