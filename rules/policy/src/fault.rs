//! What is wrong with a policy, and where.

use std::fmt;

use parley_protocol_core::Error;
use serde::Serialize;

use crate::read::Tree;
use crate::text::excerpt;

/// A fault in a policy. It displays on one line, and all of its text is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fault {
    /// The line, from 1. It is 0 in a policy that is data.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
    /// The cause and the fix.
    pub message: String,
    /// The start of the line as it was written.
    pub text: String,
    /// In a policy that is data, the keys that lead to it, such as `send.contacts[1]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// A fault, at a byte of the text or a part of the data.
#[derive(Debug)]
pub(crate) struct Problem {
    pub(crate) at: usize,
    pub(crate) message: String,
}

impl Problem {
    pub(crate) fn new(at: usize, message: impl fmt::Display) -> Self {
        Self { at, message: message.to_string() }
    }

    pub(crate) fn locate(self, source: &str) -> Fault {
        let (before, after) = source.split_at_checked(self.at).unwrap_or((source, ""));
        let start = before.rsplit('\n').next().unwrap_or_default();
        let line = format!("{start}{}", after.lines().next().unwrap_or_default());
        Fault {
            line: before.matches('\n').count() + 1,
            column: start.chars().count() + 1,
            message: excerpt(&self.message, 600),
            text: excerpt(&line.replace('\t', " "), 120),
            path: None,
        }
    }

    pub(crate) fn locate_in(self, data: &Tree) -> Fault {
        let path = Some(data.trace(self.at, Error::new("")).field().into());
        Fault { line: 0, column: 0, message: excerpt(&self.message, 600), text: String::new(), path }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_deref() {
            None => write!(f, "line {}: {}", self.line, self.message),
            Some("") => f.write_str(&self.message),
            Some(path) => write!(f, "{path}: {}", self.message),
        }
    }
}

impl std::error::Error for Fault {}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::new(fault)
    }
}
