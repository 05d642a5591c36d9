//! Keeping credentials out of what the model reads, when an API echoes them.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use parley_protocol_core::json::Value;

const MASK: &str = "[redacted]";
/// A shorter value is no secret, and hiding it would garble every reply.
const MIN_BYTES: usize = 4;
/// A shorter secret is hidden only where it stands as a word.
const DISTINCTIVE_BYTES: usize = 8;
const HARMLESS: [&str; 6] = ["accept", "accept-language", "user-agent", "content-type", "cache-control", "prefer"];

#[derive(Clone)]
pub(crate) struct Secrets {
    /// The longest first.
    texts: Vec<String>,
    /// The bytes at which one could start.
    starts: [bool; 256],
    pub(crate) has_credential: bool,
}

impl Default for Secrets {
    fn default() -> Self {
        Self { texts: Vec::new(), starts: [false; 256], has_credential: false }
    }
}

impl Secrets {
    /// Any value is taken for a credential unless its name is known to be harmless.
    pub(crate) fn add_named(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_lowercase();
        if !HARMLESS.contains(&&*name) && !name.ends_with("version") {
            self.add(value);
        }
    }

    /// Adds the parts too: a token without its scheme, each cookie's value, and what `Basic` encodes.
    pub(crate) fn add_header(&mut self, name: &str, value: &str) {
        self.add_named(name, value);
        let (scheme, token) = value.split_once(' ').filter(|(scheme, _)| !scheme.contains('=')).unwrap_or(("", value));
        self.add_named(name, token);
        for (_, part) in token.split([';', ',']).filter_map(|pair| pair.split_once('=')) {
            self.add_named(name, part.trim().trim_matches('"'));
        }
        let decoded = STANDARD_NO_PAD
            .decode(token.trim().trim_end_matches('='))
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        if let Some(pair) = decoded.filter(|_| scheme.eq_ignore_ascii_case("basic")) {
            self.add(&pair);
            // Some APIs take their key as the user's name, with a dummy password.
            let (user, password) = pair.split_once(':').unwrap_or_default();
            self.add(password);
            self.add(if password.len() < MIN_BYTES || password == "x-oauth-basic" || password == "api_token" {
                user
            } else {
                ""
            });
        }
    }

    pub(crate) fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        self.has_credential |= !secret.is_empty();
        self.insert(secret.into());
        if secret.len() < DISTINCTIVE_BYTES {
            return;
        }
        // Inside longer base64, it is spelled in one of three ways, by where it starts.
        for skipped in 0..3 {
            let rest = &secret.as_bytes()[skipped..];
            let whole_groups = &rest[..rest.len() / 3 * 3];
            self.insert(STANDARD_NO_PAD.encode(whole_groups));
            self.insert(URL_SAFE_NO_PAD.encode(whole_groups));
        }
    }

    fn insert(&mut self, text: String) {
        if text.len() >= MIN_BYTES && !self.texts.contains(&text) {
            let first = text.as_bytes()[0];
            for byte in [first.to_ascii_lowercase(), first.to_ascii_uppercase(), b'%', b'\\', b'&'] {
                self.starts[usize::from(byte)] = true;
            }
            self.texts.insert(self.texts.partition_point(|longer| longer.len() >= text.len()), text);
        }
    }

    /// Whether `text` is one of them, and no more.
    pub(crate) fn holds(&self, text: &str) -> bool {
        self.texts.iter().any(|secret| secret == text)
    }

    pub(crate) fn scrub(&self, value: &mut Value) {
        match value {
            _ if self.texts.is_empty() => {}
            Value::Null | Value::Bool(_) => {}
            Value::String(text) => self.masked(text).into_iter().for_each(|masked| *text = masked.into()),
            Value::Number(number) => {
                self.masked(&number.to_string()).into_iter().for_each(|masked| *value = masked.into())
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub(item)),
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(_, field)| self.scrub(field));
                if fields.keys().any(|key| self.masked(key).is_some()) {
                    *fields =
                        std::mem::take(fields).into_iter().map(|(key, field)| (self.scrubbed(&key), field)).collect();
                }
            }
        }
    }

    pub(crate) fn scrubbed(&self, text: &str) -> String {
        self.masked(text).unwrap_or_else(|| text.into())
    }

    /// The text with its secrets hidden, if it has any.
    fn masked(&self, text: &str) -> Option<String> {
        let bytes = text.as_bytes();
        let is_word =
            |place: Option<usize>| place.and_then(|place| bytes.get(place)).is_some_and(u8::is_ascii_alphanumeric);
        let mut masked = String::new();
        let mut copied = 0;
        for (start, _) in bytes.iter().enumerate().filter(|(_, byte)| self.starts[usize::from(**byte)]) {
            let end_of = |secret: &String| {
                let end = start + spelled(&bytes[start..], secret.as_bytes())?;
                let stands_out =
                    secret.len() >= DISTINCTIVE_BYTES || !(is_word(start.checked_sub(1)) || is_word(Some(end)));
                (stands_out && text.is_char_boundary(start) && text.is_char_boundary(end)).then_some(end)
            };
            if start >= copied
                && let Some(end) = self.texts.iter().find_map(end_of)
            {
                masked.extend([&text[copied..start], MASK]);
                copied = end;
            }
        }
        (copied > 0).then(|| masked + &text[copied..])
    }
}

/// How many bytes at the start of `text` spell `secret`, in any case, with any of its characters escaped.
fn spelled(text: &[u8], secret: &[u8]) -> Option<usize> {
    if text.get(..secret.len())?.eq_ignore_ascii_case(secret) {
        return Some(secret.len());
    }
    secret.iter().try_fold(0, |at, wanted| {
        let rest = text.get(at..)?;
        let escaped = escape(rest).filter(|(byte, _)| byte.eq_ignore_ascii_case(wanted)).map(|(_, length)| length);
        Some(at + escaped.or_else(|| rest.first()?.eq_ignore_ascii_case(wanted).then_some(1))?)
    })
}

/// The byte that a URL, JSON or HTML escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(u8, usize)> {
    let number = |digits: &[u8], radix| u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    match text {
        [b'+', ..] => Some((b' ', 1)),
        [b'%', high, low, ..] => Some((number(&[*high, *low], 16)?, 3)),
        [b'\\', b'u', rest @ ..] => Some((number(rest.get(..4)?, 16)?, 6)),
        [b'\\', byte @ (b'/' | b'"' | b'\\'), ..] => Some((*byte, 2)),
        [b'&', rest @ ..] => {
            let name = &rest[..rest.iter().take(8).position(|byte| *byte == b';')?];
            let byte = match name {
                [b'#', b'x' | b'X', digits @ ..] => number(digits, 16)?,
                [b'#', digits @ ..] => number(digits, 10)?,
                b"amp" => b'&',
                b"quot" => b'"',
                b"lt" => b'<',
                b"gt" => b'>',
                _ => return None,
            };
            Some((byte, name.len() + 2))
        }
        _ => None,
    }
}
