//! The text being written.

use alloc::string::String;
use core::fmt::{self, Write};

use super::printable::{Printable, is_escaped};
use super::{MAX_BYTES, estimate};
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Raw,
    Display,
}

/// Lines of Lens. Writing cannot fail: past [`MAX_BYTES`] text is dropped, and the page as a whole is an error.
pub(super) struct Page {
    form: Form,
    text: String,
    overflowed: bool,
}

impl Page {
    pub(super) fn write(form: Form, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<String> {
        let mut page = Self { form, text: String::new(), overflowed: false };
        fill(&mut page)?;
        if page.overflowed { Err(too_long()) } else { Ok(page.text) }
    }

    /// A page on which to measure pieces of the display form.
    pub(super) fn scratch() -> Self {
        Self { form: Form::Display, text: String::new(), overflowed: false }
    }

    /// The estimate of what `fill` writes, in place of what the page held.
    pub(super) fn tokens(&mut self, fill: impl FnOnce(&mut Self)) -> usize {
        self.text.clear();
        fill(self);
        estimate(&self.text)
    }

    pub(super) fn try_tokens(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<usize> {
        self.text.clear();
        fill(self).map(|()| estimate(&self.text))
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
            Form::Display => write!(Escaping(&mut *self), "{text}"),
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
struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if text.contains(is_escaped) { write!(self.0, "{}", Printable(text)) } else { self.0.write_str(text) }
    }
}

fn too_long() -> Error {
    Error::new(format_args!("the Lens text is longer than {MAX_BYTES} bytes"))
}
