//! Setting up a client.

use std::path::PathBuf;
use std::sync::Arc;

use parley_protocol_host::Connections;
use parley_protocol_machines::{self as machines, ClientConfig};

use super::{Agent, Listener};
use crate::{Client, Error, Event, Home, Result, SecretKey, Store};

/// How a [`Client`] is set up.
#[derive(Default)]
#[must_use]
pub struct ClientBuilder {
    config: ClientConfig,
    home: Option<Home>,
    store: Option<Store>,
    ca_file: Option<PathBuf>,
    listener: Option<Listener>,
}

impl ClientBuilder {
    /// Uses this home rather than `$PARLEY_HOME`.
    pub fn home(self, home: Home) -> Self {
        Self { home: Some(home), ..self }
    }

    /// Acts as this agent rather than the home's. The store is then in memory, unless it is set or the client is guarded.
    pub fn key(mut self, key: SecretKey) -> Self {
        self.config.key = Some(key);
        self
    }

    /// Adds a grant or a statement. With no grant, the agent shows those in its store.
    pub fn grant(mut self, token: impl Into<String>) -> Self {
        self.config.grants.push(token.into());
        self
    }

    /// Sets where it keeps pins, proposals and requests for approval.
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Also judges and counts every request on this side, so that one total holds across all services. A home's agent
    /// does so without being told.
    pub fn guarded(mut self) -> Self {
        self.config.guarded = Some(true);
        self
    }

    /// Sets what it calls itself in `HELLO`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.config.name = Some(name.into());
        self
    }

    /// Sets how many seconds it waits for a reply, if not 120.
    pub fn timeout(mut self, seconds: u32) -> Self {
        self.config.timeout = Some(seconds);
        self
    }

    /// Trusts the root certificates in this PEM file, rather than the system's.
    pub fn ca_file(self, file: impl Into<PathBuf>) -> Self {
        Self { ca_file: Some(file.into()), ..self }
    }

    /// Passes the events of every request to `listener`.
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// Makes the client, and fails unless the service answers `HELLO`. See [`connect`](crate::connect).
    pub async fn connect(self, service: &str) -> Result<Client> {
        let client = self.build(service).await?;
        client.hello().await.fault().map_or(Ok(client), |fault| Err(Error::new(fault)))
    }

    /// Makes the client, and sends nothing yet.
    pub async fn build(self, service: &str) -> Result<Client> {
        let Self { mut config, home, store, ca_file, listener } = self;
        let home = home.map_or_else(Home::locate, Ok);
        if config.key.is_none() {
            config.key = home.clone()?.agent_key()?;
            config.at_home = config.key.is_some();
        }
        let lives_at_home = config.at_home || config.guarded == Some(true);
        let machine = machines::Client::new(config)?;
        let connections = ca_file.map_or_else(|| Ok(Connections::new()), Connections::with_ca_file)?;
        let store = match store {
            Some(store) => store,
            None if lives_at_home => home?.store().await?,
            None => Store::memory(),
        };
        Ok(Client { service: service.into(), agent: Arc::new(Agent { machine, store, connections, listener }) })
    }
}
