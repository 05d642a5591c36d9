//! Caveats: the conditions that each block of a grant adds.

mod args;
mod budget;
mod check;
mod each;
mod fence;
pub(crate) mod glob;
mod hours;
mod limit;
mod offsets;
mod permit;
mod require;
mod rule;
mod set;
mod wording;

use alloc::{string::ToString, vec::Vec};
use core::{fmt, str::FromStr};

pub(crate) use args::Args;
pub(crate) use budget::{Budget, Budgets, HOLDER, Period, Slot, Unit};
pub(crate) use check::Check;
pub use each::NO_VALUE;
pub(crate) use limit::{Limit, Mode};
pub(crate) use permit::Permission;
pub(crate) use rule::{Compiled, Rule};
pub(crate) use set::{Patterns, Set, has_dot_segment, is_one_address};
pub(crate) use wording::amount_in;
pub use wording::meter_title;

use crate::error::{Error, Result};
use crate::json::{self, Object, Value};
use crate::{Money, PublicKey, Risk, Verb};

/// One condition of a grant. The common ones have constructors; any can be parsed from its JSON.
///
/// ```
/// use parley_protocol_core::{Caveat, Money};
///
/// let ceiling = Caveat::per(Money::new(4000, "USD")).or_deny();
/// assert_eq!(ceiling.to_string(), r#"{"or_deny":{"per":{"max":4000,"currency":"USD"}}}"#);
///
/// let own_orders: Caveat = r#"{"res": {"in": ["order/*"]}}"#.parse()?;
/// assert!(r#"{"res": {}}"#.parse::<Caveat>().is_err());
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Caveat(Value);

impl Caveat {
    /// Only at these services.
    pub fn services(ids: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::named("svc", texts(ids))
    }

    /// Only these verbs.
    pub fn verbs(verbs: impl IntoIterator<Item = Verb>) -> Self {
        Self::named("verbs", texts(verbs.into_iter().map(Verb::as_str)))
    }

    /// Only these capabilities. A pattern that ends in `*` is a prefix.
    pub fn capabilities(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::named("can", texts(patterns))
    }

    /// Only before this time.
    pub fn expires(unix_seconds: i64) -> Self {
        Self::named("exp", unix_seconds)
    }

    /// Only from this time on.
    pub fn not_before(unix_seconds: i64) -> Self {
        Self::named("nbf", unix_seconds)
    }

    /// Commit only the proposal with this hash.
    pub fn only(hash: &str) -> Self {
        Self::named("only", hash)
    }

    /// Ask before an action that costs more than `max`.
    pub fn per(max: Money) -> Self {
        Self::cap("per", max)
    }

    /// Ask before the total under this block passes `max`.
    pub fn spend(max: Money) -> Self {
        Self::cap("spend", max)
    }

    /// Ask before an action of higher risk.
    pub fn risk(highest: Risk) -> Self {
        Self::named("risk", highest.as_str())
    }

    /// Allow at most this many further delegations.
    pub fn depth(blocks: u8) -> Self {
        Self::named("depth", i64::from(blocks))
    }

    /// Need standing from `authority` that is at most `max_age` seconds old.
    pub fn checked(authority: PublicKey, max_age: i64) -> Self {
        Self::named("checked", Object::new().with("by", authority.to_string()).with("max_age", max_age))
    }

    /// Need `authority` to clear each purchase.
    pub fn cleared(authority: PublicKey) -> Self {
        Self::named("cleared", Object::new().with("by", authority.to_string()))
    }

    /// When this limit fails, ask the person.
    #[must_use]
    pub fn or_ask(self) -> Self {
        Self::named("or_ask", self.0)
    }

    /// When this limit fails, deny.
    #[must_use]
    pub fn or_deny(self) -> Self {
        Self::named("or_deny", self.0)
    }

    fn cap(name: &str, max: Money) -> Self {
        Self::named(name, Object::new().with("max", max.amount).with("currency", max.currency))
    }

    fn named(name: &str, content: impl Into<Value>) -> Self {
        Self(Object::new().with(name, content).into())
    }
}

fn texts(items: impl IntoIterator<Item = impl AsRef<str>>) -> Value {
    items.into_iter().map(|item| Value::from(item.as_ref())).collect()
}

/// Refuses a caveat that would deny everything by being unknown or malformed.
pub(crate) fn check(caveat: &Value) -> Result<()> {
    json::canonical(caveat)?;
    match Compiled::new(caveat, &mut Budgets::default()).rule {
        Rule::Unknown(fault) | Rule::Malformed(fault) => Err(fault),
        _ => Ok(()),
    }
}

pub(crate) fn check_all(caveats: &[Value]) -> Result<()> {
    let check_one = |(index, caveat)| check(caveat).map_err(|error| error.at_index(index).at("caveats"));
    caveats.iter().enumerate().try_for_each(check_one)
}

pub(crate) fn checked_values(caveats: impl IntoIterator<Item = Caveat>) -> Result<Vec<Value>> {
    let values: Vec<_> = caveats.into_iter().map(Value::from).collect();
    check_all(&values).map(|()| values)
}

impl TryFrom<Value> for Caveat {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self> {
        check(&value).map(|()| Self(value))
    }
}

impl FromStr for Caveat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        json::parse(text)?.try_into()
    }
}

impl From<Caveat> for Value {
    fn from(caveat: Caveat) -> Self {
        caveat.0
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
