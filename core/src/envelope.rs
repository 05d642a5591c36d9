//! The signed envelope `{"p": payload, "s": signature}` that grants and statements share, and the token round it.

use alloc::{format, string::String};
use core::ops::Range;

use crate::error::{Error, Excerpt, Result};
use crate::json::{self, Object, Value};
use crate::scratch::Scratch;
use crate::signers::Signers;
use crate::{PublicKey, SecretKey, base64url};

/// The longest grant or statement, in characters.
const MAX_TOKEN_CHARS: usize = 65_536;

const BEFORE_PAYLOAD: &str = "{\"p\":";
const BEFORE_SIGNATURE: &str = ",\"s\":\"";
const AFTER_SIGNATURE: &str = "\"}";

/// The canonical text of an envelope that `key` signs.
pub(crate) fn seal(key: &SecretKey, payload: Object) -> Result<String> {
    let payload = json::canonical(&payload.into())?;
    Ok(join(&payload, &key.sign(&payload)))
}

pub(crate) fn join(payload: &str, signature: &str) -> String {
    [BEFORE_PAYLOAD, payload, BEFORE_SIGNATURE, signature, AFTER_SIGNATURE].concat()
}

pub(crate) fn to_token(prefix: &str, text: &str) -> String {
    format!("{prefix}{}", base64url::display(text.as_bytes()))
}

/// The JSON text in a token, and its value. The text is exactly canonical.
pub(crate) fn from_token(prefix: &str, token: &str) -> Result<(String, Value)> {
    if token.len() > MAX_TOKEN_CHARS {
        return Err(Error::new(format_args!("it is longer than {MAX_TOKEN_CHARS} characters")));
    }
    let encoded =
        token.strip_prefix(prefix).ok_or_else(|| Error::new(format_args!("it must start with \"{prefix}\"")))?;
    let bytes = base64url::decode(encoded).ok_or_else(|| misspelling(encoded))?;
    let damaged = || Error::new("it is cut short or damaged; copy it again");
    let text = String::from_utf8(bytes).map_err(|_| damaged())?;
    let value = json::parse(&text).map_err(|_| damaged())?;
    if !json::is_canonical(&text, &value) {
        return Err(Error::new("its JSON is not canonical"));
    }
    Ok((text, value))
}

fn misspelling(encoded: &str) -> Error {
    match encoded.matches(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').next() {
        Some("%") => Error::new("it holds \"%\", so it was URL-encoded; a token has no escapes and no padding (%3D)"),
        Some("=") => Error::new("it holds \"=\", but a token has no padding"),
        Some(" " | "\t" | "\r" | "\n") => Error::new("it holds white space; a token is one unbroken line"),
        Some(other) => Error::new(format_args!("it holds \"{}\", which is not base64url", Excerpt(other))),
        None => Error::new("it is cut short or damaged; copy it again"),
    }
}

/// An envelope as it was received, not yet verified.
pub(crate) struct Envelope {
    signed_part: Range<usize>,
    signature: [u8; 64],
    /// Where it ends in the token's text.
    pub(crate) end: usize,
    pub(crate) id: Scratch<43>,
}

impl Envelope {
    /// Opens `value`, whose canonical text starts at `start`. Its payload must have exactly `keys`, which are sorted.
    pub(crate) fn open(value: Value, start: usize, keys: &[&str]) -> Result<(Self, Object)> {
        let Value::Object(envelope) = value else { return Err(Error::new("expected an object")) };
        let mut entries = envelope.into_iter();
        let (payload, signature_text) = match (entries.next(), entries.next(), entries.next()) {
            (Some((p, payload)), Some((s, Value::String(signature))), None) if (&*p, &*s) == ("p", "s") => {
                (payload, signature)
            }
            _ => return Err(Error::new("expected exactly the keys p and s, a string")),
        };
        let signature = base64url::decode_array(&signature_text)
            .ok_or_else(|| Error::new("expected 64 bytes in unpadded base64url").at("s"))?;

        let payload_start = start + BEFORE_PAYLOAD.len();
        let signed_part = payload_start..payload_start + json::compact_len(&payload);
        let end = signed_part.end + BEFORE_SIGNATURE.len() + signature_text.len() + AFTER_SIGNATURE.len();
        match payload {
            Value::Object(payload) if payload.keys().eq(keys.iter().copied()) => {
                Ok((Self { signed_part, signature, end, id: (*base64url::sha256(&signature_text)).into() }, payload))
            }
            _ => Err(Error::new(format_args!("expected exactly the keys {}", keys.join(", "))).at("p")),
        }
    }

    /// Checks the signature over the very bytes that arrived in `text`.
    pub(crate) fn is_signed_by(&self, key: PublicKey, text: &str, signers: &Signers) -> bool {
        text.get(self.signed_part.clone()).is_some_and(|payload| signers.signed(key, payload, &self.signature))
    }

    /// The part of `text` that holds its payload and its signature.
    pub(crate) fn within<'t>(&self, text: &'t str) -> Option<&'t str> {
        text.get(self.signed_part.start..self.end)
    }
}
