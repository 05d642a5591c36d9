//! One condition on an agent, in a form that can be compared with another.

use parley_protocol_core::{Class, Money, PublicKey, Risk};
use serde::{Deserialize, Serialize};

use crate::set::{Matching, Set, covers};

pub(crate) const MINUTES_A_DAY: i64 = 1440;
pub(crate) const USES: &str = "uses";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Limit {
    pub(crate) test: Test,
    /// Whether failing it asks the person, rather than denies.
    pub(crate) asks: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
    Services(Vec<String>),
    Capabilities(Vec<String>),
    Verbs(Vec<String>),
    Expires(i64),
    Starts(i64),
    Per(Money),
    Risk(Risk),
    Among(Fact, Set),
    Range(String, Range),
    Hours(Hours),
    Budget(Budget),
    AlwaysAsk,
    Blocked,
    Depth(i64),
    Checked(PublicKey, i64),
    Cleared(PublicKey),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fact {
    Resource,
    Contact,
    Category,
    Country,
    Argument(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Range {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) min: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hours {
    pub(crate) days: Vec<i64>,
    pub(crate) from: i64,
    pub(crate) to: i64,
    pub(crate) offsets: Vec<(i64, i64)>,
    /// The name that `offsets` came from, which a grant does not keep.
    #[serde(skip)]
    pub(crate) zone: Option<String>,
}

/// A `meter` or, without a name, a `spend`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Budget {
    pub(crate) name: Option<String>,
    pub(crate) unit: String,
    pub(crate) max: i64,
    pub(crate) every: Period,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) of: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) each: Option<String>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) offset: i64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) offsets: Vec<(i64, i64)>,
    /// The name that its offsets came from.
    #[serde(skip)]
    pub(crate) zone: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Period {
    Day,
    Week,
    Month,
    Ever,
}

fn is_zero(number: &i64) -> bool {
    *number == 0
}

impl From<Test> for Limit {
    fn from(test: Test) -> Self {
        Self { asks: test.asks_by_default(), test }
    }
}

impl Test {
    pub(crate) fn asks_by_default(&self) -> bool {
        matches!(self, Self::Per(_) | Self::Risk(_) | Self::Budget(_) | Self::AlwaysAsk)
    }

    pub(crate) fn is_for_commits_only(&self) -> bool {
        self.asks_by_default() || matches!(self, Self::Among(Fact::Contact | Fact::Category | Fact::Country, _))
    }

    /// Whether it is about actions of this class.
    pub(crate) fn concerns(&self, class: Class) -> bool {
        match self {
            Self::Per(_) => class == Class::Purchase,
            Self::Budget(budget) if budget.unit != USES => class == Class::Purchase,
            _ => class != Class::Read || !self.is_for_commits_only(),
        }
    }

    /// Whether both limit the same thing.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Among(one, _), Self::Among(other, _)) => one == other,
            (Self::Range(one, _), Self::Range(other, _)) => one == other,
            (Self::Budget(one), Self::Budget(other)) => one.measures_as(other) && one.each == other.each,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// True only if whatever passes this test passes `other`.
    pub(crate) fn implies(&self, other: &Self) -> bool {
        match (self, other) {
            _ if !self.is_like(other) => false,
            (Self::Services(own), Self::Services(theirs)) | (Self::Verbs(own), Self::Verbs(theirs)) => {
                own.iter().all(|item| theirs.contains(item))
            }
            (Self::Capabilities(own), Self::Capabilities(theirs)) => {
                own.iter().all(|inner| theirs.iter().any(|outer| covers(outer, inner)))
            }
            (Self::Expires(own), Self::Expires(theirs)) | (Self::Depth(own), Self::Depth(theirs)) => own <= theirs,
            (Self::Starts(own), Self::Starts(theirs)) => own >= theirs,
            (Self::Per(own), Self::Per(theirs)) => own.currency == theirs.currency && own.amount <= theirs.amount,
            (Self::Risk(own), Self::Risk(theirs)) => own <= theirs,
            (Self::Among(fact, own), Self::Among(_, theirs)) => own.is_within(theirs, fact.matching()),
            (Self::Range(_, own), Self::Range(_, theirs)) => {
                own.min >= theirs.min && own.max.unwrap_or(i64::MAX) <= theirs.max.unwrap_or(i64::MAX)
            }
            (Self::Hours(own), Self::Hours(theirs)) => own.has_clock_of(theirs) && own.is_within(theirs, 0),
            (Self::Budget(own), Self::Budget(theirs)) => {
                own.shares_counter(theirs) && own.has_clock_of(theirs) && own.max <= theirs.max
            }
            (Self::Checked(by, own), Self::Checked(their_by, theirs)) => by == their_by && own <= theirs,
            _ => self == other,
        }
    }
}

impl Fact {
    pub(crate) fn matching(&self) -> Matching {
        match self {
            Self::Resource | Self::Argument(_) => Matching::Path,
            Self::Category | Self::Country => Matching::AnyCase,
            Self::Contact => Matching::Address,
        }
    }
}

impl Budget {
    /// One with no name, account or zone.
    pub(crate) fn new(unit: String, max: i64, every: Period) -> Self {
        Self { name: None, unit, max, every, of: None, each: None, offset: 0, offsets: Vec::new(), zone: None }
    }

    /// A table of one offset is written as that offset.
    pub(crate) fn set_offsets(&mut self, table: Vec<(i64, i64)>) {
        (self.offset, self.offsets) = if let [(_, only)] = table[..] { (only, Vec::new()) } else { (0, table) };
    }

    fn has_clock_of(&self, other: &Self) -> bool {
        (self.offset, &self.offsets) == (other.offset, &other.offsets) || self.zone.is_some() && self.zone == other.zone
    }

    /// Whether both count uses, or both money.
    pub(crate) fn measures_as(&self, other: &Self) -> bool {
        (self.unit == USES) == (other.unit == USES)
    }

    pub(crate) fn shares_counter(&self, other: &Self) -> bool {
        (&self.name, &self.unit, self.every, &self.of) == (&other.name, &other.unit, other.every, &other.of)
            && self.each == other.each
    }
}

impl Hours {
    /// Whether each of these minutes is one of `other`'s, whose clock is `ahead` by so many minutes.
    pub(crate) fn is_within(&self, other: &Self, ahead: i64) -> bool {
        (0..7 * MINUTES_A_DAY).all(|minute| !self.has(minute) || other.has(minute + ahead))
    }

    pub(crate) fn offset_at(&self, time: i64) -> Option<i64> {
        self.offsets.iter().rfind(|&&(since, _)| since <= time).map(|&(_, offset)| offset)
    }

    fn has(&self, minute_of_week: i64) -> bool {
        let minute_of_week = minute_of_week.rem_euclid(7 * MINUTES_A_DAY);
        let day = minute_of_week / MINUTES_A_DAY + 1;
        let minute = minute_of_week % MINUTES_A_DAY;
        let has_begun = minute >= self.from;
        let has_ended = minute >= self.to;
        (if self.from < self.to { has_begun && !has_ended } else { has_begun || !has_ended })
            && self.days.contains(&day)
    }

    /// One zone's offsets differ only past the earlier expiry, which is compared by itself.
    fn has_clock_of(&self, other: &Self) -> bool {
        self.offsets == other.offsets || self.zone.is_some() && self.zone == other.zone
    }
}
