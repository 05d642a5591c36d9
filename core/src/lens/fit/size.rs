//! The two measures of a reply.

use core::iter::Sum;
use core::ops::{Add, AddAssign, Sub};

use crate::error::Result;
use crate::json::{Value, compact_len};
use crate::lens::{display_reply, estimate, printable};

/// Tokens of the display form, and bytes of compact JSON. Arithmetic saturates.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Size {
    pub(super) tokens: usize,
    pub(super) bytes: usize,
}

impl Size {
    pub(super) fn of_reply(reply: &Value) -> Result<Self> {
        Ok(Self { tokens: estimate(&display_reply(reply)?), bytes: compact_len(reply) })
    }

    /// A limit with more tokens than any reply has.
    pub(super) fn only_bytes(bytes: usize) -> Self {
        Self { tokens: crate::lens::MAX_BYTES, bytes }
    }

    /// Of a handle or a step of a path, which a `more` line shows without quotes.
    pub(super) fn of_text(text: &str) -> Self {
        Self { tokens: estimate(&printable(text)), bytes: compact_len(&text.into()) - 2 }
    }

    pub(super) fn of_number(number: usize) -> Self {
        let digits = number.checked_ilog10().unwrap_or(0) as usize + 1;
        Self { tokens: digits.div_ceil(3), bytes: digits }
    }

    /// Of punctuation that both forms have.
    pub(super) const fn marks(count: usize) -> Self {
        Self { tokens: count, bytes: count }
    }

    pub(super) fn fits(self, limit: Self) -> bool {
        self.tokens <= limit.tokens && self.bytes <= limit.bytes
    }

    /// Which limits it passes, the worse fault first: a frame that is too long cannot be sent at all.
    pub(super) fn faults(self, limit: Self) -> (bool, bool) {
        (self.bytes > limit.bytes, self.tokens > limit.tokens)
    }

    pub(super) fn div_ceil(self, parts: usize) -> Self {
        Self { tokens: self.tokens.div_ceil(parts), bytes: self.bytes.div_ceil(parts) }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { tokens: self.tokens.saturating_add(other.tokens), bytes: self.bytes.saturating_add(other.bytes) }
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { tokens: self.tokens.saturating_sub(other.tokens), bytes: self.bytes.saturating_sub(other.bytes) }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}
