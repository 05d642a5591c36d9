//! Amounts of money.

use alloc::string::String;
use core::fmt;

use serde::{Deserialize, Serialize};

const WITHOUT_DECIMALS: [&str; 8] = ["JPY", "KRW", "VND", "CLP", "ISK", "UGX", "XAF", "XOF"];

/// An amount in a currency's minor units.
///
/// ```
/// use parley_protocol_core::Money;
///
/// assert_eq!(Money::new(1250, "USD").to_string(), "12.50 USD");
/// assert_eq!(Money::new(500, "JPY").to_string(), "500 JPY");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Money {
    /// Minor units: cents of a dollar, whole yen.
    pub amount: i64,
    /// The currency's code. Codes are compared exactly.
    pub currency: String,
}

impl Money {
    /// `amount` minor units of `currency`.
    pub fn new(amount: i64, currency: impl Into<String>) -> Self {
        Self { amount, currency: currency.into() }
    }

    fn has_decimals(&self) -> bool {
        !WITHOUT_DECIMALS.contains(&self.currency.as_str())
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { amount, currency } = self;
        if !self.has_decimals() {
            return write!(f, "{amount} {currency}");
        }
        let (sign, cents) = (if *amount < 0 { "-" } else { "" }, amount.unsigned_abs());
        write!(f, "{sign}{}.{:02} {currency}", cents / 100, cents % 100)
    }
}
