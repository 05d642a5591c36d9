//! `stores [SMALL LARGE]`, where both name empty stores. The default is two files.

use std::env;
use std::time::{Duration, Instant};

use parley_protocol::Store;
use parley_protocol_machines::store::{Batch, Keep, LogEntry, LogQuery, Read, Write};
use tokio::task::JoinSet;

const ROUNDS: usize = 9;
const ROUND: Duration = Duration::from_millis(200);

/// A store, and how many log entries it was filled with. It has a tenth as many agents.
struct Filled(Store, i64);

#[tokio::main]
async fn main() {
    let folder = tempfile::tempdir_in(env!("CARGO_MANIFEST_DIR")).unwrap();
    let mut places = env::args_os().skip(1);
    let mut open = |name| Store::open(places.next().unwrap_or_else(|| folder.path().join(name).into()));
    let small = fill(open("small").await.unwrap(), 1000).await;
    let large = fill(open("large").await.unwrap(), 1_000_000).await;

    println!("{:<28}{:>12}{:>12}{:>8}", "µs each, median", "small", "large", "ratio");
    let jobs: [(&str, usize, Job); 5] = [
        ("read three keys", 1, Job::Keys),
        ("log by agent", 1, Job::ByAgent),
        ("log by time", 1, Job::ByTime),
        ("commit, 1 caller", 1, Job::Commit),
        ("commit, 64 callers", 64, Job::Commit),
    ];
    for (name, callers, job) in jobs {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            times[0].push(round(&small, callers, job).await);
            times[1].push(round(&large, callers, job).await);
        }
        let [small, large] = times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
        println!("{name:<28}{small:>12.1}{large:>12.1}{:>8.2}", large / small);
    }
}

#[derive(Clone, Copy)]
enum Job {
    Keys,
    ByAgent,
    ByTime,
    Commit,
}

fn entry(agent: i64, at: i64) -> LogEntry {
    LogEntry { principal: "ann".into(), agent: Some(agent.to_string()), at, text: "x".repeat(200) }
}

async fn fill(store: Store, entries: i64) -> Filled {
    for start in (0..entries).step_by(1000) {
        let standing = |n| Write::insert(format!("standing/{}", n / 10), "x".repeat(100), Keep::Indefinitely);
        let writes = (start..start + 1000).step_by(10).map(standing).collect();
        let log = (start..start + 1000).map(|at| entry(at % (entries / 10), at)).collect();
        assert!(store.apply(&Batch { writes, log }).await.unwrap(), "the store is not empty");
    }
    Filled(store, entries)
}

/// Microseconds of wall time for each job done.
async fn round(&Filled(ref store, entries): &Filled, callers: usize, job: Job) -> f64 {
    let start = Instant::now();
    let caller = |store: Store| async move {
        let mut done = 0;
        while start.elapsed() < ROUND {
            work(&store, entries, job).await;
            done += 1;
        }
        done
    };
    let done: u32 = JoinSet::from_iter((0..callers).map(|_| caller(store.clone()))).join_all().await.iter().sum();
    start.elapsed().as_secs_f64() * 1e6 / f64::from(done)
}

async fn work(store: &Store, entries: i64, job: Job) {
    let agent = fastrand::i64(0..entries / 10);
    let at = fastrand::i64(0..entries - 10);
    let page = LogQuery { principal: "ann".into(), limit: 10, ..LogQuery::default() };
    let (read, rows) = match job {
        Job::Keys => (Read::Keys(["standing", "revoked", "spent"].map(|kind| format!("{kind}/{agent}")).into()), 1),
        Job::ByAgent => (Read::Log(LogQuery { agent: Some(agent.to_string()), ..page }), 10),
        Job::ByTime => (Read::Log(LogQuery { since: Some(at), until: Some(at + 10), ..page }), 10),
        Job::Commit => {
            let spend = Write::Add { key: format!("spent/{agent}"), amount: 1, max: Some(1 << 40), until: None };
            let receipt = Write::insert(format!("receipt/{}", fastrand::u64(..)), "x".repeat(300), Keep::Until(1));
            return assert!(store.apply(&Batch::from([spend, receipt]).logging(entry(agent, entries))).await.unwrap());
        }
    };
    assert_eq!(store.read(&read).await.unwrap().len(), rows);
}
