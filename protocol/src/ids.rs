//! Names made from text.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

/// The SHA-256 of `text`, in base64url.
pub fn digest(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(text))
}

/// `prefix`, then 48 bits of the same hash in hex, which survives being read aloud and retyped.
pub(crate) fn short_id(prefix: &str, text: &str) -> String {
    Sha256::digest(text).iter().take(6).fold(prefix.into(), |id, byte| format!("{id}{byte:02x}"))
}
