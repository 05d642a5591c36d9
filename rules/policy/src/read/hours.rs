//! Hours as people type them: `Mon-Fri 9:00-17:00`, `weekends`, `monday 9am to 5pm`.

use crate::limit::{Hours, MINUTES_A_DAY};
use crate::text::quoted;
use crate::wording::{WEEKDAYS, clock};

const FIX: &str = "write hours like \"Mon-Fri 9:00-17:00\"";

/// The days and the span. The caller adds the zone.
pub(super) fn parse(text: &str) -> Result<Hours, String> {
    let words = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    let words = ["–", "—", " to ", " through "].iter().fold(words, |words, dash| words.replace(dash, "-"));
    let (days, span) = words.split_at(words.find(|c: char| c.is_ascii_digit()).unwrap_or(words.len()));
    if words.is_empty() {
        return Err(format!("the hours are empty; {FIX}"));
    }
    let (days, is_inverted) = days.trim().strip_suffix("except").map_or((days, false), |days| (days, true));
    let days = read_days(days)?;
    let (from, to) = if span.is_empty() && !is_inverted { (0, MINUTES_A_DAY) } else { read_span(span)? };
    if from > to && days.len() < 7 && !is_inverted {
        // The core looks at the day that it is now, so Friday night would not run into Saturday.
        return Err(format!(
            "{} passes midnight, but hours cannot run into another day; for the early and late hours of the same days, \
             write them with \"except {}-{}\"",
            quoted(text),
            clock(to),
            clock(from)
        ));
    }
    let (from, to) = if is_inverted { (to % MINUTES_A_DAY, end_of_day(from)) } else { (from, to) };
    if is_inverted && to - from == MINUTES_A_DAY {
        return Err(format!("{} leaves no time at all; {FIX}", quoted(text)));
    }
    Ok(Hours { days, from, to, offsets: Vec::new(), zone: None })
}

fn read_days(text: &str) -> Result<Vec<i64>, String> {
    let text = text.replace("every day", "daily").replace(" -", "-").replace("- ", "-");
    let mut days = Vec::new();
    for word in text.split([',', ' ', '&']).filter(|word| !matches!(*word, "" | "and" | "from")) {
        let (first, last) = match (word, word.split_once('-')) {
            ("daily" | "everyday", _) => (0, 6),
            ("weekdays", _) => (0, 4),
            ("weekend" | "weekends", _) => (5, 6),
            (_, Some((first, last))) => (read_day(first)?, read_day(last)?),
            (_, None) => (read_day(word)?, read_day(word)?),
        };
        days.extend((0..=(last - first).rem_euclid(7)).map(|step| (first + step) % 7 + 1));
    }
    days.sort_unstable();
    days.dedup();
    Ok(if days.is_empty() { (1..=7).collect() } else { days })
}

fn read_day(word: &str) -> Result<i64, String> {
    let stem = word.trim_end_matches('.');
    let stem = stem.strip_suffix('s').filter(|stem| stem.ends_with("day")).unwrap_or(stem);
    let found = (0..).zip(WEEKDAYS).find(|(_, name)| stem.len() >= 2 && name.to_lowercase().starts_with(stem));
    found.map(|(day, _)| day).ok_or_else(|| format!("{} is not a day of the week; {FIX}", quoted(word)))
}

fn read_span(text: &str) -> Result<(i64, i64), String> {
    let unreadable = || format!("{} is not one span of the day; {FIX}, and the zone as zone = \"…\"", quoted(text));
    let (start, end) = text.split_once('-').ok_or_else(unreadable)?;
    let (from, to) = read_clock(start).zip(read_clock(end)).ok_or_else(unreadable)?;
    let to = end_of_day(to);
    let is_marked = |clock: &str| clock.trim().ends_with('m');
    let is_clear = |clock: &str, minutes| is_marked(clock) || clock.starts_with('0') || minutes >= 13 * 60;
    if !is_clear(start, from) && (from > to || is_marked(end)) {
        return Err(format!("{} could be morning or evening; write it like 9:00-17:00 or 9am-5pm", quoted(text)));
    }
    if from == to || from == MINUTES_A_DAY {
        return Err(format!("{} is no time at all; for the whole day, write only the days", quoted(text)));
    }
    Ok((from, to))
}

fn end_of_day(minutes: i64) -> i64 {
    if minutes == 0 { MINUTES_A_DAY } else { minutes }
}

fn read_clock(text: &str) -> Option<i64> {
    let text = text.trim();
    let half = [("am", 0), ("pm", 12)].into_iter().find_map(|(mark, half)| Some((text.strip_suffix(mark)?, half)));
    let digits = half.map_or(text, |(digits, _)| digits.trim());
    let (hour, minute) = digits.split_once([':', '.']).unwrap_or((digits, "00"));
    let minute = minute.parse::<u8>().ok().filter(|&number| number < 60 && minute.len() == 2)?;
    let hour = match (hour.parse::<u8>().ok()?, half) {
        (hour, None) => hour,
        (hour @ 1..=12, Some((_, half))) => hour % 12 + half,
        _ => return None,
    };
    Some(i64::from(hour) * 60 + i64::from(minute)).filter(|&minutes| minutes <= MINUTES_A_DAY)
}
