//! Zones and moments.

use jiff::civil::DateTime;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Timestamp};
use parley_protocol_core::{Error, Result};

use crate::duration::{DAY, parse_duration};
use crate::text::{nearest, quoted};

const MAX_OFFSETS: usize = 24;

/// A zone of the bundled database, so that a policy compiles to the same bytes on every machine.
pub(crate) fn zone(name: &str) -> Result<TimeZone> {
    let database = TimeZoneDatabase::bundled();
    // The database has `EST`, but as an offset without summer time, which is seldom what is meant.
    let is_place = name.contains('/') || name.eq_ignore_ascii_case("UTC");
    let name = name.replace(' ', "_");
    database.get(&name).ok().filter(|zone| is_place && zone.iana_name().is_some()).ok_or_else(|| {
        let known: Vec<String> = database.available().map(|name| name.to_string()).collect();
        let places = known.iter().map(String::as_str).filter(|known| known.contains('/'));
        let by_city =
            places.clone().find(|known| known.rsplit('/').next().is_some_and(|c| c.eq_ignore_ascii_case(&name)));
        let fix = match by_city.or_else(|| nearest(&name, places)) {
            Some(known) => format!("did you mean \"{known}\"?"),
            None => "name a place, like \"America/New_York\", or \"UTC\"".into(),
        };
        Error::new(format_args!("{} is not a time zone; {fix}", quoted(&name)))
    })
}

/// A length of time from `now`, or a date with an optional time and offset. A date alone is the start of that day.
pub(crate) fn moment(text: &str, now: Timestamp, zone: &TimeZone) -> Result<i64> {
    if !text.contains(['-', '/']) && text.matches('.').count() < 2 {
        return Ok(now.as_second() + parse_duration(text)?);
    }
    let local = || zone.to_timestamp(text.parse::<DateTime>()?);
    text.parse::<Timestamp>().or_else(|_| local()).map(Timestamp::as_second).map_err(|_| {
        Error::new(format_args!("{} is not a date; write it like 2027-03-31 or 2027-03-31 18:00", quoted(text)))
    })
}

/// The zone's offsets from a day before `now`, to allow for slow clocks, until `expires`. `None` if they are too many.
pub(crate) fn offsets(zone: &TimeZone, now: Timestamp, expires: Option<i64>) -> Option<Vec<(i64, i64)>> {
    let offsets: Vec<_> = changes(zone, now, expires).take(MAX_OFFSETS + 1).collect();
    Some(offsets).filter(|offsets| (1..=MAX_OFFSETS).contains(&offsets.len()))
}

/// As many of the same as fit. A meter keeps the last.
pub(crate) fn first_offsets(zone: &TimeZone, now: Timestamp, expires: Option<i64>) -> Vec<(i64, i64)> {
    changes(zone, now, expires).take(MAX_OFFSETS).collect()
}

fn changes(zone: &TimeZone, now: Timestamp, expires: Option<i64>) -> impl Iterator<Item = (i64, i64)> {
    let start = now.checked_sub(SignedDuration::from_secs(DAY)).unwrap_or(now);
    let changes = zone.following(start).map(|change| (change.timestamp(), change.offset()));
    (std::iter::once((start, zone.to_offset(start))).chain(changes))
        .map(|(since, offset)| (since.as_second(), i64::from(offset.seconds())))
        .take_while(move |&(since, _)| expires.is_none_or(|expires| since < expires))
}
