//! Through PgBouncer in transaction mode, which lends one session to many clients.

use std::fs;

use parley_protocol_host::Store;
use parley_protocol_machines::store::Read;

use super::{control, database_with, fresh, pooled, run, select, server_file, variable};
use crate::{contract, get, must, put, races};

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn a_batch_has_its_own_settings_and_the_session_keeps_the_applications() {
    let direct = database_with("").await;
    run(&direct, "CALL be_hostile()").await;
    let url = pooled(&direct);
    let before = select(&url, "TABLE session").await;
    assert!(before.contains(&"default_transaction_isolation=serializable".into()));

    let store = Store::open(&url).await.unwrap();
    contract::examples(&store).await;
    run(&direct, "CALL witness_batches()").await;
    must(&store, [put("settings", "")]).await;
    assert_eq!(get(&store, "settings").await.unwrap(), "read committed, 10s, on");
    assert_eq!(select(&url, "TABLE session").await, before);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn survives_races_over_several_sessions() {
    let direct = format!("{}wide", variable("PARLEY_TEST_POSTGRES").strip_suffix("postgres").unwrap());
    run(&direct, "CALL be_hostile()").await;
    let url = pooled(&direct);
    races::creation(&url).await;
    races::all([Store::open(&url).await.unwrap(), Store::open(&url).await.unwrap()]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: cargo xtask test postgres"]
async fn a_server_that_has_become_a_standby_is_not_read() {
    let store = Store::open(pooled(&fresh().await.0)).await.unwrap();
    control(&["stop", "--mode=fast"]);
    fs::write(server_file("data/standby.signal"), "").unwrap();
    control(&["start"]);
    let read = store.read(&Read::Keys(vec!["a".into()])).await;
    control(&["promote"]);
    let problem = read.unwrap_err().to_string();
    assert!(problem.contains("during recovery"), "{problem}");
    assert_eq!(get(&store, "a").await, None);
}
