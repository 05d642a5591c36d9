//! Opening a connection: nothing is written until the database is known to be empty, or ours and of no later version.

use serde::Serialize;

use crate::sql::{Dialect, postgres, sqlite};
use crate::store::Row;

/// One step of opening a connection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Opening {
    /// Run these in order, with no transaction of the host's own, and ignore any rows.
    pub run: Vec<&'static str>,
    /// Then run this, and pass its one row to [`Dialect::open`]. With none, the connection is ready.
    pub query: Option<&'static str>,
}

/// The texts of one dialect's steps.
pub(crate) struct Setup {
    /// Asks for the version of a database that runs in this process.
    pub(crate) library: Option<&'static str>,
    pub(crate) connect: fn() -> Vec<&'static str>,
    pub(crate) find: &'static str,
    /// Keeps out the other processes that found the database empty, or of an earlier version.
    pub(crate) lock: fn() -> Vec<&'static str>,
    pub(crate) find_locked: &'static str,
    /// Scripts: statements, with an empty line between them and none within.
    pub(crate) schema: &'static [&'static str],
    /// The scripts that take each version to the next, from 1. The schema is of the version after the last.
    pub(crate) migrations: &'static [&'static [&'static str]],
    pub(crate) version: &'static str,
    pub(crate) version_locked: &'static str,
    pub(crate) ready: &'static [&'static str],
    pub(crate) foreign: &'static str,
}

impl Dialect {
    /// The next step for a new connection, given the row from the step before, or why the database cannot be used.
    ///
    /// After any error, close the connection. SQLite does not wait for others when a new file changes to WAL, so if it
    /// says that it is busy, start again.
    pub fn open(self, row: Option<&Row>) -> Result<Opening, String> {
        let setup = match self {
            Self::Sqlite => &sqlite::SETUP,
            Self::Postgres => &postgres::SETUP,
        };
        let current = setup.migrations.len() + 1;
        let (run, query) = match row.map(|row| (row.key.as_str(), row.value.as_str())) {
            None if setup.library.is_some() => (Vec::new(), setup.library),
            Some(("library", version)) if !is_sound(version) => {
                return Err(format!(
                    "SQLite {version} can corrupt a file that several programs write; 3.51.3 is needed"
                ));
            }
            None | Some(("library", _)) => ((setup.connect)(), Some(setup.find)),
            Some(("found", "empty")) => ((setup.lock)(), Some(setup.find_locked)),
            Some(("locked", "empty")) => (committed(setup.schema), Some(setup.version)),
            Some(("locked", "ours")) => (vec!["COMMIT"], Some(setup.version)),
            Some(("found", "ours")) => (Vec::new(), Some(setup.version)),
            Some(("version", version)) => match version.parse::<usize>() {
                Ok(same) if same == current => (setup.ready.to_vec(), None),
                Ok(earlier @ 1..) if earlier < current => ((setup.lock)(), Some(setup.version_locked)),
                Ok(later) if later > current => {
                    return Err(format!(
                        "the store has schema version {later}, and this release of Parley knows only {current}; upgrade Parley"
                    ));
                }
                _ => return Err("the store's table parley_version holds no version; restore it from a backup".into()),
            },
            // Another process may have migrated it while we waited for the lock.
            Some(("locked version", version)) => {
                let migration =
                    version.parse::<usize>().ok().and_then(|from| setup.migrations.get(from.checked_sub(1)?));
                (committed(migration.copied().unwrap_or_default()), Some(setup.version))
            }
            Some((_, "standby")) => return Err("the server is a standby, which may be behind; use the primary".into()),
            Some((_, "encoding")) => return Err("the database's encoding must be UTF8".into()),
            Some(_) => return Err(setup.foreign.into()),
        };
        Ok(Opening { run, query })
    }
}

fn committed(scripts: &[&'static str]) -> Vec<&'static str> {
    scripts.iter().flat_map(|script| script.split("\n\n")).chain(["COMMIT"]).collect()
}

/// Whether this SQLite is free of the race between a checkpoint and a write that restarts the log.
fn is_sound(version: &str) -> bool {
    version.split('.').map(|part| part.parse().unwrap_or(0)).ge([3_u32, 51, 3])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_sqlite_is_refused_before_it_touches_the_file() {
        assert!(Dialect::Sqlite.open(None).unwrap().run.is_empty());
        let opens = |version: &str| Dialect::Sqlite.open(Some(&Row { key: "library".into(), value: version.into() }));
        assert!(["3.51.3", "3.52.0", "3.100.1", "4.0.0"].into_iter().all(|version| opens(version).is_ok()));
        assert!(["3.51.2", "3.9.9", "3.47.2", ""].into_iter().all(|version| opens(version).is_err()));
    }
}
