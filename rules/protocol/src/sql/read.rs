//! A read is one statement, so it sees one moment of the database.

use parley_protocol_core::json::Value;

use crate::sql::{Dialect, Statement, number, postgres, sqlite, text};
use crate::store::{LogQuery, MAX_NUMBER, Read};

/// The texts of one dialect's reads.
pub(crate) struct Reads {
    /// Takes a JSON array of distinct keys.
    pub(crate) keys: &'static str,
    /// Takes the least key, a text after the greatest, and the limit.
    pub(crate) range: &'static str,
    /// Indexed by whether one agent is wanted, then by whether the newest come first.
    ///
    /// Clocks differ, so times need not rise with numbers, but `latest` does. No entry before the first whose `latest`
    /// reaches `since` can match, nor any whose `latest` is `lateness` past `until`. So times become a range of numbers.
    pub(crate) log: [[&'static str; 2]; 2],
}

impl Dialect {
    /// The statement that answers a read. Its two columns, `key` and `value`, are text.
    pub fn read(self, read: &Read) -> Statement {
        let reads = match self {
            Self::Sqlite => &sqlite::READS,
            Self::Postgres => &postgres::READS,
        };
        match read {
            Read::Keys(keys) => Statement { sql: reads.keys, params: vec![Some(distinct(keys))] },
            Read::Range { prefix, after, limit } => {
                // Keys are made of the characters from space to tilde.
                let least = match after {
                    Some(after) if after >= prefix => format!("{} ", after.split('\0').next().unwrap_or_default()),
                    _ => prefix.clone(),
                };
                Statement {
                    sql: reads.range,
                    params: vec![text(&least), text(&format!("{prefix}\x7f")), number(*limit)],
                }
            }
            Read::Log(query) => Statement {
                sql: reads.log[usize::from(query.agent.is_some())][usize::from(query.newest_first)],
                params: self.log_params(query),
            },
        }
    }

    fn log_params(self, query: &LogQuery) -> Vec<Option<String>> {
        const BEYOND: i64 = MAX_NUMBER + 1;
        let bounded = |given: Option<i64>, otherwise| given.map_or(otherwise, |given| given.clamp(-BEYOND, BEYOND));
        let (first, last) = match query.newest_first {
            true => (1, bounded(query.past, BEYOND) - 1),
            false => (bounded(query.past, 0) + 1, BEYOND),
        };
        let first = number(first);
        let last = number(last);
        let limit = number(query.limit);
        let since = number(bounded(query.since, -BEYOND));
        let until = number(bounded(query.until, BEYOND));
        let principal = text(&query.principal);
        let agent = query.agent.as_deref().map(text);
        let params = match self {
            // Drivers disagree on SQLite's numbered parameters, so each use has its own.
            Self::Sqlite => {
                let numbers = [&first, &principal, &since, &last, &principal, &until, &principal];
                [&principal].into_iter().chain(&agent).chain([&since, &until]).chain(numbers).chain([&limit]).collect()
            }
            Self::Postgres => {
                Vec::from_iter([&principal, &since, &until, &first, &last, &limit].into_iter().chain(&agent))
            }
        };
        params.into_iter().cloned().collect()
    }
}

fn distinct(keys: &[String]) -> String {
    let mut keys: Vec<&str> = keys.iter().map(String::as_str).filter(|key| !key.contains('\0')).collect();
    keys.sort_unstable();
    keys.dedup();
    Value::from(keys.into_iter().map(Value::from).collect::<Vec<_>>()).to_compact()
}
