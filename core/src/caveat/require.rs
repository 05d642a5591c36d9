//! Checks of a caveat's fields.

use crate::error::{Error, Result};

/// Refuses `value`, the field `name`, unless it is in `range`.
pub(super) fn require_within(name: &str, value: i64, range: core::ops::RangeInclusive<i64>) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::new(format_args!("{value} is not from {} to {}", range.start(), range.end())).at(name))
}

/// Refuses a meter's name or a permission's id that could be mistaken for more than one part of a counter.
pub(super) fn require_name(field: &str, name: &str) -> Result<()> {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    if (1..=32).contains(&name.len()) && name.bytes().all(is_allowed) {
        return Ok(());
    }
    Err(Error::new("expected 1 to 32 of a-z, 0-9, _ and -").at(field))
}
