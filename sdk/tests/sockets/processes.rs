//! Services in processes of their own, on durable stores.

use std::collections::BTreeSet;
use std::env;
use std::io::{BufRead as _, BufReader};
use std::process::{Child, Command, Stdio};

use futures_util::future::join_all;
use parley_protocol::{Client, Store};
use parley_protocol_host::{drive, random_seed};
use parley_protocol_machines::ledger::{doubts, settle};
use serde_json::json;

use crate::till::{self, TCP, Till, client, outcome, pay, propose, until};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "not a test: it is the process that `Replica` starts"]
async fn replica() {
    let (Some(store), Some(effects)) = (env::var_os("TILL_STORE"), env::var_os("TILL_EFFECTS")) else { return };
    let service = till::service(Store::open(store).await.unwrap(), effects.into());
    let listener = service.listen(TCP).await.unwrap();
    println!("\n{}", listener.url());
    listener.run().await;
}

/// Is killed when it is dropped.
struct Replica {
    child: Child,
    url: String,
}

impl Replica {
    fn start(till: &Till, store: &str) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "processes::replica", "--ignored", "--nocapture"]).stdout(Stdio::piped());
        let mut child = command.env("TILL_STORE", store).env("TILL_EFFECTS", till.file("effects")).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let url = lines.find(|line| line.starts_with("parley://")).expect("the replica listens");
        Self { child, url }
    }

    /// A client pins an id to one address, so each replica has a client of its own.
    async fn client(&self, cap: i64) -> Client {
        client(cap).connect(&self.url).await.unwrap()
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A proposal that any client of the agent can commit.
#[derive(Clone)]
struct Offer {
    id: String,
    hash: String,
}

impl Offer {
    async fn new(client: &Client, params: serde_json::Value) -> Self {
        let reply = client.intent("pay", params).await;
        let first = &reply.frame.get("proposals").unwrap_or_else(|| panic!("{reply}")).as_array().unwrap()[0];
        let field = |name| first.get(name).unwrap().as_str().unwrap().into();
        Self { id: field("id"), hash: field("hash") }
    }

    async fn commit(&self, client: &Client) -> parley_protocol::Reply {
        client.commit(&self.id).hash(&self.hash).await
    }
}

fn sqlite(till: &Till) -> String {
    till.file("ledger.db").display().to_string()
}

async fn postgres() -> String {
    let url = env::var("PARLEY_TEST_POSTGRES").expect("run `cargo xtask test postgres`");
    let (admin, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    let name = format!("till_{}", u64::from_le_bytes(random_seed()[..8].try_into().unwrap()));
    admin.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    format!("{}/{name}", url.rsplit_once('/').unwrap().0)
}

macro_rules! on_both_stores {
    ($($test:ident),*) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                let till = super::Till::new();
                super::$test(&till, &super::sqlite(&till)).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL: cargo xtask test postgres"]
            async fn postgres() {
                super::$test(&super::Till::new(), &super::postgres().await).await;
            }
        }
    )*};
}

on_both_stores!(two_processes_keep_one_cap, a_commit_sent_to_both_runs_once, a_kill_loses_and_repeats_nothing);

async fn two_processes_keep_one_cap(till: &Till, store: &str) {
    let replicas = [Replica::start(till, store), Replica::start(till, store)];
    let clients = join_all((0..8).map(|n| replicas[n % 2].client(100))).await;
    let offers = join_all((0..200).map(|n| Offer::new(&clients[n % 8], json!({})))).await;
    // Each is committed at the replica that did not plan it.
    let replies = join_all(offers.iter().enumerate().map(|(n, offer)| offer.commit(&clients[(n + 1) % 8]))).await;

    let count = |wanted| replies.iter().filter(|reply| outcome(reply) == wanted).count();
    let kinds: BTreeSet<_> = replies.iter().map(outcome).collect();
    assert_eq!((count("RECEIPT"), count("consent_required")), (100, 100), "{kinds:?}");
    let receipted = offers.iter().zip(&replies).filter(|(_, reply)| reply.receipt().is_some());
    assert_eq!(till.effects().len(), 100);
    assert_eq!(BTreeSet::from_iter(till.effects()), receipted.map(|(offer, _)| offer.id.clone()).collect());
}

async fn a_commit_sent_to_both_runs_once(till: &Till, store: &str) {
    let replicas = [Replica::start(till, store), Replica::start(till, store)];
    let clients = join_all(replicas.iter().map(|replica| replica.client(20))).await;
    // The last round takes the last cent, so its duplicates find no budget left.
    for round in 1..=20 {
        let offer = Offer::new(&clients[round % 2], json!({})).await;
        let replies = join_all((0..4).map(|n| offer.commit(&clients[n % 2]))).await;
        assert!(
            replies.iter().all(|reply| reply.receipt().is_some() && reply.receipt() == replies[0].receipt()),
            "{replies:?}"
        );
        assert_eq!(replies.iter().filter(|reply| reply.frame.get("replay").is_none()).count(), 1);
        assert_eq!(till.effects().len(), round);
    }
}

async fn a_kill_loses_and_repeats_nothing(till: &Till, store: &str) {
    let first = Replica::start(till, store);
    let before = first.client(3).await;
    let done = Offer::new(&before, json!({})).await;
    let open = Offer::new(&before, json!({})).await;
    let spare = Offer::new(&before, json!({})).await;
    let cut_off = Offer::new(&before, till.gated()).await;
    let receipt = done.commit(&before).await;
    let kill = async {
        till.has_run(2).await;
        drop(first);
    };
    let (lost, ()) = tokio::join!(cut_off.commit(&before), kill);
    assert_eq!(outcome(&lost), "unavailable");

    let second = Replica::start(till, store);
    let after = second.client(3).await;
    assert_eq!(done.commit(&after).await.receipt(), Some(receipt.receipt().unwrap()));
    assert_eq!(outcome(&open.commit(&after).await), "RECEIPT");
    let retried = cut_off.commit(&after).await;
    assert!(outcome(&retried) == "unavailable" && retried.lens.contains("in doubt"), "{retried}");
    assert_eq!(outcome(&spare.commit(&after).await), "consent_required", "the doubt stays counted");
    assert_eq!(till.effects(), [done.id.clone(), cut_off.id.clone(), open.id.clone()]);

    let store = Store::open(store).await.unwrap();
    let listed = drive(&store, |io| async move { doubts(&io).await }).await.unwrap();
    assert_eq!(listed.iter().map(|doubt| &doubt.run).collect::<Vec<_>>(), [&cut_off.id]);
    drive(&store, |io| async move { settle(&io, &listed[0].id, true).await }).await.unwrap();
    assert_eq!(outcome(&cut_off.commit(&after).await), "RECEIPT");
    assert_eq!(outcome(&after.undo(receipt.receipt().unwrap()).await), "RECEIPT");
    assert_eq!(till.effects().len(), 3);
}

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
async fn sigterm_lets_a_running_commit_finish() {
    let till = Till::new();
    let mut replica = Replica::start(&till, &sqlite(&till));
    let agent = replica.client(1).await;
    let stop = async {
        till.has_run(1).await;
        assert!(Command::new("kill").arg(replica.child.id().to_string()).status().unwrap().success());
        until(async || client(1).connect(&replica.url).await.is_err()).await;
        till.open_gate();
    };
    let (reply, ()) = tokio::join!(pay(&agent, till.gated()), stop);
    assert_eq!(outcome(&reply), "RECEIPT");
    assert!(replica.child.wait().unwrap().success());
}

/// `outage` takes the store down, and what it returns brings it back.
async fn fails_closed_and_recovers<Up: FnOnce()>(till: &Till, store: &str, outage: impl FnOnce() -> Up) {
    let replica = Replica::start(till, store);
    let agent = replica.client(10).await;
    let proposal = propose(&agent, json!({})).await;
    let recover = outage();
    let refused = agent.commit(&proposal).await;
    let hello = agent.hello().await;
    let effects = till.effects();
    recover();
    assert_eq!((outcome(&refused), outcome(&hello), effects.len()), ("unavailable", "BRIEF", 0), "{refused}");
    until(async || outcome(&agent.commit(&proposal).await) == "RECEIPT").await;
    assert_eq!(till.effects(), [proposal]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_locked_sqlite_file_fails_closed_and_recovers() {
    let till = Till::new();
    let lock = || {
        let holder = rusqlite::Connection::open(sqlite(&till)).unwrap();
        holder.execute_batch("BEGIN IMMEDIATE").unwrap();
        move || drop(holder)
    };
    fails_closed_and_recovers(&till, &sqlite(&till), lock).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn a_stopped_postgres_fails_closed_and_recovers() {
    let control = |verb| {
        assert!(Command::new(env::var("PARLEY_TEST_POSTGRES_CTL").unwrap()).arg(verb).status().unwrap().success());
    };
    let stop = || {
        control("stop");
        move || control("start")
    };
    fails_closed_and_recovers(&Till::new(), &postgres().await, stop).await;
}
