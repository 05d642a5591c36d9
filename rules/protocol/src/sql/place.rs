//! A store's name.

use std::ffi::OsStr;
use std::path::PathBuf;

use serde::Serialize;

use crate::home::{self, Surroundings};
use crate::sql::Server;

/// Where a store is.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "store", rename_all = "snake_case")]
pub enum Place {
    /// In this process.
    Memory,
    /// In a file.
    Sqlite {
        /// It may be relative.
        path: PathBuf,
    },
    /// On a server.
    Postgres(Server),
}

impl Place {
    /// Reads the path of a SQLite file, a `postgres://` URL or `:memory:`.
    pub fn parse(name: &OsStr, around: &dyn Surroundings) -> Result<Self, String> {
        let text = name.to_string_lossy();
        let text = text.trim();
        match text.split_once("://") {
            Some(("postgres" | "postgresql", rest)) => Server::parse(rest, around).map(Self::Postgres),
            None if text == ":memory:" => Ok(Self::Memory),
            // The other form of a connection string would become the name of a file, password and all.
            None if !text.is_empty() && !["host=", "dbname=", "password="].iter().any(|word| text.contains(word)) => {
                home::path(name, around).map(|path| Self::Sqlite { path }).map_err(|error| error.to_string())
            }
            _ => Err("a store is the path of a file, or a URL that starts with postgres://".into()),
        }
    }
}
