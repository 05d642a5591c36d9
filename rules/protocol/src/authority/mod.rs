//! The authority: who is behind an agent, what it may do, and the switches that stop it. It holds no person's or agent's
//! private key, and does no I/O: every rule is an `async fn` over an [`Io`], so one code runs on a local file and in a server.
//!
//! [`Authority::handle`] answers the calls of the HTTP API. An [`AuthorityClient`] makes those calls, here or over a link.

mod answers;
mod api;
pub mod audit;
mod carry;
mod clearance;
mod client;
mod control;
mod counters;
pub mod holdings;
mod identity;
mod leeway;
mod reach;
pub(crate) mod records;
mod standing;
mod state;
mod status;

use crate::ledger::Ledger;
use crate::store::{Keep, Write, encode};
use crate::{ErrorCode, Fault, Io};
use parley_protocol_core::json;
use parley_protocol_core::{Claim, Engine, PublicKey, SecretKey};

pub use api::{OPS, RecordQuery};
pub use carry::Spent;
pub use client::AuthorityClient;
pub(crate) use control::next_sequence;
pub use control::{Control, Outcome, Signed};
pub use counters::{counted, used};
pub use identity::{Identity, Level};
pub use reach::OutOfReach;
pub use records::{Approver, Verification};
pub use state::State;
pub(crate) use state::state_of_key;
pub use status::{AgentStatus, Budget, GrantStatus, Permission, Status};

/// The ledger in which an authority counts what it clears.
pub(crate) const LEDGER: &str = "authority";

const OWNER_ROW: &str = "authority";

/// How often a guarded write is tried against writers that keep getting there first. Each loss is another's success.
pub(crate) const ATTEMPTS: usize = 128;

/// One authority. All that it knows is in its store, so any number of replicas can share a key and a database.
#[derive(Debug)]
pub struct Authority {
    key: SecretKey,
    id: PublicKey,
    engine: Engine,
    ledger: Ledger,
}

impl Authority {
    /// The authority that signs with `key`.
    pub fn new(key: SecretKey) -> Self {
        let id = key.public_key();
        Self { key, id, engine: Engine::new(), ledger: Ledger::new(LEDGER).of_authority(id) }
    }

    /// The key that grants, controls and answers name it by.
    pub fn public_key(&self) -> PublicKey {
        self.id
    }

    /// The authority whose store this is, if any has opened it.
    pub async fn owner(io: &Io) -> Result<Option<PublicKey>, Fault> {
        io.load(OWNER_ROW).await
    }

    /// Makes the store this authority's, unless it is another's, whose checkpoints this key could not continue.
    pub async fn open(&self, io: &Io) -> Result<(), Fault> {
        loop {
            match Self::owner(io).await? {
                Some(owner) if owner == self.id => return Ok(()),
                Some(owner) => {
                    return Err(ErrorCode::Conflict
                        .because(format_args!("this store belongs to the authority {owner}, not to {}", self.id)));
                }
                None => io.apply([Write::insert(OWNER_ROW.into(), encode(&self.id)?, Keep::Permanently)]).await?,
            };
        }
    }

    fn sign(&self, typ: &str, body: &impl serde::Serialize, iat: i64, exp: i64) -> Result<String, Fault> {
        Ok(Claim::Other { typ: typ.into(), body: json::to_value(body)? }.sign(&self.key, iat, exp)?)
    }
}
