mod connections;
mod pooler;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use futures_util::future::join_all;
use parley_protocol_host::Store;
use parley_protocol_machines::limits::MAX_STORE_CONNECTIONS;
use parley_protocol_machines::sql::{Dialect, Statement, Transaction};
use parley_protocol_machines::store::{Batch, Read};
use tokio::task::JoinSet;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use crate::{add, contract, get, must, needles, page, put, races, refusal, tamperings};

/// How many rows this transaction has looked at.
const TOUCHED: &str = "SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class
                       WHERE relnamespace = 'parley'::regnamespace";

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run cargo xtask test postgres"))
}

async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

async fn run(url: &str, sql: &str) {
    connect(url).await.batch_execute(sql).await.unwrap();
}

/// The URL of a new database.
async fn database_with(options: &str) -> String {
    let template = if options.is_empty() { "template1" } else { "template0" };
    let server = variable("PARLEY_TEST_POSTGRES");
    let name = format!("test_{}", fastrand::u64(..));
    run(&server, &format!("CREATE DATABASE {name} TEMPLATE {template} {options}")).await;
    format!("{}/{name}", server.rsplit_once('/').unwrap().0)
}

/// The same database through PgBouncer.
fn pooled(url: &str) -> String {
    let server = |name| variable(name).split(['@', '/']).nth(3).unwrap().to_owned();
    url.replace(&server("PARLEY_TEST_POSTGRES"), &server("PARLEY_TEST_POSTGRES_POOLER"))
}

/// The first column of each row.
async fn select(url: &str, sql: &str) -> Vec<String> {
    let first = |message| if let SimpleQueryMessage::Row(row) = message { row.get(0).map(String::from) } else { None };
    connect(url).await.simple_query(sql).await.unwrap().into_iter().filter_map(first).collect()
}

/// One of the server's own files.
fn server_file(name: &str) -> PathBuf {
    PathBuf::from(variable("PARLEY_TEST_POSTGRES_CTL")).with_file_name(name)
}

async fn fresh() -> (String, Store) {
    let url = database_with("").await;
    (url.clone(), Store::open(url).await.unwrap())
}

fn control(arguments: &[&str]) {
    assert!(Command::new(variable("PARLEY_TEST_POSTGRES_CTL")).args(arguments).status().unwrap().success());
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn keeps_the_contract_whatever_the_collation() {
    let store = Store::open(database_with("LOCALE_PROVIDER icu ICU_LOCALE 'en'").await).await.unwrap();
    contract::examples(&store).await;
    contract::sweeps_are_bounded(&store).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn agrees_with_memory() {
    contract::agrees_with_memory(&fresh().await.1).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn survives_races_whatever_the_default_isolation() {
    let url = database_with("").await + "?options=-c%20default_transaction_isolation%3Dserializable";
    races::creation(&url).await;
    races::all([Store::open(&url).await.unwrap(), Store::open(&url).await.unwrap()]).await;
    let unprepared = connect(&url).await.batch_execute("SELECT parley.apply('[]', '[]')").await.unwrap_err();
    assert!(unprepared.as_db_error().unwrap().message().contains("READ COMMITTED"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn the_database_itself_protects_the_log_and_permanent_rows() {
    let (url, store) = fresh().await;
    let client = connect(&url).await;
    client.batch_execute("SET search_path = parley").await.unwrap();
    for sql in tamperings(&store).await.into_iter().chain(["TRUNCATE parley_rows", "TRUNCATE parley_log"]) {
        assert_eq!(client.batch_execute(sql).await.unwrap_err().code().unwrap().code(), "P0001", "{sql}");
    }
    assert_eq!(get(&store, "revoked").await.unwrap(), "yes");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn a_database_that_is_not_of_this_version_is_refused_untouched() {
    let (later, _) = fresh().await;
    run(&later, "UPDATE parley.parley_version SET version = 2").await;
    let foreign = database_with("").await;
    run(&foreign, "CREATE SCHEMA parley; CREATE TABLE parley.recipes ()").await;
    let latin = database_with("ENCODING 'LATIN1'").await;
    for (url, cause) in [(later, "version 2"), (foreign, "another program's"), (latin, "UTF8")] {
        let client = connect(&url).await;
        let tables = async || client.query("SELECT FROM pg_class", &[]).await.unwrap().len();
        let before = tables().await;
        let message = refusal(&url).await;
        assert!(message.contains(cause), "{message}");
        assert_eq!(tables().await, before);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn a_role_needs_only_a_schema_in_a_shared_database() {
    let url = database_with("").await;
    let role = format!("role_{}", fastrand::u64(..));
    let setup = format!("CREATE ROLE {role} LOGIN PASSWORD 'p@ss/?'; CREATE SCHEMA parley AUTHORIZATION {role}");
    run(&url, &format!("{setup}; CREATE TABLE public.orders ()")).await;
    let place = url.split_once('@').unwrap().1;
    must(&Store::open(format!(" postgresql://{role}:p%40ss%2F%3F@{place}\n")).await.unwrap(), [put("a", "1")]).await;
    let message = refusal(format!("postgres://{role}:hunter2@{place}")).await;
    assert!(message.contains("password authentication failed") && !message.contains("hunter2"), "{message}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn the_documented_grants_are_enough() {
    for reach in [str::to_owned, pooled] {
        let (url, _) = fresh().await;
        let role = format!("role_{}", fastrand::u64(..));
        let page = fs::read_to_string("../docs/guides/production.md").unwrap();
        let grants =
            page.lines().filter(|line| line.starts_with("GRANT")).collect::<String>().replace("service", &role);
        run(&url, &format!("CREATE ROLE {role} LOGIN PASSWORD 'p'; {grants}")).await;
        let url = reach(&format!("postgres://{role}:p@{}", url.split_once('@').unwrap().1));
        contract::examples(&Store::open(url).await.unwrap()).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn fails_while_the_server_is_down_and_loses_nothing() {
    let url = database_with("").await + "?options=-c%20synchronous_commit%3Doff";
    let store = Store::open(&url).await.unwrap();
    for _ in 0..50 {
        must(&store, [add("n", None)]).await;
    }
    control(&["stop", "--mode=immediate"]);
    let read = store.read(&Read::Keys(Vec::new())).await;
    let applied = store.apply(&Batch::from([add("n", None)])).await;
    let opened = Store::open(&url).await;
    control(&["start"]);
    assert!(read.is_err() && applied.is_err() && opened.is_err());
    must(&store, [add("n", None)]).await;
    assert_eq!(get(&store, "n").await.unwrap(), "51");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn a_batch_that_cannot_get_its_turn_fails_and_is_not_applied_later() {
    let (url, store) = fresh().await;
    let other = connect(&url).await;
    other.batch_execute("BEGIN; LOCK parley.parley_rows").await.unwrap();
    let blocked = |store: Store| async move { store.apply(&Batch::from([add("n", None)])).await };
    let batches = JoinSet::from_iter([blocked(store.clone()), blocked(Store::open(pooled(&url)).await.unwrap())]);
    for outcome in batches.join_all().await {
        assert!(outcome.unwrap_err().to_string().contains("statement timeout"));
    }
    other.batch_execute("COMMIT").await.unwrap();
    must(&store, [add("n", Some(1))]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn no_read_walks_a_long_log() {
    let (url, store) = fresh().await;
    let reads = needles(&store).await;
    let client = connect(&url).await;
    let touched = async || client.query_one(TOUCHED, &[]).await.unwrap().get::<_, i64>(0);
    for statistics in ["SELECT", "ANALYZE"] {
        client.batch_execute(&format!("{statistics}; COMMIT; {}", Transaction::get().begin_read)).await.unwrap();
        for Statement { sql, params } in reads.iter().map(|read| Dialect::Postgres.read(read)) {
            let before = touched().await;
            let rows = client.query(sql, &Vec::from_iter(params.iter().map(|param| param as _))).await.unwrap();
            let walked = touched().await - before;
            assert!(rows.len() == 1 && (1..50).contains(&walked), "{walked} rows: {sql} {params:?}");
        }
        client.batch_execute("COMMIT").await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn no_group_of_reads_walks_the_rows() {
    let (url, _) = fresh().await;
    run(&url, "INSERT INTO parley.parley_rows SELECT 'r/' || n || '/', '' FROM generate_series(1, 5000) AS n").await;
    let client = connect(&url).await;
    let touched = async || client.query_one(TOUCHED, &[]).await.unwrap().get::<_, i64>(0);
    client.batch_execute(&Transaction::get().begin_read).await.unwrap();
    for read in [Read::Keys(vec!["r/777/".into()]), Read::Range { prefix: "r/777/".into(), after: None, limit: 500 }] {
        let Statement { sql, params } = Dialect::Postgres.read(&read);
        let before = touched().await;
        let twice = serde_json::to_string(&[&params, &params]).unwrap();
        let rows = client.query(Transaction::get().together[sql], &[&twice]).await.unwrap();
        let walked = touched().await - before;
        assert!(rows.len() == 2 && (2..10).contains(&walked), "{walked} rows: {sql}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn opens_as_many_connections_as_the_rules_allow() {
    let (url, store) = fresh().await;
    let other = connect(&url).await;
    other.batch_execute("BEGIN; LOCK parley.parley_log").await.unwrap();
    let read_log = |store: Store| async move { store.read(&Read::Log(page(1))).await.unwrap() };
    let reads = JoinSet::from_iter((0..40).map(|_| read_log(store.clone())));
    until_waiting(&url, MAX_STORE_CONNECTIONS).await;
    other.batch_execute("COMMIT").await.unwrap();
    reads.join_all().await;
}

async fn until_waiting(url: &str, sessions: usize) {
    let waiting = async || select(url, "TABLE waiting").await[0].parse::<usize>().unwrap();
    let start = Instant::now();
    while waiting().await < sessions {
        assert!(start.elapsed() < Duration::from_secs(9));
    }
    assert_eq!(waiting().await, sessions);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn batches_that_wait_share_a_transaction_and_each_has_its_own_answer() {
    let (url, store) = fresh().await;
    let batches = (0..40).map(|n| Batch::from([add("n", Some(30)), put(&format!("row/{n:02}"), "")]));
    let batches: Vec<_> = batches.collect();
    let outcomes = join_all(batches.iter().map(|batch| store.apply(batch))).await;
    let applied = outcomes.iter().enumerate().filter(|(_, outcome)| *outcome.as_ref().unwrap());
    let applied: Vec<_> = applied.map(|(n, _)| format!("row/{n:02}")).collect();
    assert_eq!(applied.len(), 30);
    assert_eq!(select(&url, "SELECT key FROM parley.parley_rows WHERE key > 'row' ORDER BY key").await, applied);
    assert_eq!(select(&url, "SELECT count(DISTINCT xmin::text) FROM parley.parley_rows").await, ["1"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn reads_that_go_together_are_answered_as_if_alone() {
    let (_, store) = fresh().await;
    must(&store, Vec::from_iter((0..50).rev().map(|n| put(&format!("r/{}/\"{n}\\", n % 5), &format!("é{n}"))))).await;
    let range = |n: u32| Read::Range {
        prefix: format!("r/{}", n % 6),
        after: n.is_multiple_of(4).then(|| format!("r/{}/\"2", n % 6)),
        limit: n,
    };
    let keys = |n: u32| Read::Keys(vec![format!("r/{}/\"{n}\\", n % 3), "missing\0".into()]);
    let odd = [Read::Keys(Vec::new()), Read::Range { prefix: "r\0".into(), after: None, limit: 9 }];
    let reads: Vec<_> = (0..20).flat_map(|n| [range(n), keys(n)]).chain(odd).collect();
    let together = join_all(reads.iter().map(|read| store.read(read))).await;
    assert!(together.iter().flatten().flatten().count() > 50);
    for (read, rows) in reads.iter().zip(together) {
        assert_eq!(rows.unwrap(), store.read(read).await.unwrap(), "{read:?}");
    }
}

/// A read that is on its way saw the store before this batch, so a later one must not be given its answer.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn a_read_sees_every_batch_that_ended_before_it_began() {
    let (url, writer) = fresh().await;
    let reader = Store::open(url).await.unwrap();
    let client = async |key: String| {
        for round in 1..=20 {
            must(&writer, [add(&key, None)]).await;
            assert_eq!(get(&reader, &key).await, Some(round.to_string()));
        }
    };
    join_all((0..16).map(|n| client(n.to_string()))).await;
}
