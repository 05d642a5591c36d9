//! Amounts of money, and the names that hint at one.

use alloc::{string::String, vec::Vec};
use core::fmt;

use serde::{Deserialize, Serialize};

use crate::json::Value;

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

const SUMS: &str = "amount price cost total subtotal cent fee tip bid usd eur gbp dollar euro";
/// These name no sum that is paid, but one is seldom far from them.
const HINTS: &str = "budget money currency";
const PAYMENTS: &str = "pay payment payout buy purchase charge checkout order refund transfer withdraw withdrawal \
                        deposit invoice bill donate subscribe subscription trade book capture";

/// The words of a name, in lower case. `deleteAPIKey` is three.
pub fn words_of(name: &str) -> Vec<String> {
    words_between(name, |letter| !letter.is_ascii_alphabetic())
}

/// The same where only some characters are gaps.
pub fn words_between(name: &str, is_gap: fn(char) -> bool) -> Vec<String> {
    let mut letters = name.chars().peekable();
    let mut follows_small = false;
    let mut spaced = String::new();
    while let Some(letter) = letters.next() {
        if letter.is_ascii_uppercase() && (follows_small || letters.peek().is_some_and(char::is_ascii_lowercase)) {
            spaced.push(' ');
        }
        spaced.push(if is_gap(letter) { ' ' } else { letter.to_ascii_lowercase() });
        follows_small = letter.is_ascii_lowercase();
    }
    spaced.split(' ').filter(|word| !word.is_empty()).map(Into::into).collect()
}

fn is_among(word: &str, wanted: &str) -> bool {
    wanted.split(' ').any(|it| it == word || Some(it) == word.strip_suffix('s'))
}

/// Whether a word names a sum of money.
pub fn is_sum(word: &str) -> bool {
    is_among(word, SUMS)
}

/// Whether a word names a way to spend money.
pub fn is_paying(word: &str) -> bool {
    is_among(word, PAYMENTS)
}

fn is_about_money(word: &str) -> bool {
    is_sum(word) || is_among(word, HINTS)
}

/// Whether an argument, or any field in it, may be an amount of money.
pub fn is_an_amount(name: &str, value: &Value) -> bool {
    words_of(name).iter().any(|word| is_about_money(word))
        || match value {
            Value::Array(items) => items.iter().any(|item| is_an_amount("", item)),
            Value::Object(fields) => fields.iter().any(|(name, field)| is_an_amount(name, field)),
            _ => false,
        }
}

/// Whether a capability of this name may spend money.
pub(crate) fn is_a_payment(name: &str) -> bool {
    words_of(name).iter().any(|word| is_paying(word) || is_about_money(word))
}
