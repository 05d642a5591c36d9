//! The most that an agent and all its sub-agents can spend under a grant, as one ledger counts.
//!
//! It is never too low. It can be too high where budgets overlap without one holding the other, or where `hours` or a list
//! leave fewer chances than the budgets do.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Reverse;

use serde::Serialize;

use super::routes::{Route, choice, choices, may_commit};
use crate::calendar::SECONDS_PER_DAY;
use crate::caveat::{Budget, Period, Unit};
use crate::json::MAX_SAFE_INTEGER;
use crate::{Grant, LastingApproval, Money, Reason};

/// A grant that lasts longer than this is taken not to end.
const HORIZON: i64 = 11 * 366 * SECONDS_PER_DAY;
/// No counter goes higher.
const ENDLESS: i64 = MAX_SAFE_INTEGER;

/// What a grant can cost its principal, from unspent budgets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct WorstCase {
    /// With nobody asked again. Lasting approvals count here.
    pub alone: Exposure,
    /// If every request is approved.
    pub approved: Exposure,
    /// Whether an undescribed action could be approved. Neither figure holds what one really costs.
    pub undescribed: bool,
}

/// How much can be spent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Exposure {
    /// These sums together, one for each currency. With none, nothing can be spent.
    AtMost(Vec<Most>),
    /// Some purchases meet no budget that bounds them.
    Unbounded {
        /// The permission that governs them, if the grant has any.
        permission: Option<String>,
        /// The most for each of them.
        per_action: Option<Money>,
        /// The argument for each of whose values they do have a budget.
        #[serde(skip_serializing_if = "Option::is_none")]
        each: Option<String>,
    },
}

/// The most in one currency, in minor units. Days, weeks and months are those of the grant's calendar.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Most {
    /// The currency's code.
    pub currency: String,
    /// In any one day.
    pub day: i64,
    /// In any one week, which may lie in two months.
    pub week: i64,
    /// In any one month.
    pub month: i64,
    /// Before the grant ends. `None` if its budgets start again for ever.
    pub total: Option<i64>,
}

/// The worst case from `now` on. `lasting` has the approvals of its holder and its sub-agents, and when each ends.
pub fn worst_case<'a>(grant: &'a Grant, lasting: &'a [(LastingApproval, i64)], now: i64) -> WorstCase {
    let choices = choices(grant);
    let routes = |is_approved| choices.iter().filter_map(move |it| Route::new(grant, it, now, |_| is_approved));
    let lifted = lasting.iter().filter_map(|(approval, until)| opened(grant, approval, now)?.between(now, *until));
    let calendar = grant.verified().budgets.iter().map(|(_, budget)| budget).find(|it| it.every != Period::Ever);
    WorstCase {
        alone: exposure(routes(false).chain(lifted).collect(), calendar, now),
        approved: exposure(routes(true).collect(), calendar, now),
        undescribed: may_commit(grant, now),
    }
}

/// Whether a lasting approval lets money out that no budget bounds in all.
pub fn is_unbounded(grant: &Grant, approval: &LastingApproval, now: i64) -> bool {
    opened(grant, approval, now).is_some_and(|route| route.budgets.is_empty())
}

fn opened<'a>(grant: &'a Grant, approval: &'a LastingApproval, now: i64) -> Option<Route<'a>> {
    let is_lifted = |reason: Reason| approval.waives.iter().any(|waived| waived.as_str() == reason.as_str());
    let route = Route::new(grant, &choice(grant, &approval.service, &approval.capability)?, now, is_lifted)?;
    route.up_to(approval.cost.as_ref()?)
}

fn exposure(routes: Vec<Route<'_>>, calendar: Option<&Budget>, now: i64) -> Exposure {
    let unbounded = |route: &Route<'_>| Exposure::Unbounded {
        permission: route.permission.map(Into::into),
        per_action: route.per.zip(route.currency).map(|(max, currency)| Money::new(max, currency)),
        each: route.each.map(Into::into),
    };
    let mut by_currency = BTreeMap::<&str, Vec<&Route<'_>>>::new();
    for route in &routes {
        match route.currency.filter(|_| !route.budgets.is_empty()) {
            Some(currency) => by_currency.entry(currency).or_default().push(route),
            None => return unbounded(route),
        }
    }
    let mut sums = Vec::new();
    for (currency, routes) in by_currency {
        let tree = |order| Node::over(&routes, &[], order, now);
        let trees = [Order::Widest, Order::Longest, Order::Shortest].map(tree);
        let within = |from, until| trees.iter().map(|nodes| sum(nodes, from, until)).min().unwrap_or(ENDLESS);
        let end = routes.iter().map(|route| route.until).max().unwrap_or(now).min(now + HORIZON);
        let in_any = |every| {
            let spans = spans(now, end, |moment| Budget::period_ends(calendar, every, moment));
            spans.map(|(from, until)| within(from, until)).max().unwrap_or(0)
        };
        let [day, week, month] = [Period::Day, Period::Week, Period::Month].map(in_any);
        if let Some(route) = routes.first().filter(|_| week.max(month) >= ENDLESS) {
            return unbounded(route);
        }
        let total = Some(within(now, i64::MAX)).filter(|&total| total < ENDLESS);
        sums.push(Most { currency: currency.into(), day, week, month, total });
    }
    Exposure::AtMost(sums)
}

/// Which of two budgets is taken to hold the other. Each way gives a bound, and none is always the lowest.
#[derive(Clone, Copy)]
enum Order {
    Widest,
    Longest,
    Shortest,
}

/// A budget, and what else bounds the routes that it counts.
struct Node<'a> {
    /// Without one, nothing else does.
    budget: Option<&'a Budget>,
    /// The most money in one of its windows.
    max: i64,
    from: i64,
    until: i64,
    inner: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    /// Nodes that share out `routes`. The budgets in `outer` have been used already.
    fn over(routes: &[&Route<'a>], outer: &[&Budget], order: Order, now: i64) -> Vec<Self> {
        let mut rest = routes.to_vec();
        let mut nodes = Vec::new();
        while !rest.is_empty() {
            let counts = |budget: &Budget, route: &Route<'_>| route.budgets.iter().any(|own| own.is_same(budget));
            let rank = |budget: &&Budget| {
                let width = rest.iter().filter(|route| counts(budget, route)).count();
                let length = budget.every as usize;
                match order {
                    Order::Widest => (width, length, Reverse(budget.max)),
                    Order::Longest => (length, width, Reverse(budget.max)),
                    Order::Shortest => (Period::Ever as usize - length, width, Reverse(budget.max)),
                }
            };
            let all = rest.iter().flat_map(|route| route.budgets.iter().copied());
            let mut unused: Vec<_> = all.filter(|budget| !outer.iter().any(|used| used.is_same(budget))).collect();
            unused.sort_by_key(|&budget| core::ptr::from_ref(budget));
            unused.dedup_by_key(|budget| core::ptr::from_ref(*budget));
            let budget = unused.into_iter().max_by_key(rank);
            let (own, others): (Vec<_>, Vec<_>) = rest.iter().partition(|it| budget.is_none_or(|b| counts(b, it)));
            let dearest = own.iter().map(|route: &&Route<'_>| route.per.unwrap_or(ENDLESS)).max().unwrap_or(0);
            // What starts beyond the horizon must still show in some period.
            let starts = own.iter().map(|route| if route.from > now + HORIZON / 2 { now } else { route.from });
            nodes.push(Self {
                budget,
                max: budget
                    .map_or(ENDLESS, |it| it.max.saturating_mul(if it.unit == Unit::Uses { dearest } else { 1 })),
                from: starts.min().unwrap_or(now),
                until: own.iter().map(|route| route.until).max().unwrap_or(now),
                inner: budget.map(|it| Self::over(&own, &[outer, &[it]].concat(), order, now)).unwrap_or_default(),
            });
            rest = others;
        }
        nodes
    }

    fn within(&self, from: i64, until: i64) -> i64 {
        let from = from.max(self.from);
        let until = until.min(self.until);
        match self.budget {
            _ if from >= until => 0,
            None => ENDLESS,
            Some(budget) if budget.every != Period::Ever && until.saturating_sub(from) > HORIZON => {
                sum(&self.inner, from, until)
            }
            Some(budget) => {
                let windows = spans(from, until, |moment| budget.resets_at(moment));
                windows.map(|(from, until)| self.max.min(sum(&self.inner, from, until))).fold(0, add)
            }
        }
    }
}

fn sum(nodes: &[Node<'_>], from: i64, until: i64) -> i64 {
    nodes.iter().map(|node| node.within(from, until)).fold(0, add)
}

fn add(one: i64, other: i64) -> i64 {
    one.saturating_add(other).min(ENDLESS)
}

/// The time from `from` to `until`, cut wherever the period that holds a moment `ends`.
fn spans(mut from: i64, until: i64, ends: impl Fn(i64) -> Option<i64>) -> impl Iterator<Item = (i64, i64)> {
    core::iter::from_fn(move || {
        let start = Some(from).filter(|&start| start < until)?;
        from = ends(start).map_or(until, |end| end.clamp(start + 1, until));
        Some((start, from))
    })
}
