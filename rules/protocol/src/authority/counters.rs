//! The counters of all the ledgers in the store, for showing budgets and for carrying them over.

use std::collections::BTreeMap;

use parley_protocol_core::{Action, Allowance, Grant, terms};

use crate::store::{Read, Write, decode, key, prefix};
use crate::{Fault, Io};

/// The ledgers that have counted anything, each as what its counters' keys start with.
pub(crate) struct Ledgers(Vec<String>);

/// One of them.
#[derive(Clone, Copy)]
pub(crate) struct Counters<'a>(&'a str);

impl Counters<'_> {
    pub(crate) fn key(self, counter: &str) -> String {
        format!("{}{}", self.0, key(&[counter]))
    }

    /// The rows of a budget that is counted for each value, by the value's digest.
    pub(crate) async fn values(self, io: &Io, counter: &str) -> Result<BTreeMap<String, i64>, Fault> {
        let start = self.key(&format!("{counter}/"));
        io.list(&start).await?.iter().map(|row| Ok((row.key[start.len()..].into(), decode(&row.value)?))).collect()
    }

    /// A guard that holds until the grant, or a delegation of it, starts a counter here.
    pub(crate) async fn no_new_counter(self, io: &Io, grant: &Grant) -> Result<Write, Fault> {
        let key = format!("counters{}{}", self.0.strip_prefix("count").unwrap_or_default(), key(&[grant.id()]));
        let [made] = io.get([&key]).await?;
        Ok(Write::Check { key, expect: made.into() })
    }

    pub(crate) fn is_named(self, name: &str) -> bool {
        self.0 == prefix(&["count", name])
    }
}

impl Ledgers {
    /// One read a ledger, however many counters it has.
    pub(crate) async fn load(io: &Io) -> Result<Self, Fault> {
        let all = prefix(&["count"]);
        let mut starts = Vec::<String>::new();
        loop {
            let after = starts.last().map(|start| format!("{start}~"));
            let next = io.read(Read::Range { prefix: all.clone(), after, limit: 1 }).await?;
            match next.first().and_then(|row| row.key.rsplit_once('/')) {
                Some((start, _)) if starts.last().is_none_or(|last| *last != format!("{start}/")) => {
                    starts.push(format!("{start}/"));
                }
                _ => return Ok(Self(starts)),
            }
        }
    }

    /// The same, with these ledgers even if they are still empty.
    pub(crate) fn including(mut self, names: &[&str]) -> Self {
        self.0.extend(names.iter().map(|name| prefix(&["count", name])));
        self.0.sort();
        self.0.dedup();
        self
    }

    /// Each ledger.
    pub(crate) fn each(&self) -> impl Iterator<Item = Counters<'_>> {
        self.0.iter().map(|start| Counters(start))
    }

    /// The key of `counter` in each ledger. Given a counter's start, it gives the keys' starts.
    pub(crate) fn keys(&self, counter: &str) -> Vec<String> {
        self.each().map(|ledger| ledger.key(counter)).collect()
    }

    /// The counter's total in each ledger that has it, by the ledger's name.
    pub(crate) async fn totals(&self, io: &Io, counter: &str) -> Result<BTreeMap<String, i64>, Fault> {
        let rows = io.read(Read::Keys(self.keys(counter))).await?;
        let name = |key: &str| key.split('/').nth(1).unwrap_or_default().to_owned();
        rows.iter().map(|row| Ok((name(&row.key), decode(&row.value)?))).collect()
    }
}

/// The grant's budgets as `action` meets them at some time, each as far used as any ledger in this store has it.
pub async fn counted(io: &Io, grant: &Grant, action: &Action, at: i64) -> Result<Vec<(Allowance, i64)>, Fault> {
    let ledgers = Ledgers::load(io).await?;
    let mut all = Vec::new();
    for allowance in terms::allowances_of(grant, action, at) {
        let used = ledgers.totals(io, &allowance.counter).await?.into_values().max().unwrap_or(0);
        all.push((allowance, used));
    }
    Ok(all)
}

/// The highest total of one counter in the ledgers of this store.
pub async fn used(io: &Io, counter: &str) -> Result<i64, Fault> {
    Ok(Ledgers::load(io).await?.totals(io, counter).await?.into_values().max().unwrap_or(0))
}
