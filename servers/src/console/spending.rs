//! Spending over time. The totals are kept in one row, so each call reads only the part of the log that is new.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use parley_protocol_core::json::MAX_SAFE_INTEGER;
use parley_protocol_core::{Money, PublicKey};
use parley_protocol_machines::ledger::AuditEntry;
use parley_protocol_machines::store::{Keep, LogQuery, Write, encode, key};
use parley_protocol_machines::{Fault, Io};
use serde::{Deserialize, Serialize};

use crate::console::log;

const KEPT_SECONDS: i64 = 31 * 86_400;
/// Every time zone's days start on a quarter of an hour, so the page can add these up by its own.
const SLOT_SECONDS: i64 = 900;
/// How many purchases are remembered, to know one that a second ledger logs or that is released.
const REMEMBERED: usize = 256;
/// A service chooses the currency, so it could otherwise make the row grow without end.
const MAX_CURRENCIES: usize = 16;

/// By currency, the start of each slot and its total.
type Totals = BTreeMap<String, Vec<(i64, i64)>>;

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Spending {
    /// What agents were allowed to spend, less what did not happen.
    totals: Totals,
    /// What their undos brought back.
    refunds: Totals,
    /// The start of each slot, and how many actions ran in it at a cost that nobody knows.
    unknown: Vec<(i64, i64)>,
    /// If not, more of the log remains to be read: call again.
    complete: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Tally {
    /// The number of the last entry that was read.
    past: Option<i64>,
    totals: Totals,
    refunds: Totals,
    unknown: Vec<(i64, i64)>,
    recent: VecDeque<Purchase>,
    /// The hashes of the latest undos, which a service and its client both log.
    undone: VecDeque<Option<String>>,
}

#[derive(Serialize, Deserialize)]
struct Purchase {
    service: Option<String>,
    hash: Option<String>,
    at: i64,
    ledgers: BTreeSet<Option<String>>,
}

pub(crate) async fn spending(io: &Io, principal: PublicKey) -> Result<Spending, Fault> {
    let row = key(&["spending", &principal.to_string()]);
    let since = io.now() - KEPT_SECONDS;
    let mut tally: Tally = io.load(&row).await?.unwrap_or_default();
    let mut query = LogQuery {
        principal: principal.to_string(),
        since: tally.past.is_none().then_some(since),
        past: tally.past,
        ..LogQuery::default()
    };
    let complete = log::read_some(io, &mut query, |_, entry| tally.take(entry)).await?;
    tally.forget_before(since);
    if query.past != tally.past {
        tally.past = query.past;
        // A row is right for its own `past`, so it does not matter which of two writers wins.
        io.apply([Write::put(row, encode(&tally)?, Keep::Indefinitely)]).await?;
    }
    Ok(Spending { totals: tally.totals, refunds: tally.refunds, unknown: tally.unknown, complete })
}

impl Tally {
    fn take(&mut self, AuditEntry { event, cost, refund, undescribed, service, hash, ledger, at, .. }: AuditEntry) {
        if let Some(refund) = refund.filter(|_| event == "done" && !self.undone.contains(&hash)) {
            remember(&mut self.undone, hash);
            return add_money(&mut self.refunds, refund, at);
        }
        if (cost.is_none() && !undescribed) || (event != "allowed" && event != "released") {
            return;
        }
        let known = self.recent.iter().rposition(|purchase| purchase.hash == hash && purchase.service == service);
        match (known, event == "allowed") {
            (Some(place), true) => _ = self.recent[place].ledgers.insert(ledger),
            (None, true) => {
                remember(&mut self.recent, Purchase { service, hash, at, ledgers: [ledger].into() });
                self.count(cost, at, 1);
            }
            (Some(place), false) => {
                self.recent[place].ledgers.remove(&ledger);
                if self.recent[place].ledgers.is_empty() {
                    self.count(cost, self.recent[place].at, -1);
                    self.recent.remove(place);
                }
            }
            (None, false) => self.count(cost, at, -1),
        }
    }

    fn count(&mut self, cost: Option<Money>, at: i64, times: i64) {
        match cost {
            Some(cost) => add_money(&mut self.totals, Money::new(times * cost.amount, cost.currency), at),
            None => add(&mut self.unknown, at, times),
        }
    }

    fn forget_before(&mut self, since: i64) {
        let is_kept = |&(start, total): &(i64, i64)| start >= since && total != 0;
        self.unknown.retain(is_kept);
        for totals in [&mut self.totals, &mut self.refunds] {
            totals.values_mut().for_each(|slots| slots.retain(is_kept));
            totals.retain(|_, slots| !slots.is_empty());
        }
    }
}

fn remember<T>(latest: &mut VecDeque<T>, item: T) {
    latest.push_back(item);
    latest.drain(..latest.len().saturating_sub(REMEMBERED));
}

fn add_money(totals: &mut Totals, money: Money, at: i64) {
    if totals.len() < MAX_CURRENCIES || totals.contains_key(&money.currency) {
        add(totals.entry(money.currency).or_default(), at, money.amount);
    }
}

fn add(slots: &mut Vec<(i64, i64)>, at: i64, amount: i64) {
    let start = at - at.rem_euclid(SLOT_SECONDS);
    match slots.binary_search_by_key(&start, |&(start, _)| start) {
        Ok(place) => slots[place].1 = (slots[place].1 + amount).clamp(-MAX_SAFE_INTEGER, MAX_SAFE_INTEGER),
        Err(place) => slots.insert(place, (start, amount)),
    }
}

#[cfg(test)]
mod tests {
    use parley_protocol_machines::store::{Batch, Memory};

    use super::*;
    use crate::console::testing::{key, run};

    const NOW: i64 = 9000 * 86_400;

    fn log(store: &mut Memory, event: &str, ledger: &str, hash: &str, cents: i64, at: i64) {
        let mut entry = AuditEntry::new(event, key(1), at);
        entry.ledger = Some(ledger.into());
        entry.hash = Some(hash.into());
        entry.cost = Some(Money::new(cents, "USD"));
        store.apply(&Batch::default().logging(entry.to_log().unwrap())).unwrap();
    }

    fn spent(store: &mut Memory) -> (Vec<(i64, i64)>, bool) {
        let mut spending = run(store, NOW, |io| async move { spending(&io, key(1)).await }).unwrap();
        (spending.totals.remove("USD").unwrap_or_default(), spending.complete)
    }

    #[test]
    fn a_purchase_counts_once_until_every_ledger_has_released_it() {
        let store = &mut Memory::default();
        log(store, "allowed", "agent", "old", 7, NOW - KEPT_SECONDS - 1);
        log(store, "denied", "agent", "big", 9000, NOW - 901);
        for (event, ledger) in [("allowed", "agent"), ("allowed", "shop"), ("done", "shop"), ("released", "agent")] {
            log(store, event, ledger, "tea", 500, NOW - 900);
        }
        assert_eq!(spent(store), (vec![(NOW - 900, 500)], true));
        log(store, "released", "shop", "tea", 500, NOW);
        assert_eq!(spent(store), (vec![], true));
    }

    #[test]
    fn a_long_log_is_read_in_steps_and_only_once() {
        let store = &mut Memory::default();
        (0..1500).for_each(|number| log(store, "allowed", "shop", &number.to_string(), 1, NOW));
        assert_eq!(spent(store), (vec![(NOW, 1000)], false));
        assert_eq!(spent(store), (vec![(NOW, 1500)], true));
        assert_eq!(spent(store), (vec![(NOW, 1500)], true));
    }
}
