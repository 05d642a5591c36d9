//! Values as Lens.

use super::page::Page;
use crate::error::Result;
use crate::json::{MAX_DEPTH, Object, Quoted, Value, too_deep};

/// How the array of an entry is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Line,
    Table,
    List,
}

impl Layout {
    pub(super) fn of(items: &[Value]) -> Self {
        if items.iter().all(Value::is_scalar) {
            Self::Line
        } else if table_len(items) == items.len() {
            Self::Table
        } else {
            Self::List
        }
    }
}

impl Page {
    /// Writes a value at the top of the page.
    pub(super) fn value(&mut self, value: &Value) -> Result<()> {
        check_depth(value, 0)?;
        match value {
            Value::Object(object) if !object.is_empty() => self.entries(object, 0),
            Value::Array(_) => self.entry("items", value, 0),
            _ => self.inline(value),
        }
        Ok(())
    }

    /// Writes an entry on a line that is already indented. The value's depth must have been checked.
    pub(super) fn entry(&mut self, key: &str, value: &Value, indent: usize) {
        if let Value::Array(items) = value {
            return self.array_entry(key, items, indent);
        }
        self.string(key);
        match value {
            Value::Object(object) if !object.is_empty() => {
                self.push(":");
                self.new_line(indent + 1);
                self.entries(object, indent + 1);
            }
            _ => {
                self.push(": ");
                self.inline(value);
            }
        }
    }

    pub(super) fn array_entry(&mut self, key: &str, items: &[Value], indent: usize) {
        self.string(key);
        let layout = Layout::of(items);
        if layout == Layout::Line {
            self.push(": ");
            return self.scalars(items);
        }
        self.push("[");
        self.push(itoa::Buffer::new().format(items.len()));
        self.push("]");
        if layout == Layout::Table { self.table(items, indent + 1) } else { self.list(items, indent + 1) }
    }

    /// The first entry goes on the current line.
    fn entries(&mut self, object: &Object, indent: usize) {
        for (index, (key, value)) in object.iter().enumerate() {
            if index > 0 {
                self.new_line(indent);
            }
            self.entry(key, value, indent);
        }
    }

    fn table(&mut self, items: &[Value], indent: usize) {
        self.columns(items);
        self.push(":");
        for row in items.iter().filter_map(Value::as_object) {
            self.new_line(indent);
            self.joined(row.values(), ",", Self::inline);
        }
    }

    pub(super) fn columns(&mut self, rows: &[Value]) {
        self.push("{");
        self.joined(rows.first().and_then(Value::as_object).into_iter().flat_map(Object::keys), ",", Self::string);
        self.push("}");
    }

    fn scalars(&mut self, items: &[Value]) {
        self.push("[");
        self.joined(items.iter(), ", ", Self::inline);
        self.push("]");
    }

    fn list(&mut self, items: &[Value], indent: usize) {
        self.push(":");
        for item in items {
            self.new_line(indent);
            self.push("- ");
            match item {
                Value::Object(object) if !object.is_empty() => self.entries(object, indent + 1),
                _ => self.inline(item),
            }
        }
    }

    /// Writes a value that takes no lines of its own.
    pub(super) fn inline(&mut self, value: &Value) {
        match value {
            Value::Null => self.push("-"),
            Value::Bool(truth) => self.push(if *truth { "true" } else { "false" }),
            Value::Number(number) => number.with_text(|text| self.push(text)),
            Value::String(text) => self.string(text),
            Value::Array(items) if items.iter().all(Value::is_scalar) => self.scalars(items),
            Value::Array(_) | Value::Object(_) => self.print(value),
        }
    }

    #[inline]
    pub(super) fn string(&mut self, text: &str) {
        if is_bare(text) { self.push(text) } else { self.print(Quoted(text)) }
    }

    #[inline]
    fn joined<T>(&mut self, parts: impl Iterator<Item = T>, separator: &str, write: impl Fn(&mut Self, T)) {
        for (index, part) in parts.enumerate() {
            if index > 0 {
                self.push(separator);
            }
            write(self, part);
        }
    }
}

/// A parsed value is never too deep, but one built in code can be. `depth` is the number of levels around it.
pub(super) fn check_depth(value: &Value, depth: usize) -> Result<()> {
    let check = |inner: &Value| if inner.is_scalar() { Ok(()) } else { check_depth(inner, depth + 1) };
    match value {
        Value::Array(_) | Value::Object(_) if depth >= MAX_DEPTH => Err(too_deep()),
        Value::Array(items) => {
            items.iter().enumerate().try_for_each(|(index, item)| check(item).map_err(|error| error.at_index(index)))
        }
        Value::Object(object) => object.iter().try_for_each(|(key, inner)| check(inner).map_err(|error| error.at(key))),
        _ => Ok(()),
    }
}

/// How many of the leading items can be the rows of one table.
pub(super) fn table_len(items: &[Value]) -> usize {
    let Some(first) = items.first().and_then(Value::as_object).filter(|row| !row.is_empty()) else { return 0 };
    let is_row = |row: &Object| {
        row.len() == first.len()
            && row.iter().zip(first.keys()).all(|((key, cell), column)| key == column && cell.is_scalar())
    };
    items.iter().take_while(|item| item.as_object().is_some_and(is_row)).count()
}

/// Whether a string needs no quotes: it cannot be mistaken for another value or for Lens's own punctuation.
#[inline]
fn is_bare(text: &str) -> bool {
    !matches!(text.as_bytes(), [] | [b' ', ..] | [.., b' '] | b"-" | b"true" | b"false" | b"null")
        && text.bytes().all(|byte| IS_BARE.get(usize::from(byte)) == Some(&true))
        && !(matches!(text.as_bytes(), [b'-' | b'0'..=b'9', ..]) && spells_number(text))
}

/// For each byte, whether a bare string may hold it.
#[expect(clippy::indexing_slicing, reason = "it runs in the compiler")]
const IS_BARE: [bool; 256] = {
    let mut allowed: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_@./+-:()'!?&%$#*=<>~^ ";
    let mut table = [false; 256];
    while let [byte, rest @ ..] = allowed {
        table[*byte as usize] = true;
        allowed = rest;
    }
    table
};

fn spells_number(text: &str) -> bool {
    fn after_digits(text: &str) -> Option<&str> {
        let rest = text.trim_start_matches(|character: char| character.is_ascii_digit());
        (rest.len() < text.len()).then_some(rest)
    }
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let rest = unsigned
        .strip_prefix('0')
        .or_else(|| after_digits(unsigned))
        .and_then(|rest| rest.strip_prefix('.').map_or(Some(rest), after_digits))
        .and_then(|rest| match rest.strip_prefix(['e', 'E']) {
            Some(exponent) => after_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent)),
            None => Some(rest),
        });
    rest == Some("")
}
