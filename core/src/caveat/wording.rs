//! Caveats in plain words. The words hold the issuer's own text, so whoever shows them makes them printable.

use alloc::string::{String, ToString};
use alloc::{format, vec, vec::Vec};
use core::fmt::{self, Display};

use super::args::{Bound, Range};
use super::limit::Mode;
use super::{Budget, Budgets, Compiled, Limit, Period, Permission, Rule, Slot, Unit};
use super::{hours::Hours, set::Patterns, set::Set};
use crate::Money;
use crate::lens::{Duration, Time};

const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

impl Compiled {
    /// One phrase, or for a `permit` one for each permission and one for the rest.
    pub(crate) fn in_words(&self, budgets: &Budgets) -> Vec<String> {
        vec![match &self.rule {
            Rule::Services(ids) => format!("only at {}", list(ids, "no service")),
            Rule::Verbs(verbs) => format!("only to {}", list(verbs, "do nothing")),
            Rule::Capabilities(patterns) => format!("only the capabilities {patterns}"),
            Rule::Only(hash) => format!("commit only the proposal with the hash {hash}"),
            Rule::Spend(slot) => format!("{}, else ask", budget(*slot, budgets)),
            Rule::Depth(0) => "no further delegation".into(),
            Rule::Depth(blocks) => format!("at most {} of further delegation", count(*blocks, "level")),
            Rule::Checked(checked) => {
                let max_age = Duration(checked.max_age.try_into().unwrap_or(i64::MAX));
                format!("only with standing from {} that is at most {max_age} old", checked.by)
            }
            Rule::Cleared(cleared) => format!("purchases only when {} clears them", cleared.by),
            Rule::Permit(permissions) => {
                let phrases = permissions.iter().map(|permission| permission.in_words(budgets));
                return phrases.chain(["nothing that no permission covers".into()]).collect();
            }
            Rule::Limit { limit, is_soft } => match (limit.in_words(budgets), limit) {
                (words, Limit::Approval(_)) => words,
                (words, _) if *is_soft => format!("{words}, else ask"),
                (words, _) if limit.is_soft_by_default() => format!("{words}, else deny"),
                (words, _) => words,
            },
            Rule::Unknown(fault) => format!("nothing, because of an unknown caveat ({})", fault.field()),
            Rule::Malformed(fault) => format!("nothing, because of a malformed caveat ({fault})"),
        }]
    }
}

impl Permission {
    fn in_words(&self, budgets: &Budgets) -> String {
        let classes = self.classes.as_ref().map_or("do anything".into(), |classes| list(classes, "do nothing"));
        let with = self.capabilities.as_ref().map(|patterns| format!(" with {patterns}")).unwrap_or_default();
        let at = self.services.as_ref().map(|ids| format!(" at {}", list(ids, "no service"))).unwrap_or_default();
        let limits = self.limits.iter().flat_map(|limit| limit.in_words(budgets));
        limits.fold(format!("permission {}: {classes}{with}{at}", self.id), |words, limit| words + "; " + &limit)
    }
}

impl Limit {
    pub(crate) fn in_words(&self, budgets: &Budgets) -> String {
        match self {
            Self::Expires(time) => format!("until {}", Time(*time)),
            Self::NotBefore(time) => format!("from {}", Time(*time)),
            Self::Per(max) => format!("up to {max} an action"),
            Self::Risk(highest) => format!("up to {highest} risk"),
            Self::Resources(set) => format!("resources: {set}"),
            Self::Args(args) => {
                let bounds = args.0.iter().map(|(name, bound)| format!("{name} ({bound})"));
                format!("arguments: {}", list(bounds, "any"))
            }
            Self::Contacts(set) => format!("contacts: {set}"),
            Self::Category(set) => format!("categories: {set}"),
            Self::Country(set) => format!("countries: {set}"),
            Self::Hours(hours) => format!("only {hours}"),
            Self::Meter(slot) => budget(*slot, budgets),
            Self::Approval(Mode::Always) => "ask before every commit".into(),
            Self::Approval(Mode::Blocked) => "blocked".into(),
        }
    }
}

fn budget(slot: Slot, budgets: &Budgets) -> String {
    budgets.get(slot).map(|budget| format!("up to {budget}")).unwrap_or_default()
}

impl Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&amount_in(&self.unit, self.max))?;
        match self.every {
            Period::Ever => f.write_str(" in all"),
            period => write!(f, " a {period}"),
        }?;
        self.each.iter().try_for_each(|argument| write!(f, " for each {argument}"))?;
        let Some(name) = self.name.as_deref() else { return Ok(()) };
        let title = meter_title(name);
        write!(f, " (meter {title}{})", if self.of.is_some() || title != name { ", its own" } else { "" })
    }
}

/// A meter's name for a person: without the twelve hex digits by which a policy makes it a sub-agent's own.
pub fn meter_title(name: &str) -> &str {
    let is_mark = |mark: &str| mark.len() == 12 && mark.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    name.rsplit_once('-').filter(|(title, mark)| !title.is_empty() && is_mark(mark)).map_or(name, |(title, _)| title)
}

pub(crate) fn amount_in(unit: &Unit, amount: i64) -> String {
    match unit {
        Unit::Uses => count(amount.unsigned_abs(), "use"),
        Unit::Currency(code) => Money::new(amount, code.as_str()).to_string(),
    }
}

impl Display for Patterns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&list(&self.sorted, "(none)"))
    }
}

impl Display for Set {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.within {
            Some(within) => within.fmt(f),
            None => f.write_str("any"),
        }?;
        let except = Vec::from_iter(self.exceptions());
        let spared = Vec::from_iter(self.spared());
        self.except.iter().try_for_each(|_| write!(f, " except {}", list(&except, "(none)")))?;
        if spared.is_empty() { Ok(()) } else { write!(f, " (but not {})", list(&spared, "")) }
    }
}

impl Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set(set) => set.fmt(f),
            Self::Range(Range { min, max }) => {
                let ends = [min.map(|min| format!("at least {min}")), max.map(|max| format!("at most {max}"))];
                f.write_str(&list(ends.iter().flatten(), "any"))
            }
        }
    }
}

impl Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let days = (1..).zip(WEEKDAYS).filter(|(day, _)| self.days.contains(day)).map(|(_, name)| name);
        let mut offsets: Vec<i64> = self.offsets.0.iter().map(|&(_, offset)| offset).collect();
        crate::sort::sort(&mut offsets);
        offsets.dedup();
        let zones =
            offsets.iter().map(|&east| format!("UTC{}{}", if east < 0 { '-' } else { '+' }, clock(east.abs() / 60)));
        write!(f, "on {}, {}-{} ({})", list(days, "no day"), clock(self.from), clock(self.to), list(zones, ""))
    }
}

fn clock(minutes: i64) -> String {
    format!("{:02}:{:02}", minutes / 60, minutes % 60)
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn list(items: impl IntoIterator<Item = impl Display>, if_empty: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { if_empty.into() } else { items.join(", ") }
}
