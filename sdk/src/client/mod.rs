//! The agent's side: a [`Client`] and its requests.

mod builder;
mod request;

use std::fmt;
use std::sync::Arc;

pub use builder::ClientBuilder;
use parley_protocol_host::Connections;
use parley_protocol_machines::{self as machines, ClientRequest};
pub use request::{Committing, Intending, Request};
use serde::Serialize;

use crate::json::{self, Object, Value};
use crate::{Event, Result, Store};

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
/// Every request ends in a [`Reply`](crate::Reply). A failure, on either side, is one whose `fault()` is `Some`.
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
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// The same agent's client for another service.
    #[must_use]
    pub fn at(&self, service: &str) -> Self {
        Self { service: service.into(), agent: self.agent.clone() }
    }

    /// Asks what the service can do.
    pub fn hello(&self) -> Request<'_> {
        self.request(Ok(ClientRequest::Hello {}))
    }

    /// Reads something. `()` stands for no parameters.
    pub fn ask(&self, capability: &str, params: impl Serialize) -> Request<'_> {
        self.request(to_params(params).map(|params| ClientRequest::Ask { capability: capability.into(), params }))
    }

    /// Asks for proposals. `()` stands for no parameters.
    pub fn intent(&self, capability: &str, params: impl Serialize) -> Request<'_, Intending> {
        let asked = |params| ClientRequest::Intent { capability: capability.into(), params, goal: None, auto: false };
        self.request(to_params(params).map(asked))
    }

    /// Carries out a proposal. Doing so again gives the same receipt, and runs nothing.
    pub fn commit(&self, proposal: &str) -> Request<'_, Committing> {
        self.request(Ok(ClientRequest::Commit { proposal: proposal.into(), hash: None, wait: 0 }))
    }

    /// Reverses a commit.
    pub fn undo(&self, receipt: &str) -> Request<'_> {
        self.request(Ok(ClientRequest::Undo { receipt: receipt.into() }))
    }

    /// Reads more of a reply that was cut.
    pub fn expand(&self, handle: &str) -> Request<'_> {
        self.request(Ok(ClientRequest::Expand { handle: handle.into() }))
    }

    /// Waits until the messages that it has queued for its person have been tried. Call it before exiting.
    pub async fn close(&self) {
        parley_protocol_host::courier::finish(&self.agent.store).await;
    }

    fn request<V>(&self, asked: Result<ClientRequest>) -> Request<'_, V> {
        Request::new(self, asked)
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
