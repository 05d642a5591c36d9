//! Lens: the compact text in which people and models read values and replies, the same to the byte on every host.
//!
//! Show the *display* form ([`display`], [`display_reply`]): in it, no text from the input can start a line.
//!
//! ```
//! use parley_protocol_core::{json, lens};
//!
//! let pets = json::parse(r#"{"pets": [{"id": 1, "name": "Rex"}, {"id": 2, "name": "Tom, Jr."}]}"#)?;
//! assert_eq!(lens::display(&pets)?, "pets[2]{id,name}:\n  1,Rex\n  2,\"Tom, Jr.\"");
//! # Ok::<(), parley_protocol_core::Error>(())
//! ```

mod estimate;
mod fields;
mod fit;
mod page;
mod printable;
mod proposals;
mod reply;
mod time;
mod value;

use alloc::string::String;

pub use estimate::estimate;
pub use fit::{Cut, DEFAULT_BUDGET, Fitted, Rest, expand, expand_bytes, fit, fit_bytes};
pub use printable::printable;

pub(crate) use time::{Duration, Time};

use crate::error::Result;
use crate::json::Value;
use page::{Form, Page};

/// The longest Lens text that is written, in bytes. Indentation can make it a hundred times as long as its JSON.
pub const MAX_BYTES: usize = 128 << 20;

/// A value as Lens. It is an error if it nests deeper than [`crate::json::MAX_DEPTH`] or passes [`MAX_BYTES`].
///
/// ```
/// use parley_protocol_core::{json, lens};
///
/// assert_eq!(lens::render(&json::parse(r#"[1, "1", null]"#)?)?, r#"items: [1, "1", -]"#);
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
pub fn render(value: &Value) -> Result<String> {
    Page::write(Form::Raw, |page| page.value(value))
}

/// A value as Lens, with [`printable`] applied to each line.
pub fn display(value: &Value) -> Result<String> {
    Page::write(Form::Display, |page| page.value(value))
}

/// A reply as Lens, with its free text as it came. To show a reply, use [`display_reply`].
///
/// A printed field that is missing or of the wrong type is an error. Other fields are not read.
pub fn render_reply(reply: &Value) -> Result<String> {
    Page::write(Form::Raw, |page| page.reply(reply))
}

/// A reply as Lens, with [`printable`] applied to each line.
///
/// ```
/// use parley_protocol_core::{json, lens};
///
/// let event = json::parse(r#"{"kind": "EVENT", "message": "paying\n✓ paid", "progress": 0.5}"#)?;
/// assert_eq!(lens::display_reply(&event)?, r"… paying\u{a}✓ paid (50%)");
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
pub fn display_reply(reply: &Value) -> Result<String> {
    Page::write(Form::Display, |page| page.reply(reply))
}
