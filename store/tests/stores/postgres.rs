use std::process::Command;
use std::{env, fs};

use parley_protocol_machines::store::{Batch, Read};
use parley_protocol_sql::{Dialect, Statement};
use parley_protocol_store::Store;
use tokio_postgres::{Client, NoTls};

use crate::{add, contract, get, must, needles, put, races, refusal, tamperings};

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
    let (server, name) = (variable("PARLEY_TEST_POSTGRES"), format!("test_{}", fastrand::u64(..)));
    run(&server, &format!("CREATE DATABASE {name} TEMPLATE template0 {options}")).await;
    format!("{}/{name}", server.rsplit_once('/').unwrap().0)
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
    let (url, role) = (database_with("").await, format!("role_{}", fastrand::u64(..)));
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
    let ((url, _), role) = (fresh().await, format!("role_{}", fastrand::u64(..)));
    let page = fs::read_to_string("../docs/production.md").unwrap();
    let grants = page.lines().filter(|line| line.starts_with("GRANT")).collect::<String>().replace("service", &role);
    run(&url, &format!("CREATE ROLE {role} LOGIN PASSWORD 'p'; {grants}")).await;
    let store = Store::open(format!("postgres://{role}:p@{}", url.split_once('@').unwrap().1)).await.unwrap();
    contract::examples(&store).await;
}

#[tokio::test]
async fn no_mistyped_url_shows_its_password() {
    let cases = [
        ("ann:hun@ter2@localhost/db", "%40"),
        ("ann:hun/ter2@localhost/db", "%2F"),
        ("localhost:1/db?password=hun@ter2", "%40"),
        ("localhost:hunter2/db", "the port"),
        ("localhost:1/db?password=hun&ter2=", "a parameter"),
        ("ann:hunter2@localhost:1/db?sslmode=on", "sslmode must be"),
        ("ann:hunter2@localhost:1/db?sslmode=verify-ca", "use sslmode=verify-full"),
        ("ann:hunter2@localhost:1/db?sslrootcert=missing.pem", "cannot read sslrootcert"),
        ("ann:hunter2@localhost:1/db?sslrootcert=Cargo.toml", "no root certificate"),
    ];
    for (url, cause) in cases {
        let message = refusal(format!("postgres://{url}")).await;
        assert!(message.contains(cause) && !message.contains("hun") && !message.contains("ter2"), "{message}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn tls_follows_sslmode() {
    let (url, _) = fresh().await;
    let (by_address, root) = (url.replace("@localhost", "@127.0.0.1"), variable("PARLEY_TEST_POSTGRES_ROOT"));
    let stranger = tempfile::NamedTempFile::new().unwrap();
    let request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=root -keyout /dev/null".split(' ');
    fs::write(&stranger, Command::new("openssl").args(request).output().unwrap().stdout).unwrap();
    let stranger = stranger.path().display();
    let cases = [
        (&url, "sslmode=disable".into(), Ok(false)),
        (&url, String::new(), Ok(true)),
        (&by_address, "sslmode=require".into(), Ok(true)),
        (&url, format!("sslmode=verify-full&sslrootcert={root}"), Ok(true)),
        (&by_address, format!("sslmode=verify-ca&sslrootcert={root}"), Ok(true)),
        (&by_address, format!("sslmode=verify-full&sslrootcert={root}"), Err("not valid for name")),
        (&by_address, format!("sslrootcert={root}"), Err("not valid for name")),
        (&url, "sslmode=verify-full".into(), Err("UnknownIssuer")),
        (&url, format!("sslmode=verify-ca&sslrootcert={stranger}"), Err("invalid peer certificate")),
        (&url, format!("sslmode=require&sslrootcert={stranger}"), Err("invalid peer certificate")),
    ];
    let watcher = connect(&url).await;
    for (number, (url, query, expected)) in cases.into_iter().enumerate() {
        let name = format!("case{number}");
        match (Store::open(format!("{url}?application_name={name}&{query}")).await, expected) {
            (Ok(_store), Ok(encrypted)) => {
                let sql = "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = $1";
                assert_eq!(watcher.query_one(sql, &[&name]).await.unwrap().get::<_, bool>(0), encrypted, "{query}");
            }
            (Err(error), Err(cause)) => assert!(error.to_string().contains(cause), "{query}: {error}"),
            (opened, _) => panic!("{query}: {opened:?}"),
        }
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
    let (read, applied) =
        (store.read(&Read::Keys(Vec::new())).await, store.apply(&Batch::from([add("n", None)])).await);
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
    assert!(store.apply(&Batch::from([add("n", None)])).await.unwrap_err().to_string().contains("timeout"));
    other.batch_execute("COMMIT").await.unwrap();
    must(&store, [add("n", Some(1))]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn no_read_walks_a_long_log() {
    let (url, store) = fresh().await;
    let (reads, client) = (needles(&store).await, connect(&url).await);
    client.batch_execute(Dialect::Postgres.open(None).unwrap().run[0]).await.unwrap();
    let touched = "SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class
                   WHERE relnamespace = 'parley'::regnamespace";
    let touched = async || client.query_one(touched, &[]).await.unwrap().get::<_, i64>(0);
    for statistics in ["SELECT", "ANALYZE"] {
        client.batch_execute(&format!("{statistics}; BEGIN")).await.unwrap();
        for Statement { sql, params } in reads.iter().map(|read| Dialect::Postgres.read(read)) {
            let before = touched().await;
            let rows = client.query(sql, &Vec::from_iter(params.iter().map(|param| param as _))).await.unwrap();
            let walked = touched().await - before;
            assert!(rows.len() == 1 && (1..50).contains(&walked), "{walked} rows: {sql} {params:?}");
        }
        client.batch_execute("COMMIT").await.unwrap();
    }
}
