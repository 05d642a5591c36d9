//! The audit log: listing it, sealing it under signed checkpoints, exporting it, and verifying an export offline.
//!
//! An export is JSON lines: a header, each entry as `{"n", "entry"}`, a `{"checkpoint"}` after the last entry of each
//! batch, and one `{"seal"}` at the end. The entries are one hash chain, and every signed line names the one before.

mod actions;
mod history;
mod seal;
mod verify;

use crate::ledger::AuditEntry;
use crate::store::{LogQuery, Read, decode};
use crate::{Fault, Io, digest};
use parley_protocol_core::PublicKey;
use serde::{Deserialize, Serialize};

pub use actions::Actions;
pub use history::History;
pub use seal::{Chunk, Exporting};
pub use verify::{MAX_LINE_BYTES, Summary, Verifier};

/// Every event that a log can have.
#[rustfmt::skip]
pub const EVENTS: [&str; 36] = [
    "allowed", "denied", "approval_required", "read", "done", "released", "in_doubt", "approved", "refused",
    "forgotten",
    "paused", "resumed", "restricted", "unrestricted", "revoked", "compromised", "grant_revoked", "permission_revoked",
    "disconnected", "reconnected", "payments_off", "payments_on",
    "agent_created", "granted", "delegated", "agent_replaced", "clearance_withdrawn",
    "enrolled", "vouched", "unvouched", "verified", "paired", "watchdog_named", "key_rotated",
    "channel_added", "channel_removed",
];

/// An export's first line. Every later version keeps these two fields there.
const HEADER: &str = r#"{"format":"parley-audit","version":1}"#;

const PAGE_ENTRIES: u32 = 200;
/// Escaped again in a reply, this still fits in a frame.
const PAGE_BYTES: usize = 300 << 10;
/// How many entries one call looks through for those that a filter wants.
const SCAN_ENTRIES: u32 = 2000;

/// The input of `audit`: which entries to list, the newest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Filter {
    /// Whose log.
    pub principal: PublicKey,
    /// Only this agent's.
    pub agent: Option<PublicKey>,
    /// Only at this service.
    pub service: Option<String>,
    /// Only these events, if any are given.
    #[serde(default)]
    pub events: Vec<String>,
    /// Only at or after this time.
    pub since: Option<i64>,
    /// Only before this time.
    pub until: Option<i64>,
    /// Only entries with lower numbers: the `next` of the page before.
    pub before: Option<i64>,
    /// The most to return, up to 200.
    pub limit: Option<u32>,
}

impl Filter {
    /// All of one principal's log.
    pub const fn of(principal: PublicKey) -> Self {
        Self {
            principal,
            agent: None,
            service: None,
            events: Vec::new(),
            since: None,
            until: None,
            before: None,
            limit: None,
        }
    }

    fn wants(&self, entry: &AuditEntry) -> bool {
        (self.service.is_none() || self.service == entry.service)
            && (self.events.is_empty() || self.events.contains(&entry.event))
    }
}

/// An entry and its place in the log, from 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Numbered {
    /// Its number.
    pub n: i64,
    /// What happened.
    pub entry: AuditEntry,
}

impl Numbered {
    /// The entry with the number `n`.
    pub const fn new(n: i64, entry: AuditEntry) -> Self {
        Self { n, entry }
    }
}

/// Some entries. A page may be short, even empty, and still have a `next`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Page {
    /// The newest first.
    pub entries: Vec<Numbered>,
    /// The `before` of the next page, if there may be one.
    pub next: Option<i64>,
}

pub(crate) async fn list(io: &Io, filter: &Filter) -> Result<Page, Fault> {
    let wanted = filter.limit.unwrap_or(50).clamp(1, PAGE_ENTRIES);
    let scanned = if filter.service.is_none() && filter.events.is_empty() { wanted } else { SCAN_ENTRIES };
    let query = LogQuery {
        principal: filter.principal.to_string(),
        agent: filter.agent.map(|agent| agent.to_string()),
        since: filter.since,
        until: filter.until,
        past: filter.before,
        newest_first: true,
        limit: scanned,
    };
    let mut entries = Vec::new();
    let mut bytes = 0;
    for (count, row) in (1..).zip(io.read(Read::Log(query)).await?) {
        let n = decode(&row.key)?;
        let entry = decode(&row.value)?;
        if filter.wants(&entry) {
            bytes += row.value.len();
            entries.push(Numbered { n, entry });
        }
        if count == scanned || entries.len() == wanted as usize || bytes > PAGE_BYTES {
            return Ok(Page { entries, next: (n > 1).then_some(n) });
        }
    }
    Ok(Page { entries, next: None })
}

/// The body of a `checkpoint`, and of the `export` statement that seals an export.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mark {
    /// The principal.
    aud: PublicKey,
    /// How many entries it covers, from the first.
    entries: i64,
    /// The chain's hash after them.
    hash: String,
    /// How many entries the checkpoint before it covers.
    previous: i64,
}

/// The chain's hash after one more line. It starts as the empty string.
fn chained(hash: &str, line: &str) -> String {
    digest(&[hash, "\n", line].concat())
}

fn entry_line(number: impl std::fmt::Display, entry: &str) -> String {
    format!(r#"{{"n":{number},"entry":{entry}}}"#)
}

fn signed_line(kind: &str, statement: &str) -> String {
    format!(r#"{{"{kind}":"{statement}"}}"#)
}
