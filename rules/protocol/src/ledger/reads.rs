//! The log of reads. They are written in batches, so that no read waits for the disk.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{AuditEntry, Judgement, Ledger};
use crate::store::{Batch, LogEntry};
use crate::{Fault, Io};

/// How long reads gather before they are written, in milliseconds.
const GATHER_MS: u32 = 200;
/// After this many seconds, the task that was to write them is taken to have been dropped.
const ABANDONED_SECONDS: u64 = 2;

#[derive(Debug, Default)]
pub(crate) struct Reads(Mutex<Unwritten>);

#[derive(Debug, Default)]
struct Unwritten {
    entries: Vec<LogEntry>,
    /// When a task took on writing them.
    claimed: Option<i64>,
}

impl Reads {
    pub(crate) fn note(&self, ledger: &Ledger, allowed: &Judgement, now: i64) -> Result<(), Fault> {
        if let Some(entry) = AuditEntry::of(ledger.name(), allowed, None, now) {
            self.unwritten().entries.push(entry.then("read", None, now).to_log()?);
        }
        Ok(())
    }

    /// Writes what has been noted, unless another task is about to.
    pub(crate) async fn write(&self, io: &Io) {
        if !self.claim(io.now()) {
            return;
        }
        io.sleep(GATHER_MS).await;
        let log = self.take();
        while !log.is_empty() && io.apply(Batch { writes: Vec::new(), log: log.clone() }).await.is_err() {
            io.sleep(1000).await;
        }
    }

    /// What has been noted, for a caller that writes it at once.
    pub(crate) fn take(&self) -> Vec<LogEntry> {
        std::mem::take(&mut *self.unwritten()).entries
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
