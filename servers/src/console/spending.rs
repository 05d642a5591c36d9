//! Spending over time. The totals are kept in one row, so each call reads only the part of the log that is new.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use parley_protocol_core::PublicKey;
use parley_protocol_core::json::MAX_SAFE_INTEGER;
use parley_protocol_machines::ledger::AuditEntry;
use parley_protocol_machines::store::{Keep, LogQuery, Read, Write, decode, encode, key};
use parley_protocol_machines::{Fault, Io};
use serde::{Deserialize, Serialize};

const KEPT_SECONDS: i64 = 31 * 86_400;
/// Every time zone's days start on a quarter of an hour, so the page can add these up by its own.
const SLOT_SECONDS: i64 = 900;
const ENTRIES_PER_CALL: u32 = 1000;
/// How many purchases are remembered, to know one that a second ledger logs or that is released.
const REMEMBERED: usize = 256;
/// A service chooses the currency, so it could otherwise make the row grow without end.
const MAX_CURRENCIES: usize = 16;

/// What agents were allowed to spend and have not given back.
#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Spending {
    /// By currency, the start of each slot and its total.
    totals: BTreeMap<String, Vec<(i64, i64)>>,
    /// If not, more of the log remains to be read: call again.
    complete: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Tally {
    /// The number of the last entry that was read.
    past: Option<i64>,
    totals: BTreeMap<String, Vec<(i64, i64)>>,
    recent: VecDeque<Purchase>,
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
    let query = LogQuery {
        principal: principal.to_string(),
        since: tally.past.is_none().then_some(since),
        past: tally.past,
        limit: ENTRIES_PER_CALL,
        ..LogQuery::default()
    };
    let entries = io.read(Read::Log(query)).await?;
    for entry in &entries {
        tally.take(decode(&entry.value)?);
    }
    tally.totals.retain(|_, slots| {
        slots.retain(|&(start, total)| start >= since && total != 0);
        !slots.is_empty()
    });
    if let Some(last) = entries.last() {
        tally.past = Some(decode(&last.key)?);
        // A row is right for its own `past`, so it does not matter which of two writers wins.
        io.apply([Write::put(row, encode(&tally)?, Keep::Indefinitely)]).await?;
    }
    Ok(Spending { totals: tally.totals, complete: entries.len() < ENTRIES_PER_CALL as usize })
}

impl Tally {
    fn take(&mut self, AuditEntry { event, cost, service, hash, ledger, at, .. }: AuditEntry) {
        let Some(cost) = cost.filter(|_| event == "allowed" || event == "released") else { return };
        let known = self.recent.iter().rposition(|purchase| purchase.hash == hash && purchase.service == service);
        match (known, event == "allowed") {
            (Some(place), true) => _ = self.recent[place].ledgers.insert(ledger),
            (None, true) => {
                self.recent.push_back(Purchase { service, hash, at, ledgers: [ledger].into() });
                self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED));
                self.add(cost.currency, at, cost.amount);
            }
            (Some(place), false) => {
                self.recent[place].ledgers.remove(&ledger);
                if self.recent[place].ledgers.is_empty() {
                    self.add(cost.currency, self.recent[place].at, -cost.amount);
                    self.recent.remove(place);
                }
            }
            (None, false) => self.add(cost.currency, at, -cost.amount),
        }
    }

    fn add(&mut self, currency: String, at: i64, amount: i64) {
        if self.totals.len() >= MAX_CURRENCIES && !self.totals.contains_key(&currency) {
            return;
        }
        let slots = self.totals.entry(currency).or_default();
        let start = at - at.rem_euclid(SLOT_SECONDS);
        match slots.binary_search_by_key(&start, |&(start, _)| start) {
            Ok(place) => slots[place].1 = (slots[place].1 + amount).clamp(-MAX_SAFE_INTEGER, MAX_SAFE_INTEGER),
            Err(place) => slots.insert(place, (start, amount)),
        }
    }
}

#[cfg(test)]
mod tests {
    use parley_protocol_core::Money;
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
