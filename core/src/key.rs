//! Ed25519 keys.

use alloc::string::String;
use core::{fmt, str::FromStr};

use ed25519_dalek::{Signer as _, SigningKey};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::base64url;
use crate::error::{Error, Result};

const KEY_PREFIX: &str = "ed25519:";

/// The key of a person, an agent or an authority, written `ed25519:` and 43 base64url characters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    /// The key with these bytes.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// Its bytes.
    pub const fn to_bytes(self) -> [u8; 32] {
        self.0
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = text.strip_prefix(KEY_PREFIX).and_then(base64url::decode_array);
        bytes.map(Self).ok_or_else(|| Error::new("expected a key: \"ed25519:\" and 32 bytes in unpadded base64url"))
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{KEY_PREFIX}{}", base64url::display(&self.0))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for PublicKey {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for PublicKey {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_str(KeyText)
    }
}

/// Reads a key without copying its text.
struct KeyText;

impl de::Visitor<'_> for KeyText {
    type Value = PublicKey;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<PublicKey, E> {
        text.parse().map_err(E::custom)
    }
}

/// A key that signs. It is wiped when dropped, and `Debug` shows only its public half.
///
/// ```
/// use parley_protocol_core::SecretKey;
///
/// let key = SecretKey::from_seed([0; 32]); // in real use, 32 bytes from the system's random source
/// assert_eq!(key.public_key().to_string(), "ed25519:O2onvM62pC1io6jQKm8Nc2UyFXcd4kOmOsBIoYtZ2ik");
/// ```
#[derive(Clone)]
pub struct SecretKey(SigningKey);

impl SecretKey {
    /// The key that grows from 32 random bytes.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self(SigningKey::from_bytes(&seed))
    }

    /// The seed in base64url, which `parse()` reads back. Whoever has it can sign as this key.
    pub fn expose_seed(&self) -> String {
        base64url::encode(self.0.as_bytes())
    }

    /// Its public half.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub(crate) fn sign(&self, message: &str) -> String {
        base64url::encode(&self.0.sign(message.as_bytes()).to_bytes())
    }
}

impl FromStr for SecretKey {
    type Err = Error;

    fn from_str(seed: &str) -> Result<Self> {
        let bytes = base64url::decode_array(seed);
        bytes.map(Self::from_seed).ok_or_else(|| Error::new("expected a seed: 32 bytes in unpadded base64url"))
    }
}

impl<'de> Deserialize<'de> for SecretKey {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input)?.parse().map_err(de::Error::custom)
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SecretKey").field(&self.public_key()).finish()
    }
}
