//! The password: given, or in libpq's password file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Parameters, named_file, usual_file};
use crate::home::Surroundings;

/// Where the password for one host is.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Password {
    /// In the URL or `PGPASSWORD`.
    Given(String),
    /// In a password file, on the first line that matches this host, port, database and user.
    Listed(Option<PathBuf>, [String; 4]),
}

impl Password {
    pub(super) fn choose(given: &Parameters, login: [&str; 4], around: &dyn Surroundings) -> Result<Self, String> {
        if let Some(password) = given.get("password") {
            return Ok(Self::Given(password.into()));
        }
        let file = named_file(given, "passfile", around)?.or_else(|| usual_file(".pgpass", "pgpass.conf", around));
        Ok(Self::Listed(file, login.map(String::from)))
    }

    /// Ask for each new connection, since a password in a file may have been replaced.
    pub fn find(&self, around: &dyn Surroundings) -> Option<String> {
        match self {
            Self::Given(password) => Some(password.clone()),
            Self::Listed(file, login) => {
                let text = around.read_private(file.as_ref()?)?;
                text.trim_start_matches('\u{feff}').lines().find_map(|line| password_on(line, login))
            }
        }
    }
}

fn password_on(mut line: &str, login: &[String; 4]) -> Option<String> {
    for wanted in login {
        let (value, rest) = field(line);
        if value != *wanted && !line.starts_with("*:") {
            return None;
        }
        line = rest?;
    }
    Some(field(line).0)
}

/// The text up to a colon, where a backslash escapes the next character, and what follows the colon.
fn field(text: &str) -> (String, Option<&str>) {
    let mut value = String::new();
    let mut rest = text.chars();
    while let Some(next) = rest.next() {
        match next {
            ':' => return (value, Some(rest.as_str())),
            '\\' => value.push(rest.next().unwrap_or(next)),
            _ => value.push(next),
        }
    }
    (value, None)
}
