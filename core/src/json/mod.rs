//! JSON as Parley reads and writes it.
//!
//! The reader is our own because hashes and decisions rest on it: `serde_json` changes how it treats numbers and key
//! order when any crate in the program turns on one of its features.
//!
//! ```
//! use parley_protocol_core::json;
//!
//! let value = json::parse(r#"{"b": 1.0, "a": "é"}"#)?;
//! assert_eq!(value.to_string(), r#"{"b":1,"a":"é"}"#);
//! assert_eq!(json::canonical(&value)?, r#"{"a":"é","b":1}"#);
//! # Ok::<(), parley_protocol_core::Error>(())
//! ```

mod from_value;
mod number;
mod object;
mod parse;
mod serde_impls;
mod text;
mod to_value;
mod value;
mod write;

pub use from_value::from_value;
pub use number::Number;
pub use object::Object;
pub use parse::{parse, parse_exact, parse_for_lens, parse_keeping_digits};
pub use text::Text;
pub use to_value::to_value;
pub use value::Value;
pub use write::canonical;

pub(crate) use from_value::field;
pub(crate) use number::{is_safe_integer, require_safe_integer};
pub(crate) use write::{Quoted, compact_len, is_canonical, write_canonical_object};

/// How many arrays and objects may nest.
pub const MAX_DEPTH: usize = 128;

/// The longest JSON text that is read, in bytes.
pub const MAX_BYTES: usize = 32 << 20;

/// The largest integer that every JSON reader holds exactly: 2^53 − 1.
pub const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

pub(crate) fn too_deep() -> crate::Error {
    crate::Error::new(format_args!("arrays and objects nest more than {MAX_DEPTH} deep"))
}
