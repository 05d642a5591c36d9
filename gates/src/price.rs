//! What a tool costs.

use parley_protocol_core::json::{Value, from_value};
use parley_protocol_core::{Error, Result};
use parley_protocol_policy::parse_money;
use serde::Deserialize;

use crate::arguments::only_text;
use crate::cost::{Cost, Currency};

/// `"0.50 USD"`, or where in the arguments the price is.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) enum Price {
    Fixed(Cost),
    Named(Named),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Named {
    argument: String,
    unit: Unit,
    currency: Option<String>,
    currency_argument: Option<String>,
}

/// It has no default: dollars read as cents would pass a limit a hundred times over.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Unit {
    Major,
    Minor,
}

impl TryFrom<Value> for Price {
    type Error = Error;

    fn try_from(written: Value) -> Result<Self> {
        match written.as_str().map(str::trim) {
            Some(text) => fixed(text).map(Self::Fixed),
            None if written.as_object().is_none() => Err(Error::new("a price needs its currency, like \"0.50 USD\"")),
            None => {
                let named: Named = from_value(&written)?;
                match (&named.currency, &named.currency_argument) {
                    (Some(code), None) => drop(Currency::new(code).map_err(|error| error.at("currency"))?),
                    (None, Some(_)) => {}
                    _ => return Err(Error::new("a price needs either currency or currency_argument")),
                }
                Ok(Self::Named(named))
            }
        }
    }
}

/// Money in a policy has no fractions of a cent, since `1.000` may be a thousand. After `0.` that doubt is gone.
fn fixed(text: &str) -> Result<Cost> {
    parse_money(text).map(Cost::from).or_else(|error| match text.split_once(' ') {
        Some((number, code)) if number.starts_with("0.") => Cost::read(number, 0, &Currency::new(code.trim())?),
        _ => Err(error),
    })
}

impl Price {
    pub(crate) fn of(&self, arguments: &Value) -> Result<Cost> {
        let Named { argument, unit, currency, currency_argument } = match self {
            Self::Fixed(cost) => return Ok(cost.clone()),
            Self::Named(named) => named,
        };
        let currency = match currency_argument {
            Some(name) => Currency::new(&only_text(arguments, name)?).map_err(|error| error.at(name))?,
            None => Currency::new(currency.as_deref().unwrap_or_default())?,
        };
        let decimals = if *unit == Unit::Minor { currency.decimals } else { 0 };
        Cost::read(&only_text(arguments, argument)?, decimals, &currency).map_err(|error| error.at(argument))
    }
}
