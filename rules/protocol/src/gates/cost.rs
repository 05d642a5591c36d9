//! Exact amounts, which may hold a fraction of a currency's minor unit.

use parley_protocol_core::json::MAX_SAFE_INTEGER;
use parley_protocol_core::{Error, Money, Result};
use parley_protocol_policy::parse_money;

use crate::Deed;
use crate::ledger::MILLIONTHS;

/// Room for a 256-bit integer, and for a decimal mark.
const MAX_CHARS: usize = 80;
const FRACTION_DIGITS: usize = MILLIONTHS.ilog10() as usize;

/// A known currency.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Currency {
    pub(crate) code: String,
    /// The decimal places of its minor unit.
    pub(crate) decimals: usize,
}

impl Currency {
    pub(crate) fn new(code: &str) -> Result<Self> {
        let is_code = code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_alphabetic());
        match parse_money(&format!("1 {code}")) {
            Ok(one) if is_code => Ok(Self { code: one.currency, decimals: one.amount.ilog10() as usize }),
            Err(error) if is_code => Err(error),
            _ => Err(Error::new("must be a currency's ISO code, like USD")),
        }
    }
}

/// An amount rounded up to minor units, and how much of the last one it uses.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cost {
    pub(crate) money: Money,
    /// Rounded up too. Zero if the amount is whole.
    pub(crate) millionths: u32,
}

impl From<Money> for Cost {
    fn from(money: Money) -> Self {
        Self { money, millionths: 0 }
    }
}

impl Cost {
    /// Reads a plain decimal that counts units of 10^-`decimals` of `currency`. No float is involved.
    pub(crate) fn read(number: &str, decimals: usize, currency: &Currency) -> Result<Self> {
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
        if number.len() > MAX_CHARS || !is_digits(whole) || !is_digits(fraction) {
            return Err(Error::new("is not a readable price: it must be a plain decimal number, zero or more"));
        }
        let padding = currency.decimals + FRACTION_DIGITS;
        let digits = format!("0{}{whole}{fraction}{}", "0".repeat(decimals), "0".repeat(padding));
        let (minor, rest) = digits.split_at(1 + whole.len() + currency.decimals);
        let (millionths, beyond) = rest.split_at(FRACTION_DIGITS);
        let millionths = millionths.parse::<u32>().map_err(Error::new)? + u32::from(beyond.contains(|c| c != '0'));
        let minor = minor.parse::<i64>().ok().filter(|&minor| minor < MAX_SAFE_INTEGER);
        let amount = minor.ok_or_else(|| Error::new("is too large a price"))? + i64::from(millionths > 0);
        Ok(Self { money: Money::new(amount, &currency.code), millionths })
    }

    /// Makes this the cost of `deed`.
    pub(crate) fn charge(self, mut deed: Deed) -> Deed {
        deed.plan = deed.plan.map(|plan| plan.cost(self.money));
        deed.fraction(self.millionths)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_wide_integers() {
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..20_000 {
            let currency = Currency::new(rng.choice(["USD", "JPY"]).unwrap()).unwrap();
            let decimals = rng.u32(..19);
            let digits = rng.u32(1..decimals + 10);
            let atomic = rng.u128(..10_u128.pow(digits));
            let millionths = (atomic * 10_u128.pow(currency.decimals as u32 + 6)).div_ceil(10_u128.pow(decimals));
            let cost = Cost::read(&atomic.to_string(), decimals as usize, &currency).unwrap();
            assert_eq!(cost.money.amount as u128, millionths.div_ceil(1_000_000), "{atomic} {decimals}");
            assert_eq!(u128::from(cost.millionths % MILLIONTHS), millionths % 1_000_000, "{atomic} {decimals}");
        }
    }
}
