//! The log of reads. They are written in batches, so that no read waits for the disk.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Io;
use crate::store::{Batch, LogEntry};

/// How long reads gather before they are written, in milliseconds.
const GATHER_MS: u32 = 200;
/// After this many seconds, the task that was to write them is taken to have been dropped.
const ABANDONED_SECONDS: u64 = 2;

#[derive(Debug, Default)]
pub(super) struct Reads(Mutex<Unwritten>);

#[derive(Debug, Default)]
struct Unwritten {
    entries: Vec<LogEntry>,
    /// When a task took on writing them.
    claimed: Option<i64>,
}

impl Reads {
    pub(super) fn note(&self, entry: LogEntry) {
        self.unwritten().entries.push(entry);
    }

    /// Writes what has been noted, unless another task is about to.
    pub(super) async fn write(&self, io: &Io) {
        if !self.claim(io.now()) {
            return;
        }
        io.sleep(GATHER_MS).await;
        let log = std::mem::take(&mut *self.unwritten()).entries;
        while !log.is_empty() && io.apply(Batch { writes: Vec::new(), log: log.clone() }).await.is_err() {
            io.sleep(1000).await;
        }
    }

    fn claim(&self, now: i64) -> bool {
        let mut unwritten = self.unwritten();
        let is_free = !unwritten.entries.is_empty()
            && unwritten.claimed.is_none_or(|since| now.abs_diff(since) > ABANDONED_SECONDS);
        if is_free {
            unwritten.claimed = Some(now);
        }
        is_free
    }

    fn unwritten(&self) -> MutexGuard<'_, Unwritten> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
