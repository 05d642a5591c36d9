//! Reading the printed fields of a reply. Each error names its field.

use super::Time;
use super::value::check_depth;
use crate::error::{Error, Result};
use crate::json::{Object, Value};

/// Reads a field that must be there.
pub(super) fn required<'a, T>(holder: &'a Value, name: &str, read: impl FnOnce(&'a Value) -> Result<T>) -> Result<T> {
    object(holder)?.get(name).map_or_else(|| Err(Error::new("is missing")), read).map_err(|error| error.at(name))
}

/// Reads a field unless it is absent or null.
pub(super) fn optional<'a, T>(
    holder: &'a Value,
    name: &str,
    read: impl FnOnce(&'a Value) -> Result<T>,
) -> Result<Option<T>> {
    object(holder)?.get(name).filter(|value| !value.is_null()).map(read).transpose().map_err(|error| error.at(name))
}

/// Reads a string unless it is absent, null or empty.
pub(super) fn nonempty<'a>(holder: &'a Value, name: &str) -> Result<Option<&'a str>> {
    Ok(optional(holder, name, text)?.filter(|text| !text.is_empty()))
}

/// Whether a boolean is there and true.
pub(super) fn flag(holder: &Value, name: &str) -> Result<bool> {
    let read =
        |value: &Value| if let Value::Bool(truth) = value { Ok(*truth) } else { Err(expected("a boolean", value)) };
    Ok(optional(holder, name, read)?.unwrap_or(false))
}

/// Reads each item of an array.
pub(super) fn each<'a>(items: &'a Value, mut read: impl FnMut(&'a Value) -> Result<()>) -> Result<()> {
    array(items)?.iter().enumerate().try_for_each(|(index, item)| read(item).map_err(|error| error.at_index(index)))
}

pub(super) fn object(value: &Value) -> Result<&Object> {
    value.as_object().ok_or_else(|| expected("an object", value))
}

pub(super) fn array(value: &Value) -> Result<&[Value]> {
    value.as_array().ok_or_else(|| expected("an array", value))
}

pub(super) fn text(value: &Value) -> Result<&str> {
    value.as_str().ok_or_else(|| expected("a string", value))
}

pub(super) fn integer(value: &Value) -> Result<i64> {
    value.as_integer().ok_or_else(|| expected("an integer within ±(2^53 − 1)", value))
}

pub(super) fn time(value: &Value) -> Result<Time> {
    let time = Time(integer(value)?);
    if time.has_four_digit_year() { Ok(time) } else { Err(Error::new("is outside the years 0 to 9999")) }
}

pub(super) fn scalar(value: &Value) -> Result<&Value> {
    if value.is_scalar() { Ok(value) } else { Err(expected("a scalar", value)) }
}

/// Any value that is shallow enough to print.
pub(super) fn any(value: &Value) -> Result<&Value> {
    check_depth(value, 0).map(|()| value)
}

pub(super) fn expected(what: &str, found: &Value) -> Error {
    Error::new(format_args!("expected {what} but found {}", found.kind()))
}
