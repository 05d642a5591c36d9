//! Names made from text.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parley_protocol_core::PublicKey;
use parley_protocol_core::json::{Object, Value};
use sha2::{Digest, Sha256};

/// The SHA-256 of `text`, in base64url.
pub fn digest(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(text))
}

/// `prefix`, then 48 bits of the same hash in hex, which survives being read aloud and retyped.
pub(crate) fn short_id(prefix: &str, text: &str) -> String {
    Sha256::digest(text).iter().take(6).fold(prefix.into(), |id, byte| format!("{id}{byte:02x}"))
}

/// The same value with every object's keys sorted: a model that retries a call may give its arguments in another order.
pub fn in_key_order(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(in_key_order).collect(),
        Value::Object(object) => {
            let mut entries: Vec<_> = object.iter().map(|(name, inner)| (name, in_key_order(inner))).collect();
            entries.sort_by_key(|&(name, _)| name);
            entries.into_iter().collect::<Object>().into()
        }
        scalar => scalar.clone(),
    }
}

/// The digits that a person compares on two screens, to be sure that the key being paired is their browser's.
pub fn pairing_code(device: PublicKey) -> String {
    let number = digest(&device.to_string()).bytes().fold(0, |sum, byte| (sum * 131 + u32::from(byte)) % 1_000_000);
    format!("{:03} {:03}", number / 1000, number % 1000)
}
