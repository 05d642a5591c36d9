//! The one error of this crate: the input was bad.

use alloc::format;
use alloc::string::{String, ToString};
use core::fmt;

use crate::lens::printable;

/// A fault in the input, and the field that holds it. An error is never a decision.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    field: String,
    problem: String,
}

/// The result of anything in this crate that reads input.
pub type Result<T, E = Error> = core::result::Result<T, E>;

impl Error {
    /// A fault in the input as a whole. [`Error::at`] names the field.
    #[cold]
    pub fn new(problem: impl fmt::Display) -> Self {
        Self { field: String::new(), problem: problem.to_string() }
    }

    /// The same fault, seen from the object that holds it under `name`.
    #[must_use]
    pub fn at(self, name: &str) -> Self {
        self.inside(Excerpt(name))
    }

    /// The same fault, seen from the array that holds it at `index`.
    #[must_use]
    #[doc(hidden)]
    pub fn at_index(self, index: usize) -> Self {
        self.inside(format_args!("[{index}]"))
    }

    #[cold]
    fn inside(mut self, step: impl fmt::Display) -> Self {
        let dot = if self.field.is_empty() || self.field.starts_with('[') { "" } else { "." };
        self.field = format!("{step}{dot}{}", self.field);
        self
    }

    /// The path to the fault, such as `action.cost.amount` or `trust[0]`. Empty for the input as a whole.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// What is wrong with the field.
    pub fn problem(&self) -> &str {
        &self.problem
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.field.as_str() {
            "" => f.write_str(&self.problem),
            field => write!(f, "{field}: {}", self.problem),
        }
    }
}

/// The same words, since this is what `main` prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for Error {}

/// Someone else's text inside one of our messages: short, and unable to start a line or steer a terminal.
pub(crate) struct Excerpt<'a>(pub(crate) &'a str);

impl fmt::Display for Excerpt<'_> {
    /// A precision, as in `{:.500}`, gives it that many characters.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_CHARS: usize = 100;
        match self.0.char_indices().nth(f.precision().unwrap_or(MAX_CHARS)).and_then(|(end, _)| self.0.get(..end)) {
            Some(start) => write!(f, "{}…", printable(start)),
            None => f.write_str(&printable(self.0)),
        }
    }
}
