//! Amounts of money.

use alloc::string::String;
use core::fmt;

use serde::{Deserialize, Serialize};

/// The currencies to which ISO 4217 gives no decimals, and those to which it gives three. The rest have two.
const NO_DECIMALS: &str = "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF";
const THREE_DECIMALS: &str = "BHD IQD JOD KWD LYD OMR TND";

/// An amount in a currency's minor units.
///
/// ```
/// use parley_protocol_core::Money;
///
/// assert_eq!(Money::new(1250, "USD").to_string(), "12.50 USD");
/// assert_eq!(Money::new(500, "JPY").to_string(), "500 JPY");
/// assert_eq!(Money::new(1000, "KWD").to_string(), "1.000 KWD");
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

    /// The decimal places of a currency's minor unit.
    #[doc(hidden)]
    pub fn decimals(currency: &str) -> u32 {
        let is_in = |codes: &str| codes.split(' ').any(|code| code == currency);
        match (is_in(NO_DECIMALS), is_in(THREE_DECIMALS)) {
            (true, _) => 0,
            (_, true) => 3,
            _ => 2,
        }
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { amount, currency } = self;
        let decimals = Self::decimals(currency);
        if decimals == 0 {
            return write!(f, "{amount} {currency}");
        }
        let sign = if *amount < 0 { "-" } else { "" };
        let minor = amount.unsigned_abs();
        let unit = 10_u64.pow(decimals);
        write!(f, "{sign}{}.{:0width$} {currency}", minor / unit, minor % unit, width = decimals as usize)
    }
}
