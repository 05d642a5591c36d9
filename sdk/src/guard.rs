//! `Guard`, for a program that has its own actions.

use std::fmt;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::path::PathBuf;

use futures_util::FutureExt as _;
use parley_protocol_host::{Connections, Guarding, local_disk};
use parley_protocol_machines::ledger::Span;
use parley_protocol_machines::{self as machines, GuardConfig, Guarded, Outcome, Ticket};

use crate::{
    Action, Credentials, Deed, ErrorCode, Failure, Fault, Home, Pending, PublicKey, Report, Result, SecretKey, Store,
};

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
pub struct Guard(Guarding);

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
    /// The decision that allowed it.
    pub report: Option<Report>,
    /// Its hash, by which it can be released. A read has none.
    pub hash: Option<String>,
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
        self.attend(self.reserve_deed(deed, Span::Renewed).await?, action).await
    }

    /// The same for another agent, which shows its own credentials. `holder` stands in for their proof, if you have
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
        self.attend(reserved(guarded.await)?, action).await
    }

    /// The first half of [`run`](Self::run), for an action that ends later or in another process. Unless its ticket is
    /// settled within the guard's timeout, it is in doubt.
    pub async fn reserve(&self, deed: Deed) -> Result<Reserved, Stopped> {
        self.reserve_deed(deed, self.0.guard().unattended()).await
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

    async fn reserve_deed(&self, mut deed: Deed, span: Span) -> Result<Reserved, Stopped> {
        deed.disk = Some(local_disk([]));
        reserved(self.0.reserve(deed, span).await)
    }

    async fn attend<T, F>(&self, reserved: Reserved, action: impl FnOnce() -> F) -> Result<Done<T>, Stopped>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let Reserved { ticket, report, hash } = reserved;
        let if_unknown = ticket.unknown_outcome();
        let mut attendance = self.0.attend(ticket);
        let (fault, failure) = match attendance.during(AssertUnwindSafe(async { action().await }).catch_unwind()).await
        {
            Ok(Ok(Ok(result))) => {
                attendance.end(Ok(())).await;
                return Ok(Done { result, report, hash });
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
        let fault = fault.unwrap_or_else(|| ErrorCode::Internal.because("the guard gave no answer"));
        return Err(Stopped { fault, report, hash, approval, failure: None });
    };
    Ok(Reserved { ticket, report, hash })
}

/// How a [`Guard`] is set up.
#[derive(Debug, Default)]
#[must_use]
pub struct GuardBuilder {
    config: GuardConfig,
    home: Option<Home>,
    trust: Option<Vec<PublicKey>>,
    store: Option<Store>,
    ca_file: Option<PathBuf>,
}

impl GuardBuilder {
    /// Uses this home rather than `$PARLEY_HOME`.
    pub fn home(self, home: Home) -> Self {
        Self { home: Some(home), ..self }
    }

    /// Guards this agent rather than the home's.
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

    /// Checks the grants and opens the store.
    pub async fn build(self) -> Result<Guard> {
        let Self { mut config, home, trust, store, ca_file } = self;
        let home = home.map_or_else(Home::locate, Ok);
        if config.key.is_none() {
            config.key = home.clone()?.agent_key()?;
        }
        config.trust = trust.map_or_else(|| home.clone()?.trust(), Ok)?;
        let machine = machines::Guard::new(config)?;
        let connections = ca_file.map_or_else(|| Ok(Connections::new()), Connections::with_ca_file)?;
        let store = match store {
            Some(store) => store,
            None => home?.store().await?,
        };
        Ok(Guard(Guarding::new(machine, store, connections)))
    }
}
