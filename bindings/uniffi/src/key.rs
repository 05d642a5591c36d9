//! Keys, and what they sign.

use parley_protocol_core::{Approval, Caveat, Claim, Error, Grant, PublicKey};

use crate::{Action, ApprovalNeeded, ParleyError, Proof, convert};

/// The secret key of a person or an agent. Times are in unix seconds.
#[derive(uniffi::Object)]
pub struct SecretKey(parley_protocol_core::SecretKey);

#[uniffi::export]
impl SecretKey {
    /// A new random key.
    #[uniffi::constructor]
    pub fn generate() -> Result<Self, ParleyError> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(ParleyError::NoRandomness)?;
        Ok(Self(parley_protocol_core::SecretKey::from_seed(seed)))
    }

    /// The key that grows from a seed: 32 bytes in unpadded base64url.
    #[uniffi::constructor]
    pub fn from_seed(seed: &str) -> Result<Self, ParleyError> {
        Ok(Self(seed.parse()?))
    }

    /// The seed, for the platform's key store. Whoever has it can sign as this key.
    pub fn expose_seed(&self) -> String {
        self.0.expose_seed()
    }

    /// Its public half.
    pub fn public_key(&self) -> String {
        self.0.public_key().to_string()
    }

    /// Signs a new grant. Each caveat is JSON text, and a malformed one throws.
    pub fn issue(&self, holder: &str, caveats: Vec<String>, now: i64) -> Result<String, ParleyError> {
        let random = || getrandom::u64().map_err(ParleyError::NoRandomness);
        let nonce = format!("{:016x}{:016x}", random()?, random()?);
        Ok(Grant::issue(&self.0, read_holder(holder)?, read_caveats(&caveats)?, now, &nonce)?.token().into())
    }

    /// Hands on a grant that this key holds, with more caveats.
    pub fn delegate(&self, token: &str, holder: &str, caveats: Vec<String>, now: i64) -> Result<String, ParleyError> {
        let grant = token.parse::<Grant>().map_err(|error| error.at("token"))?;
        Ok(grant.delegate(&self.0, read_holder(holder)?, read_caveats(&caveats)?, now)?.token().into())
    }

    /// Proves that this key asks for `action`.
    pub fn prove(&self, action: Action, now: i64) -> Result<Proof, ParleyError> {
        let proof = parley_protocol_core::Proof::for_action(&self.0, &convert(&action)?, now)?;
        Ok(Proof { key: proof.key, ts: proof.ts, sig: proof.sig })
    }

    /// Approves one action. The agent adds the result to its request's `statements`.
    pub fn approve(&self, needed: ApprovalNeeded, now: i64, expires: i64) -> Result<String, ParleyError> {
        let ApprovalNeeded { chain, service, hash, waives, .. } = needed;
        let approval = Approval { chain, service, hash, waives: waives.into_iter().collect(), cost: None, call: None };
        Ok(Claim::Approval(approval).sign(&self.0, now, expires)?)
    }
}

fn read_holder(holder: &str) -> Result<PublicKey, Error> {
    holder.parse().map_err(|error: Error| error.at("holder"))
}

fn read_caveats(caveats: &[String]) -> Result<Vec<Caveat>, Error> {
    let read =
        |(index, text): (usize, &String)| text.parse().map_err(|error: Error| error.at_index(index).at("caveats"));
    caveats.iter().enumerate().map(read).collect()
}
