//! An application that stands in for its users. It does for each what a person does with the program, by the authority's
//! own rules, on the store that its guards use.

mod boundary;
mod grants;
mod records;
mod requests;

use std::sync::Arc;

use hkdf::Hkdf;
use parley_protocol_core::json::Value;
use parley_protocol_core::{Error, Grant, PublicKey, SecretKey};
use serde::Deserialize;
use sha2::Sha256;

pub use boundary::start;
pub use grants::Changes;
pub use records::{Budget, Log, LogEntry, LogFilter, Status};
pub use requests::{Always, Lasting, Offer, Request};

use crate::authority::{Authority, AuthorityClient, Control};
use crate::{Fault, Guard, GuardConfig, Io};

/// Every stored record hangs on the keys that are derived with this, so it never changes.
const SALT: &[u8] = b"parley user keys 1";
/// The longest name of a user or an agent, in bytes.
const MAX_NAME_BYTES: usize = 255;

/// Which user of which application.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserConfig {
    /// The application's key. It is the store's authority, and every user's keys follow from it.
    pub key: SecretKey,
    /// The application's name for the user, which is compared exactly.
    pub user: String,
    /// Which of their agents, if they have several.
    pub agent: Option<String>,
    /// As for a [guard](GuardConfig::timeout).
    pub timeout: Option<u32>,
}

/// One person, and one agent of theirs. It holds no other user's key but in the application's.
#[derive(Debug)]
pub struct User {
    authority: Authority,
    person: SecretKey,
    agent: SecretKey,
    guard: Arc<Guard>,
}

impl User {
    /// Derives their keys.
    pub fn new(UserConfig { key, user, agent, timeout }: UserConfig) -> Result<Self, Error> {
        // An empty name is a login that went missing, and all who lack one would be the same user.
        for (field, name) in [("user", Some(&user)), ("agent", agent.as_ref())] {
            if name.is_some_and(|name| name.trim().is_empty() || name.len() > MAX_NAME_BYTES) {
                return Err(Error::new(format_args!("must be a name of 1 to {MAX_NAME_BYTES} bytes")).at(field));
            }
        }
        let person = derive(&key, vec!["person".into(), (*user).into()])?;
        let agent = derive(&key, vec!["agent".into(), user.into(), agent.into()])?;
        let guard = GuardConfig { key: Some(agent.clone()), timeout, homeless: true, ..GuardConfig::default() };
        Ok(Self { authority: Authority::new(key), person, agent, guard: Guard::new(guard)?.into() })
    }

    /// The guard of their agent.
    pub fn guard(&self) -> &Arc<Guard> {
        &self.guard
    }

    /// That agent's key, with which a guard needs nothing else but the store.
    pub fn agent_key(&self) -> &SecretKey {
        &self.agent
    }

    /// Stops the agent until it is resumed, whatever it is granted meanwhile.
    pub async fn pause(&self, io: &Io) -> Result<(), Fault> {
        self.control(io, &Control::Pause { agent: self.agent.public_key() }, &[]).await
    }

    /// Lifts a pause.
    pub async fn resume(&self, io: &Io) -> Result<(), Fault> {
        self.control(io, &Control::Resume { agent: self.agent.public_key() }, &[]).await
    }

    fn principal(&self) -> PublicKey {
        self.person.public_key()
    }

    fn records(&self) -> AuthorityClient<'_> {
        AuthorityClient::local(&self.authority, self.principal()).signing(&self.person)
    }

    async fn is_enrolled(&self, io: &Io) -> Result<bool, Fault> {
        Ok(self.authority.identity(io, self.principal()).await?.is_some())
    }

    /// The application has logged them in, so it vouches for them.
    async fn enrol(&self, io: &Io) -> Result<(), Fault> {
        if !self.is_enrolled(io).await? {
            self.authority.open(io).await?;
            self.authority.vouch(io, self.principal(), true).await?;
        }
        Ok(())
    }

    async fn control(&self, io: &Io, control: &Control, grants: &[Grant]) -> Result<(), Fault> {
        self.enrol(io).await?;
        self.records().control(io, control, grants).await.map(drop)
    }
}

fn derive(application: &SecretKey, name: Vec<Value>) -> Result<SecretKey, Error> {
    let mut seed = [0; 32];
    let keys = Hkdf::<Sha256>::new(Some(SALT), application.expose_seed().as_bytes());
    keys.expand(Value::from(name).to_compact().as_bytes(), &mut seed).map_err(Error::new)?;
    Ok(SecretKey::from_seed(seed))
}
