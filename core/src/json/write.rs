//! Writing JSON text: the compact form that is shown, and the canonical form that is hashed and signed.

use alloc::{string::String, vec::Vec};
use core::fmt::{self, Write};

use super::{MAX_DEPTH, Text, Value, too_deep};
use crate::error::{Error, Result};
use crate::sort::sort_by;

/// The one spelling of a value: no white space, and keys in code point order.
///
/// Only integers within ±(2^53 − 1) have a canonical form. Any other number is an error.
pub fn canonical(value: &Value) -> Result<String> {
    let mut text = String::new();
    write_canonical(&mut text, value, 0)?;
    Ok(text)
}

pub(crate) fn is_canonical(text: &str, value: &Value) -> bool {
    let mut expected = String::with_capacity(text.len());
    write_canonical(&mut expected, value, 0).is_ok() && expected == text
}

/// The length of the compact text, which is also that of the canonical text.
pub(crate) fn compact_len(value: &Value) -> usize {
    struct Count(usize);

    impl Write for Count {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 += text.len();
            Ok(())
        }
    }
    let mut count = Count(0);
    write_compact(&mut count, value).map_or(0, |()| count.0)
}

fn write_canonical(out: &mut String, value: &Value, depth: usize) -> Result<()> {
    match value {
        Value::Number(number) if number.as_integer().is_none() => {
            Err(Error::new(format_args!("{number} is not an integer within ±(2^53 − 1), so it has no canonical form")))
        }
        Value::Array(_) | Value::Object(_) if depth == MAX_DEPTH => Err(too_deep()),
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(separator(index));
                write_canonical(out, item, depth + 1).map_err(|error| error.at_index(index))?;
            }
            out.push(']');
            Ok(())
        }
        Value::Object(object) => write_canonical_object(out, object.iter(), depth),
        scalar => write_compact(out, scalar).map_err(Error::new),
    }
}

pub(crate) fn write_canonical_object<'a>(
    out: &mut String,
    entries: impl Iterator<Item = (&'a str, &'a Value)> + Clone,
    depth: usize,
) -> Result<()> {
    let mut write_entry = |(index, (key, value)): (usize, (&str, &Value))| {
        out.push(if index == 0 { '{' } else { ',' });
        write_quoted(out, key).map_err(Error::new)?;
        out.push(':');
        write_canonical(out, value, depth + 1).map_err(|error| error.at(key))
    };
    // UTF-8 sorts in code point order. What was read from a token is sorted already.
    if entries.clone().map(|(key, _)| key).is_sorted() {
        entries.clone().enumerate().try_for_each(&mut write_entry)?;
    } else {
        let mut sorted: Vec<_> = entries.clone().collect();
        sort_by(&mut sorted, |(a, _), (b, _)| a.cmp(b));
        sorted.into_iter().enumerate().try_for_each(&mut write_entry)?;
    }
    out.push_str(if entries.take(1).count() == 0 { "{}" } else { "}" });
    Ok(())
}

impl Value {
    /// The same text as `to_string()`, written faster.
    pub fn to_compact(&self) -> String {
        let mut text = String::with_capacity(256);
        // Writing to a `String` cannot fail.
        write_compact(&mut text, self).map(|()| text).unwrap_or_default()
    }

    /// The same text, with no allocation if it is short.
    pub(crate) fn to_text(&self) -> Text {
        let mut short = heapless::String::<128>::new();
        write_compact(&mut short, self).map_or_else(|_| self.to_compact().as_str().into(), |()| short.as_str().into())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_compact(f, self)
    }
}

fn write_compact(out: &mut impl Write, value: &Value) -> fmt::Result {
    match value {
        Value::Null => out.write_str("null"),
        Value::Bool(truth) => out.write_str(if *truth { "true" } else { "false" }),
        Value::Number(number) => number.with_text(|text| out.write_str(text)),
        Value::String(text) => write_quoted(out, text),
        Value::Array(items) => {
            out.write_char('[')?;
            for (index, item) in items.iter().enumerate() {
                out.write_str(separator(index))?;
                write_compact(out, item)?;
            }
            out.write_char(']')
        }
        Value::Object(object) => {
            out.write_char('{')?;
            for (index, (key, value)) in object.iter().enumerate() {
                out.write_str(separator(index))?;
                write_quoted(out, key)?;
                out.write_char(':')?;
                write_compact(out, value)?;
            }
            out.write_char('}')
        }
    }
}

fn separator(index: usize) -> &'static str {
    if index == 0 { "" } else { "," }
}

/// Displays as a JSON string.
pub(crate) struct Quoted<'a>(pub(crate) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_quoted(f, self.0)
    }
}

fn write_quoted(out: &mut impl Write, mut text: &str) -> fmt::Result {
    out.write_char('"')?;
    while let Some((plain, rest)) = text.split_at_checked(plain_len(text.as_bytes())) {
        out.write_str(plain)?;
        let mut rest = rest.chars();
        match rest.next() {
            None => break,
            Some('"') => out.write_str("\\\""),
            Some('\\') => out.write_str("\\\\"),
            Some('\u{8}') => out.write_str("\\b"),
            Some('\u{c}') => out.write_str("\\f"),
            Some('\n') => out.write_str("\\n"),
            Some('\r') => out.write_str("\\r"),
            Some('\t') => out.write_str("\\t"),
            Some(control) => write!(out, "\\u{:04x}", u32::from(control)),
        }?;
        text = rest.as_str();
    }
    out.write_char('"')
}

/// How many leading bytes stand for themselves in a JSON string. Tokens are long, so it reads eight at a time.
#[inline(always)]
pub(super) fn plain_len(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Sets the top bit of the first byte below `limit`, and of none before it.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);

    let (words, tail) = bytes.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word);
        let special = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if special != 0 {
            return index * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
}
