//! Who a person is: the operator's word for a key, or an identity provider's.

use parley_protocol_core::PublicKey;
use parley_protocol_core::json::Object;
use serde::{Deserialize, Serialize};

use crate::authority::records::{Person, Verification, not_enrolled, put};
use crate::authority::{ATTEMPTS, Authority};
use crate::ledger::AuditEntry;
use crate::ledger::standing::Head;
use crate::store::{Batch, Keep, Write, contended, decode, encode};
use crate::{ErrorCode, Fault, Io};

const VOUCHED_CONFIDENCE: u8 = 50;

/// How well a person is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Not at all. Their agents cannot buy, or commit above low risk.
    Unverified,
    /// The operator vouches for the key.
    Vouched,
    /// An identity provider has verified them.
    Verified,
}

impl Level {
    /// Its word.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Unverified => "unverified",
            Self::Vouched => "vouched",
            Self::Verified => "verified",
        }
    }
}

/// How well a person is known at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// By whose word.
    pub level: Level,
    /// From 0 to 100.
    pub confidence: u8,
    /// Until when.
    pub expires: Option<i64>,
}

impl Person {
    pub(crate) fn identity(&self, now: i64) -> Identity {
        let (level, confidence, expires) = match self.verification.as_ref().filter(|found| now < found.expires) {
            Some(found) => (Level::Verified, found.confidence, Some(found.expires)),
            None if self.vouched => (Level::Vouched, VOUCHED_CONFIDENCE, None),
            None => (Level::Unverified, 0, None),
        };
        Identity { level, confidence, expires }
    }

    pub(crate) fn unverified_from(&self) -> Option<i64> {
        (!self.vouched).then(|| self.verification.as_ref().map_or(0, |found| found.expires))
    }
}

impl Authority {
    /// How well a person is known, if they are on record and this is their present key.
    pub async fn identity(&self, io: &Io, principal: PublicKey) -> Result<Option<Identity>, Fault> {
        let person = Person::find(io, principal).await?.filter(|person| person.successor.is_none());
        Ok(person.map(|person| person.identity(io.now())))
    }

    /// Gives, or takes back, the operator's word for a person. No call reaches this: it is for whoever holds the store.
    ///
    /// A key that has been replaced stands for its successor, or rotating would escape a withdrawal.
    pub async fn vouch(&self, io: &Io, key: PublicKey, vouched: bool) -> Result<(), Fault> {
        for _ in 0..ATTEMPTS {
            let principal = Person::present_key(io, key).await?;
            let head = Head::load(io, principal).await?;
            let person = Person::find(io, principal).await?.unwrap_or_default();
            if person.successor.is_some() {
                continue;
            }
            if person.vouched == vouched {
                return Ok(());
            }
            let entry = AuditEntry::new(if vouched { "vouched" } else { "unvouched" }, principal, io.now());
            if io.apply(update(head, &Person { vouched, ..person }, &entry)?).await? {
                return Ok(());
            }
        }
        Err(contended())
    }

    /// Records what an identity provider found. The host must have seen the holder of `principal` ask for it.
    pub async fn identify(&self, io: &Io, principal: PublicKey, found: &Verification) -> Result<(), Fault> {
        if !(1..=100).contains(&found.confidence) || found.expires <= io.now() {
            return Err(
                ErrorCode::InvalidParams.because("a verification needs a confidence of 1 to 100 and a future expiry")
            );
        }
        for _ in 0..ATTEMPTS {
            let head = Head::load(io, principal).await?;
            let person = Person::require(io, principal).await?;
            if head.retired {
                return Err(not_enrolled(principal));
            }
            let [seen] = io.get([&found.row()]).await?;
            if let Some(other) = seen.as_deref().map(decode::<PublicKey>).transpose()?.filter(|key| *key != principal) {
                let theirs = Person::require(io, other).await?.verification;
                if theirs.is_some_and(|theirs| theirs.row() == found.row() && io.now() < theirs.expires) {
                    return Err(ErrorCode::Conflict.because(
                        "this identity is verified for another key; rotate that key, or wait until it expires",
                    ));
                }
            }
            let mut entry = AuditEntry::new("verified", principal, io.now());
            entry.detail = Object::new()
                .with("issuer", &*found.issuer)
                .with("confidence", i64::from(found.confidence))
                .with("expires", found.expires);
            let mut batch = update(head, &Person { verification: Some(found.clone()), ..person }, &entry)?;
            let value = encode(&principal)?;
            batch.writes.push(Write::Put { key: found.row(), value, keep: Keep::Indefinitely, expect: seen.into() });
            if io.apply(batch).await? {
                return Ok(());
            }
        }
        Err(contended())
    }
}

fn update(mut head: Head, person: &Person, entry: &AuditEntry) -> Result<Batch, Fault> {
    head.unverified_from = person.unverified_from();
    let writes = [head.advance(entry.principal)?, put(Person::key(entry.principal), person)?];
    Ok(Batch::from(writes).logging(entry.to_log()?))
}
