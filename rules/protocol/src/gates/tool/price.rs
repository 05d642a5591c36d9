//! What a tool costs.

use std::collections::BTreeMap;

use parley_protocol_core::json::{Value, from_value};
use parley_protocol_core::{Error, Result};
use parley_protocol_policy::parse_money;
use serde::Deserialize;

use crate::arguments::{only_text, texts};
use crate::gates::cost::{Cost, Currency};

/// ISO 4217 gives these two decimals, and some payment providers none. Read ISO's way, a price could be a hundredth of
/// what is charged.
const UNSETTLED: [&str; 3] = ["CVE", "IDR", "MGA"];
const MAX_DECIMALS: u8 = 18;

/// `"0.50 USD"`, `"unknown"`, or where in the arguments the price is.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) enum Price {
    Fixed(Cost),
    Named(Named),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Named {
    argument: String,
    unit: Unit,
    currency: Option<String>,
    currency_argument: Option<String>,
    decimals: Option<Decimals>,
}

/// The decimal places of the API's minor unit, where they are not ISO's.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
enum Decimals {
    Always(u8),
    ByCurrency(BTreeMap<String, u8>),
}

impl TryFrom<Value> for Decimals {
    type Error = Error;

    fn try_from(written: Value) -> Result<Self> {
        let places = |value: &Value| match from_value(value) {
            Ok(places @ ..=MAX_DECIMALS) => Ok(places),
            _ => Err(Error::new(format_args!("expected 0 to {MAX_DECIMALS}, or a table like {{ IDR = 0 }}"))),
        };
        let Some(table) = written.as_object() else { return places(&written).map(Self::Always) };
        let entry = |(code, value): (&str, &Value)| Ok((Currency::new(code)?.code, places(value)?));
        table.iter().map(entry).collect::<Result<_>>().map(Self::ByCurrency)
    }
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
            Some(text) if text.eq_ignore_ascii_case("unknown") => Ok(Self::Unknown),
            Some(text) => fixed(text).map(Self::Fixed),
            None if written.as_object().is_none() => Err(Error::new("a price needs its currency, like \"0.50 USD\"")),
            None => {
                let named: Named = from_value(&written)?;
                match (&named.currency, &named.currency_argument) {
                    (Some(code), None) => drop(Currency::new(code).map_err(|error| error.at("currency"))?),
                    (None, Some(_)) => {}
                    _ => return Err(Error::new("a price needs either currency or currency_argument")),
                }
                if named.unit == Unit::Major && named.decimals.is_some() {
                    return Err(Error::new("is only for unit = \"minor\"").at("decimals"));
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
    pub(crate) fn arguments(&self) -> Vec<&String> {
        match self {
            Self::Fixed(_) | Self::Unknown => Vec::new(),
            Self::Named(named) => [&named.argument].into_iter().chain(&named.currency_argument).collect(),
        }
    }

    /// The cost, unless these arguments do not tell it.
    pub(crate) fn of(&self, arguments: &Value) -> Result<Option<Cost>> {
        let Named { argument, unit, currency, currency_argument, decimals } = match self {
            Self::Fixed(cost) => return Ok(Some(cost.clone())),
            Self::Unknown => return Ok(None),
            Self::Named(named) => named,
        };
        // A refund with no amount is of everything.
        if argument.ends_with('?') && texts(arguments, std::slice::from_ref(argument))?.is_empty() {
            return Ok(None);
        }
        let currency = match currency_argument {
            Some(name) => Currency::new(&only_text(arguments, name)?).map_err(|error| error.at(name))?,
            None => Currency::new(currency.as_deref().unwrap_or_default())?,
        };
        let code = &currency.code;
        let decimals = match (unit, decimals) {
            (Unit::Major, _) => 0,
            (_, Some(Decimals::Always(places))) => usize::from(*places),
            (_, Some(Decimals::ByCurrency(table))) if table.contains_key(code) => table[code].into(),
            _ if UNSETTLED.contains(&&**code) => {
                return Err(Error::new(format_args!(
                    "providers differ on the minor unit of {code}, so the person must add decimals = {{ {code} = 0 }} \
                     or {{ {code} = 2 }} to this tool's price"
                )));
            }
            _ => currency.decimals,
        };
        Cost::read(&only_text(arguments, argument)?, decimals, &currency).map(Some).map_err(|error| error.at(argument))
    }
}
