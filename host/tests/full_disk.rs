//! A limit on the size of files holds for a whole process, so this test has one to itself.

#![cfg(unix)]

use parley_protocol_host::Store;
use parley_protocol_machines::store::{Batch, Keep, Read, Write};
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

#[tokio::test]
async fn a_full_disk_fails_batches_whole_until_there_is_room() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.db");
    let store = Store::open(&path).await.unwrap();
    let batch = |n: usize| {
        let count = Write::Add { key: "count".into(), amount: 1, max: None, until: None };
        Batch::from([count, Write::insert(format!("row/{n}"), "x".repeat(50_000), Keep::Indefinitely)])
    };
    let holds = async |store: &Store, expected: usize| {
        let rows = store.read(&Read::Range { prefix: String::new(), after: None, limit: 999 }).await.unwrap();
        assert_eq!((rows.len() - 1, &rows[0].value), (expected, &expected.to_string()));
    };

    let _survive = signal(SignalKind::from_raw(Signal::XFSZ.as_raw())).unwrap();
    let before = getrlimit(Resource::Fsize);
    setrlimit(Resource::Fsize, Rlimit { current: Some(1 << 20), ..before }).unwrap();
    let mut outcomes = Vec::new();
    for n in 0..40 {
        outcomes.push(store.apply(&batch(n)).await.ok());
    }
    let applied = outcomes.iter().filter(|&&outcome| outcome == Some(true)).count();
    holds(&store, applied).await;
    setrlimit(Resource::Fsize, before).unwrap();
    assert_eq!((outcomes[0], outcomes[39]), (Some(true), None));

    assert_eq!(store.apply(&batch(39)).await, Ok(true));
    drop(store);
    holds(&Store::open(&path).await.unwrap(), applied + 1).await;
}
