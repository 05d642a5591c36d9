//! Proofs: an agent's signature that ties its key to one request, at one service, at one time.

use alloc::string::{String, ToString};

use serde::{Deserialize, Deserializer, Serialize};

use crate::error::Result;
use crate::json::{self, Object, Quoted};
use crate::scratch::Scratch;
use crate::{Action, SecretKey};

/// How many seconds a proof's time may lie either side of `now`.
pub(crate) const PROOF_WINDOW: i64 = 300;

/// A proof as it travels. Nothing in it is trusted until it is verified, so a fault in it is a denial, not an error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Proof {
    /// The agent's public key.
    pub key: String,
    /// When it was signed, in unix seconds.
    pub ts: i64,
    /// The signature, in base64url.
    pub sig: String,
}

impl Proof {
    /// Signs for `action` at the time `ts`.
    pub fn for_action(key: &SecretKey, action: &Action, ts: i64) -> Result<Self> {
        Self::sign(key, &action.service, action.verb.as_str(), action.proof_target(), ts)
    }

    /// Signs for `verb` on `target` at the service `audience`.
    pub fn sign(key: &SecretKey, audience: &str, verb: &str, target: &str, ts: i64) -> Result<Self> {
        json::require_safe_integer(ts).map_err(|error| error.at("ts"))?;
        Ok(Self { key: key.public_key().to_string(), ts, sig: key.sign(&message(audience, verb, target, ts)) })
    }

    /// The text whose signature [`Proof::sign`] would give, for a key that is held elsewhere, as in a browser.
    #[doc(hidden)]
    pub fn message(audience: &str, verb: &str, target: &str, ts: i64) -> String {
        String::from(&*message(audience, verb, target, ts))
    }

    /// Whatever is wrong with `object` becomes a value that cannot verify. A readable time is kept: it is judged first.
    fn from_json(object: &Object) -> Self {
        let text = |name| json::field(object, name).ok().filter(|_| object.len() == 3).unwrap_or_default();
        Self { key: text("key"), ts: json::field(object, "ts").unwrap_or(i64::MAX), sig: text("sig") }
    }
}

impl<'de> Deserialize<'de> for Proof {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if input.is_human_readable() {
            Object::deserialize(input).map(|object| Self::from_json(&object))
        } else {
            Deserialize::deserialize(input).map(|(key, ts, sig)| Self { key, ts, sig })
        }
    }
}

/// The canonical JSON that a proof signs.
pub(crate) fn message(audience: &str, verb: &str, target: &str, ts: i64) -> Scratch<1024> {
    let audience = Quoted(audience);
    let verb = Quoted(verb);
    let target = Quoted(target);
    Scratch::format(format_args!(r#"{{"aud":{audience},"target":{target},"ts":{ts},"verb":{verb}}}"#))
}
