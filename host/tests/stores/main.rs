//! Each check is written once, and run on every store that it applies to.

mod contract;
#[cfg(feature = "postgres")]
mod postgres;
mod races;
mod sqlite;

use parley_protocol_host::Store;
use parley_protocol_machines::store::{Batch, Keep, LogEntry, LogQuery, Read, Write};

fn put(key: &str, value: &str) -> Write {
    Write::put(key.into(), value.into(), Keep::Indefinitely)
}

fn add(key: &str, max: Option<i64>) -> Write {
    Write::Add { key: key.into(), amount: 1, max, until: None }
}

fn entry(agent: &str, at: i64, text: &str) -> LogEntry {
    LogEntry { principal: "ann".into(), agent: Some(agent.into()), at, text: text.into() }
}

fn page(limit: u32) -> LogQuery {
    LogQuery { principal: "ann".into(), limit, ..LogQuery::default() }
}

async fn get(store: &Store, key: &str) -> Option<String> {
    store.read(&Read::Keys(vec![key.into()])).await.unwrap().pop().map(|row| row.value)
}

async fn must(store: &Store, batch: impl Into<Batch>) {
    assert!(store.apply(&batch.into()).await.unwrap());
}

async fn refusal(place: impl AsRef<std::ffi::OsStr>) -> String {
    Store::open(place).await.unwrap_err().to_string()
}

/// Gives a store a permanent row and a log entry, and returns statements that would change them.
async fn tamperings(store: &Store) -> Vec<&'static str> {
    let revoked = Write::insert("revoked".into(), "yes".into(), Keep::Permanently);
    must(store, Batch::from([revoked, put("other", "no")]).logging(entry("x", 1, "{}"))).await;
    vec![
        "UPDATE parley_rows SET value = 'no'",
        "UPDATE parley_rows SET permanent = false",
        "DELETE FROM parley_rows",
        "UPDATE parley_log SET entry = ''",
        "DELETE FROM parley_log",
    ]
}

/// Fills a log, and returns queries of it that find one entry each, but only after a long walk if no index helps.
async fn needles(store: &Store) -> Vec<Read> {
    const ENTRIES: i64 = 20_000;
    let agent = |at| if at == ENTRIES / 2 { "quiet" } else { "busy" };
    let log: Vec<LogEntry> = (1..=ENTRIES).map(|at| entry(agent(at), at - at % 7, "{}")).collect();
    for log in log.chunks(1000) {
        must(store, Batch { writes: Vec::new(), log: log.to_vec() }).await;
    }
    let queries = [
        page(1),
        LogQuery { past: Some(ENTRIES / 2), ..page(1) },
        LogQuery { agent: Some("quiet".into()), ..page(10) },
        LogQuery { since: Some(ENTRIES / 2), ..page(1) },
        LogQuery { until: Some(ENTRIES / 2), ..page(1) },
        LogQuery { agent: Some("busy".into()), since: Some(7000), until: Some(7001), ..page(1) },
    ];
    let both_ways = |query: LogQuery| [LogQuery { newest_first: true, ..query.clone() }, query];
    queries.into_iter().flat_map(both_ways).map(Read::Log).collect()
}

#[tokio::test]
async fn memory_keeps_the_contract() {
    contract::examples(&Store::memory()).await;
    contract::sweeps_are_bounded(&Store::open(":memory:").await.unwrap()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn memory_survives_races() {
    let store = Store::memory();
    races::all([store.clone(), store]).await;
}

#[tokio::test]
async fn what_is_neither_a_path_nor_a_url_is_not_made_a_file() {
    for place in ["", " ", "mysql://ann:hunter2@db/x", "host=db password=hunter2"] {
        assert_eq!(refusal(place).await, "a store is the path of a file, or a URL that starts with postgres://");
    }
}
