//! JSON numbers: exact for 64-bit integers, doubles otherwise.

use core::fmt;

use super::MAX_SAFE_INTEGER;
use crate::error::{Error, Result};

/// A finite number. `1`, `1.0` and `1e0` are the same number, and so are `0` and `-0`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number(pub(super) Form);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Signed(i64),
    /// Above `i64::MAX`.
    Unsigned(u64),
    /// Has a fraction, or is beyond the safe integers.
    Double(f64),
}

pub(crate) fn is_safe_integer(integer: i64) -> bool {
    (-MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER).contains(&integer)
}

pub(crate) fn require_safe_integer(integer: i64) -> Result<()> {
    if is_safe_integer(integer) { Ok(()) } else { Err(Error::new("expected an integer within ±(2^53 − 1)")) }
}

impl Number {
    /// The number, unless it is NaN or infinite.
    pub fn from_f64(double: f64) -> Option<Self> {
        let truncated = double as i64;
        if truncated as f64 == double && is_safe_integer(truncated) {
            return Some(truncated.into());
        }
        double.is_finite().then_some(Self(Form::Double(double)))
    }

    /// The JSON number that `bytes` start with, and its length, if it has at most 15 digits and no exponent.
    ///
    /// Its digits and its power of ten are then exact as doubles, so one division rounds it rightly, and loses no digit.
    #[inline]
    pub(super) fn short_prefix(bytes: &[u8]) -> Option<(Self, usize)> {
        let unsigned = bytes.strip_prefix(b"-").unwrap_or(bytes);
        let mut digits = 0_i64;
        let mut read = |bytes: &[u8]| {
            let run = bytes.iter().take_while(|byte| byte.is_ascii_digit());
            run.map(|byte| digits = digits.wrapping_mul(10).wrapping_add(i64::from(byte & 0xf))).count()
        };
        let whole = read(unsigned);
        let (places, rest) = match unsigned.get(whole..)? {
            [b'.', fraction @ ..] => {
                Some(read(fraction)).filter(|&places| places > 0).map(|n| (n, fraction.get(n..)))?
            }
            rest => (0, Some(rest)),
        };
        let rest = rest.filter(|rest| !matches!(rest, [b'e' | b'E', ..]))?;
        if whole == 0 || whole + places > 15 || whole > 1 && unsigned.starts_with(b"0") {
            return None;
        }
        let digits = if unsigned.len() < bytes.len() { -digits } else { digits };
        let number = match places {
            0 => digits.into(),
            _ => Self::from_f64(digits as f64 / 10_i64.pow(places as u32) as f64)?,
        };
        Some((number, bytes.len() - rest.len()))
    }

    /// The number, if it is an integer within ±(2^53 − 1).
    pub fn as_integer(self) -> Option<i64> {
        match self.0 {
            Form::Signed(integer) if is_safe_integer(integer) => Some(integer),
            _ => None,
        }
    }

    /// The nearest double.
    pub fn as_f64(self) -> f64 {
        match self.0 {
            Form::Signed(integer) => integer as f64,
            Form::Unsigned(integer) => integer as f64,
            Form::Double(double) => double,
        }
    }

    /// Whether it has no fraction, however large it is.
    #[doc(hidden)]
    pub fn is_whole(self) -> bool {
        match self.0 {
            Form::Double(double) => double.abs() > MAX_SAFE_INTEGER as f64,
            _ => true,
        }
    }

    /// Whether it prints as the value that `written`, from which it was read, stands for. An integer must stay one.
    pub(super) fn has_the_digits_of(self, written: &str) -> bool {
        fn significant(text: &str) -> impl Iterator<Item = u8> {
            let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
            mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit)
        }
        let is_integer = |text: &str| !text.contains(['.', 'e', 'E']);
        self.with_text(|own| significant(own).eq(significant(written)) && (is_integer(own) || !is_integer(written)))
    }

    /// Lends its text, as ECMAScript prints it, without allocating.
    #[inline]
    pub(crate) fn with_text<T>(self, read: impl FnOnce(&str) -> T) -> T {
        match self.0 {
            Form::Signed(integer) => read(itoa::Buffer::new().format(integer)),
            Form::Unsigned(integer) => read(itoa::Buffer::new().format(integer)),
            Form::Double(double) => read(ryu_js::Buffer::new().format_finite(double)),
        }
    }
}

impl From<i64> for Number {
    fn from(integer: i64) -> Self {
        Self(Form::Signed(integer))
    }
}

impl From<u64> for Number {
    fn from(integer: u64) -> Self {
        Self(i64::try_from(integer).map_or(Form::Unsigned(integer), Form::Signed))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_text(|text| f.write_str(text))
    }
}
