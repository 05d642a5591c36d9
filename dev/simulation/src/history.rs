//! What really happened. Nothing here comes from a store.

use std::collections::BTreeSet;

use parley_protocol_core::json::Value;
use parley_protocol_machines::Fault;

use crate::cast::{Cast, Place};
use crate::host::Seen;
use crate::world::Moment;

#[derive(Default)]
pub(crate) struct History {
    pub(crate) orders: Vec<Order>,
    pub(crate) deeds: Vec<Deed>,
    pub(crate) receipts: Vec<Receipt>,
    /// Those that have returned, and that the person has not begun to lift.
    pub(crate) stops: Vec<Stop>,
    /// Every stop that the person has tried to set.
    pub(crate) tried: Vec<Switch>,
    pub(crate) lifts: Vec<Lift>,
    /// The orders whose like the person has signed to approve always.
    pub(crate) always: Vec<usize>,
    /// The log's word for each control and answer that has returned.
    pub(crate) decisions: Vec<&'static str>,
    /// Orders at the till whose agent was told of a fault, although their handler had returned.
    pub(crate) lost_results: Vec<usize>,
    /// How many entries the last export was verified to hold.
    pub(crate) exported: Option<Result<i64, Fault>>,
    pub(crate) household: [Member; 2],
}

/// What one of the household's agents has done.
#[derive(Default)]
pub(crate) struct Member {
    /// The cents of each purchase that took effect.
    pub(crate) paid: Vec<i64>,
    /// Whether a budget has ever stood in its way.
    pub(crate) met_its_budget: bool,
}

/// One thing that an agent wants done once.
pub(crate) struct Order {
    pub(crate) agent: usize,
    pub(crate) place: Place,
    /// Zero if it is not a purchase.
    pub(crate) cents: i64,
    /// Whether its plan hides what it is and what it costs. The person knows.
    pub(crate) is_undescribed: bool,
    /// The order of which this is the retry, with the same arguments, because that one ended in doubt.
    pub(crate) repeats: Option<usize>,
    /// Whether an operator has begun to settle it.
    pub(crate) was_looked_into: bool,
    pub(crate) placed: Moment,
    /// The limits that the person has signed away for it.
    pub(crate) waived: BTreeSet<String>,
    /// Whether the network has copied a `COMMIT` of it.
    pub(crate) was_repeated: bool,
    /// Whether the service has answered a `COMMIT` of it with a refusal.
    pub(crate) was_refused: bool,
    /// How many tasks, requests and batches about it are under way.
    pub(crate) under_way: usize,
}

/// A commit or an undo that took effect.
pub(crate) struct Deed {
    pub(crate) order: usize,
    pub(crate) is_undo: bool,
    pub(crate) at: Moment,
    /// The task that ran it.
    pub(crate) seen: Seen,
    /// The stops on it at that moment.
    pub(crate) stops: Vec<Stop>,
    pub(crate) waived: BTreeSet<String>,
    /// Whether it repeats an order that no operator had yet begun to settle. By the end, one has settled them all.
    pub(crate) repeats_a_doubt: bool,
    pub(crate) proposal: Option<String>,
}

/// What an agent was given as proof.
pub(crate) struct Receipt {
    pub(crate) order: usize,
    pub(crate) is_undo: bool,
    pub(crate) body: Value,
    pub(crate) is_after_storm: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Switch {
    Pause(usize),
    Restrict(usize),
    RevokeKey(usize),
    RevokeGrant(usize),
    /// The first agent's permission to buy.
    RevokePurchases,
    Disconnect(Place),
    PaymentsOff,
    /// An order's clearance.
    Release(usize),
}

#[derive(Clone, Copy)]
pub(crate) struct Stop {
    pub(crate) switch: Switch,
    pub(crate) returned: Moment,
}

pub(crate) struct Lift {
    pub(crate) switch: Switch,
    pub(crate) ended: Option<Moment>,
    pub(crate) succeeded: bool,
}

pub(crate) fn summary(order: usize) -> String {
    format!("order {order}")
}

pub(crate) fn order_of(summary: &str) -> Option<usize> {
    summary.strip_prefix("order ")?.parse().ok()
}

impl History {
    pub(crate) fn deed(&self, order: usize, is_undo: bool) -> Option<&Deed> {
        self.deeds.iter().find(|deed| (deed.order, deed.is_undo) == (order, is_undo))
    }

    /// Whether a card has said that such an order may pass the limit for one action.
    pub(crate) fn is_always_approved(&self, order: &Order) -> bool {
        let covers =
            |shown: &Order| (shown.agent, shown.place) == (order.agent, order.place) && order.cents <= shown.cents;
        !order.is_undescribed && self.always.iter().any(|&shown| covers(&self.orders[shown]))
    }

    pub(crate) fn stops_on(&self, cast: &Cast, order: usize, is_undo: bool) -> Vec<Stop> {
        self.stops.iter().copied().filter(|stop| self.forbids(cast, stop.switch, order, is_undo)).collect()
    }

    /// What the person means by each switch.
    pub(crate) fn forbids(&self, cast: &Cast, switch: Switch, number: usize, is_undo: bool) -> bool {
        let order = &self.orders[number];
        let chain = &cast.agents[order.agent].chain;
        let is_purchase = (order.cents > 0 || order.is_undescribed) && !is_undo;
        match switch {
            Switch::Pause(agent) | Switch::RevokeKey(agent) | Switch::RevokeGrant(agent) => chain.contains(&agent),
            Switch::Restrict(agent) => chain.contains(&agent) && !is_undo && !order.waived.contains("restricted"),
            Switch::RevokePurchases => chain.contains(&0) && is_purchase,
            Switch::Disconnect(place) => place == order.place,
            Switch::PaymentsOff => is_purchase,
            Switch::Release(released) => released == number && is_purchase,
        }
    }

    pub(crate) fn begin_work(&mut self, order: Option<usize>) {
        order.into_iter().for_each(|order| self.orders[order].under_way += 1);
    }

    pub(crate) fn end_work(&mut self, order: Option<usize>) {
        order.into_iter().for_each(|order| self.orders[order].under_way -= 1);
    }
}

impl Order {
    pub(crate) fn new(agent: usize, place: Place, cents: i64, placed: Moment) -> Self {
        Self {
            agent,
            place,
            cents,
            is_undescribed: false,
            repeats: None,
            was_looked_into: false,
            placed,
            waived: BTreeSet::new(),
            was_repeated: false,
            was_refused: false,
            under_way: 0,
        }
    }

    /// Whether the agent's own ledger is meant to count it.
    pub(crate) fn is_guarded(&self, cast: &Cast) -> bool {
        self.place == Place::Till || cast.agents[self.agent].is_guarded
    }

    /// A client that is refused cannot know of a copy that the network made, which the service may run. So it gives the
    /// charges back, and only the service's ledger and the authority's count that purchase.
    pub(crate) fn may_escape_its_client(&self) -> bool {
        self.was_repeated && self.was_refused
    }
}
