//! What a person's grant says of the grants before and after it.
//!
//! The notes follow the random text of its nonce, as `RANDOM;fresh;zone=Europe/Berlin`. There they are signed, and every
//! verifier ignores them, so a grant with notes can still be plain Parley v1. No decision rests on one.

use alloc::format;
use alloc::string::{String, ToString};

use crate::{Grant, PublicKey};

/// The notes of one grant.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notes {
    /// Its budgets start from nothing, whatever was spent under the grant that it replaces.
    pub fresh: bool,
    /// The account on which the agent's own meters count, if that is not its key.
    pub account: Option<String>,
    /// The time zone from which its offsets came, so that a renewal can extend them.
    pub zone: Option<String>,
    /// The key that its principal had before.
    pub after: Option<PublicKey>,
}

impl Notes {
    /// Those that the grant's principal signed. One that is not known is left out.
    pub fn of(grant: &Grant) -> Self {
        let nonce = grant.verified().nonce().unwrap_or_default();
        let notes = || nonce.split(';').skip(1);
        let value = |name| notes().find_map(|note| note.strip_prefix(name)?.strip_prefix('='));
        Self {
            fresh: notes().any(|note| note == "fresh"),
            account: value("account").map(Into::into),
            zone: value("zone").map(Into::into),
            after: value("after").and_then(|key| key.parse().ok()),
        }
    }

    /// The nonce that holds them.
    pub fn nonce(&self, random: &str) -> String {
        let after = self.after.map(|key| key.to_string());
        let values = [("account", &self.account), ("zone", &self.zone), ("after", &after)];
        let notes = values.into_iter().filter_map(|(name, value)| Some(format!(";{name}={}", value.as_ref()?)));
        [random.into()].into_iter().chain(self.fresh.then(|| ";fresh".into())).chain(notes).collect()
    }
}
