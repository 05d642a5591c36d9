use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::join_all;
use parley_protocol_host::Store;
use parley_protocol_machines::sql::{Dialect, Statement};
use parley_protocol_machines::store::{Batch, LogQuery, Read, Write};
use rusqlite::types::Value;
use rusqlite::{Connection, StatementStatus, params_from_iter};
use tempfile::TempDir;

use crate::{add, contract, entry, get, must, needles, page, put, races, refusal, tamperings};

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
        "INSERT INTO parley_log VALUES ('ann', 3, NULL, 1, 1, 0, '')",
        "UPDATE parley_entries SET tail = ''",
        "DELETE FROM parley_entries",
        "REPLACE INTO parley_entries (rowid, principal, number, at, latest, lateness, head, middle, tail)
         VALUES (1, 1, 2, 1, 1, 0, '', 1, '')",
        "UPDATE parley_phrases SET text = text || '.'",
        "DELETE FROM parley_phrases",
        "REPLACE INTO parley_phrases VALUES (1, 'bob')",
    ];
    for sql in tamperings(&store).await.into_iter().chain(replacements) {
        let error = Connection::open(&path).unwrap().execute_batch(sql).unwrap_err();
        assert_eq!(error.sqlite_extended_error_code(), Some(rusqlite::ffi::SQLITE_CONSTRAINT_TRIGGER), "{sql}");
    }
    Connection::open(&path).unwrap().execute_batch("REPLACE INTO parley_phrases VALUES (99, 'ann')").unwrap();
    assert_eq!(get(&store, "revoked").await.unwrap(), "yes");
    assert_eq!(store.read(&Read::Log(page(9))).await.unwrap()[0].value, "{}");
}

#[tokio::test]
async fn a_file_that_is_not_of_this_version_is_refused_untouched() {
    let (folder, later, store) = fresh().await;
    drop(store);
    let [foreign, marked, text] = ["foreign", "marked", "text"].map(|name| folder.path().join(name));
    Connection::open(&later).unwrap().execute_batch("UPDATE parley_version SET version = 3").unwrap();
    Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE recipes (name)").unwrap();
    Connection::open(&marked).unwrap().execute_batch("PRAGMA application_id = 7").unwrap();
    fs::write(&text, "Dear diary\n").unwrap();
    let other = "another program's";
    for (path, cause) in [(later, "version 3"), (foreign, other), (marked, other), (text, "not a database")] {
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

#[tokio::test]
async fn an_entry_is_the_same_text_wherever_it_is_cut() {
    let (_folder, path, store) = fresh().await;
    let pieces = [r#","principal":"#, r#","capability":"#, "ann", "é", "😀", "1", "'"];
    let mut random = fastrand::Rng::with_seed(1);
    let text = |_| (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
    let texts: Vec<String> = (0..2000).map(text).collect();
    must(&store, Batch { writes: Vec::new(), log: texts.iter().map(|text| entry("1", 1, text)).collect() }).await;
    let rows = store.read(&Read::Log(page(9999))).await.unwrap();
    assert_eq!(Vec::from_iter(rows.into_iter().map(|row| row.value)), texts);
    assert_eq!(
        table(&path, "SELECT entry FROM parley_log ORDER BY number").concat(),
        Vec::from_iter(texts.into_iter().map(Value::Text))
    );
}

fn table(path: &Path, sql: &str) -> Vec<Vec<Value>> {
    let connection = Connection::open(path).unwrap();
    let mut statement = connection.prepare(sql).unwrap();
    let columns = statement.column_count();
    statement.query_map([], |row| (0..columns).map(|at| row.get(at)).collect()).unwrap().map(Result::unwrap).collect()
}

fn of_version_1(folder: &TempDir, name: &str) -> PathBuf {
    let path = folder.path().join(name.replace('/', "-"));
    fs::copy(Path::new("../cli/tests/fixtures/v1").join(name), &path).unwrap();
    path
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_of_version_1_is_migrated_whole_by_one_of_those_who_open_it() {
    let (folder, new, _) = fresh().await;
    let schema = "SELECT name, sql FROM sqlite_master WHERE name != 'mine' ORDER BY name";
    for name in ["authority.db", "home/parley.db", "plain-home/parley.db"] {
        let path = of_version_1(&folder, name);
        Connection::open(&path).unwrap().execute_batch("CREATE VIEW mine AS SELECT * FROM parley_log").unwrap();
        let contents =
            || ["SELECT * FROM mine ORDER BY 1, 2", "SELECT * FROM parley_rows"].map(|sql| table(&path, sql));
        let before = contents();
        let stores: Vec<_> =
            join_all((0..6).map(|_| Store::open(&path))).await.into_iter().map(Result::unwrap).collect();
        assert_eq!(contents(), before);
        assert_eq!(table(&path, schema), table(&new, schema));

        let Value::Text(principal) = before[0][0][0].clone() else { panic!() };
        let mut next = entry("x", 1, "{}");
        next.principal.clone_from(&principal);
        must(&stores[0], Batch::default().logging(next)).await;
        let log = stores[1].read(&Read::Log(LogQuery { principal, ..page(999) })).await.unwrap();
        assert!(log.into_iter().map(|row| row.key).eq((1..=before[0].len() + 1).map(|number| number.to_string())));
    }
}

#[tokio::test]
async fn a_migration_that_fails_leaves_the_file_as_it_was() {
    let folder = TempDir::new().unwrap();
    let path = of_version_1(&folder, "home/parley.db");
    // The last thing that the migration creates.
    let obstacle = "CREATE TRIGGER parley_phrases_delete AFTER DELETE ON parley_version BEGIN SELECT 1; END";
    Connection::open(&path).unwrap().execute_batch(obstacle).unwrap();
    let before = fs::read(&path).unwrap();
    assert!(refusal(&path).await.contains("already exists"));
    assert!(fs::read(&path).unwrap() == before);
}

#[tokio::test]
async fn no_statement_is_compiled_again_for_each_use() {
    let (_folder, path, _store) = fresh().await;
    let by_agent = LogQuery { agent: Some("x".into()), ..page(1) };
    let range = Read::Range { prefix: "r/".into(), after: None, limit: 9 };
    let reads = [Read::Keys(vec!["a".into()]), range, Read::Log(page(1)), Read::Log(by_agent)];
    let batches =
        [Batch::from([put("a", "1"), add("n", None)]).logging(entry("x", 1, "{}")), [Write::Sweep { now: 1 }].into()];
    let plans =
        batches.iter().map(|batch| Dialect::Sqlite.apply(batch).unwrap()).flat_map(|plan| [plan.guards, plan.writes]);
    let connection = Connection::open(path).unwrap();
    for Statement { sql, params } in reads.iter().map(|read| Dialect::Sqlite.read(read)).chain(plans.flatten()) {
        let mut statement = connection.prepare(sql).unwrap();
        for _ in 0..2 {
            statement.exists(params_from_iter(&params)).unwrap();
        }
        assert_eq!(statement.get_status(StatementStatus::RePrepare), 0, "{sql}");
    }
}
