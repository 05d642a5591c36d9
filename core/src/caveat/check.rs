//! How an action stands to one rule.

use alloc::string::String;

use crate::Action;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Check<'a> {
    Holds,
    /// With the resource, contact, category, country or argument name at fault, if the rule is about one.
    Fails(&'a str),
    /// The action lacks the fact with this name.
    Missing(&'a str),
    /// This folder, or the one in this argument, may hold something that is excepted.
    Unsure(&'a str),
}

impl<'a> Check<'a> {
    pub(crate) fn of(holds: bool) -> Self {
        if holds { Self::Holds } else { Self::Fails("") }
    }

    /// A money limit of `max` in `currency`, of which `used` is gone.
    pub(super) fn cost(action: &Action, currency: &str, used: i64, max: i64) -> Self {
        match &action.cost {
            // Whoever says that an undescribed action is free need not guess the limit's currency.
            Some(cost) if action.undescribed && cost.amount == 0 => Self::Holds,
            Some(cost) => Self::of(cost.currency == currency && used + cost.amount <= max),
            None if action.is_purchase() => Self::Missing("cost"),
            None => Self::Holds,
        }
    }

    pub(super) fn each(fact: &'a str, values: Option<&'a [String]>, is_allowed: impl Fn(&str) -> bool) -> Self {
        let Some(values) = values else { return Self::Missing(fact) };
        values.iter().find(|value| !is_allowed(value)).map_or(Self::Holds, |value| Self::Fails(value))
    }
}
