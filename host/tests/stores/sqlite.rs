use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use parley_protocol_host::Store;
use parley_protocol_machines::sql::{Dialect, Statement};
use parley_protocol_machines::store::{Batch, Read};
use rusqlite::{Connection, StatementStatus, params_from_iter};
use tempfile::TempDir;

use crate::{contract, entry, get, must, needles, page, put, races, refusal, tamperings};

async fn fresh() -> (TempDir, PathBuf, Store) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("new folder/ledger.db");
    let store = Store::open(&path).await.unwrap();
    (folder, path, store)
}

#[tokio::test]
async fn keeps_the_contract() {
    let (_folder, _, store) = fresh().await;
    contract::examples(&store).await;
    contract::sweeps_are_bounded(&store).await;
}

#[tokio::test]
async fn agrees_with_memory() {
    let (_folder, _, store) = fresh().await;
    contract::agrees_with_memory(&store).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn survives_races() {
    let (folder, path, store) = fresh().await;
    races::all([store, Store::open(path).await.unwrap()]).await;
    for round in 0..10 {
        races::creation(folder.path().join(round.to_string()).to_str().unwrap()).await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn its_files_are_private_and_become_one_when_it_closes() {
    use std::os::unix::fs::PermissionsExt as _;

    let (_folder, path, store) = fresh().await;
    must(&store, [put("a", "1")]).await;
    assert_eq!(get(&store, "a").await.unwrap(), "1");
    let mode = |file: std::io::Result<fs::DirEntry>| file.unwrap().metadata().unwrap().permissions().mode() & 0o777;
    let modes = || Vec::from_iter(fs::read_dir(path.parent().unwrap()).unwrap().map(mode));
    assert_eq!(modes(), [0o600; 3]);
    drop(store);
    assert_eq!(modes(), [0o600]);
    assert_eq!(get(&Store::open(path).await.unwrap(), "a").await.unwrap(), "1");
}

#[tokio::test]
async fn the_database_itself_protects_the_log_and_permanent_rows() {
    let (_folder, path, store) = fresh().await;
    let replacements = [
        "REPLACE INTO parley_rows VALUES ('revoked', 'no', NULL, 0)",
        "REPLACE INTO parley_rows (rowid, key, value) VALUES (1, 'new', 'no')",
        "UPDATE OR REPLACE parley_rows SET key = 'revoked' WHERE key = 'other'",
        "UPDATE OR REPLACE parley_rows SET rowid = 1 WHERE key = 'other'",
        "REPLACE INTO parley_log VALUES ('ann', 1, NULL, 1, 1, 0, '')",
    ];
    for sql in tamperings(&store).await.into_iter().chain(replacements) {
        let error = Connection::open(&path).unwrap().execute_batch(sql).unwrap_err();
        assert_eq!(error.sqlite_extended_error_code(), Some(rusqlite::ffi::SQLITE_CONSTRAINT_TRIGGER), "{sql}");
    }
    assert_eq!(get(&store, "revoked").await.unwrap(), "yes");
}

#[tokio::test]
async fn a_file_that_is_not_of_this_version_is_refused_untouched() {
    let (folder, later, store) = fresh().await;
    drop(store);
    let [foreign, marked, text] = ["foreign", "marked", "text"].map(|name| folder.path().join(name));
    Connection::open(&later).unwrap().execute_batch("UPDATE parley_version SET version = 2").unwrap();
    Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE recipes (name)").unwrap();
    Connection::open(&marked).unwrap().execute_batch("PRAGMA application_id = 7").unwrap();
    fs::write(&text, "Dear diary\n").unwrap();
    let other = "another program's";
    for (path, cause) in [(later, "version 2"), (foreign, other), (marked, other), (text, "not a database")] {
        let before = fs::read(&path).unwrap();
        let message = refusal(&path).await;
        assert!(message.contains(cause) && message.contains(path.to_str().unwrap()), "{message}");
        assert!(fs::read(&path).unwrap() == before);
    }
    assert!(refusal(folder.path()).await.contains("it is a folder"));
}

#[tokio::test]
async fn another_writer_delays_batches_but_not_reads() {
    let (_folder, path, store) = fresh().await;
    let other = Connection::open(path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let meanwhile = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        assert_eq!(get(&store, "a").await, None);
        other.execute_batch("COMMIT").unwrap();
    };
    tokio::join!(must(&store, [put("a", "1")]), meanwhile);
    assert_eq!(get(&store, "a").await.unwrap(), "1");
}

#[tokio::test]
async fn a_copy_made_while_it_is_open_is_a_store() {
    let (folder, path, store) = fresh().await;
    must(&store, Batch::default().logging(entry("x", 1, "{}"))).await;
    let copy = folder.path().join("copy.db");
    Connection::open(path).unwrap().execute("VACUUM INTO ?", [copy.to_str()]).unwrap();
    assert_eq!(Store::open(copy).await.unwrap().read(&Read::Log(page(9))).await.unwrap().len(), 1);
}

#[tokio::test]
async fn no_statement_walks_a_long_log() {
    let (_folder, path, store) = fresh().await;
    let reads = needles(&store).await.into_iter().map(|read| (Dialect::Sqlite.read(&read), 1));
    let append = Dialect::Sqlite.apply(&Batch::default().logging(entry("x", 1, "{}"))).unwrap().writes.remove(0);
    let connection = Connection::open(path).unwrap();
    for (Statement { sql, params }, expected) in reads.chain([(append, 0)]) {
        let mut statement = connection.prepare(sql).unwrap();
        assert_eq!(statement.query_map(params_from_iter(&params), |_| Ok(())).unwrap().flatten().count(), expected);
        let steps = statement.get_status(StatementStatus::VmStep);
        assert!(steps < 500, "{steps} steps: {sql} {params:?}");
    }
}

#[tokio::test]
async fn a_range_is_whole_on_either_side_of_the_short_path() {
    let (_folder, _, store) = fresh().await;
    for count in 1..=70 {
        must(&store, vec![put(&format!("r/{count:02}"), "1")]).await;
        let all = Read::Range { prefix: "r/".into(), after: None, limit: 500 };
        assert_eq!(store.read(&all).await.unwrap().len(), count);
    }
}
