//! Capabilities with typed handlers.

use futures_util::future::BoxFuture;
use futures_util::{FutureExt as _, TryFutureExt as _};
use parley_protocol_host::warn;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::json::{self, Value};
use crate::{Capability, Context, ErrorCode, Failure, Fault, Kind, Planned, Risk};

/// A handler whose types have been turned into JSON.
pub(crate) type Erased = Box<dyn Fn(Context) -> BoxFuture<'static, Result<Value, Failure>> + Send + Sync>;

/// A capability that reads.
#[must_use]
pub struct Ask {
    pub(crate) capability: Capability,
    pub(crate) answer: Erased,
}

impl Ask {
    /// `answer` takes the parameters and returns the data. It must change nothing.
    pub fn new<P, R, F>(name: impl Into<String>, answer: impl Fn(P, Context) -> F + Send + Sync + 'static) -> Self
    where
        P: DeserializeOwned,
        R: Serialize,
        F: Future<Output = Result<R, Failure>> + Send + 'static,
    {
        let answer = erase(move |cx| Ok(answer(json::from_value(&cx.params)?, cx)));
        Self { capability: Capability::new(name, Kind::Ask), answer }
    }

    /// Says what it does, in a line for the agent.
    pub fn summary(mut self, summary: impl Into<String>) -> Self {
        self.capability.summary = Some(summary.into());
        self
    }

    /// Declares a parameter, such as `("qty?", "int — how many")`. A name that ends in `?` is optional.
    pub fn param(mut self, name: &str, shape: impl Into<Value>) -> Self {
        self.capability.params.insert(name, shape);
        self
    }

    /// Says which parameters name the things that it reads. Without this, no grant with a `res` caveat allows it.
    pub fn resources(mut self, params: impl IntoIterator<Item: Into<String>>) -> Self {
        self.capability.resources = Some(params.into_iter().map(Into::into).collect());
        self
    }
}

/// A capability that acts.
#[must_use]
pub struct Intent {
    pub(crate) capability: Capability,
    pub(crate) plan: Erased,
    pub(crate) commit: Erased,
    pub(crate) undo: Option<Erased>,
}

impl Intent {
    /// `plan` takes the parameters and returns a [`Plan`](crate::Plan), several, or a [`Clarify`](crate::Clarify). It must
    /// change nothing.
    ///
    /// `commit` takes the chosen plan's payload, or the parameters if it has none. It does what the plan declared, and
    /// returns the receipt's result. It may run after a restart, or on another replica.
    pub fn new<P, O, F, T, R, G>(
        name: impl Into<String>,
        plan: impl Fn(P, Context) -> F + Send + Sync + 'static,
        commit: impl Fn(T, Context) -> G + Send + Sync + 'static,
    ) -> Self
    where
        P: DeserializeOwned,
        O: Into<Planned> + 'static,
        F: Future<Output = Result<O, Failure>> + Send + 'static,
        T: DeserializeOwned,
        R: Serialize,
        G: Future<Output = Result<R, Failure>> + Send + 'static,
    {
        Self {
            capability: Capability::new(name, Kind::Intent),
            plan: erase(move |cx| Ok(plan(json::from_value(&cx.params)?, cx).map_ok(O::into))),
            commit: erase(move |cx| Ok(commit(payload(&cx)?, cx))),
            undo: None,
        }
    }

    /// Makes it reversible. `undo` takes what the commit took, and what it returned.
    pub fn undo<T, C, R, F>(mut self, undo: impl Fn(T, C, Context) -> F + Send + Sync + 'static) -> Self
    where
        T: DeserializeOwned,
        C: DeserializeOwned,
        R: Serialize,
        F: Future<Output = Result<R, Failure>> + Send + 'static,
    {
        self.capability.undo = true;
        self.undo = Some(erase(move |cx| Ok(undo(payload(&cx)?, stored(&cx, "result", &cx.result)?, cx))));
        self
    }

    /// Says what it does, in a line for the agent.
    pub fn summary(mut self, summary: impl Into<String>) -> Self {
        self.capability.summary = Some(summary.into());
        self
    }

    /// Declares a parameter, such as `("qty?", "int — how many")`. A name that ends in `?` is optional.
    pub fn param(mut self, name: &str, shape: impl Into<Value>) -> Self {
        self.capability.params.insert(name, shape);
        self
    }

    /// Sets the risk of its plans, unless one gives its own. It is low otherwise.
    pub fn risk(mut self, risk: Risk) -> Self {
        self.capability.risk = Some(risk);
        self
    }
}

/// `start` fails before the handler has run, so that is a refusal. A result that is not JSON comes after, and is not one.
pub(crate) fn erase<R, F>(start: impl Fn(Context) -> Result<F, Fault> + Send + Sync + 'static) -> Erased
where
    R: Serialize,
    F: Future<Output = Result<R, Failure>> + Send + 'static,
{
    Box::new(move |cx| {
        let started = start(cx);
        async move {
            let running = started?;
            Ok(json::to_value(&running.await?)?)
        }
        .boxed()
    })
}

fn payload<T: DeserializeOwned>(cx: &Context) -> Result<T, Fault> {
    stored(cx, "payload", if cx.payload.is_null() { &cx.params } else { &cx.payload })
}

/// Reads what the service itself stored. That is private, so only the operator is told what is wrong with it.
fn stored<T: DeserializeOwned>(cx: &Context, what: &str, value: &Value) -> Result<T, Fault> {
    json::from_value(value).map_err(|error| {
        warn(format_args!("the handler of {} cannot read its {what}: {error}", cx.capability));
        ErrorCode::Internal.because(format_args!("the service cannot read its own {what}; nothing was changed"))
    })
}
