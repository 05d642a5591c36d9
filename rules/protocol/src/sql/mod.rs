//! The schema and every statement of the SQLite and PostgreSQL stores, as data. A host only runs what it is given, so
//! programs in different languages can share one database.
//!
//! ```
//! use parley_protocol_machines::store::{Batch, Keep, Write};
//! use parley_protocol_machines::sql::Dialect;
//!
//! let claim = Batch::from([Write::insert("seat/7".into(), "taken".into(), Keep::Indefinitely)]);
//! let plan = Dialect::Sqlite.apply(&claim)?;
//! assert_eq!((plan.guards.len(), plan.writes.len()), (1, 1));
//! # Ok::<(), String>(())
//! ```

mod call;
mod guard;
mod open;
mod place;
mod postgres;
mod read;
mod server;
mod sqlite;

use crate::store::Batch;
use serde::{Deserialize, Serialize};

pub use call::call;
pub use open::Opening;
pub use place::Place;
pub use postgres::Transaction;
pub use server::{ChannelBinding, Keepalives, Password, Route, Server, Tls, Trust};

/// The contract that every store passes, as JSON lines to be run in order on an empty store.
///
/// A line has a `case`, and either a `batch` and its `outcome` (`applied`, `refused` or `failed`) or a `read` and its
/// `rows`. The rows of a read of `keys` are sorted by key before they are compared.
pub const CONTRACT: &str = include_str!("contract.jsonl");

/// A kind of database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    /// Parameters are written `?`.
    Sqlite,
    /// Parameters are written `$1`, `$2` and so on.
    Postgres,
}

/// One statement. There are only a few different texts, so on SQLite a host may keep them all prepared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Statement {
    /// Its text, which never holds a user's.
    pub sql: &'static str,
    /// Its parameters, each text or null.
    pub params: Vec<Option<String>>,
}

/// How to apply a batch.
///
/// On SQLite, run it between `BEGIN IMMEDIATE` and `COMMIT`. On PostgreSQL it is always one guard, which also writes,
/// and is run in a [`Transaction`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Plan {
    /// Run first. If one returns no row, the batch is refused, and nothing has changed.
    pub guards: Vec<Statement>,
    /// Run next. They return nothing.
    pub writes: Vec<Statement>,
}

impl Dialect {
    /// The statements that apply a batch, or how the batch breaks the contract.
    pub fn apply(self, batch: &Batch) -> Result<Plan, String> {
        batch.validate()?;
        match self {
            Self::Sqlite => Ok(sqlite::apply(batch)),
            Self::Postgres => postgres::apply(batch).map(|guard| Plan { guards: vec![guard], writes: Vec::new() }),
        }
    }
}

/// Nothing stored holds NUL, and PostgreSQL refuses it even as a parameter. Null matches nothing either.
fn text(text: &str) -> Option<String> {
    (!text.contains('\0')).then(|| text.to_owned())
}

fn number(number: impl Into<i64>) -> Option<String> {
    Some(number.into().to_string())
}
