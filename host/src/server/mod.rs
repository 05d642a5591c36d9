//! A service with its store and handlers, and the ways to reach it.

mod http;
mod listener;
mod outbox;
mod stream;

use std::fmt;
use std::sync::Arc;

use futures_util::FutureExt as _;
use futures_util::future::BoxFuture;
pub use http::HttpService;
pub use listener::{Listener, stop_signal};
use parley_protocol_core::Result;
use parley_protocol_core::json::Value;
use parley_protocol_machines::{Event, Service, ServiceConfig};

use crate::{Context, Driver, Failure, Store, drive, handler};

/// A service that is ready for requests. It can listen at any number of addresses, and its clones are the same service.
#[derive(Clone)]
pub struct Server(Arc<Parts>);

struct Parts {
    service: Service,
    store: Store,
    handler: Box<dyn Fn(Context) -> BoxFuture<'static, Result<Value, Failure>> + Send + Sync>,
}

impl Server {
    /// A service with one handler for every call.
    #[doc(hidden)]
    pub fn new<F>(
        config: ServiceConfig,
        store: Store,
        handler: impl Fn(Context) -> F + Send + Sync + 'static,
    ) -> Result<Self>
    where
        F: Future<Output = Result<Value, Failure>> + Send + 'static,
    {
        let handler = Box::new(move |context| handler(context).boxed());
        Ok(Self(Arc::new(Parts { service: Service::new(config)?, store, handler })))
    }

    /// The service's id.
    pub fn id(&self) -> &str {
        self.0.service.id()
    }

    /// The names of its capabilities.
    #[doc(hidden)]
    pub fn capabilities(&self) -> impl Iterator<Item = &str> {
        self.0.service.capability_names()
    }

    /// Answers one frame, for a transport of your own. The result is the final reply, with no line end.
    ///
    /// Run this to its end even if the agent has gone: a commit that is dropped half way is in doubt.
    pub async fn handle(&self, frame: &[u8], on_event: impl FnMut(Event) + Send) -> String {
        let Parts { service, store, handler } = &*self.0;
        let call = |context: Context| async move {
            let capability = context.capability.clone();
            handler::reported(&capability, handler(context).await)
        };
        let driver = Driver::new(store).handler(call).on_event(on_event);
        driver.run(|io| async move { service.handle(&io, frame).await }).await
    }

    async fn oversized(&self) -> String {
        drive(&self.0.store, |io| async move { Service::oversized(&io) }).await
    }

    async fn discover(&self, budget: Option<i64>, endpoint: &str) -> String {
        drive(&self.0.store, |io| async move { self.0.service.discover(&io, budget, endpoint).await }).await
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Server").field(&self.id()).field(&self.0.store).finish()
    }
}
