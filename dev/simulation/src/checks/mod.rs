//! The promises, each checked against the history. No check asks `authorize()` or a ledger what should have happened.

mod audit;
mod budgets;
mod caps;
mod receipts;
mod stops;

use std::fmt;

use parley_protocol_machines::ledger::AGENT_LEDGER;

use crate::cast::{AUTHORITY_LEDGER, Place, SHOPS, Store};
use crate::history::{Deed, Order, Switch};
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// Nothing runs twice, and nothing in doubt is done again unless the person says so.
    Once,
    /// No cap is passed without an approval.
    Caps,
    /// An agent has the whole of its own budget, and gets none of it back with a new grant.
    Budgets,
    /// Nothing commits after a stop has reached it.
    Stops,
    /// No receipt is lost, changed or made up.
    Receipts,
    /// The log accounts for every effect, and the counters agree with the log.
    Audit,
    /// Every task ends, without a panic or a batch that a store would not take.
    Runs,
}

#[derive(Debug)]
pub struct Violation {
    pub promise: Promise,
    /// The one order that it is about, if there is one.
    pub order: Option<usize>,
    detail: String,
}

impl Promise {
    pub(crate) fn broken(self, order: Option<usize>, detail: impl fmt::Display) -> Violation {
        Violation { promise: self, order, detail: detail.to_string() }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = self.order.map(|order| format!("order {order}: ")).unwrap_or_default();
        write!(f, "broken promise {:?}: {order}{}", self.promise, self.detail)
    }
}

pub(crate) fn all(world: &World) -> Result<(), Violation> {
    [once, not_again, caps::check, stops::check, receipts::check, audit::check, budgets::check]
        .iter()
        .try_for_each(|check| check(world))
}

fn once(world: &World) -> Result<(), Violation> {
    let history = &world.history;
    let is_second = |deed: &&Deed| history.deed(deed.order, deed.is_undo).is_some_and(|first| first.at != deed.at);
    match history.deeds.iter().find(is_second) {
        Some(second) => Err(Promise::Once.broken(Some(second.order), "it took effect twice")),
        None => Ok(()),
    }
}

/// Only a purchase waits for a doubt that could not be recorded to show.
fn not_again(world: &World) -> Result<(), Violation> {
    let orders = &world.history.orders;
    let is_unasked = |deed: &&Deed| {
        let Order { cents, is_undescribed, .. } = orders[deed.order];
        deed.repeats_a_doubt && (cents > 0 || is_undescribed) && !deed.waived.contains("in_doubt")
    };
    match world.history.deeds.iter().find(is_unasked) {
        Some(deed) => Err(Promise::Once.broken(Some(deed.order), "it repeats an order in doubt, and nobody was asked")),
        None => Ok(()),
    }
}

/// Where a budget is promised to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scope {
    Shop(usize),
    /// Across all that guards and guarded clients do.
    Home,
    /// Across everything, under grants that are `cleared`.
    Authority,
}

impl Scope {
    fn all(world: &World) -> impl Iterator<Item = Self> {
        (0..SHOPS).map(Self::Shop).chain([Self::Home]).chain(world.cast.is_cleared.then_some(Self::Authority))
    }

    fn covers(self, world: &World, number: usize) -> bool {
        let order = &world.history.orders[number];
        match self {
            Self::Shop(shop) => order.place == Place::Shop(shop),
            Self::Home => order.is_guarded(&world.cast) && !order.may_escape_its_client(),
            Self::Authority => {
                (order.cents > 0 || order.is_undescribed) && !world.history.tried.contains(&Switch::Release(number))
            }
        }
    }

    fn ledger(self, world: &World) -> (Store, String) {
        match self {
            Self::Shop(shop) => (world.cast.store_at(Place::Shop(shop)), format!("service:{}", Place::Shop(shop))),
            Self::Home => (Store::Home, AGENT_LEDGER.into()),
            Self::Authority => (world.cast.authority_store(), AUTHORITY_LEDGER.into()),
        }
    }
}
