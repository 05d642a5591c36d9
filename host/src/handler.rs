//! Running the user's code.

use std::ops::Deref;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt as _;
use parley_protocol_core::json::Value;
use parley_protocol_machines::{Answer, Call, Fault, Progress};

use crate::driver::News;
use crate::{warn, with_causes};

/// Why a handler or a guarded action did not finish.
///
/// A [`Fault`] is a refusal: it promises that nothing happened, and the agent reads it. Any other error leaves the outcome
/// unknown, so a commit is then in doubt. Its text goes to stderr, and never to the agent.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The request that a handler serves. It dereferences to the [`Call`].
#[derive(Clone, Debug)]
pub struct Context {
    call: Call,
    news: News,
}

impl Context {
    pub(crate) fn new(call: Call, news: News) -> Self {
        Self { call, news }
    }

    /// Tells the agent what is happening, and how far it has got, from 0 to 1.
    pub async fn progress(&self, message: impl Into<String>, progress: impl Into<Option<f64>>) {
        self.emit(Progress { message: message.into(), progress: progress.into(), data: None }).await;
    }

    /// The same, with data for the agent to read.
    pub async fn progress_with(&self, message: impl Into<String>, progress: impl Into<Option<f64>>, data: Value) {
        self.emit(Progress { message: message.into(), progress: progress.into(), data: Some(data) }).await;
    }

    /// An agent that has gone, or is far behind in its reading, misses it.
    async fn emit(&self, progress: Progress) {
        let _ = self.news.send(Answer::Progress(progress).into()).await;
    }
}

impl Deref for Context {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.call
    }
}

/// Runs a handler to its end, be that a panic.
pub(crate) async fn finish(handler: impl Future<Output = Result<Value, Failure>>) -> Answer {
    match AssertUnwindSafe(handler).catch_unwind().await {
        Ok(Ok(value)) => Answer::Returned(value),
        Ok(Err(failure)) => match failure.downcast::<Fault>() {
            Ok(fault) => Answer::Refused(*fault),
            Err(failure) => Answer::Failed(with_causes(&*failure)),
        },
        Err(_) => Answer::Failed("it panicked".into()),
    }
}

/// Passes on how a service's handler ended, and tells the operator of a failure.
pub(crate) fn reported(capability: &str, result: Result<Value, Failure>) -> Result<Value, Failure> {
    result.inspect_err(|failure| {
        if !failure.is::<Fault>() {
            warn(format_args!("the handler of {capability} failed: {}", with_causes(&**failure)));
        }
    })
}
