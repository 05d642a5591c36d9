//! SQLite's statements. One writer runs at a time, so a batch simply checks its guards and then writes.

use std::sync::LazyLock;

use crate::limits::STORE_WAIT_SECONDS;
use crate::sql::guard::Guard;
use crate::sql::open::Setup;
use crate::sql::read::Reads;
use crate::sql::{Plan, Statement, number, text};
use crate::store::{Batch, Keep, LogEntry, SWEEP_ROWS, Write};

macro_rules! find {
    ($stage:literal) => {
        concat!(
            "SELECT '",
            $stage,
            "' AS key, CASE
                WHEN EXISTS (SELECT 1 FROM sqlite_master WHERE name = 'parley_version') THEN 'ours'
                WHEN EXISTS (SELECT 1 FROM sqlite_master) OR (SELECT * FROM pragma_application_id) THEN 'foreign'
                ELSE 'empty' END AS value"
        )
    };
}

macro_rules! version {
    ($stage:literal) => {
        concat!("SELECT '", $stage, "' AS key, CAST(coalesce(max(version), 0) AS TEXT) AS value FROM parley_version")
    };
}

const ENTRIES: &str = include_str!("schema/sqlite-entries.sql");
const LOG: &str = include_str!("schema/sqlite-log.sql");

static BUSY_TIMEOUT: LazyLock<String> =
    LazyLock::new(|| format!("PRAGMA busy_timeout = {}", STORE_WAIT_SECONDS * 1000));

pub(crate) static SETUP: Setup = Setup {
    // On macOS, only `fullfsync` reaches the disk.
    connect: || vec![&BUSY_TIMEOUT, "PRAGMA synchronous = FULL", "PRAGMA fullfsync = ON"],
    library: Some("SELECT 'library' AS key, sqlite_version() AS value"),
    find: find!("found"),
    lock: || vec!["BEGIN IMMEDIATE"],
    find_locked: find!("locked"),
    schema: &[include_str!("schema/sqlite-rows.sql"), ENTRIES, LOG],
    migrations: &[&[ENTRIES, include_str!("schema/sqlite-from-1.sql"), LOG]],
    version: version!("version"),
    version_locked: version!("locked version"),
    ready: &["PRAGMA journal_mode = WAL", "PRAGMA journal_size_limit = 67108864", "PRAGMA temp_store = MEMORY"],
    foreign: "the file is another program's database; give Parley a file of its own",
};

macro_rules! phrase {
    () => {
        "(SELECT id FROM parley_phrases WHERE text = ?)"
    };
}

#[rustfmt::skip]
macro_rules! log {
    ($index:literal, $agent:expr, $order:literal) => {
        concat!(
            "SELECT CAST(number AS TEXT) AS key, head || (SELECT text FROM parley_phrases WHERE id = middle) || tail AS value
            FROM parley_entries INDEXED BY ", $index, "
            WHERE principal = ", phrase!(), $agent, " AND at >= ? AND at < ?
              AND number >= (SELECT max(number, CAST(? AS INTEGER)) FROM parley_entries
                  WHERE principal = ", phrase!(), " AND latest >= ? ORDER BY latest, number LIMIT 1)
              AND number <= (SELECT min(number, CAST(? AS INTEGER)) FROM parley_entries
                  WHERE principal = ", phrase!(), " AND latest < CAST(? AS INTEGER)
                      + (SELECT lateness FROM parley_entries WHERE principal = ", phrase!(), " ORDER BY number DESC LIMIT 1)
                  ORDER BY latest DESC, number DESC LIMIT 1)
            ORDER BY number ", $order, " LIMIT CAST(? AS INTEGER)"
        )
    };
    ($index:literal, $agent:expr) => {
        [log!($index, $agent, "ASC"), log!($index, $agent, "DESC")]
    };
}

// With a bare `LIMIT ?`, SQLite would compile the statement again for every use.
pub(crate) const READS: Reads = Reads {
    // `IN` would build a temporary index on every read.
    keys: "SELECT stored.key AS key, stored.value AS value
           FROM json_each(?) AS wanted CROSS JOIN parley_rows AS stored ON stored.key = wanted.value",
    range: "SELECT key, value FROM parley_rows WHERE key >= ? AND key < ? ORDER BY key LIMIT CAST(? AS INTEGER)",
    log: [log!("parley_entries_by_number", ""), log!("parley_entries_by_agent", concat!(" AND agent = ", phrase!()))],
};

/// A counter's total, or null if the value is not one.
macro_rules! total {
    () => {
        "CASE WHEN length(value) BETWEEN 1 AND 16 AND value NOT GLOB '*[^0-9]*' THEN CAST(value AS INTEGER) END"
    };
}

const ABSENT: &str = "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM parley_rows WHERE key = ?)";
const EQUALS: &str = "SELECT 1 FROM parley_rows WHERE key = ? AND value = ?";
const ROOM: &str =
    concat!("SELECT 1 WHERE coalesce((SELECT ", total!(), " FROM parley_rows WHERE key = ?), 0) <= CAST(? AS INTEGER)");

const PUT: &str = "INSERT INTO parley_rows VALUES (?, ?, ?, ?) ON CONFLICT (key) DO UPDATE
    SET value = excluded.value, keep_until = excluded.keep_until, permanent = excluded.permanent";
const DELETE: &str = "DELETE FROM parley_rows WHERE key = ?";
// `max` is null if either time is, which is what "later than any" needs.
const ADD: &str = concat!(
    "INSERT INTO parley_rows (value, keep_until, key) VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET value = ",
    total!(),
    " + CAST(excluded.value AS INTEGER), keep_until = max(keep_until, excluded.keep_until)"
);
const SUBTRACT: &str = concat!(
    "UPDATE parley_rows SET value = max(0, ",
    total!(),
    " + CAST(? AS INTEGER)), keep_until = max(keep_until, CAST(? AS INTEGER)) WHERE key = ?"
);
const SWEEP: &str = "DELETE FROM parley_rows
    WHERE rowid IN (SELECT rowid FROM parley_rows WHERE keep_until <= ? ORDER BY keep_until LIMIT CAST(? AS INTEGER))";
const APPEND: &str = "INSERT INTO parley_log (principal, agent, at, entry) VALUES (?, ?, ?, ?)";

pub(crate) fn apply(batch: &Batch) -> Plan {
    Plan {
        guards: batch.writes.iter().filter_map(guard).collect(),
        writes: batch.writes.iter().filter_map(write).chain(batch.log.iter().map(append)).collect(),
    }
}

fn guard(write: &Write) -> Option<Statement> {
    let key = text(write.key()?);
    Some(match Guard::of(write)? {
        Guard::Absent => Statement { sql: ABSENT, params: vec![key] },
        Guard::Equals(value) => Statement { sql: EQUALS, params: vec![key, text(value)] },
        Guard::Room(room) => Statement { sql: ROOM, params: vec![key, number(room)] },
    })
}

fn write(write: &Write) -> Option<Statement> {
    Some(match write {
        Write::Check { .. } => return None,
        Write::Put { key, value, keep, .. } => {
            let until = if let Keep::Until(until) = keep { number(*until) } else { None };
            Statement { sql: PUT, params: vec![text(key), text(value), until, number(*keep == Keep::Permanently)] }
        }
        Write::Delete { key, .. } => Statement { sql: DELETE, params: vec![text(key)] },
        Write::Add { key, amount, until, .. } => Statement {
            sql: if *amount < 0 { SUBTRACT } else { ADD },
            params: vec![number(*amount), until.and_then(number), text(key)],
        },
        Write::Sweep { now } => Statement { sql: SWEEP, params: vec![number(*now), Some(SWEEP_ROWS.to_string())] },
    })
}

fn append(entry: &LogEntry) -> Statement {
    let params = vec![text(&entry.principal), entry.agent.clone(), number(entry.at), text(&entry.text)];
    Statement { sql: APPEND, params }
}
