//! Budgets: the `spend` and `meter` caveats, which cap a counter that the host keeps.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::Deserialize;

use super::offsets::Offsets;
use super::require::{require_name, require_within};
use super::{Check, each};
use crate::calendar::Day;
use crate::error::{Error, Result};
use crate::json::{MAX_SAFE_INTEGER, Text, Value, from_value};
use crate::scratch::Scratch;
use crate::words::words;
use crate::{Action, Money, PublicKey, Request};

/// As a meter's `of`, it stands for the holder of the meter's block.
pub(crate) const HOLDER: &str = "holder";

words! {
    /// How often a meter starts again.
    pub(crate) enum Period {
        Day = "day",
        Week = "week",
        Month = "month",
        Ever = "ever",
    }
}

#[derive(Clone, PartialEq)]
pub(crate) enum Unit {
    Uses,
    Currency(Text),
}

impl Unit {
    pub(crate) fn as_str(&self) -> &str {
        match self {
            Self::Uses => "uses",
            Self::Currency(code) => code,
        }
    }
}

pub(crate) struct Budget {
    /// A meter's name. A `spend` has none.
    pub(crate) name: Option<Text>,
    pub(crate) unit: Unit,
    pub(crate) max: i64,
    pub(crate) every: Period,
    /// The account that a meter counts for, as written. Without one, all its signer's grants share it.
    pub(crate) of: Option<Text>,
    /// The argument for each of whose values it has a counter.
    pub(crate) each: Option<Text>,
    offsets: Offsets,
    /// The counter's name, up to its window.
    stem: String,
}

impl Budget {
    /// The counter on which the request's action counts.
    pub(crate) fn counter(&self, request: &Request) -> Scratch<192> {
        let start = self.counter_at(request.now);
        if self.each.is_none() {
            return start;
        }
        let mark = self.value_in(&request.action).map(|value| each::mark(&value));
        Scratch::format(format_args!("{}/{}", &*start, mark.as_deref().unwrap_or(each::NO_VALUE)))
    }

    /// Its counter or, if it has one for each value, what their names start with.
    pub(crate) fn counter_at(&self, now: i64) -> Scratch<192> {
        match self.window(now) {
            Some((first_day, _)) => Scratch::format(format_args!("{}/{first_day}", self.stem)),
            None => Scratch::format(format_args!("{}", self.stem)),
        }
    }

    /// The argument by which it counts, if the action gives that no plain value.
    pub(crate) fn lacking(&self, action: &Action) -> Option<&str> {
        self.each.as_deref().filter(|_| self.value_in(action).is_none())
    }

    fn value_in(&self, action: &Action) -> Option<String> {
        each::folded(action.args.get(self.each.as_deref()?)?)
    }

    /// When the counter for `now` stops being used.
    pub(crate) fn resets_at(&self, now: i64) -> Option<i64> {
        self.window(now).map(|(_, next)| self.offsets.reaches(next.start(), now))
    }

    /// When the period that holds `now` ends, by the clock of `calendar` or else by UTC.
    pub(crate) fn period_ends(calendar: Option<&Self>, every: Period, now: i64) -> Option<i64> {
        let utc = Offsets(Vec::new());
        let offsets = calendar.map_or(&utc, |budget| &budget.offsets);
        every.around(Day::containing(offsets.local(now))).map(|(_, next)| offsets.reaches(next.start(), now))
    }

    /// Whether both hold one counter to one maximum.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (self.max, &self.stem, &self.unit, &self.offsets.0) == (other.max, &other.stem, &other.unit, &other.offsets.0)
    }

    /// What `action` adds to the counter.
    pub(crate) fn amount(&self, action: &Action) -> i64 {
        match (&self.unit, &action.cost) {
            (Unit::Uses, _) => 1,
            (Unit::Currency(code), Some(cost)) if cost.currency == **code => cost.amount,
            (Unit::Currency(_), _) => 0,
        }
    }

    /// The first local day of the window that holds `now`, and that of the next.
    pub(crate) fn window(&self, now: i64) -> Option<(Day, Day)> {
        self.every.around(Day::containing(self.offsets.local(now)))
    }
}

impl Period {
    /// The first day of the one that holds `today`, and that of the next.
    fn around(self, today: Day) -> Option<(Day, Day)> {
        match self {
            Period::Day => Some((today, Day(today.0 + 1))),
            Period::Week => {
                let monday = today.0 - (today.weekday() - 1);
                Some((Day(monday), Day(monday + 7)))
            }
            Period::Month => {
                let first = today.first_of_month();
                Some((first, Day(first.0 + 31).first_of_month()))
            }
            Period::Ever => None,
        }
    }
}

/// A budget's place among those of its grant.
#[derive(Clone, Copy)]
pub(crate) struct Slot(pub(crate) usize);

/// All the budgets of one grant, so that a judgement can note them in a bit mask.
#[derive(Default)]
pub(crate) struct Budgets(Vec<Budget>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cap {
    max: i64,
    currency: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Meter {
    name: Text,
    unit: Text,
    max: i64,
    every: Period,
    of: Option<Text>,
    each: Option<Text>,
    offset: Option<i64>,
    offsets: Option<Offsets>,
}

/// The content of `per` and of `spend`.
pub(super) fn cap(content: &Value) -> Result<Money> {
    let Cap { max, currency } = from_value(content)?;
    require_within("max", max, 0..=MAX_SAFE_INTEGER).map(|()| Money::new(max, currency))
}

/// A key is one. No account can be mistaken for more than one part of a counter.
fn require_account(account: &str) -> Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b':');
    if (1..=64).contains(&account.len()) && account.bytes().all(is_allowed) {
        return Ok(());
    }
    Err(Error::new("expected 1 to 64 of A-Z, a-z, 0-9, _, - and :").at("of"))
}

impl Budgets {
    pub(super) fn add_spend(&mut self, content: &Value) -> Result<Slot> {
        let Money { amount: max, currency } = cap(content)?;
        let unit = Unit::Currency(currency.into());
        let offsets = Offsets(Vec::new());
        let every = Period::Ever;
        Ok(self.add(Budget { name: None, unit, max, every, of: None, each: None, offsets, stem: String::new() }))
    }

    pub(super) fn add_meter(&mut self, content: &Value) -> Result<Slot> {
        let Meter { name, unit, max, every, of, each, offset, offsets } = from_value(content)?;
        require_name("name", &name)?;
        require_within("max", max, 0..=MAX_SAFE_INTEGER)?;
        of.as_deref().map_or(Ok(()), require_account)?;
        each.as_deref().map_or(Ok(()), each::require_argument)?;
        let (field, offsets) = match (offset, offsets) {
            (Some(_), Some(_)) => return Err(Error::new("cannot stand beside offset").at("offsets")),
            (None, Some(table)) => ("offsets", table),
            (offset, None) => ("offset", Offsets::fixed(offset.unwrap_or(0))),
        };
        offsets.check(field)?;
        let unit = match unit.as_bytes() {
            b"uses" => Unit::Uses,
            [b'A'..=b'Z', b'A'..=b'Z', b'A'..=b'Z'] => Unit::Currency(unit),
            _ => return Err(Error::new("expected \"uses\" or three capital letters").at("unit")),
        };
        Ok(self.add(Budget { name: Some(name), unit, max, every, of, each, offsets, stem: String::new() }))
    }

    fn add(&mut self, budget: Budget) -> Slot {
        self.0.push(budget);
        Slot(self.0.len() - 1)
    }

    /// Names the counters of the budgets that one block has just added. A meter belongs to the key that signed it, so a
    /// new grant does not reset it and no holder can reach its issuer's.
    pub(crate) fn name_counters(&mut self, block_id: &str, signer: &PublicKey, holder: &str) {
        for budget in self.0.iter_mut().filter(|budget| budget.stem.is_empty()) {
            let unit = budget.unit.as_str();
            let every = budget.every;
            budget.stem = match (&budget.name, budget.of.as_deref()) {
                (None, _) => block_id.into(),
                (Some(name), None) => format!("{signer}/{name}/{unit}/{every}"),
                (Some(name), Some(HOLDER)) => format!("{signer}/{name}/{holder}/{unit}/{every}"),
                (Some(name), Some(account)) => format!("{signer}/{name}/{account}/{unit}/{every}"),
            };
            if let Some(argument) = &budget.each {
                budget.stem = format!("{}/each:{argument}", budget.stem);
            }
        }
    }

    pub(crate) fn check(&self, slot: Slot, request: &Request) -> Check<'_> {
        let Some(budget) = self.get(slot) else { return Check::of(false) };
        let used = match budget.lacking(&request.action) {
            Some(argument) if budget.amount(&request.action) > 0 => return Check::Fails(argument),
            Some(_) => 0,
            None => request.used(&budget.counter(request)),
        };
        match &budget.unit {
            Unit::Uses => Check::of(used < budget.max),
            Unit::Currency(code) => Check::cost(&request.action, code, used, budget.max),
        }
    }

    pub(crate) fn get(&self, slot: Slot) -> Option<&Budget> {
        self.0.get(slot.0)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Slot, &Budget)> {
        self.0.iter().enumerate().map(|(place, budget)| (Slot(place), budget))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }
}
