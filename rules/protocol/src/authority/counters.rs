//! The counters of all the ledgers in the store, for showing budgets and for carrying them over.

use std::collections::BTreeMap;

use crate::store::{Read, decode, key, prefix};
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
