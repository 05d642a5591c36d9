//! `Guard`, for a program that has its own actions. `reserve` judges one and gives a ticket, which `settle` takes.

mod deed;
mod disk;
mod hooked;
mod once;
mod own;
mod shown;
mod ticket;

use parley_protocol_core::json::Value;
use parley_protocol_core::{Action, Error, Proof, PublicKey, Report, SecretKey, Verdict};
use serde::{Deserialize, Serialize};

pub use deed::Deed;
pub(crate) use deed::or_none;
pub use disk::{Disk, Found, Lookups, Reach};
pub use hooked::{Hooked, HookedCall};
pub use once::Replayed;
use own::Aim;
pub use ticket::{Outcome, Ticket};

use crate::ledger::{AGENT_LEDGER, Caller, Credentials, Judgement, Ledger, Prior, Reads, Running, Span, run_id};
use crate::notify::Patience;
use crate::wallet::afresh;
use crate::{Agent, ErrorCode, Fault, Fix, Io, Pending};

/// In a run's record, the time before which it cannot be released.
const COLLECTABLE_UNTIL: &str = "collectable_until";

/// How a guard is set up.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct GuardConfig {
    /// The key of the agent whose deeds it guards.
    pub key: Option<SecretKey>,
    /// That agent's grants and statements. If there is no grant among them, it uses the wallet in its store.
    #[serde(default)]
    pub grants: Vec<String>,
    /// The principals whose grants count when another agent shows them.
    #[serde(default)]
    pub trust: Vec<PublicKey>,
    /// The ledger to count in, if not the agent's own.
    pub ledger: Option<String>,
    /// How many seconds an action may take, if not an hour. One that takes longer is in doubt.
    pub timeout: Option<u32>,
    /// That it has no home, so that no `parley` command would reach it, and its advice names none.
    #[serde(default)]
    pub homeless: bool,
}

/// What a guard says to an action. It has a `ticket`, a `fault`, `look_up` or `replayed`, unless it was only asked.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Guarded {
    /// Leave to run it.
    pub ticket: Option<Ticket>,
    /// Why it may not run.
    pub fault: Option<Fault>,
    /// What must be looked up on the deed's disk, before it is brought again.
    pub look_up: Option<Lookups>,
    /// The decision, if it came to one.
    pub report: Option<Report>,
    /// The action's hash, by which it can be released.
    pub hash: Option<String>,
    /// After `consent_required`, the request that now waits for the person.
    pub approval: Option<Pending>,
    /// That its idempotency key has run, and must not run again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replayed: Option<Replayed>,
    /// In a dry run, that it has filed a request under its idempotency key, whatever became of that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_asked: bool,
}

impl From<Fault> for Guarded {
    fn from(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }
}

impl From<Lookups> for Guarded {
    fn from(lookups: Lookups) -> Self {
        Self { look_up: Some(lookups), ..Self::default() }
    }
}

impl Guarded {
    fn allowed(judgement: Judgement, running: Option<&Running>) -> Self {
        Self { ticket: Some(Ticket::new(running)), ..Self::after(judgement) }
    }

    fn refused(judgement: Judgement, fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::after(judgement) }
    }

    fn after(judgement: Judgement) -> Self {
        Self { report: Some(judgement.report), hash: judgement.action.hash, ..Self::default() }
    }
}

/// Stands before actions that know nothing of Parley. It never takes a v1 consent, and never runs one hash twice.
///
/// It gives charges back only when told that the action did not happen. An exception or a cancellation stays counted.
#[derive(Debug)]
pub struct Guard {
    agent: Option<Agent>,
    trust: Vec<PublicKey>,
    ledger: Ledger,
    timeout: u32,
    is_homeless: bool,
    reads: Reads,
}

impl Guard {
    /// Checks the grants.
    pub fn new(config: GuardConfig) -> Result<Self, Error> {
        Ok(Self {
            agent: config.key.map(|key| Agent::new(key, &config.grants)).transpose()?,
            trust: config.trust,
            ledger: Ledger::new(config.ledger.map_or(AGENT_LEDGER.into(), |name| format!("guard:{name}"))),
            timeout: config.timeout.unwrap_or(3600),
            is_homeless: config.homeless,
            reads: Reads::default(),
        })
    }

    /// Judges a deed of its own agent, and reserves its charges for `span`. One that needs approval is filed in the inbox,
    /// and the same deed again finds the answer.
    pub async fn reserve(&self, io: &Io, deed: &Deed, span: Span) -> Guarded {
        self.decide(io, deed, Aim::Reserve(span)).await
    }

    /// A dry run: the `report` that [`reserve`](Self::reserve) would give now. It counts, files and logs nothing.
    pub async fn check(&self, io: &Io, deed: &Deed) -> Guarded {
        let has_asked = self.request_of(io, deed).await.is_ok_and(|request| request.is_some());
        Guarded { has_asked, ..self.decide(io, deed, Aim::Check).await }
    }

    /// A dry run that files the request, if the deed needs approval.
    pub async fn ask(&self, io: &Io, deed: &Deed) -> Guarded {
        self.decide(io, deed, Aim::Ask).await
    }

    /// [`reserve`](Self::reserve) for an agent that shows its own credentials. `holder` stands in for the proof, if the host has
    /// authenticated the agent itself.
    pub async fn reserve_for(
        &self,
        io: &Io,
        shown: &Credentials,
        holder: Option<PublicKey>,
        action: Action,
    ) -> Guarded {
        self.reserve_shown(io, shown, holder, action).await.unwrap_or_else(Guarded::from)
    }

    /// If `guarded` waits for the person, waits too, and says whether they have answered.
    pub async fn hold(&self, io: &Io, guarded: &Guarded, patience: Patience) -> bool {
        let (Some(agent), Some(fault), Some(pending)) = (&self.agent, &guarded.fault, &guarded.approval) else {
            return false;
        };
        patience.hold(io, agent.key(), fault, pending).await
    }

    /// The span of a ticket that nobody [attends](Self::attend).
    pub fn unattended(&self) -> Span {
        Span::Fixed(self.timeout)
    }

    /// Gives back the charges of an action that turned out not to have happened, such as a payment that was never settled.
    pub async fn release(&self, io: &Io, service: &str, hash: &str) -> Result<(), Fault> {
        let id = run_id(service, hash);
        if let Prior::Done(done) = self.ledger.prior(io, &id).await?
            && let Some(until) = done.run.record.get(COLLECTABLE_UNTIL).and_then(Value::as_integer)
            && io.now() < until
        {
            let seconds = until - io.now();
            let fault = ErrorCode::Conflict.because(format_args!("this payment can be collected for {seconds} s more"));
            return Err(fault.fix(Fix::new("after that, check that it was not collected, and release it again")));
        }
        self.ledger.release(io, &id, "its owner says that it did not happen").await
    }

    /// Checks a deed that is counted and has begun, before its next step: not for money, but every stop holds it back.
    pub async fn allow_more(&self, io: &Io, deed: &Deed) -> Result<(), Fault> {
        let action = deed.action(Some(&deed.propose(io)?));
        afresh(|| async {
            self.ledger.allow_resend(io, &self.credentials(io, &deed.service).await?, action.clone()).await
        })
        .await
    }

    /// For each action, whether some permission of its own agent covers it, whatever that permission's limits say.
    pub async fn covers(&self, io: &Io, service: &str, actions: &[Action]) -> Result<Vec<bool>, Fault> {
        afresh(|| async { self.ledger.covers(io, &self.credentials(io, service).await?, actions).await }).await
    }

    /// Its own agent's grants and statements for `service`.
    pub async fn credentials(&self, io: &Io, service: &str) -> Result<Caller, Fault> {
        Ok(without_consents(self.agent()?.credentials(io, service, None).await?))
    }

    /// Its own agent's proof for `verb` on `target` at `service`.
    pub fn prove(&self, service: &str, verb: &str, target: &str, now: i64) -> Result<Proof, Fault> {
        Ok(Proof::sign(self.agent()?.key(), service, verb, target, now)?)
    }

    /// The principals whose grants count when another agent shows them.
    pub fn trust(&self) -> &[PublicKey] {
        &self.trust
    }

    /// Where it counts.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub(crate) fn agent(&self) -> Result<&Agent, Fault> {
        self.agent.as_ref().ok_or_else(|| ErrorCode::Unauthorized.because("this guard has no agent key"))
    }

    async fn read(&self, io: &Io, judgement: Judgement) -> Result<Guarded, Fault> {
        if judgement.report.decision != Verdict::Allow {
            let fault = self.ledger.refuse(io, &judgement, None).await;
            return Ok(Guarded::refused(judgement, fault));
        }
        self.reads.note(&self.ledger, &judgement, io.now())?;
        Ok(Guarded::allowed(judgement, None))
    }
}

fn without_consents(mut caller: Caller) -> Caller {
    caller.retain(|grant| !grant.is_consent());
    caller
}
