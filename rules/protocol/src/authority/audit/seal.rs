//! Checkpoints, and the export that they run through. Both work a batch at a time, in flat memory.

use parley_protocol_core::PublicKey;
use parley_protocol_core::json::MAX_SAFE_INTEGER;
use serde::{Deserialize, Serialize};

use super::{HEADER, Mark, PAGE_BYTES, chained, entry_line, signed_line};
use crate::authority::records::{row, rows};
use crate::authority::{ATTEMPTS, Authority};
use crate::store::{Keep, LogQuery, Read, Row, Write, contended, decode, encode, prefix};
use crate::{Fault, Io};

/// The most entries under one checkpoint, and in one chunk of an export.
const BATCH: u32 = 500;

/// The input of `export`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exporting {
    /// Whose log.
    pub principal: PublicKey,
    /// The `next` of the chunk before, or 0.
    #[serde(default)]
    pub after: i64,
}

/// A piece of an export.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Chunk {
    /// Whole lines, each with its line end.
    pub lines: String,
    /// How many entries have now been exported, unless this chunk ends with the seal.
    pub next: Option<i64>,
}

fn checkpoint_row(principal: PublicKey, entries: i64) -> String {
    row("checkpoint", principal, &[&format!("{entries:016}")])
}

async fn entries_after(io: &Io, principal: PublicKey, past: i64) -> Result<Vec<Row>, Fault> {
    io.read(Read::Log(LogQuery {
        principal: principal.to_string(),
        past: Some(past),
        limit: BATCH,
        ..LogQuery::default()
    }))
    .await
}

/// The latest checkpoint, and its row as it was read.
async fn latest(io: &Io, principal: PublicKey) -> Result<(Mark, Option<String>), Fault> {
    let [seen] = io.get([&row("sealed", principal, &[])]).await?;
    let start = || Mark { aud: principal, entries: 0, hash: String::new(), previous: 0 };
    Ok((seen.as_deref().map(decode).transpose()?.unwrap_or_else(start), seen))
}

impl Authority {
    /// Signs a checkpoint over the next batch of entries, if there are any. It says whether that was the last of them.
    pub(crate) async fn seal_batch(&self, io: &Io, principal: PublicKey) -> Result<(Mark, bool), Fault> {
        for _ in 0..ATTEMPTS {
            let (before, seen) = latest(io, principal).await?;
            let batch = entries_after(io, principal, before.entries).await?;
            if batch.is_empty() {
                return Ok((before, true));
            }
            let hash = batch.iter().fold(before.hash, |hash, row| chained(&hash, &entry_line(&row.key, &row.value)));
            let mark =
                Mark { aud: principal, entries: before.entries + batch.len() as i64, hash, previous: before.entries };
            let statement = self.sign("checkpoint", &mark, io.now(), MAX_SAFE_INTEGER)?;
            let key = row("sealed", principal, &[]);
            let writes = [
                Write::insert(checkpoint_row(principal, mark.entries), statement, Keep::Permanently),
                Write::Put { key, value: encode(&mark)?, keep: Keep::Indefinitely, expect: seen.into() },
            ];
            if io.apply(writes).await? {
                return Ok((mark, batch.len() < BATCH as usize));
            }
        }
        Err(contended())
    }

    /// Brings every person's log under a checkpoint. A server does this now and then.
    pub async fn seal_all(&self, io: &Io) -> Result<(), Fault> {
        let people = prefix(&["person"]);
        let mut after = None;
        loop {
            let page = io.read(Read::Range { prefix: people.clone(), after, limit: BATCH }).await?;
            for principal in page.iter().filter_map(|row| row.key[people.len()..].parse().ok()) {
                while !self.seal_batch(io, principal).await?.1 {}
            }
            let Some(last) = page.into_iter().next_back() else { return Ok(()) };
            after = Some(last.key);
        }
    }

    pub(crate) async fn export(&self, io: &Io, &Exporting { principal, after }: &Exporting) -> Result<Chunk, Fault> {
        let after = after.clamp(0, MAX_SAFE_INTEGER);
        let mut sealed = latest(io, principal).await?.0;
        let mut is_last = false;
        if sealed.entries <= after + i64::from(BATCH) {
            (sealed, is_last) = self.seal_batch(io, principal).await?;
        }
        let prefix = rows("checkpoint", principal, &[]);
        let past = Some(checkpoint_row(principal, after));
        let mut checkpoints = io.read(Read::Range { prefix, after: past, limit: BATCH }).await?.into_iter().peekable();
        let mut next_checkpoint = checkpoints.peek().and_then(covered);
        let mut lines = if after == 0 { format!("{HEADER}\n") } else { String::new() };
        let mut reached = after;
        for entry in entries_after(io, principal, after).await? {
            if reached >= sealed.entries || lines.len() > PAGE_BYTES {
                break;
            }
            reached += 1;
            lines += &(entry_line(&entry.key, &entry.value) + "\n");
            if let Some(checkpoint) = checkpoints.next_if(|_| next_checkpoint == Some(reached)) {
                lines += &(signed_line("checkpoint", &checkpoint.value) + "\n");
                next_checkpoint = checkpoints.peek().and_then(covered);
            }
        }
        // With no entry to give, the log has lost rows. The seal then shows it.
        if reached > after && !(is_last && reached >= sealed.entries) {
            return Ok(Chunk { lines, next: Some(reached) });
        }
        let seal = self.sign("export", &Mark { previous: sealed.entries, ..sealed }, io.now(), MAX_SAFE_INTEGER)?;
        Ok(Chunk { lines: lines + &signed_line("seal", &seal) + "\n", next: None })
    }
}

fn covered(checkpoint: &Row) -> Option<i64> {
    checkpoint.key.rsplit('/').next()?.parse().ok()
}
