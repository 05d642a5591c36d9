//! Setting a guard up.

use std::path::PathBuf;

use parley_protocol_host::{Clock, Connections, Guarding};
use parley_protocol_machines::{self as machines, GuardConfig};

use crate::{Error, Guard, Home, PublicKey, Result, SecretKey, Store};

/// How a [`Guard`] is set up.
#[derive(Debug, Default)]
#[must_use]
pub struct GuardBuilder {
    config: GuardConfig,
    home: Option<Home>,
    trust: Option<Vec<PublicKey>>,
    store: Option<Store>,
    ca_file: Option<PathBuf>,
    clock: Clock,
}

impl GuardBuilder {
    /// Uses this home rather than `$PARLEY_HOME`.
    pub fn home(self, home: Home) -> Self {
        Self { home: Some(home), ..self }
    }

    /// Guards this agent rather than the home's. With a grant or a store as well, no home is used unless one is given.
    pub fn key(mut self, key: SecretKey) -> Self {
        self.config.key = Some(key);
        self
    }

    /// Adds a grant or a statement. With no grant, the agent shows those in the store.
    pub fn grant(mut self, token: impl Into<String>) -> Self {
        self.config.grants.push(token.into());
        self
    }

    /// Adds principals whose grants count in [`Guard::run_for`]. The default is `$PARLEY_TRUST`, or else the home's person.
    pub fn trust(mut self, principals: impl IntoIterator<Item = PublicKey>) -> Self {
        self.trust.get_or_insert_default().extend(principals);
        self
    }

    /// Sets where it counts, if not in the home's store.
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Counts in a ledger of this name, apart from the agent's own.
    pub fn ledger(mut self, name: impl Into<String>) -> Self {
        self.config.ledger = Some(name.into());
        self
    }

    /// Sets how many seconds an action may take, if not an hour. Then it is dropped, and is in doubt.
    pub fn timeout(mut self, seconds: u32) -> Self {
        self.config.timeout = Some(seconds);
        self
    }

    /// Trusts the root certificates in this PEM file, rather than the system's, when it calls an authority.
    pub fn ca_file(self, file: impl Into<PathBuf>) -> Self {
        Self { ca_file: Some(file.into()), ..self }
    }

    /// For tests: asks `now` for the time, in unix seconds.
    pub fn clock(self, now: impl Fn() -> i64 + Send + Sync + 'static) -> Self {
        Self { clock: Clock::new(now), ..self }
    }

    /// Checks the grants and opens the store.
    pub async fn build(self) -> Result<Guard> {
        let Self { mut config, home, trust, store, ca_file, clock } = self;
        config.homeless = home.is_none() && config.key.is_some() && (!config.grants.is_empty() || store.is_some());
        let home = match home {
            None if config.homeless => {
                Err(Error::new("is required, since a guard with its own key and grants uses no home").at("store"))
            }
            home => home.map_or_else(Home::locate, Ok),
        };
        if config.key.is_none() {
            config.key = home.clone()?.agent_key()?;
        }
        config.trust = match trust {
            Some(trust) => trust,
            None if config.homeless => Home::trust_in_environment()?.unwrap_or_default(),
            None => home.clone()?.trust()?,
        };
        let machine = machines::Guard::new(config)?;
        let connections = ca_file.map_or_else(|| Ok(Connections::new()), Connections::with_ca_file)?;
        let store = match store {
            Some(store) => store,
            None => home?.store().await?,
        };
        Ok(Guard(Guarding::new(machine, store, connections).clock(clock)))
    }
}
