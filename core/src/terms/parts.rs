//! Each kind of rule, sorted by what it tells of its grant as a whole.

use crate::caveat::{Args, Compiled, Limit, Mode, Patterns, Permission, Rule, Set, Slot};
use crate::json::Text;
use crate::{Money, PublicKey};

#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Services(&'a [Text]),
    Capabilities(&'a Patterns),
    Only(&'a str),
    Checked(PublicKey, u64),
    Cleared(PublicKey),
    Permit(&'a [Permission]),
    /// Nothing passes it from this time on, even with an approval.
    Ends(i64),
    /// Nothing passes it before this time, even with an approval.
    Starts(i64),
    /// At this time it begins, or ceases, to ask.
    Turns(i64),
    Hours,
    Blocked,
    Per(&'a Money),
    Args(&'a Args),
    Budget(Slot),
    Resources(&'a Set),
}

pub(super) fn parts(caveats: &[Compiled]) -> impl Iterator<Item = Part<'_>> {
    caveats.iter().filter_map(|caveat| match &caveat.rule {
        Rule::Services(ids) => Some(Part::Services(ids)),
        Rule::Capabilities(patterns) => Some(Part::Capabilities(patterns)),
        Rule::Only(hash) => Some(Part::Only(hash)),
        Rule::Checked(checked) => Some(Part::Checked(checked.by, checked.max_age)),
        Rule::Cleared(cleared) => Some(Part::Cleared(cleared.by)),
        Rule::Permit(permissions) => Some(Part::Permit(permissions)),
        Rule::Unknown(_) | Rule::Malformed(_) => Some(Part::Blocked),
        Rule::Spend(slot) => Some(Part::Budget(*slot)),
        Rule::Verbs(_) | Rule::Depth(_) => None,
        Rule::Limit { limit, is_soft } => match limit {
            Limit::Expires(time) | Limit::NotBefore(time) if *is_soft => Some(Part::Turns(*time)),
            Limit::Expires(time) => Some(Part::Ends(*time)),
            Limit::NotBefore(time) => Some(Part::Starts(*time)),
            Limit::Hours(_) => Some(Part::Hours),
            Limit::Approval(Mode::Blocked) => Some(Part::Blocked),
            Limit::Per(max) => Some(Part::Per(max)),
            Limit::Args(args) => Some(Part::Args(args)),
            Limit::Meter(slot) => Some(Part::Budget(*slot)),
            Limit::Resources(set) => Some(Part::Resources(set)),
            Limit::Approval(Mode::Always) | Limit::Risk(_) => None,
            Limit::Contacts(_) | Limit::Category(_) | Limit::Country(_) => None,
        },
    })
}

pub(super) fn is_v1(caveat: &Compiled) -> bool {
    match &caveat.rule {
        Rule::Services(_) | Rule::Verbs(_) | Rule::Capabilities(_) | Rule::Only(_) | Rule::Spend(_) => true,
        Rule::Depth(_) | Rule::Checked(_) | Rule::Cleared(_) | Rule::Permit(_) => false,
        Rule::Unknown(_) | Rule::Malformed(_) => false,
        Rule::Limit { limit, .. } => match limit {
            Limit::Expires(_) | Limit::NotBefore(_) | Limit::Per(_) | Limit::Risk(_) => !caveat.is_wrapped(),
            Limit::Resources(_) | Limit::Args(_) | Limit::Contacts(_) | Limit::Category(_) | Limit::Country(_) => false,
            Limit::Hours(_) | Limit::Meter(_) | Limit::Approval(_) => false,
        },
    }
}

impl<'a> Part<'a> {
    pub(super) fn services(self) -> Option<&'a [Text]> {
        if let Self::Services(ids) = self { Some(ids) } else { None }
    }

    pub(super) fn capabilities(self) -> Option<&'a Patterns> {
        if let Self::Capabilities(patterns) = self { Some(patterns) } else { None }
    }

    pub(super) fn only(self) -> Option<&'a str> {
        if let Self::Only(hash) = self { Some(hash) } else { None }
    }

    pub(super) fn checked(self) -> Option<(PublicKey, u64)> {
        if let Self::Checked(by, max_age) = self { Some((by, max_age)) } else { None }
    }

    pub(super) fn cleared(self) -> Option<PublicKey> {
        if let Self::Cleared(by) = self { Some(by) } else { None }
    }

    pub(super) fn permit(self) -> Option<&'a [Permission]> {
        if let Self::Permit(permissions) = self { Some(permissions) } else { None }
    }

    pub(super) fn per(self) -> Option<&'a Money> {
        if let Self::Per(max) = self { Some(max) } else { None }
    }

    pub(super) fn args(self) -> Option<&'a Args> {
        if let Self::Args(args) = self { Some(args) } else { None }
    }

    pub(super) fn budget(self) -> Option<Slot> {
        if let Self::Budget(slot) = self { Some(slot) } else { None }
    }

    pub(super) fn resources(self) -> Option<&'a Set> {
        if let Self::Resources(set) = self { Some(set) } else { None }
    }

    pub(super) fn end(self) -> Option<i64> {
        if let Self::Ends(time) = self { Some(time) } else { None }
    }

    pub(super) fn is_block(self) -> bool {
        matches!(self, Self::Blocked)
    }

    /// Whether it is sure to let nothing pass at `now`.
    pub(super) fn is_shut(self, now: i64) -> bool {
        self.is_block()
            || self.end().is_some_and(|end| end <= now)
            || matches!(self, Self::Starts(start) if now < start)
    }

    /// When it changes by time alone. Hours may do so with any minute.
    pub(super) fn change(self, now: i64) -> Option<i64> {
        match self {
            Self::Ends(time) | Self::Starts(time) | Self::Turns(time) => Some(time),
            Self::Hours => Some(now - now.rem_euclid(60) + 60),
            Self::Services(_) | Self::Capabilities(_) | Self::Only(_) | Self::Checked(..) | Self::Cleared(_) => None,
            Self::Permit(_) | Self::Blocked | Self::Per(_) | Self::Args(_) => None,
            Self::Budget(_) | Self::Resources(_) => None,
        }
    }
}
