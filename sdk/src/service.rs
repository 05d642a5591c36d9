//! Declaring a service.

use std::collections::HashMap;

use futures_util::{FutureExt as _, future};
use parley_protocol_machines::ServiceConfig;
use serde::Serialize;

use crate::capability::{Erased, erase};
use crate::{Ask, Capability, Context, Failure, Handler, Home, Intent, Listener, PublicKey, Result, Server, Store};

/// What a service offers.
///
/// ```no_run
/// use parley_protocol::{Ask, Effect, Intent, Money, Plan, Service, json::Value};
///
/// #[derive(serde::Deserialize)]
/// struct Order {
///     boxes: u16,
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), parley_protocol::Failure> {
/// let plan = |order: Order, _| async move {
///     let cost = Money::new(450 * i64::from(order.boxes), "USD");
///     Ok(Plan::new(format!("Order {} boxes", order.boxes)).effect(Effect::charge("card")).cost(cost))
/// };
/// let order = Intent::new("tea.order", plan, |order: Order, _| async move { Ok(order.boxes) })
///     .undo(|_: Order, _boxes: u16, _| async { Ok("cancelled") })
///     .param("boxes", "int");
/// let menu = Ask::new("tea.menu", |_: Value, _| async { Ok(["sencha", "assam"]) });
///
/// Service::new("tea.example", "Tea").ask(menu).intent(order).listen("parley://127.0.0.1").await?.run().await;
/// # Ok(()) }
/// ```
#[must_use]
pub struct Service {
    config: ServiceConfig,
    handlers: HashMap<String, Erased>,
    trust: Option<Vec<PublicKey>>,
    store: Option<Store>,
}

impl Service {
    /// `id` is what grants call the service: a domain name of yours is a good one. `name` is what people call it.
    pub fn new(id: impl Into<String>, name: impl Into<String>) -> Self {
        Self { config: ServiceConfig::new(id, name), handlers: HashMap::new(), trust: None, store: None }
    }

    /// Says what it is for, in a line.
    pub fn summary(mut self, summary: impl Into<String>) -> Self {
        self.config.summary = summary.into();
        self
    }

    /// Adds principals whose grants count. The default is `$PARLEY_TRUST`, or else the home's person, or else nobody.
    pub fn trust(mut self, principals: impl IntoIterator<Item = PublicKey>) -> Self {
        self.trust.get_or_insert_default().extend(principals);
        self
    }

    /// Sets where it keeps proposals, receipts and totals, if not in the home's store. Replicas must share one.
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Makes reading and planning need a grant too, as committing always does.
    pub fn require_grant(mut self) -> Self {
        self.config.require_grant = true;
        self
    }

    /// Sets how many seconds a handler may take, if not 60. Then it is dropped, and a commit is in doubt.
    pub fn timeout(mut self, seconds: u32) -> Self {
        self.config.timeout = seconds;
        self
    }

    /// Adds a capability that reads.
    pub fn ask(self, ask: Ask) -> Self {
        self.add(ask.capability, ask.answer)
    }

    /// Adds a capability that acts.
    pub fn intent(self, intent: Intent) -> Self {
        let Intent { capability, plan, commit, undo } = intent;
        let handler = move |cx: Context| match (cx.handler, &undo) {
            (Handler::Ask | Handler::Plan, _) => plan(cx),
            (Handler::Commit, _) => commit(cx),
            (Handler::Undo, Some(undo)) => undo(cx),
            (Handler::Undo, None) => withdrawn(),
        };
        self.add(capability, Box::new(handler))
    }

    /// Adds a capability that is only known at run time. Its one handler looks at `cx.handler` to see what is wanted.
    pub fn capability<R, F>(
        self,
        capability: Capability,
        handler: impl Fn(Context) -> F + Send + Sync + 'static,
    ) -> Self
    where
        R: Serialize,
        F: Future<Output = Result<R, Failure>> + Send + 'static,
    {
        self.add(capability, erase(move |cx| Ok(handler(cx))))
    }

    /// Checks the declaration and opens the store.
    pub async fn build(self) -> Result<Server> {
        let Self { mut config, handlers, trust, store } = self;
        config.trust = trust.map_or_else(|| Home::locate()?.trust(), Ok)?;
        let store = match store {
            Some(store) => store,
            None => Home::locate()?.store().await?,
        };
        Server::new(config, store, move |cx| handlers.get(&cx.capability).map_or_else(withdrawn, |handler| handler(cx)))
    }

    /// Builds the service and listens at one address; see [`Server::listen`].
    pub async fn listen(self, url: &str) -> Result<Listener> {
        self.build().await?.listen(url).await
    }

    fn add(mut self, capability: Capability, handler: Erased) -> Self {
        self.handlers.insert(capability.name.clone(), handler);
        self.config.capabilities.push(capability);
        self
    }
}

/// A proposal or a receipt can outlive the version of the service that made it.
fn withdrawn() -> future::BoxFuture<'static, Result<crate::json::Value, Failure>> {
    future::err(crate::ErrorCode::UnknownCapability.because("the service no longer does this").into()).boxed()
}
