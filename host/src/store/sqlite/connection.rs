//! Making the file, and connections to it.

use std::fs::{DirBuilder, OpenOptions};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt as _, OpenOptionsExt as _};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{io, thread};

use parley_protocol_machines::limits::STORE_WAIT_SECONDS;
use parley_protocol_machines::sql::{Dialect, Opening, Statement};
use parley_protocol_machines::store::Row;
use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter};

use crate::store::{Error, lock};

/// How long to wait for another process to unlock the file.
pub(super) const PATIENCE: Duration = Duration::from_secs(STORE_WAIT_SECONDS as u64);

/// Makes the file, unless it exists, for its owner alone. SQLite gives the files beside it the same mode.
pub(super) fn create(path: &Path) -> io::Result<()> {
    // Closing any descriptor of a file drops all the process's locks on it, so no connection may exist before that.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = lock(&CREATING);

    if path.is_dir() {
        return Err(io::Error::other("it is a folder; name a file in it"));
    }
    let mut folder = DirBuilder::new();
    let mut file = OpenOptions::new();
    #[cfg(unix)]
    {
        folder.mode(0o700);
        file.mode(0o600);
    }
    folder.recursive(true).create(path.parent().unwrap_or(path))?;
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

pub(super) fn connect(path: &Path) -> Result<Connection, Error> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags).map_err(Error::new)?;
    connection.set_prepared_statement_cache_capacity(32);
    let start = Instant::now();
    let mut row = None;
    loop {
        match take_step(&connection, &Dialect::Sqlite.open(row.as_ref()).map_err(Error)?) {
            Ok(None) => return Ok(connection),
            Ok(next) => row = next,
            // The change to WAL does not wait for others by itself.
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && start.elapsed() < PATIENCE => {
                thread::sleep(Duration::from_millis(2));
            }
            Err(error) => return Err(Error::new(error)),
        }
    }
}

fn take_step(connection: &Connection, step: &Opening) -> rusqlite::Result<Option<Row>> {
    step.run.iter().try_for_each(|sql| connection.execute_batch(sql))?;
    step.query.map(|sql| connection.query_row(sql, [], row)).transpose()
}

pub(super) fn rows(connection: &Connection, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
    connection.prepare_cached(statement.sql)?.query_map(params_from_iter(&statement.params), row)?.collect()
}

fn row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    Ok(Row { key: row.get(0)?, value: row.get(1)? })
}
