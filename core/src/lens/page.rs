//! The text being written.

use alloc::string::String;
use core::fmt::{self, Write};

use super::MAX_BYTES;
use super::printable::{Printable, is_escaped};
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Raw,
    Display,
    /// The display form without the values of `data` and `result`, which fitting weighs by itself.
    Outline,
}

/// Lines of Lens. Writing cannot fail: past [`MAX_BYTES`] text is dropped, and the page as a whole is an error.
pub(super) struct Page {
    pub(super) form: Form,
    text: String,
    overflowed: bool,
}

impl Page {
    pub(super) fn write(form: Form, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<String> {
        let mut page = Self { form, text: String::new(), overflowed: false };
        fill(&mut page)?;
        if page.overflowed { Err(too_long()) } else { Ok(page.text) }
    }

    /// Adds text that is known to be printable.
    #[inline]
    pub(super) fn push(&mut self, text: &str) {
        if self.text.len() + text.len() <= MAX_BYTES {
            self.text.push_str(text);
        } else {
            self.overflowed = true;
        }
    }

    /// Adds any text to the current line.
    pub(super) fn print(&mut self, text: impl fmt::Display) {
        self.overflowed |= match self.form {
            Form::Raw => write!(self, "{text}"),
            Form::Display | Form::Outline => write!(Escaping(&mut *self), "{text}"),
        }
        .is_err();
    }

    #[inline]
    pub(super) fn new_line(&mut self, indent: usize) {
        self.push("\n");
        for _ in 0..indent {
            self.push("  ");
        }
    }

    /// Starts a line with any text.
    pub(super) fn line(&mut self, indent: usize, text: impl fmt::Display) {
        self.new_line(indent);
        self.print(text);
    }
}

impl Write for Page {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text);
        if self.overflowed { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Passes text on in its printable form.
pub(super) struct Escaping<W>(pub(super) W);

impl<W: Write> Write for Escaping<W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if text.contains(is_escaped) { write!(self.0, "{}", Printable(text)) } else { self.0.write_str(text) }
    }
}

pub(super) fn too_long() -> Error {
    Error::new(format_args!("the Lens text is longer than {MAX_BYTES} bytes"))
}
