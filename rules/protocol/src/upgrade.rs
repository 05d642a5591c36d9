//! Opening a home of the first release, in which a plain client counted only in the ledger of each service.

use std::collections::BTreeMap;

use parley_protocol_core::json::{self, Object, Value};
use serde::Deserialize;

use crate::ledger::AGENT_LEDGER;
use crate::store::{Keep, Read, Row, Write, decode, key, prefix};
use crate::{Fault, Io};

/// The row that says that this has been done.
const DONE: &str = "upgraded/one-count";
/// The attempt of a run that was copied here, so that an upgrade that was cut short counts it all the same.
const COPIED: &str = "upgrade";
const PAGE_ROWS: u32 = 100;
/// Longer than any window of a meter that starts again.
const LONGEST_WINDOW: i64 = 35 * 86_400;

/// What the first release stored of a run, as far as it matters here.
#[derive(Deserialize)]
struct Run {
    attempt: String,
    done: bool,
    allowed: Allowed,
    charges: Vec<(String, i64)>,
}

#[derive(Deserialize)]
struct Allowed {
    service: Option<String>,
    hash: Option<String>,
}

/// What the runs of the services have added to their counters, by the counters' keys.
#[derive(Default)]
struct Tally {
    all: BTreeMap<String, i64>,
    /// By the runs that the agent's ledger has not counted.
    missed: BTreeMap<String, i64>,
}

/// Adds to the agent's ledger, once, what only the services on this store have counted.
pub async fn gather_counts(io: &Io) -> Result<(), Fault> {
    if io.get([DONE]).await? != [None] {
        return Ok(());
    }
    let mut tally = Tally::default();
    let mut after = None;
    loop {
        let rows = io.read(Read::Range { prefix: "run/service:".into(), after, limit: PAGE_ROWS }).await?;
        for row in &rows {
            tally.take(io, row).await?;
        }
        after = rows.last().map(|row| row.key.clone());
        if after.is_none() {
            break;
        }
    }
    let mut amounts = BTreeMap::<String, i64>::new();
    for Row { key, value } in if tally.missed.is_empty() { Vec::new() } else { io.list("count/service:").await? } {
        *amounts.entry(in_agents_ledger(&key)).or_default() += tally.missed_of(&key, decode(&value)?);
    }
    let adds = amounts.into_iter().filter(|&(_, amount)| amount > 0).map(|(key, amount)| {
        let has_window = ["day", "week", "month"].iter().any(|every| key.contains(&format!("%2F{every}%2F")));
        Write::Add { key, amount, max: None, until: has_window.then(|| io.now() + LONGEST_WINDOW) }
    });
    // If this is refused, another process has just done the same.
    io.apply(adds.chain([Write::insert(DONE.into(), String::new(), Keep::Indefinitely)])).await.map(drop)
}

impl Tally {
    async fn take(&mut self, io: &Io, row: &Row) -> Result<(), Fault> {
        let Run { done, allowed, charges, .. } = decode(&row.value)?;
        let Some((service, hash)) = allowed.service.zip(allowed.hash) else { return Ok(()) };
        let id = key(&[&service, &hash]);
        let [run, lease] = ["run", "lease"].map(|table| key(&[table, AGENT_LEDGER, &id]));
        let twin = io.load::<Run>(&run).await?;
        if twin.is_none() {
            // With its own run, the agent's ledger knows a retry of this commit, and a doubt about it is settled there too.
            let own: Vec<_> = charges.iter().map(|(counter, amount)| (in_agents_ledger(counter), *amount)).collect();
            let copy =
                decode::<Object>(&row.value)?.with("ledger", AGENT_LEDGER).with("id", id).with("attempt", COPIED);
            let copy = copy
                .with("charges", json::to_value(&own)?)
                .with("alias", Value::Null)
                .with("twin", Value::Null)
                .with("record", Value::Null);
            let lapsed = (!done).then(|| Write::put(lease, "0".into(), Keep::Indefinitely));
            io.apply(lapsed.into_iter().chain([Write::insert(
                run,
                Value::from(copy).to_compact(),
                Keep::Indefinitely,
            )]))
            .await?;
        }
        for (counter, amount) in charges {
            if twin.as_ref().is_none_or(|twin| twin.attempt == COPIED) {
                *self.missed.entry(counter.clone()).or_default() += amount;
            }
            *self.all.entry(counter).or_default() += amount;
        }
        Ok(())
    }

    /// How much of a service's counter the agent's ledger lacks. What no run added was carried over from an earlier grant
    /// or key, and as much of that is lacking as the missed runs on other counters can account for.
    fn missed_of(&self, counter: &str, total: i64) -> i64 {
        let of = |totals: &BTreeMap<String, i64>| totals.get(counter).copied().unwrap_or(0);
        let carried = total - of(&self.all);
        let ledger = counter.rsplit_once('/').map_or("", |(ledger, _)| ledger);
        let is_kin = |other: &&String| *other != counter && other.starts_with(ledger) && kind(other) == kind(counter);
        let elsewhere = || self.missed.iter().filter(|(other, _)| is_kin(other)).map(|(_, amount)| amount).sum();
        (of(&self.missed) + if carried > 0 { carried.min(elsewhere()) } else { 0 }).min(total)
    }
}

/// A meter's counter without its signer, and nothing for a `spend`: what stays the same when a total is carried over.
fn kind(counter: &str) -> Option<&str> {
    counter.rsplit('/').next()?.split_once("%2F").map(|(_, rest)| rest)
}

fn in_agents_ledger(counter: &str) -> String {
    prefix(&["count", AGENT_LEDGER]) + counter.rsplit('/').next().unwrap_or_default()
}
