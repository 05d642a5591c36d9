//! Base64url in its one spelling: no padding and no spare bits. A signature with two spellings would give its block
//! two ids, and so two spending caps.

use alloc::{string::String, vec::Vec};

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use sha2::{Digest as _, Sha256};

pub(crate) fn encode(bytes: &[u8]) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

pub(crate) fn display(bytes: &[u8]) -> impl core::fmt::Display {
    base64::display::Base64Display::new(bytes, &URL_SAFE_NO_PAD)
}

pub(crate) fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).ok()
}

pub(crate) fn decode_array<const N: usize>(text: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    (URL_SAFE_NO_PAD.decode_slice(text, &mut bytes) == Ok(N)).then_some(bytes)
}

pub(crate) fn sha256(text: &str) -> String {
    encode(&Sha256::digest(text))
}
