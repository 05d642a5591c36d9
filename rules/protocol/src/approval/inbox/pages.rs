//! Listing the requests that wait.

use std::collections::BTreeMap;

use parley_protocol_core::PublicKey;

use super::{Entry, State, entry_key, has_run};
use crate::ledger::standing;
use crate::store::{Read, decode, prefix};
use crate::{Fault, Io};

/// A page of requests ends before it passes this length, unless it has only one.
const PAGE_BYTES: usize = 512 << 10;
/// How many rows are read at once. Each may be as long as a frame.
const ROWS_AT_ONCE: u32 = 16;

/// What waits for the principal and is neither expired, revoked nor overtaken, verified, the oldest first. A page has the requests
/// with the next ids `after` the greatest of the page before, and the last one is empty.
pub async fn page(io: &Io, principal: PublicKey, after: Option<&str>) -> Result<Vec<Entry>, Fault> {
    let prefix = prefix(&["inbox", &principal.to_string()]);
    let mut after = after.map(|id| entry_key(principal, id));
    let mut entries = Vec::new();
    let mut bytes = 0;
    let mut revoked = BTreeMap::new();
    'rows: loop {
        let rows = io.read(Read::Range { prefix: prefix.clone(), after, limit: ROWS_AT_ONCE }).await?;
        after = rows.last().filter(|_| rows.len() == ROWS_AT_ONCE as usize).map(|row| row.key.clone());
        for row in rows {
            if bytes > 0 && bytes + row.value.len() > PAGE_BYTES {
                break 'rows;
            }
            let entry: Entry = decode(&row.value)?;
            let is_open = entry.state == State::Waiting && io.now() < entry.request.consent.expires;
            let Some(grant) = is_open.then(|| entry.verify().ok()).flatten() else { continue };
            if !revoked.contains_key(grant.chain_id()) {
                revoked.insert(grant.chain_id().to_owned(), standing::is_revoked_here(io, &grant).await?);
            }
            if revoked.get(grant.chain_id()) == Some(&false) && !has_run(io, &entry).await? {
                bytes += row.value.len();
                entries.push(entry);
            }
        }
        if after.is_none() {
            break;
        }
    }
    entries.sort_by(|a, b| (a.filed, &a.id).cmp(&(b.filed, &b.id)));
    Ok(entries)
}

/// What `keep` makes of each request on all those pages, the oldest first. Only one page is held at a time.
pub async fn waiting<T>(io: &Io, principal: PublicKey, keep: impl FnMut(Entry) -> T) -> Result<Vec<T>, Fault> {
    let mut pages = Pages::new(keep);
    while pages.take(page(io, principal, pages.after().as_deref()).await?) {}
    Ok(pages.finish())
}

/// Gathers the pages of an inbox.
pub struct Pages<T, F> {
    keep: F,
    kept: Vec<(i64, T)>,
    after: Option<String>,
}

impl<T, F: FnMut(Entry) -> T> Pages<T, F> {
    /// It will keep only what `keep` makes of each request.
    pub fn new(keep: F) -> Self {
        Self { keep, kept: Vec::new(), after: None }
    }

    /// What to ask for the next page with.
    pub fn after(&self) -> Option<String> {
        self.after.clone()
    }

    /// Takes a page, and says whether there may be another.
    pub fn take(&mut self, mut page: Vec<Entry>) -> bool {
        page.retain(|entry| Some(&entry.id) > self.after.as_ref());
        self.after = page.iter().map(|entry| entry.id.clone()).max();
        self.kept.extend(page.into_iter().map(|entry| (entry.filed, (self.keep)(entry))));
        self.after.is_some()
    }

    /// All that was kept, the oldest first.
    pub fn finish(mut self) -> Vec<T> {
        self.kept.sort_by_key(|&(filed, _)| filed);
        self.kept.into_iter().map(|(_, kept)| kept).collect()
    }
}
