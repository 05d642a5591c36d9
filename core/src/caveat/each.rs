//! Meters that count for each value of an argument.
//!
//! To take two values for one only makes a budget run out sooner, but to take one for two lets it be spent twice. So all
//! the spellings that a service might read alike are one value here.

use alloc::string::String;

use crate::base64url;
use crate::error::{Error, Result};
use crate::json::{self, Value};

/// Ends the counter of the actions that were approved without a plain value.
pub const NO_VALUE: &str = "none";

/// Short enough for a counter to stay whole in a store's key. A dot would suggest a field inside an argument.
pub(super) fn require_argument(name: &str) -> Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if (1..=32).contains(&name.len()) && name.bytes().all(is_allowed) {
        return Ok(());
    }
    Err(Error::new("expected 1 to 32 of A-Z, a-z, 0-9, _ and -").at("each"))
}

/// What all spellings of a plain value share. Other text is not plain: only Unicode's tables could tell its spellings.
pub(super) fn folded(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => number.with_text(fold),
        Value::String(text) if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {
            let is_numeric =
                text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b' ' | b'.' | b'+' | b'-' | b'e' | b'E'));
            match is_numeric.then(|| json::parse(text)) {
                Some(Ok(Value::Number(number))) if number.as_integer().is_some() => number.with_text(fold),
                _ => fold(text),
            }
        }
        _ => None,
    }
}

fn fold(text: &str) -> Option<String> {
    let mut text = text.as_bytes().trim_ascii();
    text.iter().find(|byte| byte.is_ascii_alphanumeric())?;
    let mut decimals = text.iter().skip_while(|&&byte| byte != b'.').skip(1);
    if text.contains(&b'.') && decimals.all(u8::is_ascii_digit) {
        while let [rest @ .., b'0'] = text {
            text = rest;
        }
    }
    let kept = text.iter().filter(|byte| byte.is_ascii_alphanumeric()).skip_while(|&&byte| byte == b'0');
    Some(kept.map(|byte| char::from(byte.to_ascii_lowercase())).collect())
}

/// Stands for a folded value in a counter's name: 132 bits of its digest.
pub(super) fn mark(folded: &str) -> String {
    let mut digest = base64url::sha256(folded);
    digest.truncate(22);
    digest
}
