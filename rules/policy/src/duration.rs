//! Lengths of time as people type them.

use parley_protocol_core::{Error, Result};

use crate::text::quoted;

pub(crate) const DAY: i64 = 86_400;
const LONGEST: i64 = 36_525 * DAY;

/// Reads a length of time, such as `8h`, `30d`, `1h30m` or `2 weeks`, as seconds. A day is 24 hours and a year 365 days.
///
/// ```
/// use parley_protocol_policy::parse_duration;
///
/// assert_eq!(parse_duration("8h")?, 8 * 3600);
/// assert!(parse_duration("30").is_err());
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
pub fn parse_duration(text: &str) -> Result<i64> {
    read(text.trim()).map_err(|problem| Error::new(format_args!("{} {problem}", quoted(text))))
}

fn read(mut rest: &str) -> Result<i64, &'static str> {
    const UNREADABLE: &str = "is not a length of time; write it like 90m, 8h, 30d or 2w";
    let mut total: i64 = 0;
    loop {
        let (number, after) = split_while(rest, |c| c.is_ascii_digit());
        let (unit, after) = split_while(after.trim_start(), |c| c.is_ascii_alphabetic());
        if number.is_empty() {
            return Err(UNREADABLE);
        }
        let seconds = match unit.to_ascii_lowercase().as_str() {
            "m" if unit == "M" => return Err("could be minutes or months; write it like 30m or 30d"),
            "mo" | "month" | "months" => return Err("is in months, which differ in length; write days, like 30d"),
            "s" | "sec" | "secs" | "second" | "seconds" => 1,
            "m" | "min" | "mins" | "minute" | "minutes" => 60,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600,
            "d" | "day" | "days" => DAY,
            "w" | "week" | "weeks" => 7 * DAY,
            "y" | "year" | "years" => 365 * DAY,
            "" if after.starts_with(['.', ',']) => return Err("has a fraction; write whole units, like 1h30m"),
            "" if after.is_empty() => return Err("has no unit; write it like 90m, 8h or 30d"),
            _ => return Err(UNREADABLE),
        };
        total = total.saturating_add(number.parse().unwrap_or(i64::MAX).saturating_mul(seconds));
        rest = after.trim_start();
        match total {
            _ if total > LONGEST => return Err("is longer than 100 years"),
            _ if !rest.is_empty() => {}
            0 => return Err("is no time at all; write at least 1s"),
            _ => return Ok(total),
        }
    }
}

pub(crate) fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}
