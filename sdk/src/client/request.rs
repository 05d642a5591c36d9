//! One request, and its options.

use std::marker::PhantomData;
use std::pin::Pin;

use parley_protocol_host::Driver;
use parley_protocol_machines::ClientRequest;

use crate::{Client, Event, Fault, Reply, Result};

/// A request, which is sent when it is awaited.
#[must_use = "a request is sent when it is awaited"]
pub struct Request<'a, V = ()> {
    client: &'a Client,
    asked: Result<ClientRequest>,
    budget: Option<u32>,
    listener: Option<Box<dyn FnMut(Event) + Send + 'a>>,
    verb: PhantomData<fn() -> V>,
}

/// Marks the [`Request`] of an `INTENT`.
pub enum Intending {}

/// Marks the [`Request`] of a `COMMIT`.
pub enum Committing {}

impl<'a, V> Request<'a, V> {
    pub(super) fn new(client: &'a Client, asked: Result<ClientRequest>) -> Self {
        Self { client, asked, budget: None, listener: None, verb: PhantomData }
    }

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
        if let Ok(ClientRequest::Intent { goal, .. }) = &mut self.asked {
            *goal = Some(text.into());
        }
        self
    }

    /// Commits the first proposal at once, if a grant allows that outright and it can be undone.
    pub fn auto(mut self) -> Self {
        if let Ok(ClientRequest::Intent { auto, .. }) = &mut self.asked {
            *auto = true;
        }
        self
    }
}

impl Request<'_, Committing> {
    /// Waits this many seconds for the person, if it needs approval.
    pub fn wait(mut self, seconds: u32) -> Self {
        if let Ok(ClientRequest::Commit { wait, .. }) = &mut self.asked {
            *wait = seconds;
        }
        self
    }

    /// Gives the hash of a proposal that this client's store has not seen.
    pub fn hash(mut self, text: impl Into<String>) -> Self {
        if let Ok(ClientRequest::Commit { hash, .. }) = &mut self.asked {
            *hash = Some(text.into());
        }
        self
    }
}

impl<'a, V> IntoFuture for Request<'a, V> {
    type Output = Reply;
    type IntoFuture = Pin<Box<dyn Future<Output = Reply> + Send + 'a>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { client: Client { service, agent }, asked, budget, mut listener, .. } = self;
        Box::pin(async move {
            let asked = match asked {
                Ok(asked) => asked,
                Err(error) => return Fault::from(error).into(),
            };
            let tell = move |event| match (&mut listener, &agent.listener) {
                (Some(listener), _) => listener(event),
                (None, Some(listener)) => listener(event),
                (None, None) => {}
            };
            let driver = Driver::new(&agent.store).connections(&agent.connections).on_event(tell);
            driver.run(|io| async move { agent.machine.request(&io, service, &asked, budget).await }).await
        })
    }
}
