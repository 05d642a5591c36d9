//! What every store does: it reads rows, and applies a batch of guarded writes and log entries, all or none.
//!
//! Keys are printable ASCII, at most [`MAX_KEY_BYTES`] long, and ordered by their bytes. Values are text with no NUL.
//! A read sees every batch that had been applied when it began, and no part of a batch without the rest.

mod access;
mod key;
mod memory;
mod quota;
mod valid;

use serde::{Deserialize, Serialize};

pub(crate) use access::contended;
pub use access::{decode, encode};
pub(crate) use key::MAX_KEY_BYTES;
pub use key::{key, prefix};
pub use memory::Memory;
pub use quota::{charge_quota, over_quota};
pub(crate) use valid::MAX_NUMBER;

/// How many expired rows one [`Write::Sweep`] forgets at most.
pub const SWEEP_ROWS: usize = 1024;

/// A question to the store. Each is answered with [`Row`]s.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Read {
    /// The rows with these keys that exist, in any order. A row that has expired but is not yet swept exists.
    Keys(Vec<String>),
    /// The first `limit` rows whose keys start with `prefix` and come after `after`, in order.
    Range {
        /// What the keys start with.
        prefix: String,
        /// The last key of the page before.
        after: Option<String>,
        /// The most rows to return.
        limit: u32,
    },
    /// Entries of the log. A row's key is the entry's number in decimal, and its value is the entry's text.
    Log(LogQuery),
}

/// A page of one principal's log, whose entries are numbered 1, 2, 3… with no gap, in the order in which they were applied.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogQuery {
    /// Whose log.
    pub principal: String,
    /// Only this agent's entries.
    pub agent: Option<String>,
    /// Only entries at or after this time.
    pub since: Option<i64>,
    /// Only entries before this time.
    pub until: Option<i64>,
    /// The number of the last entry of the page before.
    pub past: Option<i64>,
    /// Whether the highest numbers come first.
    pub newest_first: bool,
    /// The most entries to return.
    pub limit: u32,
}

/// A key and its value. A counter's value is its total in decimal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    /// The key.
    pub key: String,
    /// The value.
    pub value: String,
}

/// Changes that are applied together, durably, or refused together because a guard does not hold.
///
/// Batches behave as if they ran one after another, also across processes, and also for a guard on a row that does
/// not exist yet. A batch names each key once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    /// The guarded writes.
    pub writes: Vec<Write>,
    /// What to append to the log, which nothing can change or delete.
    pub log: Vec<LogEntry>,
}

/// One part of a [`Batch`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Write {
    /// Changes nothing, and only guards the batch.
    Check { key: String, expect: Expect },
    /// Sets a row's value and how long it is kept.
    Put { key: String, value: String, keep: Keep, expect: Expect },
    /// Removes a row, if there is one.
    Delete { key: String, expect: Expect },
    /// Adds `amount` to a counter, which starts at zero. The batch is refused if the total would pass `max` or
    /// 2^53 − 1. A negative amount is never refused, stops at zero and creates no row. The row is kept until the
    /// later of `until` and its own time; `None` is later than any.
    Add { key: String, amount: i64, max: Option<i64>, until: Option<i64> },
    /// Forgets up to [`SWEEP_ROWS`] rows that were to be kept until `now` or earlier. It is alone in its batch.
    Sweep { now: i64 },
}

/// What must be true of a row before the batch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expect {
    /// Nothing.
    Any,
    /// There is no such row.
    Absent,
    /// It has this value.
    Equals(String),
}

impl From<Option<String>> for Expect {
    /// That the row is still as it was read.
    fn from(seen: Option<String>) -> Self {
        seen.map_or(Self::Absent, Self::Equals)
    }
}

/// How long a row is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    /// It may be swept from this time on.
    Until(i64),
    /// Until it is deleted.
    Indefinitely,
    /// The database itself refuses to update or delete it, and a batch that tries is a failure of the store.
    Permanently,
}

/// An entry for the log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogEntry {
    /// Whose log it goes in.
    pub principal: String,
    /// The agent that it concerns, if any.
    pub agent: Option<String>,
    /// When it happened.
    pub at: i64,
    /// What happened, as JSON.
    pub text: String,
}

impl Write {
    /// A put with no guard.
    pub fn put(key: String, value: String, keep: Keep) -> Self {
        Self::Put { key, value, keep, expect: Expect::Any }
    }

    /// A put of a row that must be new.
    pub fn insert(key: String, value: String, keep: Keep) -> Self {
        Self::Put { key, value, keep, expect: Expect::Absent }
    }

    /// A delete with no guard.
    pub fn delete(key: String) -> Self {
        Self::Delete { key, expect: Expect::Any }
    }
}

impl<W: IntoIterator<Item = Write>> From<W> for Batch {
    fn from(writes: W) -> Self {
        Self { writes: writes.into_iter().collect(), log: Vec::new() }
    }
}

impl Batch {
    /// The same batch, with an entry for the log.
    #[must_use]
    pub fn logging(mut self, entry: LogEntry) -> Self {
        self.log.push(entry);
        self
    }
}
