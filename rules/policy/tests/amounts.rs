use parley_protocol_core::Money;
use parley_protocol_policy::{parse_duration, parse_money};

#[test]
fn money_is_read_as_people_type_it() {
    for (text, amount, currency) in [
        ("25USD", 2500, "USD"),
        (" 40.00 usd ", 4000, "USD"),
        ("USD 40.5", 4050, "USD"),
        ("$40 CAD", 4000, "CAD"),
        ("US$0.07", 7, "USD"),
        ("€40,50", 4050, "EUR"),
        ("1.234,56 EUR", 123_456, "EUR"),
        ("1,000 USD", 100_000, "USD"),
        ("1\u{a0}000\u{a0}sek", 100_000, "SEK"),
        ("500 yen", 500, "JPY"),
        ("500,000 RWF", 500_000, "RWF"),
        ("1.250 KWD", 1250, "KWD"),
        ("1,000.5 KWD", 1_000_500, "KWD"),
        ("500.00 JPY", 500, "JPY"),
        ("0 USD", 0, "USD"),
    ] {
        assert_eq!(parse_money(text), Ok(Money::new(amount, currency)), "{text}");
    }
}

#[test]
fn unclear_money_names_the_cause() {
    for (text, cause) in [
        ("$40", "like 40 USD"),
        ("40", "no currency"),
        ("40.005 USD", "more than two decimals"),
        ("1.000 EUR", "dot between thousands"),
        ("0,500 EUR", "no clear number"),
        ("1,00,0 USD", "no clear number"),
        ("1e3 USD", "no clear number"),
        (".5 USD", "0.50"),
        ("5k USD", "no known currency"),
        ("0.5 JPY", "JPY has none"),
        ("1,000 KWD", "thousands or three decimals"),
        ("1.0005 KWD", "more than three decimals"),
        ("0.5 rwf", "RWF has none"),
        ("5 BGN", "no known currency"),
        ("-1 USD", "negative"),
        ("€5 USD", "one currency"),
        ("40 UDS", "no known currency"),
        ("99999999999999999999 USD", "too large"),
        ("", "not an amount"),
    ] {
        let message = parse_money(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn money_that_the_core_prints_reads_back() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let money =
            Money::new(rng.i64(0..1 << 53) >> rng.u32(..53), rng.choice(["USD", "JPY", "HUF", "KWD", "RWF"]).unwrap());
        assert_eq!(parse_money(&money.to_string()), Ok(money));
    }
}

/// ISO 4217 of 2026-01-01 gives two decimals to every currency but these.
#[test]
fn a_currency_is_read_in_its_iso_minor_unit() {
    let none = "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF";
    let three = "BHD IQD JOD KWD LYD OMR TND";
    let codes = (0..26u32.pow(3)).map(|n| [n / 676, n / 26 % 26, n % 26].map(|letter| (b'A' + letter as u8) as char));
    let read: Vec<_> = codes.filter_map(|code| parse_money(&format!("1 {}", String::from_iter(code))).ok()).collect();
    assert!(read.len() > 150);
    for Money { amount, currency } in read {
        let unit = [(none, 1), (three, 1000)].into_iter().find(|(codes, _)| codes.contains(&currency));
        assert_eq!(amount, unit.map_or(100, |(_, unit)| unit), "{currency}");
    }
}

#[test]
fn durations() {
    for (text, seconds) in [("8h", 28_800), ("30D", 2_592_000), ("1h 30m", 5400), ("2 weeks", 1_209_600)] {
        assert_eq!(parse_duration(text), Ok(seconds));
    }
    for (text, cause) in [
        ("30", "no unit"),
        ("1M", "minutes or months"),
        ("1.5h", "fraction"),
        ("0s", "no time"),
        ("-1h", "not a length"),
        ("99999999999999999999d", "100 years"),
    ] {
        assert!(parse_duration(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}
