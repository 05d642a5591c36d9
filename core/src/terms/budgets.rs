//! Where each budget stands in its grant, for a host that carries counts from one grant to the next.

use alloc::vec::Vec;

use super::parts::{Part, parts};
use crate::caveat::{self, Compiled};
use crate::{Action, Allowance, Block, Grant, Request};

/// As a meter's `of`, it stands for the holder of the meter's block.
pub const HOLDER: &str = caveat::HOLDER;

/// A budget in the window that holds some moment, and its place.
#[derive(Clone, Debug)]
pub struct PlacedBudget<'a> {
    /// Its counter and its maximum.
    pub allowance: Allowance,
    /// The permission whose actions it counts. Without one, it counts all.
    pub permission: Option<&'a str>,
    /// The first local day of its window, from 1970. A total's is earlier than any.
    pub first_day: i64,
    /// Whether grants to other agents can count on the same counter.
    pub is_shared: bool,
}

/// The budgets of one of the grant's blocks at `now`.
pub fn budgets<'a>(grant: &Grant, block: &'a Block, now: i64) -> Vec<PlacedBudget<'a>> {
    let among = |caveats: &'a [Compiled], permission| {
        let found = parts(caveats).filter_map(Part::budget).filter_map(|slot| grant.verified().budgets.get(slot));
        found.map(move |budget| PlacedBudget {
            allowance: Allowance::of(budget, now),
            permission,
            first_day: budget.window(now).map_or(i64::MIN, |(first, _)| first.0),
            is_shared: budget.name.is_some() && budget.of.is_none(),
        })
    };
    let permissions = parts(&block.caveats).filter_map(Part::permit).flatten();
    among(&block.caveats, None).chain(permissions.flat_map(|it| among(&it.limits, Some(it.id.as_str())))).collect()
}

/// All the grant's budgets at `now`, each with the very counter on which `action` would count.
pub fn allowances_of(grant: &Grant, action: &Action, now: i64) -> Vec<Allowance> {
    let request = Request::new(now, action.clone());
    let exact = |(_, budget): (_, &caveat::Budget)| Allowance {
        counter: (*budget.counter(&request)).into(),
        ..Allowance::of(budget, now)
    };
    grant.verified().budgets.iter().map(exact).collect()
}
