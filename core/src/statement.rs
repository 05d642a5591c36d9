//! Statements: short-lived signed claims, such as an approval, that an agent attaches to a request.

use alloc::{boxed::Box, collections::BTreeSet, string::String, string::ToString, vec::Vec};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::envelope::{self, Envelope};
use crate::error::{Error, Result};
use crate::json::{self, Object, Value};
use crate::signers::Signers;
use crate::{LastingApproval, Money, PublicKey, SecretKey, Standing};

const PREFIX: &str = "ps1.";

/// What a statement says.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Claim {
    /// The person approves one action.
    Approval(Approval),
    /// The person approves every action that is like one.
    Lasting(Box<LastingApproval>),
    /// The principal lets this key, such as a phone's, approve.
    Approver(PublicKey),
    /// An authority lets this key sign for it.
    Signer(PublicKey),
    /// An authority reports a grant's standing.
    Standing {
        /// The id of the grant's last block.
        chain: String,
        /// The principal's switches.
        standing: Standing,
    },
    /// The same for use at one service, so that it need not name the others that are disconnected.
    StandingAt {
        /// The id of the grant's last block.
        chain: String,
        /// The only service at which it counts.
        service: String,
        /// The principal's switches.
        standing: Standing,
    },
    /// An authority has reserved one purchase in its ledger.
    Clearance(Clearance),
    /// A type that `authorize()` never reads.
    Other {
        /// The statement's `typ`.
        typ: String,
        /// Its body.
        body: Value,
    },
}

/// A person's approval of one action under one grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    /// The id of the grant's last block.
    pub chain: String,
    /// The service that may act.
    pub service: String,
    /// The proposal's hash.
    pub hash: String,
    /// The soft failures that the person was shown. It lifts no other.
    pub waives: BTreeSet<String>,
    /// What an undescribed action costs, if the person says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Money>,
    /// The action's `call`, if a new proposal for that call may use this approval instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
}

impl Approval {
    /// Whether it is about this action: about its proposal, or an earlier one for the same call.
    #[doc(hidden)]
    pub fn is_about(&self, action: &crate::Action) -> bool {
        self.service == action.service
            && (Some(&self.hash) == action.hash.as_ref() || self.call.is_some() && self.call == action.call)
    }

    /// The counter that makes it good for one use.
    #[doc(hidden)]
    pub fn counter(&self) -> String {
        (*crate::authorize::approval_counter(&self.service, &self.hash)).into()
    }
}

/// An authority's clearance of one purchase under one grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clearance {
    /// The id of the grant's last block.
    pub chain: String,
    /// The service that may act.
    pub service: String,
    /// The proposal's hash.
    pub hash: String,
    /// The cost that was reserved.
    pub cost: Option<Money>,
}

#[derive(Serialize, Deserialize)]
struct KeyBody {
    key: PublicKey,
}

#[derive(Deserialize)]
struct StandingBody {
    chain: String,
    standing: Standing,
}

impl Claim {
    /// The claim of type `typ` with this body, which must have exactly that type's keys.
    #[doc(hidden)]
    pub fn from_parts(typ: &str, body: Value) -> Result<Self> {
        Ok(match typ {
            "approval" => {
                let given = ["cost", "call"].into_iter().filter(|key| body.get(key).is_some_and(|it| !it.is_null()));
                let keys: Vec<_> = ["chain", "service", "hash", "waives"].into_iter().chain(given).collect();
                Self::Approval(exactly(&body, &keys)?)
            }
            "lasting" => Self::Lasting(LastingApproval::read(&body)?.into()),
            "approver" => Self::Approver(exactly::<KeyBody>(&body, &["key"])?.key),
            "signer" => Self::Signer(exactly::<KeyBody>(&body, &["key"])?.key),
            "clearance" => Self::Clearance(exactly(&body, &["chain", "service", "hash", "cost"])?),
            "standing" => {
                let StandingBody { chain, standing } = exactly(&body, &["chain", "standing"])?;
                standing.validate().map_err(|error| error.at("standing"))?;
                Self::Standing { chain, standing }
            }
            "standing_at" => {
                let StandingBody { chain, standing } = exactly(&body, &["chain", "service", "standing"])?;
                standing.validate().map_err(|error| error.at("standing"))?;
                let service = json::from_value(body.get("service").unwrap_or(&Value::Null));
                Self::StandingAt { chain, service: service.map_err(|error| error.at("service"))?, standing }
            }
            _ => Self::Other { typ: typ.into(), body },
        })
    }

    /// Its `typ` and its `body`.
    #[doc(hidden)]
    pub fn to_parts(&self) -> Result<(&str, Value)> {
        Ok(match self {
            Self::Approval(approval) => ("approval", json::to_value(approval)?),
            Self::Lasting(lasting) => ("lasting", json::to_value(lasting)?),
            Self::Approver(key) => ("approver", json::to_value(&KeyBody { key: *key })?),
            Self::Signer(key) => ("signer", json::to_value(&KeyBody { key: *key })?),
            Self::Clearance(clearance) => ("clearance", json::to_value(clearance)?),
            Self::Standing { chain, standing } => {
                ("standing", Object::new().with("chain", &**chain).with("standing", json::to_value(standing)?).into())
            }
            Self::StandingAt { chain, service, standing } => {
                let body = Object::new().with("chain", &**chain).with("service", &**service);
                ("standing_at", body.with("standing", json::to_value(standing)?).into())
            }
            Self::Other { typ, body } => (typ, body.clone()),
        })
    }

    /// The chain and the switches that it reports, if it is standing that counts at `service`.
    #[doc(hidden)]
    pub fn standing_for(&self, service: &str) -> Option<(&str, &Standing)> {
        match self {
            Self::Standing { chain, standing } => Some((chain, standing)),
            Self::StandingAt { chain, service: only, standing } if only == service => Some((chain, standing)),
            _ => None,
        }
    }

    /// The statement, as a `ps1.` token, in which `key` makes this claim from `iat` until `exp`.
    pub fn sign(&self, key: &SecretKey, iat: i64, exp: i64) -> Result<String> {
        let payload = self.payload(key.public_key(), iat, exp)?;
        Ok(Statement::assemble(&payload, &key.sign(&payload)))
    }

    /// The text that `issuer` must sign to make this claim, when its key is held elsewhere, as in a browser.
    /// [`Statement::assemble`] then makes the token.
    #[doc(hidden)]
    pub fn payload(&self, issuer: PublicKey, iat: i64, exp: i64) -> Result<String> {
        let (typ, body) = self.to_parts()?;
        let payload = Object::new().with("typ", typ).with("iss", issuer.to_string());
        json::canonical(&payload.with("iat", iat).with("exp", exp).with("body", body).into())
    }
}

fn exactly<T: DeserializeOwned>(body: &Value, keys: &[&str]) -> Result<T> {
    match body.as_object() {
        Some(body) if body.len() == keys.len() && keys.iter().all(|key| body.get(key).is_some()) => {}
        _ => return Err(Error::new(format_args!("expected exactly the keys {}", keys.join(", ")))),
    }
    json::from_value(body)
}

/// A statement whose signature has been verified. Whether its issuer matters is for the reader to judge.
///
/// ```
/// use parley_protocol_core::{Claim, SecretKey, Statement};
///
/// let (person, phone) = (SecretKey::from_seed([1; 32]), SecretKey::from_seed([2; 32]));
/// let token = Claim::Approver(phone.public_key()).sign(&person, 1_790_000_000, 1_790_086_400)?;
///
/// let statement = Statement::verify(&token)?;
/// assert_eq!(statement.issuer(), person.public_key());
/// assert!(!statement.is_current(1_790_086_400));
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    id: String,
    issuer: PublicKey,
    issued_at: i64,
    expires: i64,
    claim: Claim,
}

impl Statement {
    /// How far ahead of the judge's clock the issuer's may be, in seconds.
    #[doc(hidden)]
    pub const CLOCK_SKEW: i64 = 300;

    /// Decodes a `ps1.` token and checks its signature.
    pub fn verify(token: &str) -> Result<Self> {
        Self::read(token).map_err(|error| Error::new(format_args!("not a valid statement: {error}")))
    }

    /// The token of a [`Claim::payload`] and its Ed25519 signature in base64url. Neither is checked.
    #[doc(hidden)]
    pub fn assemble(payload: &str, signature: &str) -> String {
        envelope::to_token(PREFIX, &envelope::join(payload, signature))
    }

    fn read(token: &str) -> Result<Self> {
        let (text, value) = envelope::from_token(PREFIX, token)?;
        let (envelope, mut payload) = Envelope::open(value, 0, &["body", "exp", "iat", "iss", "typ"])?;
        let body = payload.remove("body").unwrap_or_default();
        let statement = Self {
            id: (*envelope.id).into(),
            issuer: json::field(&payload, "iss")?,
            issued_at: json::field(&payload, "iat")?,
            expires: json::field(&payload, "exp")?,
            claim: Claim::from_parts(json::field(&payload, "typ")?, body).map_err(|error| error.at("body"))?,
        };
        envelope
            .is_signed_by(statement.issuer, &text, &Signers::none())
            .then_some(statement)
            .ok_or_else(|| Error::new("bad signature"))
    }

    /// The hash of its signature. A lasting approval is revoked by this.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The key that signed it.
    pub fn issuer(&self) -> PublicKey {
        self.issuer
    }

    /// When it was signed.
    pub fn issued_at(&self) -> i64 {
        self.issued_at
    }

    /// The first second at which it no longer counts.
    pub fn expires(&self) -> i64 {
        self.expires
    }

    /// What it says.
    pub fn claim(&self) -> &Claim {
        &self.claim
    }

    /// Whether it counts at `now`: from five minutes before it was signed, until it expires.
    pub fn is_current(&self, now: i64) -> bool {
        (self.issued_at - Self::CLOCK_SKEW..self.expires).contains(&now)
    }
}
