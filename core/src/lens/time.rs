//! Times and durations, as Lens and the messages of decisions print them.

use core::fmt;

use crate::calendar::{Day, SECONDS_PER_DAY};

/// Unix seconds. It displays as `2026-09-24T02:54Z`, or as the plain number outside the years 0 to 9999.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Time(pub(crate) i64);

impl Time {
    pub(super) fn has_four_digit_year(self) -> bool {
        let (year, ..) = Day::containing(self.0).date();
        (0..=9999).contains(&year)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.has_four_digit_year() {
            return write!(f, "{}", self.0);
        }
        let seconds = self.0.rem_euclid(SECONDS_PER_DAY);
        write!(f, "{}T{:02}:{:02}", Day::containing(self.0), seconds / 3600, seconds / 60 % 60)?;
        match seconds % 60 {
            0 => f.write_str("Z"),
            seconds => write!(f, ":{seconds:02}Z"),
        }
    }
}

/// Seconds. It displays in the largest unit that divides it: `2d`, `90m`, `0s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Duration(pub(crate) i64);

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(SECONDS_PER_DAY, 'd'), (3600, 'h'), (60, 'm')];
        let (length, unit) =
            units.into_iter().find(|(length, _)| self.0 != 0 && self.0 % length == 0).unwrap_or((1, 's'));
        write!(f, "{}{unit}", self.0 / length)
    }
}

#[cfg(test)]
mod tests {
    use alloc::string::ToString;

    use super::{Duration, Time};

    #[test]
    fn any_integer_displays() {
        for seconds in [i64::MIN, -62_167_219_201, 253_402_300_800, i64::MAX] {
            assert_eq!(Time(seconds).to_string(), seconds.to_string());
        }
        assert_eq!(Duration(i64::MIN).to_string(), "-9223372036854775808s");
    }
}
