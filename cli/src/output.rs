//! Printing results.

use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};

use parley_protocol_core::{json, lens::printable};
use serde::Serialize;

use crate::exit::Outcome;
use crate::terminal;

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) json: bool,
}

impl Output {
    /// Prints `data` with `--json`, and otherwise `text`, which must be safe for a terminal already.
    pub(crate) fn print(self, data: &impl Serialize, text: impl Display) -> Outcome<()> {
        Ok(unless_reader_left(writeln!(io::stdout(), "{}", self.line(data, text)?))?)
    }

    /// Prints a list whose items are already [lines](Self::line). Only their text is held.
    pub(crate) fn print_lines(self, lines: &[String], if_empty: &str) -> Outcome<()> {
        if lines.is_empty() && !self.json {
            terminal::note(if_empty);
            return Ok(());
        }
        let [open, between, close] = if self.json { ["[", ",", "]"] } else { ["", "\n", ""] };
        let mut out = io::stdout().lock();
        let written = write!(out, "{open}").and_then(|()| {
            let mut joints = std::iter::once("").chain(std::iter::repeat(between));
            lines.iter().try_for_each(|line| write!(out, "{}{line}", joints.next().unwrap_or_default()))
        });
        Ok(unless_reader_left(written.and_then(|()| writeln!(out, "{close}")))?)
    }

    /// One item of such a list.
    pub(crate) fn line(self, data: &impl Serialize, text: impl Display) -> Outcome<String> {
        Ok(if self.json { terminal_safe(&json::to_value(data)?.to_compact()) } else { text.to_string() })
    }

    /// As [`print`](Self::print), for a list. An empty one has no lines, so the person is told `if_empty` on standard error.
    pub(crate) fn print_list(self, items: &[impl Serialize], text: impl Display, if_empty: &str) -> Outcome<()> {
        if items.is_empty() && !self.json {
            terminal::note(if_empty);
            return Ok(());
        }
        self.print(&items, text)
    }
}

/// `parley … | head` is no failure.
pub(crate) fn unless_reader_left(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// The same JSON, with the characters that could steer a terminal written as escapes.
fn terminal_safe(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.split_inclusive(|_| true) {
        if printable(character) == character {
            safe.push_str(character);
        } else {
            character.encode_utf16().for_each(|unit| _ = write!(safe, "\\u{unit:04x}"));
        }
    }
    safe
}
