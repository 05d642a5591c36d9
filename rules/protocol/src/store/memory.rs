//! The store that lives in memory: for tests, and the plainest statement of the contract.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use super::{Batch, Expect, Keep, LogEntry, LogQuery, MAX_NUMBER, Read, Row, SWEEP_ROWS, Write};

/// A store that is lost when it is dropped.
///
/// ```
/// use parley_protocol_machines::store::{Batch, Memory, Read, Write};
///
/// let mut store = Memory::default();
/// let spend = Batch::from([Write::Add { key: "spent".into(), amount: 60, max: Some(100), until: None }]);
/// assert_eq!(store.apply(&spend), Ok(true));
/// assert_eq!(store.apply(&spend), Ok(false));
/// assert_eq!(store.read(&Read::Keys(vec!["spent".into()]))[0].value, "60");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Memory {
    rows: BTreeMap<String, Stored>,
    /// The rows that expire, soonest first.
    expiring: BTreeSet<(i64, String)>,
    logs: BTreeMap<String, Vec<LogEntry>>,
}

#[derive(Clone, Debug)]
struct Stored {
    value: String,
    keep: Keep,
}

impl Memory {
    /// Answers a read.
    pub fn read(&self, read: &Read) -> Vec<Row> {
        let row = |(key, stored): (&String, &Stored)| Row { key: key.clone(), value: stored.value.clone() };
        match read {
            Read::Keys(keys) => {
                let distinct = BTreeSet::from_iter(keys);
                distinct.into_iter().filter_map(|key| self.rows.get_key_value(key)).map(row).collect()
            }
            Read::Range { prefix, after, limit } => {
                let start = match after {
                    Some(after) if after >= prefix => Bound::Excluded(after),
                    _ => Bound::Included(prefix),
                };
                let rows = self.rows.range::<String, _>((start, Bound::Unbounded));
                rows.take_while(|(key, _)| key.starts_with(prefix)).take(*limit as usize).map(row).collect()
            }
            Read::Log(query) => self.read_log(query),
        }
    }

    /// Applies a batch, or answers `false` because a guard does not hold. An error changes nothing either.
    pub fn apply(&mut self, batch: &Batch) -> Result<bool, String> {
        batch.validate()?;
        if !batch.writes.iter().all(|write| self.allows(write)) {
            return Ok(false);
        }
        let mut changes = Vec::with_capacity(batch.writes.len());
        for write in &batch.writes {
            self.plan(write, &mut changes)?;
        }
        if changes.iter().any(|(key, _)| self.rows.get(key).is_some_and(|row| row.keep == Keep::Permanently)) {
            return Err("a permanent row cannot be changed or deleted".into());
        }
        for (key, row) in changes {
            self.set(key, row);
        }
        for entry in &batch.log {
            self.logs.entry(entry.principal.clone()).or_default().push(entry.clone());
        }
        Ok(true)
    }

    fn allows(&self, write: &Write) -> bool {
        match write {
            Write::Check { key, expect } | Write::Put { key, expect, .. } | Write::Delete { key, expect } => {
                match expect {
                    Expect::Any => true,
                    Expect::Absent => !self.rows.contains_key(key),
                    Expect::Equals(value) => self.rows.get(key).is_some_and(|row| row.value == *value),
                }
            }
            Write::Add { key, amount, max, .. } => {
                let total = self.rows.get(key).and_then(Stored::total).unwrap_or(0);
                *amount < 0 || total + amount <= max.unwrap_or(MAX_NUMBER).min(MAX_NUMBER)
            }
            Write::Sweep { .. } => true,
        }
    }

    /// Adds the rows that `write` sets or removes to `changes`.
    fn plan(&self, write: &Write, changes: &mut Vec<(String, Option<Stored>)>) -> Result<(), String> {
        match write {
            Write::Check { .. } => {}
            Write::Put { key, value, keep, .. } => {
                changes.push((key.clone(), Some(Stored { value: value.clone(), keep: *keep })));
            }
            Write::Delete { key, .. } => changes.push((key.clone(), None)),
            Write::Add { key, amount, until, .. } => {
                let (total, keep) = match (self.rows.get(key), *until) {
                    (None, _) if *amount < 0 => return Ok(()),
                    (None, until) => (Some(0), until.map_or(Keep::Indefinitely, Keep::Until)),
                    (Some(row @ Stored { keep: Keep::Until(own), .. }), Some(until)) => {
                        (row.total(), Keep::Until(until.max(*own)))
                    }
                    (Some(row), _) => (row.total(), Keep::Indefinitely),
                };
                let total = total.ok_or("a row that is not a counter cannot be added to")?;
                changes.push((key.clone(), Some(Stored { value: (total + amount).max(0).to_string(), keep })));
            }
            Write::Sweep { now } => {
                let expired = self.expiring.iter().take_while(|(until, _)| until <= now);
                changes.extend(expired.take(SWEEP_ROWS).map(|(_, key)| (key.clone(), None)));
            }
        }
        Ok(())
    }

    fn set(&mut self, key: String, row: Option<Stored>) {
        if let Some((key, Stored { keep: Keep::Until(until), .. })) = self.rows.remove_entry(&key) {
            self.expiring.remove(&(until, key));
        }
        if let Some(row) = row {
            if let Keep::Until(until) = row.keep {
                self.expiring.insert((until, key.clone()));
            }
            self.rows.insert(key, row);
        }
    }

    fn read_log(&self, query: &LogQuery) -> Vec<Row> {
        let log = self.logs.get(&query.principal).map_or(&[][..], Vec::as_slice);
        let count = |entries: i64| usize::try_from(entries.max(0)).map_or(log.len(), |entries| entries.min(log.len()));
        let wanted = |index: &usize| {
            let entry = &log[*index];
            (query.agent.is_none() || query.agent == entry.agent)
                && query.since.is_none_or(|since| entry.at >= since)
                && query.until.is_none_or(|until| entry.at < until)
        };
        let row = |index: usize| Row { key: (index + 1).to_string(), value: log[index].text.clone() };
        let limit = query.limit as usize;
        if query.newest_first {
            let end = query.past.map_or(log.len(), |past| count(past.saturating_sub(1)));
            (0..end).rev().filter(wanted).take(limit).map(row).collect()
        } else {
            (query.past.map_or(0, count)..log.len()).filter(wanted).take(limit).map(row).collect()
        }
    }
}

impl Stored {
    /// A counter is at most 16 digits.
    fn total(&self) -> Option<i64> {
        let digits = self.value.len() <= 16 && self.value.bytes().all(|byte| byte.is_ascii_digit());
        self.value.parse().ok().filter(|_| digits)
    }
}
