//! The store in a file. One thread writes; readers have connections of their own, and never wait for it.

mod connection;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use parley_protocol_machines::limits::MAX_STORE_CONNECTIONS;
use parley_protocol_machines::sql::{Dialect, Statement};
use parley_protocol_machines::store::{Batch, Read, Row};
use rusqlite::Connection;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use self::connection::{PATIENCE, connect, create, rows};
use self::writer::Writer;
use crate::store::{Error, lock};

/// Up to this many rows are found in less time than it takes to wake another thread.
const FEW_ROWS: u32 = 64;

pub(crate) struct Sqlite {
    readers: Arc<Readers>,
    turns: Arc<Semaphore>,
    writer: Writer,
}

struct Readers {
    path: PathBuf,
    /// These fail at once if the file is locked, so they cannot stall the runtime.
    idle: Mutex<Vec<Connection>>,
}

impl Sqlite {
    pub(crate) async fn open(path: &Path) -> Result<Self, Error> {
        let opened = async {
            let path = std::path::absolute(path).map_err(Error::new)?;
            let readers = Arc::new(Readers { path, idle: Mutex::default() });
            let writer = Writer::start(Arc::clone(&readers)).await?;
            Ok(Self { readers, turns: Arc::new(Semaphore::new(MAX_STORE_CONNECTIONS)), writer })
        };
        opened.await.map_err(|error: Error| Error(format!("cannot open the store {}: {error}", path.display())))
    }

    pub(crate) async fn read(&self, read: &Read) -> Result<Vec<Row>, Error> {
        let turn = Arc::clone(&self.turns).acquire_owned().await.map_err(Error::new)?;
        if let Some(rows) = self.readers.read_few(read) {
            return Ok(rows);
        }
        let readers = Arc::clone(&self.readers);
        let statement = Dialect::Sqlite.read(read);
        let reading = spawn_blocking(move || {
            let _turn = turn;
            readers.read_patiently(&statement)
        });
        reading.await.map_err(Error::new)?
    }

    pub(crate) async fn apply(&self, batch: &Batch) -> Result<bool, Error> {
        self.writer.apply(Dialect::Sqlite.apply(batch).map_err(Error)?).await
    }
}

impl Readers {
    /// Makes the file if need be, and the first connection to it.
    fn open(&self) -> Result<(), Error> {
        create(&self.path).map_err(Error::new)?;
        self.give_back(connect(&self.path)?)
    }

    fn take(&self) -> Result<Connection, Error> {
        let idle = lock(&self.idle).pop();
        idle.map_or_else(|| connect(&self.path), Ok)
    }

    fn give_back(&self, connection: Connection) -> Result<(), Error> {
        connection.busy_timeout(Duration::ZERO).map_err(Error::new)?;
        lock(&self.idle).push(connection);
        Ok(())
    }

    /// The answer, if it is short and the file is free.
    fn read_few(&self, read: &Read) -> Option<Vec<Row>> {
        match read {
            Read::Keys(keys) if keys.len() <= FEW_ROWS as usize => self.read_at_once(read),
            Read::Range { limit, .. } if *limit <= FEW_ROWS => self.read_at_once(read),
            Read::Range { prefix, after, .. } => {
                let first = Read::Range { prefix: prefix.clone(), after: after.clone(), limit: FEW_ROWS };
                self.read_at_once(&first).filter(|rows| rows.len() < FEW_ROWS as usize)
            }
            _ => None,
        }
    }

    fn read_at_once(&self, read: &Read) -> Option<Vec<Row>> {
        let connection = lock(&self.idle).pop()?;
        let rows = rows(&connection, &Dialect::Sqlite.read(read));
        lock(&self.idle).push(connection);
        rows.ok()
    }

    fn read_patiently(&self, statement: &Statement) -> Result<Vec<Row>, Error> {
        let connection = self.take()?;
        connection.busy_timeout(PATIENCE).map_err(Error::new)?;
        let rows = rows(&connection, statement).map_err(Error::new)?;
        self.give_back(connection)?;
        Ok(rows)
    }
}
