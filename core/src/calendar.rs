//! Days of the proleptic Gregorian calendar. Date libraries stop at the year 9999; a request's `now` need not.

use core::fmt;

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;

/// A day, counted from 1970-01-01. It displays as `2026-12-01`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Day(pub(crate) i64);

impl Day {
    pub(crate) fn containing(seconds: i64) -> Self {
        Self(seconds.div_euclid(SECONDS_PER_DAY))
    }

    pub(crate) fn start(self) -> i64 {
        self.0 * SECONDS_PER_DAY
    }

    /// 1 is Monday and 7 is Sunday.
    pub(crate) fn weekday(self) -> i64 {
        (self.0 + 3).rem_euclid(7) + 1
    }

    pub(crate) fn first_of_month(self) -> Self {
        let (_, _, day_of_month) = self.date();
        Self(self.0 - day_of_month + 1)
    }

    /// The year, the month and the day of the month.
    pub(crate) fn date(self) -> (i64, i64, i64) {
        // Counting from 0000-03-01 puts the leap day last in each year, each 4 years and each 400.
        let days = self.0 + 719_468;
        let eras = days.div_euclid(146_097);
        let days = days.rem_euclid(146_097);
        let centuries = (days / 36_524).min(3);
        let days = days - centuries * 36_524;
        let leap_cycles = days / 1461;
        let days = days % 1461;
        let years = (days / 365).min(3);
        let days = days - years * 365;
        let year = eras * 400 + centuries * 100 + leap_cycles * 4 + years;

        // From March, the months' lengths repeat every 5 months, or 153 days.
        let months = (days * 5 + 2) / 153;
        let day = days - (months * 153 + 2) / 5 + 1;
        if months < 10 { (year, months + 3, day) } else { (year + 1, months - 9, day) }
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, month, day) = self.date();
        write!(f, "{year:04}-{month:02}-{day:02}")
    }
}

#[cfg(test)]
mod tests {
    use super::Day;

    #[test]
    fn dates_follow_a_day_by_day_count() {
        let mut day = -719_528;
        for year in 0..=2500 {
            let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
            for (month, length) in (1..).zip([31, 28 + i64::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
                for day_of_month in 1..=length {
                    assert_eq!(Day(day).date(), (year, month, day_of_month));
                    day += 1;
                }
            }
        }
        assert_eq!((Day(0).date(), Day(0).weekday()), ((1970, 1, 1), 4));
    }
}
