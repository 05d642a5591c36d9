//! `Guard`, for a program that has its own actions.

mod builder;

use std::fmt;
use std::panic::{AssertUnwindSafe, resume_unwind};

use futures_util::FutureExt as _;
use parley_protocol_host::{Guarding, local_disk};
use parley_protocol_machines::ledger::Span;
use parley_protocol_machines::{Guarded, Outcome, Ticket, gates};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use builder::GuardBuilder;

use crate::json::{self, Object, Value};
use crate::{Action, Credentials, Deed, ErrorCode, Failure, Fault, Pending, PublicKey, Report, Result};

/// Stands before actions that know nothing of Parley. It judges, reserves, runs and records.
///
/// ```no_run
/// use parley_protocol::{Deed, Effect, Guard, Money, Plan};
///
/// # async fn pay(cents: i64) -> std::io::Result<String> { Ok(format!("paid {cents}")) }
/// # #[tokio::main] async fn main() -> Result<(), parley_protocol::Failure> {
/// let guard = Guard::open().await?;
/// let plan = Plan::new("Pay invoice 7").effect(Effect::charge("card")).cost(Money::new(1200, "USD"));
/// let paid = guard.run(Deed::act("bank.example", "bank.pay", plan), || async { Ok(pay(1200).await?) }).await?;
/// println!("{}", paid.result);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Guard(pub(crate) Guarding);

/// An action that is allowed and counted, and has yet to run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reserved {
    /// What [`Guard::settle`] takes.
    pub ticket: Ticket,
    /// The decision that allowed it.
    pub report: Option<Report>,
    /// Its hash, by which it can be released. A read has none.
    pub hash: Option<String>,
}

/// An action that was allowed, and returned.
#[derive(Debug)]
#[non_exhaustive]
pub struct Done<T> {
    /// What it returned.
    pub result: T,
    /// The decision that allowed it. A replay has none.
    pub report: Option<Report>,
    /// Its hash, by which it can be released. A read has none.
    pub hash: Option<String>,
    /// That its idempotency key had run already, and this is the first result.
    pub replayed: bool,
}

/// An action that was not allowed, or did not return.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stopped {
    /// Why.
    pub fault: Fault,
    /// The decision, if it came to one.
    pub report: Option<Report>,
    /// The action's hash, by which it can be released.
    pub hash: Option<String>,
    /// After `consent_required`, the request that now waits for the person.
    pub approval: Option<Pending>,
    /// The action's own error, if it ran and failed.
    pub failure: Option<Failure>,
}

impl Stopped {
    /// What to tell a model: why, and what to do next.
    pub fn advice(&self) -> String {
        gates::mcp::explain(&self.fault)
    }
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fault.fmt(f)
    }
}

impl std::error::Error for Stopped {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&**self.failure.as_ref()?)
    }
}

impl Guard {
    /// The guard of the home's agent, which counts in the home's store.
    pub async fn open() -> Result<Self> {
        Self::builder().build().await
    }

    /// A guard with other settings.
    pub fn builder() -> GuardBuilder {
        GuardBuilder::default()
    }

    /// Runs `action` if the agent's grants allow `deed`.
    ///
    /// What it costs is given back only if it fails with a [`Fault`]. After any other error, a panic, or the dropping of
    /// this future, it stays counted and is in doubt.
    pub async fn run<T: Send, F>(&self, deed: Deed, action: impl FnOnce() -> F + Send) -> Result<Done<T>, Stopped>
    where
        F: Future<Output = Result<T, Failure>> + Send,
    {
        self.attend(reserved(self.0.reserve(on_disk(deed), Span::Renewed).await)?, action, |_| Value::Null).await
    }

    /// The same, but at most once for each of the agent's idempotency keys. A repeat gives the first result, and the key
    /// with another deed is a conflict.
    pub async fn run_once<T, F>(
        &self,
        key: impl Into<String>,
        mut deed: Deed,
        action: impl FnOnce() -> F + Send,
    ) -> Result<Done<T>, Stopped>
    where
        T: Serialize + DeserializeOwned + Send,
        F: Future<Output = Result<T, Failure>> + Send,
    {
        deed.idempotency_key = Some(key.into());
        let mut guarded = self.0.reserve(on_disk(deed), Span::Renewed).await;
        match guarded.replayed.take().map(|first| json::from_value(&first.result)) {
            Some(Ok(result)) => return Ok(Done { result, report: None, hash: guarded.hash, replayed: true }),
            Some(Err(error)) => {
                let why = format_args!("this has already run, and its result is of another type: {error}");
                guarded.fault = Some(ErrorCode::Conflict.because(why));
            }
            None => {}
        }
        let kept = |result: &T| json::to_value(result).ok().map(|result| Object::new().with("result", result)).into();
        self.attend(reserved(guarded)?, action, kept).await
    }

    /// A dry run: the decision that [`run`](Self::run) would come to now. It counts, files and logs nothing.
    pub async fn check(&self, deed: Deed) -> Result<Report, Fault> {
        let Guarded { report, fault, .. } = self.0.check(on_disk(deed)).await;
        report.ok_or_else(|| fault.unwrap_or_else(no_answer))
    }

    /// [`run`](Self::run) for another agent, which shows its own credentials. `holder` stands in for their proof, if you have
    /// authenticated the agent yourself.
    pub async fn run_for<T: Send, F>(
        &self,
        shown: &Credentials,
        holder: Option<PublicKey>,
        judged: Action,
        action: impl FnOnce() -> F + Send,
    ) -> Result<Done<T>, Stopped>
    where
        F: Future<Output = Result<T, Failure>> + Send,
    {
        let guarded = self.0.drive(|io| async move { self.0.guard().reserve_for(&io, shown, holder, judged).await });
        self.attend(reserved(guarded.await)?, action, |_| Value::Null).await
    }

    /// The first half of [`run`](Self::run), for an action that ends later or in another process. Unless its ticket is
    /// settled within the guard's timeout, it is in doubt.
    pub async fn reserve(&self, deed: Deed) -> Result<Reserved, Stopped> {
        reserved(self.0.reserve(on_disk(deed), self.0.guard().unattended()).await)
    }

    /// Records how the action of `ticket` ended. Any guard on the same store can. It waits for a store that is down.
    pub async fn settle(&self, ticket: &Ticket, outcome: Outcome) -> Result<(), Fault> {
        self.0.drive(|io| async move { self.0.guard().settle(&io, ticket, outcome).await }).await
    }

    /// Gives back the charges of an action that turned out not to have happened.
    pub async fn release(&self, service: &str, hash: &str) -> Result<(), Fault> {
        self.0.drive(|io| async move { self.0.guard().release(&io, service, hash).await }).await
    }

    /// Waits until the store has the latest reads, and every outcome that it was slow to take. Call it before exiting.
    pub async fn close(&self) {
        self.0.close().await;
    }

    /// `kept` gives what is to be remembered of the result.
    async fn attend<T, F>(
        &self,
        reserved: Reserved,
        action: impl FnOnce() -> F,
        kept: impl FnOnce(&T) -> Value,
    ) -> Result<Done<T>, Stopped>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let Reserved { ticket, report, hash } = reserved;
        let if_unknown = ticket.unknown_outcome();
        let mut attendance = self.0.attend(ticket);
        let (fault, failure) = match attendance.during(AssertUnwindSafe(async { action().await }).catch_unwind()).await
        {
            Ok(Ok(Ok(result))) => {
                attendance.end_with(Ok(kept(&result))).await;
                return Ok(Done { result, report, hash, replayed: false });
            }
            Ok(Ok(Err(failure))) => {
                let refusal = failure.downcast_ref::<Fault>().cloned();
                attendance.end(Err(refusal.clone().map_or_else(|| failure.to_string().into(), Failure::from))).await;
                (refusal.unwrap_or(if_unknown), Some(failure))
            }
            Ok(Err(panic)) => {
                attendance.end(Err("the action panicked".into())).await;
                resume_unwind(panic)
            }
            Err(too_late) => (too_late, None),
        };
        Err(Stopped { fault, report, hash, approval: None, failure })
    }
}

#[allow(clippy::result_large_err, reason = "it is the error of the public methods")]
fn reserved(Guarded { ticket, fault, report, hash, approval, .. }: Guarded) -> Result<Reserved, Stopped> {
    let Some(ticket) = ticket else {
        return Err(Stopped { fault: fault.unwrap_or_else(no_answer), report, hash, approval, failure: None });
    };
    Ok(Reserved { ticket, report, hash })
}

fn on_disk(mut deed: Deed) -> Deed {
    deed.disk = Some(local_disk([]));
    deed
}

fn no_answer() -> Fault {
    ErrorCode::Internal.because("the guard gave no answer")
}
