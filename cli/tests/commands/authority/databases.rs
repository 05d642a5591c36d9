//! What must hold under real concurrency, with two handles on one database standing for two processes.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use futures_util::future::join_all;
use parley_protocol::{Action, Fault, Grant, Risk, SecretKey, Store, json};
use parley_protocol_host::{Driver, drive, now};
use parley_protocol_machines::Guard;
use parley_protocol_machines::authority::audit::Filter;
use parley_protocol_machines::authority::{Authority, AuthorityClient, Control};
use parley_protocol_machines::ledger::Credentials;

use super::stored;
use crate::common::User;

fn key(who: u8) -> SecretKey {
    SecretKey::from_seed([who; 32])
}

async fn control(store: Store, control: Control) -> Result<(), Fault> {
    let work = |io| async move {
        let authority = Authority::new(key(0));
        let person = key(1);
        authority.vouch(&io, person.public_key(), true).await?;
        AuthorityClient::local(&authority, person.public_key())
            .signing(&person)
            .control(&io, &control, &[])
            .await
            .map(drop)
    };
    drive(&store, work).await
}

async fn one_of_fifty_becomes_primary(stores: &[Store; 2]) {
    let create = |who: u8| {
        let create = Control::Create { agent: key(who).public_key(), name: None, primary: true };
        tokio::spawn(control(stores[usize::from(who % 2)].clone(), create))
    };
    let results = join_all((100..150).map(create)).await;
    let refusals: Vec<_> = results.into_iter().filter_map(|result| result.unwrap().err()).collect();
    assert_eq!(refusals.len(), 49);
    assert!(refusals.iter().all(|fault| fault.message.contains("only one")), "{refusals:?}");
}

/// The log is in the order in which batches were applied, so it shows whether anything was allowed after the stop.
async fn a_stop_beats_every_later_commit(stores: &[Store; 2]) {
    let root = Grant::issue(&key(1), key(2).public_key(), [], now(), "n").unwrap();
    let deep = (2..5).fold(root, |grant, who| grant.delegate(&key(who), key(who + 1).public_key(), [], now()).unwrap());
    let read = |text: String| json::parse(&text).unwrap();
    let guard = Arc::new(
        Guard::new(json::from_value(&read(format!(r#"{{"trust":["{}"]}}"#, key(1).public_key()))).unwrap()).unwrap(),
    );
    let shown: Credentials = json::from_value(&read(format!(r#"{{"grants":["{deep}"]}}"#))).unwrap();
    let has_returned = Arc::new(AtomicBool::new(false));
    let (ran, mut runs) = tokio::sync::mpsc::unbounded_channel();
    let worker = |n: usize| {
        let store = stores[n % 2].clone();
        let guard = guard.clone();
        let shown = shown.clone();
        let has_returned = has_returned.clone();
        let ran = ran.clone();
        tokio::spawn(async move {
            loop {
                let is_late = has_returned.load(SeqCst);
                let guard = &guard;
                let shown = &shown;
                let commit = |io: parley_protocol_machines::Io| async move {
                    guard
                        .reserve_for(
                            &io,
                            shown,
                            Some(key(5).public_key()),
                            Action::commit("shop", "order", io.random_id("", 16), Risk::Low),
                        )
                        .await
                };
                match Driver::new(&store).handler(|_| async { Ok(json::Value::Null) }).run(commit).await.fault {
                    None => assert!(!is_late && ran.send(()).is_ok()),
                    Some(fault) => break assert!(fault.message.contains("paused"), "{fault}"),
                }
            }
        })
    };
    let workers: Vec<_> = (0..16).map(worker).collect();
    drop(ran);
    for _ in 0..40 {
        runs.recv().await.unwrap();
    }
    control(stores[0].clone(), Control::Pause { agent: key(2).public_key() }).await.unwrap();
    has_returned.store(true, SeqCst);
    join_all(workers).await.into_iter().for_each(Result::unwrap);

    let mut filter = Filter::of(key(1).public_key());
    filter.events = vec!["allowed".into(), "paused".into()];
    let latest =
        |io| async move { AuthorityClient::local(&Authority::new(key(0)), filter.principal).audit(&io, &filter).await };
    assert_eq!(drive(&stores[1], latest).await.unwrap().entries[0].entry.event, "paused");
}

async fn all_hold(place: &str) {
    let stores = [Store::open(place).await.unwrap(), Store::open(place).await.unwrap()];
    one_of_fifty_becomes_primary(&stores).await;
    a_stop_beats_every_later_commit(&stores).await;
    control(stores[0].clone(), Control::Revoke { agent: key(2).public_key(), compromised: true }).await.unwrap();
}

/// Each statement matches rows that `all_hold` leaves, or it would succeed.
const TAMPERING: [&str; 6] = [
    "UPDATE parley_log SET entry = ''",
    "DELETE FROM parley_log",
    "UPDATE parley_rows SET value = '' WHERE key LIKE 'switch/%/revoked/%'",
    "DELETE FROM parley_rows WHERE key LIKE 'switch/%/revoked/%'",
    "DELETE FROM parley_rows WHERE key LIKE 'switch/%/compromised/%'",
    "DELETE FROM parley_rows WHERE key LIKE 'checkpoint/%'",
];

fn is_refusal(why: &str) -> bool {
    why.contains("permanent") || why.contains("appended")
}

#[tokio::test(flavor = "multi_thread")]
async fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("records.db");
    all_hold(file.to_str().unwrap()).await;
    let database = rusqlite::Connection::open(file).unwrap();
    for statement in TAMPERING {
        assert!(is_refusal(&database.execute_batch(statement).unwrap_err().to_string()), "{statement}");
    }
}

async fn connect(url: &str) -> tokio_postgres::Client {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

/// The URL of a new database.
pub(super) async fn database(name: &str) -> String {
    let server = std::env::var("PARLEY_TEST_POSTGRES").unwrap();
    let name = format!("{name}_{}", std::process::id());
    connect(&server).await.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    format!("{}/{name}", server.rsplit_once('/').unwrap().0)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn a_dump_of_version_1_opens_whole_on_postgres() {
    let url = database("stored").await;
    let dump = std::fs::read_to_string(stored::fixture("authority.sql")).unwrap();
    connect(&url).await.batch_execute(&dump).await.unwrap();
    stored::an_authority_of_version_1_opens_whole(&User::new(), &url);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn on_postgres() {
    let url = database("authority").await;
    super::linked::a_budget_holds_across_three_shops(&url);
    all_hold(&url).await;
    let database = connect(&url).await;
    database.batch_execute("SET search_path = parley").await.unwrap();
    for statement in TAMPERING {
        assert!(
            is_refusal(database.batch_execute(statement).await.unwrap_err().as_db_error().unwrap().message()),
            "{statement}"
        );
    }
}
