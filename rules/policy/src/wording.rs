//! Limits in plain words.

use std::fmt::{self, Display};

use jiff::Timestamp;
use parley_protocol_core::Money;

use crate::limit::{Budget, Fact, Hours, Limit, MINUTES_A_DAY, Range, Test, USES};
use crate::set::Set;
use crate::text::{count, list};

pub(crate) const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

impl Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.test, self.asks) {
            (test @ Test::AlwaysAsk, _) => test.fmt(f),
            (test, true) => write!(f, "{test} (otherwise ask)"),
            (test, false) if test.asks_by_default() => write!(f, "{test} (never more)"),
            (test, false) => test.fmt(f),
        }
    }
}

impl Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Services(ids) => write!(f, "only at {}", list(ids, "or")),
            Self::Capabilities(patterns) => write!(f, "only with {}", list(patterns, "or")),
            Self::Verbs(verbs) => write!(f, "only to {}", list(verbs, "or")),
            Self::Expires(time) => write!(f, "until {}", moment(*time)),
            Self::Starts(time) => write!(f, "from {}", moment(*time)),
            Self::Per(max) => write!(f, "up to {max} per action"),
            Self::Risk(highest) => write!(f, "up to {highest} risk"),
            Self::Among(fact, set) => write!(f, "{fact}: {set}"),
            Self::Range(name, Range { min, max }) => {
                let ends = [min.map(|min| format!("at least {min}")), max.map(|max| format!("at most {max}"))];
                write!(f, "argument {name}: {}", list(ends.iter().flatten(), "and"))
            }
            Self::Hours(hours) => write!(f, "only {hours}"),
            Self::Budget(budget) => write!(f, "up to {budget}"),
            Self::AlwaysAsk => f.write_str("ask every time"),
            Self::Blocked => f.write_str("denied"),
            Self::Depth(0) => f.write_str("no sub-agents"),
            Self::Depth(levels) => write!(f, "at most {} of sub-agents", count(*levels, "level")),
            Self::Checked(by, max_age) => {
                write!(f, "only in good standing with {by}, as of the last {}", count(*max_age, "second"))
            }
            Self::Cleared(by) => write!(f, "purchases only when {by} clears them"),
        }
    }
}

impl Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource => f.write_str("resources"),
            Self::Contact => f.write_str("contacts"),
            Self::Category => f.write_str("categories"),
            Self::Country => f.write_str("countries"),
            Self::Argument(name) => write!(f, "argument {name}"),
        }
    }
}

impl Display for Set {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.only {
            Some(only) if only.is_empty() => f.write_str("none"),
            Some(only) => write!(f, "only {}", list(only, "or")),
            None => f.write_str("any"),
        }?;
        self.except.iter().try_for_each(|_| write!(f, " except {}", list(self.exceptions(), "and")))?;
        self.spared().next().map_or(Ok(()), |_| write!(f, " (but not {})", list(self.spared(), "or")))
    }
}

impl Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.unit.as_str() {
            USES => f.write_str(&count(self.max, "use")),
            currency => Money::new(self.max, currency).fmt(f),
        }?;
        write!(f, " {}", self.every.in_words())?;
        self.each.iter().try_for_each(|argument| write!(f, " for each {argument}"))?;
        let offset = self.offsets.first().map_or(self.offset, |&(_, offset)| offset);
        if let Some(zone) = self.zone.clone().or_else(|| (offset != 0).then(|| utc(offset))) {
            write!(f, " by {zone} time")?;
        }
        let whose = if self.of.is_some() { "its own" } else { "the" };
        self.name.iter().try_for_each(|name| write!(f, " on {whose} meter \"{name}\""))
    }
}

impl Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let days: Vec<_> = (1..).zip(WEEKDAYS).filter(|(day, _)| self.days.contains(day)).collect();
        match days.as_slice() {
            all if all.len() == 7 => f.write_str("daily"),
            [(first, from), _, .., (last, to)] if last - first + 1 == days.len() as i64 => write!(f, "{from} to {to}"),
            some => write!(f, "on {}", list(some.iter().map(|(_, name)| name), "and")),
        }?;
        match (self.from, self.to) {
            (0, MINUTES_A_DAY) => Ok(()),
            (from, to) if from < to => write!(f, ", {}-{}", clock(from), clock(to)),
            (from, to) => write!(f, ", before {} and from {}", clock(to), clock(from)),
        }?;
        let zone = self.zone.clone().or_else(|| self.offsets.first().map(|&(_, offset)| utc(offset)));
        write!(f, ", {} time", zone.unwrap_or_default())
    }
}

pub(crate) fn moment(unix_seconds: i64) -> String {
    let format = if unix_seconds % 60 == 0 { "%Y-%m-%d %H:%M UTC" } else { "%Y-%m-%d %H:%M:%S UTC" };
    Timestamp::from_second(unix_seconds).map_or(unix_seconds.to_string(), |time| time.strftime(format).to_string())
}

pub(crate) fn clock(minutes: i64) -> String {
    format!("{}:{:02}", minutes / 60, minutes % 60)
}

fn utc(east: i64) -> String {
    format!("UTC{}{}", if east < 0 { '-' } else { '+' }, clock(east.abs() / 60))
}
