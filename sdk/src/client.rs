//! The agent's side: a [`Client`], how it is set up, and its requests.

use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use parley_protocol_host::{Connections, Driver};
use parley_protocol_machines::{self as machines, ClientConfig, Wish};
use serde::Serialize;

use crate::json::{self, Object, Value};
use crate::{Error, Event, Fault, Home, Reply, Result, SecretKey, Store};

/// Connects to a service as the home's agent, or anonymously if the home has no key.
///
/// `service` is a URL, or the id of a service that this agent has met. A `stdio:` URL runs a program, so never pass on one
/// that a model or a remote document chose.
///
/// ```no_run
/// # #[tokio::main] async fn main() -> Result<(), parley_protocol::Failure> {
/// let tea = parley_protocol::connect("parley://127.0.0.1").await?;
/// let offer = tea.intent("tea.order", serde_json::json!({"boxes": 2})).await;
/// if let Some(proposal) = offer.proposals().first() {
///     println!("{}", tea.commit(proposal).await);
/// }
/// # Ok(()) }
/// ```
pub async fn connect(service: &str) -> Result<Client> {
    Client::builder().connect(service).await
}

type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// An agent's client for one service. Its clones share one connection, which is opened again if it breaks.
///
/// Every request ends in a [`Reply`]. A failure, on either side, is one whose [`Reply::fault`] is `Some`.
#[derive(Clone)]
pub struct Client {
    service: Arc<str>,
    agent: Arc<Agent>,
}

struct Agent {
    machine: machines::Client,
    store: Store,
    connections: Connections,
    listener: Option<Listener>,
}

impl Client {
    /// A client with other settings than [`connect`] has.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The same agent's client for another service.
    #[must_use]
    pub fn at(&self, service: &str) -> Self {
        Self { service: service.into(), agent: self.agent.clone() }
    }

    /// Asks what the service can do.
    pub fn hello(&self) -> Request<'_> {
        self.request(Ok(Wish::Hello {}))
    }

    /// Reads something. `()` stands for no parameters.
    pub fn ask(&self, capability: &str, params: impl Serialize) -> Request<'_> {
        self.request(to_params(params).map(|params| Wish::Ask { capability: capability.into(), params }))
    }

    /// Asks for proposals. `()` stands for no parameters.
    pub fn intent(&self, capability: &str, params: impl Serialize) -> Request<'_, Intending> {
        let wish = |params| Wish::Intent { capability: capability.into(), params, goal: None, auto: false };
        self.request(to_params(params).map(wish))
    }

    /// Carries out a proposal. Doing so again gives the same receipt, and runs nothing.
    pub fn commit(&self, proposal: &str) -> Request<'_, Committing> {
        self.request(Ok(Wish::Commit { proposal: proposal.into(), hash: None, wait: 0 }))
    }

    /// Reverses a commit.
    pub fn undo(&self, receipt: &str) -> Request<'_> {
        self.request(Ok(Wish::Undo { receipt: receipt.into() }))
    }

    /// Reads more of a reply that was cut.
    pub fn expand(&self, handle: &str) -> Request<'_> {
        self.request(Ok(Wish::Expand { handle: handle.into() }))
    }

    fn request<V>(&self, wish: Result<Wish>) -> Request<'_, V> {
        Request { client: self, wish, budget: None, listener: None, verb: PhantomData }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.service).finish()
    }
}

fn to_params(params: impl Serialize) -> Result<Value> {
    let params = json::to_value(&params).map_err(|error| error.at("params"))?;
    Ok(if params.is_null() { Object::new().into() } else { params })
}

/// A request, which is sent when it is awaited.
#[must_use = "a request is sent when it is awaited"]
pub struct Request<'a, V = ()> {
    client: &'a Client,
    wish: Result<Wish>,
    budget: Option<u32>,
    listener: Option<Box<dyn FnMut(Event) + Send + 'a>>,
    verb: PhantomData<fn() -> V>,
}

/// Marks the [`Request`] of an `INTENT`.
pub enum Intending {}

/// Marks the [`Request`] of a `COMMIT`.
pub enum Committing {}

impl<'a, V> Request<'a, V> {
    /// Sets about how many tokens the reply's Lens may take, if not 2,000.
    pub fn budget(self, tokens: u32) -> Self {
        Self { budget: Some(tokens), ..self }
    }

    /// Passes this request's events to `listener`, rather than to the client's.
    pub fn on_event(self, listener: impl FnMut(Event) + Send + 'a) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }
}

impl Request<'_, Intending> {
    /// Tells the service what the agent is after.
    pub fn goal(mut self, text: impl Into<String>) -> Self {
        if let Ok(Wish::Intent { goal, .. }) = &mut self.wish {
            *goal = Some(text.into());
        }
        self
    }

    /// Commits the first proposal at once, if a grant allows that outright and it can be undone.
    pub fn auto(mut self) -> Self {
        if let Ok(Wish::Intent { auto, .. }) = &mut self.wish {
            *auto = true;
        }
        self
    }
}

impl Request<'_, Committing> {
    /// Waits this many seconds for the person, if it needs approval.
    pub fn wait(mut self, seconds: u32) -> Self {
        if let Ok(Wish::Commit { wait, .. }) = &mut self.wish {
            *wait = seconds;
        }
        self
    }

    /// Gives the hash of a proposal that this client's store has not seen.
    pub fn hash(mut self, text: impl Into<String>) -> Self {
        if let Ok(Wish::Commit { hash, .. }) = &mut self.wish {
            *hash = Some(text.into());
        }
        self
    }
}

impl<'a, V> IntoFuture for Request<'a, V> {
    type Output = Reply;
    type IntoFuture = Pin<Box<dyn Future<Output = Reply> + Send + 'a>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { client: Client { service, agent }, wish, budget, mut listener, .. } = self;
        Box::pin(async move {
            let wish = match wish {
                Ok(wish) => wish,
                Err(error) => return Fault::from(error).into(),
            };
            let tell = move |event| match (&mut listener, &agent.listener) {
                (Some(listener), _) => listener(event),
                (None, Some(listener)) => listener(event),
                (None, None) => {}
            };
            let driver = Driver::new(&agent.store).connections(&agent.connections).on_event(tell);
            driver.run(|io| async move { agent.machine.request(&io, service, &wish, budget).await }).await
        })
    }
}

/// How a [`Client`] is set up.
#[derive(Default)]
#[must_use]
pub struct Builder {
    config: ClientConfig,
    home: Option<Home>,
    store: Option<Store>,
    ca_file: Option<PathBuf>,
    listener: Option<Listener>,
}

impl Builder {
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

    /// Also judges and counts every request on this side, so that one total holds across all services.
    pub fn guarded(mut self) -> Self {
        self.config.guarded = true;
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

    /// Makes the client, and fails unless the service answers `HELLO`. See [`connect`].
    pub async fn connect(self, service: &str) -> Result<Client> {
        let client = self.build(service).await?;
        client.hello().await.fault().map_or(Ok(client), |fault| Err(Error::new(fault)))
    }

    /// Makes the client, and sends nothing yet.
    pub async fn build(self, service: &str) -> Result<Client> {
        let Self { mut config, home, store, ca_file, listener } = self;
        let home = home.map_or_else(Home::locate, Ok);
        let has_own_key = config.key.is_some();
        if !has_own_key {
            config.key = home.clone()?.agent_key()?;
        }
        let lives_at_home = config.key.is_some() && (config.guarded || !has_own_key);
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
