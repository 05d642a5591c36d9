//! Where a service, a Guard or an authority keeps its ledger.
//!
//! ```
//! use parley_protocol_machines::store::{Batch, Write};
//! use parley_protocol_host::Store;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let store = Store::open(folder.path().join("ledger.db")).await?;
//! let spend = Batch::from([Write::Add { key: "spent".into(), amount: 60, max: Some(100), until: None }]);
//! assert!(store.apply(&spend).await?);
//! assert!(!store.apply(&spend).await?);
//! # Ok(()) }
//! ```

#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
mod system;

use std::ffi::OsStr;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[doc(hidden)]
pub use parley_protocol_machines::sql::Place;
use parley_protocol_machines::store::{Batch, Memory, Read, Row};

pub use self::system::System;
use crate::courier::Courier;

/// A store in memory, in a SQLite file or on a PostgreSQL server. Its clones share its connections.
#[derive(Clone)]
pub struct Store(Arc<Backend>, Arc<Courier>);

enum Backend {
    Memory(Mutex<Memory>),
    Sqlite(sqlite::Sqlite),
    #[cfg(feature = "postgres")]
    Postgres(postgres::Postgres),
}

impl Store {
    /// A store for tests, which is lost with its last clone.
    pub fn memory() -> Self {
        Self(Arc::new(Backend::Memory(Mutex::default())), Arc::default())
    }

    /// Opens the path of a SQLite file, a `postgres://` URL or `:memory:`, and creates the file and tables if need be.
    pub async fn open(place: impl AsRef<OsStr>) -> Result<Self, Error> {
        Self::at(&Place::parse(place.as_ref(), &System).map_err(Error)?).await
    }

    /// Opens a store whose name has been read.
    #[doc(hidden)]
    pub async fn at(place: &Place) -> Result<Self, Error> {
        let backend = match place {
            Place::Memory => return Ok(Self::memory()),
            Place::Sqlite { path } => Backend::Sqlite(sqlite::Sqlite::open(path).await?),
            #[cfg(feature = "postgres")]
            Place::Postgres(server) => Backend::Postgres(postgres::Postgres::open(server).await?),
            #[cfg(not(feature = "postgres"))]
            Place::Postgres(_) => return Err(Error::new("this build lacks the feature \"postgres\"")),
        };
        Ok(Self(Arc::new(backend), Arc::default()))
    }

    pub(crate) fn courier(&self) -> &Arc<Courier> {
        &self.1
    }

    /// A way back to it that does not keep it open.
    pub(crate) fn downgrade(&self) -> impl Fn() -> Option<Self> + Send + use<> {
        let backend = Arc::downgrade(&self.0);
        let courier = self.1.clone();
        move || Some(Self(backend.upgrade()?, courier.clone()))
    }

    /// Answers a read.
    #[doc(hidden)]
    pub async fn read(&self, read: &Read) -> Result<Vec<Row>, Error> {
        match &*self.0 {
            Backend::Memory(memory) => Ok(lock(memory).read(read)),
            Backend::Sqlite(sqlite) => sqlite.read(read).await,
            // Boxed, so that the other stores' futures stay small.
            #[cfg(feature = "postgres")]
            Backend::Postgres(postgres) => Box::pin(postgres.read(read)).await,
        }
    }

    /// Applies a batch durably, or answers `false` because a guard does not hold.
    ///
    /// After an error, or if the future is dropped, all of the batch or none of it may have been applied.
    #[doc(hidden)]
    pub async fn apply(&self, batch: &Batch) -> Result<bool, Error> {
        match &*self.0 {
            Backend::Memory(memory) => lock(memory).apply(batch).map_err(Error),
            Backend::Sqlite(sqlite) => sqlite.apply(batch).await,
            #[cfg(feature = "postgres")]
            Backend::Postgres(postgres) => Box::pin(postgres.apply(batch)).await,
        }
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self.0 {
            Backend::Memory(_) => "Store(memory)",
            Backend::Sqlite(_) => "Store(SQLite)",
            #[cfg(feature = "postgres")]
            Backend::Postgres(_) => "Store(PostgreSQL)",
        })
    }
}

/// Why a store could not be opened, read or written. It never holds a password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    fn new(problem: impl fmt::Display) -> Self {
        Self(problem.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
