//! Refusing money limits that no price could meet together: a price fails every limit in another currency.

use parley_protocol_core::json::Value;
use parley_protocol_core::{Caveat, Error, Result};

use crate::limit::{Limit, Test, USES};
use crate::rules::Rules;

/// Fails if one action would be held to money limits in two currencies. [`Policy::compile`](crate::Policy::compile) checks
/// this itself.
pub fn check_currencies(caveats: &[Caveat]) -> Result<()> {
    let rules = Rules::read(&caveats.iter().cloned().map(Value::from).collect::<Vec<_>>());
    let mut shared = OneCurrency::default();
    shared.admit(&rules.limits)?;
    rules.permits.iter().flatten().try_for_each(|permission| shared.clone().admit(&permission.limits))
}

/// The currency of the limits that an action has been held to so far.
#[derive(Clone, Default)]
pub(crate) struct OneCurrency(Option<String>);

impl OneCurrency {
    pub(crate) fn admit(&mut self, limits: &[Limit]) -> Result<()> {
        for code in limits.iter().filter_map(currency) {
            let first = self.0.get_or_insert_with(|| code.into());
            if first != code {
                return Err(Error::new(format_args!(
                    "no price is within limits in both {first} and {code}; use one currency, or give each to a permission \
                     for its own services"
                )));
            }
        }
        Ok(())
    }
}

pub(crate) fn currency(limit: &Limit) -> Option<&str> {
    match &limit.test {
        Test::Per(max) => Some(&max.currency),
        Test::Budget(budget) if budget.unit != USES => Some(&budget.unit),
        _ => None,
    }
}
