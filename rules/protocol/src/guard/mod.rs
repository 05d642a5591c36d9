//! `Guard`, for a program that has its own actions. `reserve` judges one and gives a ticket, which `settle` takes.

mod deed;
mod disk;
mod hooked;
mod ticket;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Action, Error, Proof, PublicKey, Reason, Report, SecretKey, Verb, Verdict};
use serde::{Deserialize, Serialize};

pub use deed::Deed;
pub use disk::{Disk, Found, Lookups, Reach};
pub use hooked::{Hooked, HookedCall};
pub use ticket::{Outcome, Ticket};

use crate::ledger::{
    AGENT_LEDGER, Caller, Credentials, Job, Judgement, Ledger, Prior, Reads, Reservation, Running, Span, in_doubt,
    run_id,
};
use crate::limits::ATTEMPTS;
use crate::notify::Patience;
use crate::store::{Keep, Write, contended, decode, encode, key};
use crate::{Agent, ErrorCode, Fault, Fix, Io, Pending, Proposal, names};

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
}

/// What a guard says to an action. It has a `ticket`, a `fault` or `look_up`.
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
            reads: Reads::default(),
        })
    }

    /// Judges a deed of its own agent, and reserves its charges for `span`. One that needs approval is filed in the inbox,
    /// and the same deed again finds the answer.
    pub async fn reserve(&self, io: &Io, deed: &Deed, span: Span) -> Guarded {
        self.reserve_deed(io, deed, span).await.unwrap_or_else(Guarded::from)
    }

    /// The same for an agent that shows its own credentials. `holder` stands in for the proof, if the host has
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
        let caller = self.credentials(io, &deed.service).await?;
        self.ledger.allow_resend(io, &caller, deed.action(Some(&deed.propose(io)?))).await
    }

    /// For each action, whether some permission of its own agent covers it, whatever that permission's limits say.
    pub async fn covers(&self, io: &Io, service: &str, actions: &[Action]) -> Result<Vec<bool>, Fault> {
        let caller = self.credentials(io, service).await?;
        self.ledger.covers(io, &caller, actions).await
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

    async fn reserve_deed(&self, io: &Io, deed: &Deed, span: Span) -> Result<Guarded, Fault> {
        deed.check()?;
        if deed.plan.is_none() {
            let caller = self.credentials(io, &deed.service).await?;
            let mut action = deed.action(None);
            names::require_no_near_deny(io, &caller, &action).await?;
            if let Some(lookups) = disk::locate(&mut action, &caller, deed.disk.as_ref())? {
                return Ok(lookups.into());
            }
            let judgement = self.ledger.judge(io, &caller, action).await?;
            if judgement.denials != [Reason::Contents] {
                return self.read(io, judgement).await;
            }
        }

        let row = key(&["waiting", &self.agent()?.public_key().to_string(), &deed.digest()?]);
        let (mut deed, deadline) = (deed.clone(), io.now() + i64::from(deed.wait));
        // A new proposal that loses a race is tried again, since it may have been cleared.
        let mut fresh = None;
        for _ in 0..ATTEMPTS {
            let [kept] = io.get([&row]).await?;
            let waiting = self.still_waiting(io, &deed, kept.as_deref()).await?;
            let is_new = waiting.is_none();
            let proposal = waiting.or(fresh.take()).map_or_else(|| deed.propose(io), Ok)?;
            let mut action = deed.action(Some(&proposal));
            let Some((caller, guarded)) = self.reserve_proposal(io, &deed, &proposal, &mut action, span).await? else {
                fresh = is_new.then_some(proposal);
                continue;
            };
            let Some(fault) = guarded.fault.clone() else { return Ok(guarded) };
            let Some(consent) = fault.consent.clone() else { return Ok(guarded) };

            let keep = Keep::Until(proposal.expires());
            if is_new
                && !io
                    .apply([Write::Put { key: row.clone(), value: encode(&proposal)?, keep, expect: kept.into() }])
                    .await?
            {
                continue;
            }
            let (fault, pending) = self.agent()?.ask_person(io, &caller, &action, &proposal, fault).await?;
            if !self.agent()?.await_answer(io, &consent, &pending, deadline).await? {
                return Ok(Guarded { approval: Some(pending), fault: Some(fault), ..guarded });
            }
            // The disk may have changed while the person thought.
            deed.disk.iter_mut().for_each(|disk| disk.found = None);
        }
        Err(contended())
    }

    /// The proposal that was put to the person for this call, until it runs. If that run is released, it counts again.
    async fn still_waiting(&self, io: &Io, deed: &Deed, kept: Option<&str>) -> Result<Option<Proposal>, Fault> {
        let proposal = kept.map(decode::<Proposal>).transpose()?.filter(|proposal| io.now() < proposal.expires());
        let Some(proposal) = proposal else { return Ok(None) };
        let prior = self.ledger.prior(io, &run_id(&deed.service, proposal.hash())).await?;
        Ok(matches!(prior, Prior::Never).then_some(proposal))
    }

    /// Completes the facts of `action`. `None` means that the store has moved on.
    async fn reserve_proposal(
        &self,
        io: &Io,
        deed: &Deed,
        proposal: &Proposal,
        action: &mut Action,
        span: Span,
    ) -> Result<Option<(Caller, Guarded)>, Fault> {
        let agent = self.agent()?;
        let mut caller = without_consents(agent.credentials(io, &deed.service, Some(action)).await?);
        names::require_no_near_deny(io, &caller, action).await?;
        if let Some(lookups) = disk::locate(action, &caller, deed.disk.as_ref())? {
            return Ok(Some((caller, lookups.into())));
        }
        agent.show_lasting(io, &mut caller, action).await?;
        let uncleared = agent.clear(io, Some(&self.ledger), &mut caller, proposal, action).await.err();
        let id = run_id(&deed.service, proposal.hash());
        let summary = proposal.summary().into();
        let record =
            deed.collectable_for.map(|seconds| Object::new().with(COLLECTABLE_UNTIL, io.now() + i64::from(seconds)));
        let job = Job { id, summary, span, fraction: deed.fraction, record: record.into(), ..Job::default() };
        let guarded = match (self.ledger.reserve(io, &caller, action.clone(), job).await?, uncleared) {
            (Reservation::Reserved(judgement, running), _) => Guarded::allowed(judgement, Some(&running)),
            (Reservation::Refused(judgement), Some(fault)) => Guarded { hash: judgement.action.hash, ..fault.into() },
            (Reservation::Refused(judgement), None) => {
                let fault = self.ledger.refuse(io, &judgement, Some(proposal)).await;
                Guarded::refused(judgement, fault)
            }
            (Reservation::Seen(_) | Reservation::Moved, _) => return Ok(None),
        };
        Ok(Some((caller, guarded)))
    }

    async fn reserve_shown(
        &self,
        io: &Io,
        shown: &Credentials,
        holder: Option<PublicKey>,
        action: Action,
    ) -> Result<Guarded, Fault> {
        let hash = action.hash.as_ref().filter(|_| action.verb == Verb::Commit);
        let target = hash.or(action.target.as_ref()).unwrap_or(&action.capability);
        let agent = holder.or_else(|| self.ledger.prover(shown, &action.service, action.verb, target, io.now()));
        let Some(caller) = agent.map(|agent| self.ledger.admit(agent, shown, &self.trust)).filter(Caller::has_grant)
        else {
            let report = self.ledger.turn_away(agent, shown, &self.trust, action, io.now())?;
            return Ok(Guarded { report: Some(report.clone()), ..Fault::from(&report).into() });
        };
        let caller = without_consents(caller);
        let Some(id) = hash.map(|hash| run_id(&action.service, hash)) else {
            // With a hash a read could be approved, and nothing here would use that approval up.
            let mut action = action;
            action.hash = None;
            return self.read(io, self.ledger.judge(io, &caller, action).await?).await;
        };

        let job = Job { id, summary: action.capability.clone(), ..Job::default() };
        for _ in 0..ATTEMPTS {
            match self.ledger.reserve(io, &caller, action.clone(), job.clone()).await? {
                Reservation::Reserved(judgement, running) => return Ok(Guarded::allowed(judgement, Some(&running))),
                Reservation::Refused(judgement) => {
                    let fault = self.ledger.refuse(io, &judgement, None).await;
                    return Ok(Guarded::refused(judgement, fault));
                }
                Reservation::Seen(Prior::Done(_)) => {
                    return Err(ErrorCode::Conflict.because("this action has already run"));
                }
                Reservation::Seen(Prior::InDoubt(_)) => return Err(in_doubt()),
                Reservation::Seen(_) => drop(self.ledger.outcome(io, &job.id).await?),
                Reservation::Moved => {}
            }
        }
        Err(contended())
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
