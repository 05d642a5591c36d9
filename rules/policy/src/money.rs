//! Money as people type it.

use parley_protocol_core::json::MAX_SAFE_INTEGER;
use parley_protocol_core::{Error, Money, Result};

use crate::text::quoted;

/// ISO 4217 as of 2026-01-01, without funds and metals. A limit in a misspelled currency would stop every purchase.
const CODES: &str = "\
    AED AFN ALL AMD AOA ARS AUD AWG AZN BAM BBD BDT BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD CAD CDF CHF CLP CNY \
    COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HTG HUF IDR \
    ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK \
    MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF \
    SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU \
    UZS VED VES VND VUV WST XAF XCD XCG XOF XPF XTS YER ZAR ZMW ZWG";

/// Signs and words that stand for one currency only.
const NAMES: [(&str, &str); 7] =
    [("€", "EUR"), ("EURO", "EUR"), ("EUROS", "EUR"), ("£", "GBP"), ("₹", "INR"), ("US$", "USD"), ("YEN", "JPY")];

const GROUP_MARKS: [char; 8] = [',', '.', ' ', '_', '\'', '’', '\u{a0}', '\u{202f}'];

/// Reads an amount and its currency. It never rounds, and never guesses which dollar is meant.
///
/// ```
/// use parley_protocol_core::Money;
/// use parley_protocol_policy::parse_money;
///
/// assert_eq!(parse_money("40.00 usd")?, Money::new(4000, "USD"));
/// assert_eq!(parse_money("1,500JPY")?, Money::new(1500, "JPY"));
/// assert!(parse_money("$40").unwrap_err().to_string().contains("40 USD"));
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
pub fn parse_money(text: &str) -> Result<Money> {
    read(text.trim()).map_err(|problem| Error::new(format_args!("{} {problem}", quoted(text))))
}

/// Reads what a person says that an action costs. Nothing needs no currency, and gets ISO's code for none.
pub fn parse_cost(text: &str) -> Result<Money> {
    if text.trim() == "0" { Ok(Money::new(0, "XXX")) } else { parse_money(text) }
}

fn read(text: &str) -> Result<Money, String> {
    let is_digit = |c: char| c.is_ascii_digit();
    let (Some(first), Some(last), ..=64) = (text.find(is_digit), text.rfind(is_digit), text.len()) else {
        return Err("is not an amount; write it like 40 USD".into());
    };
    let before = text[..first].trim();
    let number = &text[first..=last];
    let after = text[last + 1..].trim();
    if before.contains(['-', '−']) {
        return Err("is negative; an amount is zero or more".into());
    }
    if before.ends_with(['.', ',']) {
        return Err("has no digit before its decimal mark; write it like 0.50 USD".into());
    }
    let currency = currency(&before.to_uppercase(), &after.to_uppercase(), number);
    let decimals = currency.as_ref().map_or(2, |code| Money::decimals(code) as usize);
    let (whole, fraction) = split_number(number, decimals.max(2))?;
    let currency = currency?;
    let digits = match decimals {
        0 if fraction.bytes().all(|digit| digit == b'0') => whole,
        0 => return Err(format!("has decimals, and {currency} has none")),
        _ => format!("{whole}{fraction:0<decimals$}"),
    };
    let amount = digits.parse().ok().filter(|&amount| amount <= MAX_SAFE_INTEGER).ok_or("is too large")?;
    Ok(Money::new(amount, currency))
}

fn currency(before: &str, after: &str, number: &str) -> Result<&'static str, String> {
    let code = |name: &str| {
        let named = NAMES.iter().find(|(known, _)| *known == name).map(|&(_, code)| code);
        named.or_else(|| CODES.split(' ').find(|code| *code == name))
    };
    let name = match (before, after) {
        ("", "") => return Err(format!("has no currency; write it like {number} USD")),
        (name, "") | ("", name) | ("$" | "¥", name) | (name, "$") => name.trim(),
        (sign, name) if code(sign).is_some() && code(sign) == code(name) => name,
        _ => return Err(format!("does not name one currency; write it like {number} USD")),
    };
    code(name).ok_or_else(|| match name {
        "$" | "DOLLAR" | "DOLLARS" => {
            format!("could be US, Canadian or other dollars; write the currency's code, like {number} USD")
        }
        "¥" => format!("could be yen or yuan; write {number} JPY or {number} CNY"),
        _ => format!("has no known currency; write a three-letter ISO code, like {number} USD"),
    })
}

/// The digits before and after the decimal mark. With at most two `decimals`, `40,50` and `1,000` are both clear.
fn split_number(number: &str, decimals: usize) -> Result<(String, &str), String> {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, mark, fraction) = match number.rfind(['.', ',']) {
        Some(place) if number.len() - place <= decimals + 1 => {
            (&number[..place], &number[place..=place], &number[place + 1..])
        }
        _ => (number, "", ""),
    };
    if mark == "," && fraction.len() == 3 {
        return Err("could have thousands or three decimals; write it like 1000 or 1.000".into());
    }
    let is_fraction = mark.is_empty() || is_digits(fraction);
    if is_fraction && is_digits(whole) {
        return Ok((whole.into(), fraction));
    }
    if mark.is_empty() && whole.matches('.').count() == 1 {
        let most = if decimals == 2 { "two" } else { "three" };
        return Err(format!(
            "has more than {most} decimals, or a dot between thousands; write it like 1000 or 1000.50"
        ));
    }
    let is_grouped_by = |separator: &char| {
        let mut groups = whole.split(*separator);
        !mark.starts_with(*separator)
            && groups.next().is_some_and(|first| is_digits(first) && first.len() <= 3 && !first.starts_with('0'))
            && groups.all(|group| is_digits(group) && group.len() == 3)
    };
    match GROUP_MARKS.into_iter().find(is_grouped_by) {
        Some(separator) if is_fraction => Ok((whole.replace(separator, ""), fraction)),
        _ => Err("has no clear number; write it like 1000 or 1000.50".into()),
    }
}
