//! PostgreSQL's statements. A batch is one call of a function in the schema.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use parley_protocol_core::json::to_value;
use serde::Serialize;

use crate::limits::STORE_WAIT_SECONDS;
use crate::sql::guard::Guard;
use crate::sql::open::Setup;
use crate::sql::read::Reads;
use crate::sql::{Statement, number};
use crate::store::{Batch, Keep, SWEEP_ROWS, Write};

macro_rules! find {
    ($stage:literal) => {
        concat!(
            "SELECT '",
            $stage,
            "' AS key, CASE
                WHEN pg_is_in_recovery() THEN 'standby'
                WHEN current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII') THEN 'encoding'
                WHEN bool_or(relname = 'parley_version') THEN 'ours'
                WHEN count(*) > 0 THEN 'foreign'
                ELSE 'empty' END AS value
            FROM pg_class WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'parley')"
        )
    };
}

macro_rules! version {
    ($stage:literal) => {
        concat!("SELECT '", $stage, "' AS key, coalesce(max(version), 0)::text AS value FROM parley.parley_version")
    };
}

/// What goes round a read or a batch on PostgreSQL.
///
/// Send the beginning, the statement and the end without waiting, so that they take one round trip, and fail if any of
/// them does. Give the statement no name. Then nothing is left on the session, which a pooler may lend to others.
#[derive(Clone, Debug, Serialize)]
pub struct Transaction {
    /// Before a read.
    pub begin_read: String,
    /// Before a batch.
    pub begin_batch: String,
    /// After either.
    pub end: &'static str,
    /// For the text of a statement, one that runs many of them in one transaction, so that they share its round trip,
    /// its locks and its sync. It takes a JSON array of their parameters. Each row has a third column, `place`, which
    /// says whose it is, from 1.
    pub together: BTreeMap<&'static str, &'static str>,
    /// The classes of SQLSTATE that may be about only one of those: bad data, a constraint, a size and a trigger.
    /// Nothing has then changed, so the others can be run without it.
    pub blames_one: [&'static str; 4],
}

impl Transaction {
    /// The texts, which never change.
    pub fn get() -> &'static Self {
        static TEXTS: LazyLock<Transaction> = LazyLock::new(|| Transaction {
            // A standby, which may be behind, refuses this. A pooler can change servers under an open connection.
            begin_read: begin(" READ WRITE"),
            begin_batch: begin(""),
            end: "COMMIT",
            together: [(READS.keys, KEYS_TOGETHER), (READS.range, RANGES_TOGETHER), (APPLY, APPLY_TOGETHER)].into(),
            blames_one: ["22", "23", "54", "P0"],
        });
        &TEXTS
    }
}

// Every statement has an index made for it, which a plan cached while the tables were small must not forsake.
fn begin(access: &str) -> String {
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED{access}; SET LOCAL statement_timeout = '{STORE_WAIT_SECONDS}s'; \
         SET LOCAL idle_in_transaction_session_timeout = '{STORE_WAIT_SECONDS}s'; SET LOCAL enable_seqscan = off; \
         SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off; SET LOCAL jit = off; \
         SET LOCAL plan_cache_mode = force_generic_plan"
    )
}

pub(crate) static SETUP: Setup = Setup {
    connect: Vec::new,
    library: None,
    find: find!("found"),
    lock: || vec![&Transaction::get().begin_batch, "SELECT pg_advisory_xact_lock(1886548588, -1)"],
    find_locked: find!("locked"),
    schema: &[include_str!("schema/postgres.sql")],
    migrations: &[],
    version: version!("version"),
    version_locked: version!("locked version"),
    ready: &[],
    foreign: "the database's schema \"parley\" holds another program's tables; give Parley another database",
};

macro_rules! log {
    ($query:expr, $order:literal) => {
        concat!(
            "SELECT number::text AS key, entry AS value FROM parley.parley_log WHERE ",
            $query,
            " AND at >= $2::text::bigint AND at < $3::text::bigint
              AND number >= (SELECT greatest(number, $4::text::bigint) FROM parley.parley_log
                  WHERE principal = $1::text AND latest >= $2::text::bigint ORDER BY latest, number LIMIT 1)
              AND number <= (SELECT least(number, $5::text::bigint) FROM parley.parley_log
                  WHERE principal = $1::text AND latest < $3::text::bigint
                      + (SELECT lateness FROM parley.parley_log WHERE principal = $1::text ORDER BY number DESC LIMIT 1)
                  ORDER BY latest DESC, number DESC LIMIT 1)
            ORDER BY number ",
            $order,
            " LIMIT $6::text::bigint"
        )
    };
    ($query:literal) => {
        [log!($query, "ASC"), log!($query, "DESC")]
    };
}

pub(crate) const READS: Reads = Reads {
    keys: "SELECT key, value FROM parley.parley_rows
           WHERE key = ANY (ARRAY(SELECT jsonb_array_elements_text($1::text::jsonb)))",
    range: "SELECT key, value FROM parley.parley_rows WHERE key >= $1::text AND key < $2::text
            ORDER BY key LIMIT $3::text::bigint",
    // In an array, null equals null.
    log: [log!("principal = $1::text"), log!("ARRAY[principal, agent] = ARRAY[$1::text, $7::text] AND $7 IS NOT NULL")],
};

const APPLY: &str = "SELECT '' AS key, '' AS value WHERE parley.apply($1::text::jsonb, $2::text::jsonb)";
const SWEEP: &str = "SELECT '' AS key, '' AS value WHERE parley.sweep($1::text::bigint, $2::text::integer)";

const KEYS_TOGETHER: &str = "SELECT key, value, place::integer
    FROM jsonb_array_elements($1::text::jsonb) WITH ORDINALITY AS asked (params, place),
    LATERAL (SELECT key, value FROM parley.parley_rows
        WHERE key = ANY (ARRAY(SELECT jsonb_array_elements_text((params->>0)::jsonb))) OFFSET 0) AS found";
const RANGES_TOGETHER: &str = "SELECT key, value, place::integer
    FROM jsonb_array_elements($1::text::jsonb) WITH ORDINALITY AS asked (params, place),
    LATERAL (SELECT key, value FROM parley.parley_rows WHERE key >= params->>0 AND key < params->>1
        ORDER BY key LIMIT (params->>2)::bigint) AS found
    ORDER BY place, key";
// The locks of all the batches are taken first, in the order that `parley.apply` keeps, so groups cannot deadlock.
const APPLY_TOGETHER: &str = "WITH batch AS MATERIALIZED (
        SELECT (params->>0)::jsonb AS writes, (params->>1)::jsonb AS entries, place
        FROM jsonb_array_elements($1::text::jsonb) WITH ORDINALITY AS asked (params, place)
    ), locked AS MATERIALIZED (
        SELECT CASE WHEN shared THEN pg_advisory_xact_lock_shared(1886548588, id)
                    ELSE pg_advisory_xact_lock(1886548588, id) END
        FROM (SELECT parley.lock_of(name) AS id, bool_and(shared) AS shared FROM (
            SELECT write->>'key', write->>'action' IS NULL FROM batch, jsonb_array_elements(writes) AS write
            UNION ALL
            SELECT 'log ' || (entry->>'principal'), false FROM batch, jsonb_array_elements(entries) AS entry
        ) AS named (name, shared) GROUP BY 1 ORDER BY 1) AS wanted
    )
    SELECT '' AS key, '' AS value, place::integer FROM batch
    WHERE CASE WHEN (SELECT count(*) FROM locked) >= 0 THEN parley.apply(writes, entries) END";

/// A write, as `parley.apply` takes it.
#[derive(Default, Serialize)]
struct Record<'a> {
    key: Option<&'a str>,
    guard: Option<&'static str>,
    expected: Option<&'a str>,
    room: Option<i64>,
    action: Option<&'static str>,
    value: Option<&'a str>,
    amount: Option<i64>,
    keep_until: Option<i64>,
    permanent: bool,
}

pub(crate) fn apply(batch: &Batch) -> Result<Statement, String> {
    if let [Write::Sweep { now }] = batch.writes[..] {
        return Ok(Statement { sql: SWEEP, params: vec![number(now), Some(SWEEP_ROWS.to_string())] });
    }
    let writes: Vec<Record<'_>> = batch.writes.iter().map(record).collect();
    Ok(Statement { sql: APPLY, params: vec![Some(json(&writes)?), Some(json(&batch.log)?)] })
}

fn json(source: &impl Serialize) -> Result<String, String> {
    to_value(source).map(|value| value.to_compact()).map_err(|error| error.to_string())
}

fn record(write: &Write) -> Record<'_> {
    let row = Record { key: write.key(), ..Record::default() };
    let guarded = match Guard::of(write) {
        None => row,
        Some(Guard::Absent) => Record { guard: Some("absent"), ..row },
        Some(Guard::Equals(value)) => {
            Record { guard: Some("equals"), expected: Some(value).filter(|value| !value.contains('\0')), ..row }
        }
        Some(Guard::Room(room)) => Record { guard: Some("room"), room: Some(room), ..row },
    };
    match write {
        Write::Check { .. } | Write::Sweep { .. } => guarded,
        Write::Put { value, keep, .. } => Record {
            action: Some("put"),
            value: Some(value),
            keep_until: if let Keep::Until(until) = keep { Some(*until) } else { None },
            permanent: *keep == Keep::Permanently,
            ..guarded
        },
        Write::Delete { .. } => Record { action: Some("delete"), ..guarded },
        Write::Add { amount, until, .. } => {
            Record { action: Some("add"), amount: Some(*amount), keep_until: *until, ..guarded }
        }
    }
}
