//! Grants: chains of signed blocks, each of which can only narrow the one before.

mod allowance;
mod chain;
mod inspect;

use alloc::string::{String, ToString};
use alloc::{format, vec::Vec};
use core::{fmt, str::FromStr};

pub use allowance::Allowance;
pub use chain::Block;
pub(crate) use chain::{Chain, Verified};
pub use inspect::{BlockInspection, Inspection, inspect};

use crate::caveat::{self, Caveat};
use crate::error::{Error, Result};
use crate::json::{Object, Value};
use crate::signers::Signers;
use crate::{PublicKey, SecretKey, envelope};

const PREFIX: &str = "pg1.";
const MAX_BLOCKS: usize = 16;
const MAX_CAVEATS: usize = 64;
pub(crate) const MAX_BUDGETS: usize = 32;

/// A token whose links and signatures have been verified. Whether it is trusted, and what it allows, is for
/// [`authorize`](crate::authorize()) to say.
///
/// ```
/// use parley_protocol_core::{Caveat, Grant, Money, SecretKey};
///
/// let [person, agent, helper] = [1, 2, 3].map(|byte| SecretKey::from_seed([byte; 32]));
/// let now = 1_790_000_000;
///
/// let grant = Grant::issue(&person, agent.public_key(), [Caveat::per(Money::new(4000, "USD"))], now, "random text")?;
/// let narrower = grant.delegate(&agent, helper.public_key(), [Caveat::expires(now + 3600)], now)?;
///
/// let received: Grant = narrower.token().parse()?;
/// assert_eq!((received.id(), received.holder()), (grant.id(), helper.public_key()));
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Grant {
    token: String,
    chain: Verified,
}

impl Grant {
    /// Signs a new grant. A random `nonce` gives it an id, and so `spend` totals, of its own.
    ///
    /// A malformed caveat, or a grant past the size limits, is an error.
    pub fn issue(
        principal: &SecretKey,
        holder: PublicKey,
        caveats: impl IntoIterator<Item = Caveat>,
        issued_at: i64,
        nonce: &str,
    ) -> Result<Self> {
        sign_root(principal, holder, caveat::checked_values(caveats)?, issued_at, nonce)?.parse()
    }

    /// Hands this grant on, with more caveats. `key` must be its holder's.
    ///
    /// A caveat that looks wider than this grant is signed, and widens nothing. `policy::check_delegation` finds one.
    pub fn delegate(
        &self,
        key: &SecretKey,
        holder: PublicKey,
        caveats: impl IntoIterator<Item = Caveat>,
        issued_at: i64,
    ) -> Result<Self> {
        self.sign_next(key, holder, caveat::checked_values(caveats)?, issued_at)?.parse()
    }

    /// The token with one more block, whatever its caveats are.
    pub(crate) fn sign_next(
        &self,
        key: &SecretKey,
        holder: PublicKey,
        caveats: Vec<Value>,
        iat: i64,
    ) -> Result<String> {
        if key.public_key() != self.holder() {
            return Err(
                Error::new(format_args!("only the holder, {}, can delegate this grant", self.holder())).at("seed")
            );
        }
        let block = envelope::seal(key, payload(holder, caveats, iat).with("prev", self.chain_id()))?;
        let earlier = self.chain.text.trim_end_matches(']');
        Ok(envelope::to_token(PREFIX, &format!("{earlier},{block}]")))
    }

    pub(crate) fn from_verified(token: &str, chain: Verified) -> Self {
        Self { token: token.into(), chain }
    }

    pub(crate) fn verified(&self) -> &Verified {
        &self.chain
    }

    /// The `pg1.` text.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// The id of its first block, which everything delegated from it shares.
    pub fn id(&self) -> &str {
        self.chain.id()
    }

    /// The id of its last block, which approvals and other statements name as `chain`.
    pub fn chain_id(&self) -> &str {
        self.chain.last().id()
    }

    /// The person who issued it.
    pub fn principal(&self) -> PublicKey {
        self.chain.principal()
    }

    /// The agent that can use it.
    pub fn holder(&self) -> PublicKey {
        self.chain.last().holder
    }

    /// Its blocks, the principal's first.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> + Clone {
        self.chain.blocks()
    }

    /// Whether its first block has an `only` caveat: Parley v1's way to approve one proposal.
    #[doc(hidden)]
    pub fn is_consent(&self) -> bool {
        self.chain.is_consent()
    }
}

/// A one-block token, whatever its caveats are.
pub(crate) fn sign_root(
    key: &SecretKey,
    holder: PublicKey,
    caveats: Vec<Value>,
    iat: i64,
    nonce: &str,
) -> Result<String> {
    let payload = payload(holder, caveats, iat).with("iss", key.public_key().to_string()).with("nonce", nonce);
    Ok(envelope::to_token(PREFIX, &format!("[{}]", envelope::seal(key, payload)?)))
}

fn payload(holder: PublicKey, caveats: Vec<Value>, iat: i64) -> Object {
    Object::new().with("sub", holder.to_string()).with("caveats", caveats).with("iat", iat)
}

fn invalid(fault: impl fmt::Display) -> Error {
    Error::new(format_args!("not a valid token: {fault}"))
}

impl FromStr for Grant {
    type Err = Error;

    fn from_str(token: &str) -> Result<Self> {
        let chain = Chain::decode(token).map_err(invalid)?.verify(&Signers::none());
        Ok(Self { chain: chain.ok_or_else(|| invalid("a link or a signature does not hold"))?, token: token.into() })
    }
}

impl From<&Grant> for String {
    fn from(grant: &Grant) -> Self {
        grant.token.clone()
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.token)
    }
}

impl fmt::Debug for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Grant");
        fields.field("id", &self.id()).field("principal", &self.principal()).field("holder", &self.holder()).finish()
    }
}
