//! Limits: the caveats that can be made soft or hard, and can stand inside a permission.

use alloc::boxed::Box;
use alloc::string::String;

use serde::Deserialize;

use super::args::Args;
use super::budget::cap;
use super::hours::Hours;
use super::set::Set;
use super::{Budgets, Check, Slot, Unit};
use crate::error::Result;
use crate::json::{Value, from_value};
use crate::{Money, Reason, Request, Risk, Verb};

pub(crate) enum Limit {
    Expires(i64),
    NotBefore(i64),
    Per(Money),
    Risk(Risk),
    Resources(Box<Set>),
    Args(Args),
    Contacts(Box<Set>),
    Category(Box<Set>),
    Country(Box<Set>),
    Hours(Box<Hours>),
    Meter(Slot),
    Approval(Mode),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    Always,
    Blocked,
}

impl Limit {
    /// `None` if `name` is not a limit's.
    pub(super) fn compile(name: &str, content: &Value, budgets: &mut Budgets) -> Result<Option<Self>> {
        Ok(Some(match name {
            "exp" => Self::Expires(from_value(content)?),
            "nbf" => Self::NotBefore(from_value(content)?),
            "per" => Self::Per(cap(content)?),
            "risk" => Self::Risk(from_value(content)?),
            "res" => Self::Resources(Set::exact_case(content)?.into()),
            "args" => Self::Args(Args::compile(content)?),
            "contact" => Self::Contacts(Set::any_case(content)?.into()),
            "category" => Self::Category(Set::any_case(content)?.into()),
            "geo" => Self::Country(Set::any_case(content)?.into()),
            "hours" => Self::Hours(Hours::compile(content)?.into()),
            "meter" => Self::Meter(budgets.add_meter(content)?),
            "approval" => Self::Approval(from_value(content)?),
            _ => return Ok(None),
        }))
    }

    pub(super) fn is_soft_by_default(&self) -> bool {
        matches!(self, Self::Per(_) | Self::Risk(_) | Self::Meter(_) | Self::Approval(Mode::Always))
    }

    pub(crate) fn applies_to(&self, verb: Verb) -> bool {
        match self {
            Self::Expires(_) | Self::NotBefore(_) | Self::Hours(_) | Self::Approval(Mode::Blocked) => true,
            Self::Resources(_) => matches!(verb, Verb::Ask | Verb::Commit | Verb::Undo),
            Self::Args(_) => matches!(verb, Verb::Ask | Verb::Intent | Verb::Commit),
            Self::Per(_) | Self::Risk(_) | Self::Meter(_) | Self::Approval(Mode::Always) => verb == Verb::Commit,
            Self::Contacts(_) | Self::Category(_) | Self::Country(_) => verb == Verb::Commit,
        }
    }

    pub(crate) fn check<'a>(&'a self, request: &'a Request, budgets: &'a Budgets) -> Check<'a> {
        let Request { now, action, .. } = request;
        match self {
            Self::Expires(time) => Check::of(now < time),
            Self::NotBefore(time) => Check::of(now >= time),
            Self::Per(max) => Check::cost(action, &max.currency, 0, max.amount),
            Self::Risk(highest) => Check::of(action.risk.is_some_and(|risk| risk <= *highest)),
            Self::Resources(set) => match &action.resources {
                Some(names) => set.check(names.iter().map(String::as_str), action.paths.as_ref(), action.verb),
                None => Check::Missing("resources"),
            },
            Self::Args(args) => args.check(action),
            Self::Contacts(set) => Check::each("contacts", action.contacts.as_deref(), |to| set.has_contact(to)),
            Self::Category(set) => check_one("category", action.category.as_ref(), set),
            Self::Country(set) => check_one("country", action.country.as_ref(), set),
            Self::Hours(hours) => Check::of(hours.contains(*now)),
            Self::Meter(slot) => budgets.check(*slot, request),
            Self::Approval(_) => Check::of(false),
        }
    }

    pub(crate) fn is_on_money(&self, budgets: &Budgets) -> bool {
        match self {
            Self::Meter(slot) => budgets.get(*slot).is_some_and(|budget| budget.unit != Unit::Uses),
            other => matches!(other, Self::Per(_)),
        }
    }

    pub(crate) fn reason(&self) -> Reason {
        match self {
            Self::Expires(_) => Reason::Expired,
            Self::NotBefore(_) => Reason::NotYetValid,
            Self::Per(_) => Reason::Per,
            Self::Risk(_) => Reason::Risk,
            Self::Resources(_) => Reason::Resource,
            Self::Args(_) => Reason::Args,
            Self::Contacts(_) => Reason::Contact,
            Self::Category(_) => Reason::Category,
            Self::Country(_) => Reason::Geo,
            Self::Hours(_) => Reason::Hours,
            Self::Meter(_) => Reason::Meter,
            Self::Approval(_) => Reason::Approval,
        }
    }
}

fn check_one<'a>(fact: &'a str, value: Option<&'a String>, set: &Set) -> Check<'a> {
    Check::each(fact, value.map(core::slice::from_ref), |value| set.has(value))
}
