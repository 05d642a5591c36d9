//! `Guard`: the one call for a program that has its own actions. It judges, reserves, runs and records.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Action, Error, Proof, PublicKey, Reason, Report, SecretKey, Verb, Verdict};
use serde::{Deserialize, Serialize};

use crate::ids::digest;
use crate::ledger::{
    AGENT_LEDGER, Caller, Caution, Credentials, Ended, Job, Judgement, Ledger, MILLIONTHS, Prior, Running, in_doubt,
};
use crate::limits::{ATTEMPTS, MAX_FRAME_BYTES, is_too_deep};
use crate::plan::Terms;
use crate::proposal::with_args;
use crate::service::no_params;
use crate::store::{Expect, Keep, Write, contended, decode, encode, key};
use crate::{Agent, Call, Consent, ErrorCode, Fault, Handler, Io, Pending, Plan, Proposal, activity};

/// How long a deed waits for its approval, in seconds, unless its plan says.
const WAITING_SECONDS: u32 = 3600;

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

/// Something that the guard's own agent is about to do.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Deed {
    /// What grants call the place where it is done.
    pub service: String,
    /// What grants call it.
    pub capability: String,
    /// Its exact arguments. An approval covers these and no others.
    #[serde(default = "no_params")]
    pub params: Value,
    /// What it does. Without a plan it is a read.
    pub plan: Option<Plan>,
    /// The things that a read reads.
    pub resources: Option<Vec<String>>,
    /// How many seconds to wait for the person, if it needs approval.
    #[serde(default)]
    pub wait: u32,
    #[serde(skip)]
    caution: Caution,
}

impl Deed {
    /// A read.
    pub fn read(service: impl Into<String>, capability: impl Into<String>) -> Self {
        Self {
            service: service.into(),
            capability: capability.into(),
            params: no_params(),
            plan: None,
            resources: None,
            wait: 0,
            caution: Caution::default(),
        }
    }

    /// An action that does what `plan` declares.
    pub fn act(service: impl Into<String>, capability: impl Into<String>, plan: Plan) -> Self {
        Self { plan: Some(plan), ..Self::read(service, capability) }
    }

    /// Sets the arguments.
    #[must_use]
    pub fn params(self, params: impl Into<Value>) -> Self {
        Self { params: params.into(), ..self }
    }

    /// Names the things that a read reads, for a `res` caveat to judge.
    #[must_use]
    pub fn resources(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { resources: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Sets how many seconds to wait for the person.
    #[must_use]
    pub fn wait(self, seconds: u32) -> Self {
        Self { wait: seconds, ..self }
    }

    /// Says that it might do more than its plan declares. It then always asks, and is denied while payments are off.
    #[must_use]
    #[doc(hidden)]
    pub fn unclassified(mut self) -> Self {
        self.caution.is_unclassified = true;
        self
    }

    /// Says that its cost was rounded up, and that it uses only this many millionths of the last minor unit. Budgets
    /// keep the rest for later fractions.
    #[must_use]
    #[doc(hidden)]
    pub fn fraction(mut self, millionths: u32) -> Self {
        self.caution.fraction = Some(millionths).filter(|used| (1..MILLIONTHS).contains(used));
        self
    }
}

/// How a guarded call ended. The action's own result stays with the host that ran it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Guarded {
    /// `None` exactly when the action ran and that was recorded. Otherwise why not.
    pub fault: Option<Fault>,
    /// The decision, if it came to one.
    pub report: Option<Report>,
    /// The action's hash, by which it can be released.
    pub hash: Option<String>,
    /// After `consent_required`, the request that now waits for the person.
    pub approval: Option<Pending>,
}

impl From<Fault> for Guarded {
    fn from(fault: Fault) -> Self {
        Self { fault: Some(fault), report: None, hash: None, approval: None }
    }
}

impl Guarded {
    fn after(judgement: Judgement, fault: Option<Fault>) -> Self {
        Self { fault, report: Some(judgement.report), hash: judgement.action.hash, approval: None }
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
}

impl Guard {
    /// Checks the grants.
    pub fn new(config: GuardConfig) -> Result<Self, Error> {
        Ok(Self {
            agent: config.key.map(|key| Agent::new(key, &config.grants)).transpose()?,
            trust: config.trust,
            ledger: Ledger::new(config.ledger.map_or(AGENT_LEDGER.into(), |name| format!("guard:{name}"))),
            timeout: config.timeout.unwrap_or(3600),
        })
    }

    /// Guards a deed of its own agent. One that needs approval is filed in the inbox, and the same deed again finds the answer.
    pub async fn run(&self, io: &Io, deed: &Deed) -> Guarded {
        self.run_deed(io, deed).await.unwrap_or_else(Guarded::from)
    }

    /// Guards an action for an agent that shows its own credentials. `holder` stands in for the proof, if the host has
    /// authenticated the agent itself.
    pub async fn run_for(&self, io: &Io, shown: &Credentials, holder: Option<PublicKey>, action: Action) -> Guarded {
        self.run_shown(io, shown, holder, action).await.unwrap_or_else(Guarded::from)
    }

    /// Gives back the charges of an action that turned out not to have happened, such as a payment that was never settled.
    pub async fn release(&self, io: &Io, service: &str, hash: &str) -> Result<(), Fault> {
        self.ledger.release(io, &run_id(service, hash), "its owner says that it did not happen").await
    }

    /// Checks a deed that is counted and has begun, before its next step: not for money, but every stop holds it back.
    pub async fn allow_more(&self, io: &Io, deed: &Deed) -> Result<(), Fault> {
        let Some(plan) = &deed.plan else { return Err(Error::new("is required").at("plan").into()) };
        let caller = self.credentials(io, &deed.service).await?;
        let action = propose(io, deed, plan)?.action(&deed.service, &deed.params);
        // The action as it is judged, since an unclassified one is a purchase while payments are off.
        let judged = self.ledger.judge_with(io, &caller, action, deed.caution).await?.action;
        self.ledger.allow_resend(io, &caller, judged).await
    }

    /// For each action, whether some permission of its own agent covers it, whatever that permission's limits say.
    pub async fn covers(&self, io: &Io, service: &str, actions: &[Action]) -> Result<Vec<bool>, Fault> {
        let caller = self.credentials(io, service).await?;
        let mut covered = vec![false; actions.len()];
        for grant in caller.grants() {
            let alone = Caller::new(caller.agent(), vec![grant.clone()], caller.statements().into());
            for (action, is_covered) in actions.iter().zip(&mut covered).filter(|(_, is_covered)| !**is_covered) {
                *is_covered = !self.ledger.judge(io, &alone, action.clone()).await?.report.need.iter().any(rules_out);
            }
        }
        Ok(covered)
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

    fn agent(&self) -> Result<&Agent, Fault> {
        self.agent.as_ref().ok_or_else(|| ErrorCode::Unauthorized.because("this guard has no agent key"))
    }

    async fn run_deed(&self, io: &Io, deed: &Deed) -> Result<Guarded, Fault> {
        let agent = self.agent()?;
        if deed.params.as_object().is_none()
            || is_too_deep(&deed.params)
            || deed.params.to_compact().len() > MAX_FRAME_BYTES
        {
            return Err(
                ErrorCode::InvalidParams.because("the arguments must be an object of at most 1 MiB and 100 levels")
            );
        }
        let Some(plan) = &deed.plan else {
            let mut action = with_args(Action::ask(&deed.service, &deed.capability), &deed.params);
            action.resources.clone_from(&deed.resources);
            return self.read(io, self.credentials(io, &deed.service).await?, action).await;
        };
        let call = [&deed.service, &deed.capability, &in_key_order(&deed.params).to_compact(), &encode(plan)?];
        let row = key(&["waiting", &agent.public_key().to_string(), &digest(&encode(&call)?)]);
        let deadline = io.now() + i64::from(deed.wait);
        // A new proposal that loses a race is tried again, since it may have been cleared.
        let (mut races, mut retried) = (0, None);
        while races < ATTEMPTS {
            let [kept] = io.get([&row]).await?;
            let waiting =
                kept.as_deref().map(decode::<Proposal>).transpose()?.filter(|proposal| io.now() < proposal.expires());
            let is_new = waiting.is_none();
            let proposal = waiting.or(retried.take()).map_or_else(|| propose(io, deed, plan), Ok)?;
            let mut caller = without_consents(agent.credentials(io, &deed.service, Some(proposal.hash())).await?);
            let action = proposal.action(&deed.service, &deed.params);
            let uncleared = agent.clear(io, Some(&self.ledger), &mut caller, &proposal, &action).await.err();
            let mut judgement = self.ledger.judge_with(io, &caller, action, deed.caution).await?;
            if deed.caution.is_unclassified && judgement.report.reason == Reason::Restricted {
                judgement.report.message = "this tool is not classified, so every call of it needs approval".into();
            }
            let as_seen = Expect::from(kept);
            if judgement.report.decision == Verdict::Allow {
                let writes =
                    (!is_new).then(|| Write::Delete { key: row.clone(), expect: as_seen }).into_iter().collect();
                let job = Job {
                    id: run_id(&deed.service, proposal.hash()),
                    summary: plan.summary.clone(),
                    writes,
                    ..Job::default()
                };
                if let Some(running) = self.ledger.reserve(io, &judgement, job).await? {
                    return Ok(self.act(io, judgement, Some(running)).await);
                }
                (races, retried) = (races + 1, is_new.then_some(proposal));
                continue;
            }
            let (fault, refused) = match uncleared {
                Some(fault) => (fault.clone(), Guarded { hash: judgement.action.hash, ..fault.into() }),
                None => {
                    let consent =
                        judgement.report.approval.clone().map(|needed| Consent::new(needed, &proposal).into());
                    let fault = Fault { consent, ..self.ledger.refuse(io, &judgement, Some(&plan.summary)).await };
                    (fault.clone(), Guarded::after(judgement, Some(fault)))
                }
            };
            let Some(consent) = fault.consent.clone() else { return Ok(refused) };
            let keep = Write::Put {
                key: row.clone(),
                value: encode(&proposal)?,
                keep: Keep::Until(proposal.expires()),
                expect: as_seen,
            };
            if is_new && !io.apply([keep]).await? {
                races += 1;
                continue;
            }
            let (fault, pending) = agent.ask_person(io, &caller, &deed.service, &proposal, fault).await?;
            if !agent.await_answer(io, &consent, &pending, deadline).await? {
                return Ok(Guarded { approval: Some(pending), fault: Some(fault), ..refused });
            }
        }
        Err(contended())
    }

    async fn run_shown(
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
            return self.read(io, caller, action).await;
        };
        for _ in 0..ATTEMPTS {
            match self.ledger.outcome(io, &id).await? {
                Prior::Never => {}
                Prior::Done(_) => return Err(ErrorCode::Conflict.because("this action has already run")),
                Prior::Active(_) | Prior::InDoubt(_) => return Err(in_doubt()),
            }
            let judgement = self.ledger.judge(io, &caller, action.clone()).await?;
            if judgement.report.decision != Verdict::Allow {
                let fault = self.ledger.refuse(io, &judgement, None).await;
                return Ok(Guarded::after(judgement, Some(fault)));
            }
            let job = Job { id: id.clone(), summary: action.capability.clone(), ..Job::default() };
            if let Some(running) = self.ledger.reserve(io, &judgement, job).await? {
                return Ok(self.act(io, judgement, Some(running)).await);
            }
        }
        Err(contended())
    }

    async fn read(&self, io: &Io, caller: Caller, action: Action) -> Result<Guarded, Fault> {
        let judgement = self.ledger.judge(io, &caller, action).await?;
        if judgement.report.decision == Verdict::Allow {
            return Ok(self.act(io, judgement, None).await);
        }
        let fault = self.ledger.refuse(io, &judgement, None).await;
        Ok(Guarded::after(judgement, Some(fault)))
    }

    /// Runs what is allowed, and records how it ended if anything is reserved for it.
    async fn act(&self, io: &Io, judgement: Judgement, mut running: Option<Running>) -> Guarded {
        let handler = if running.is_some() { Handler::Commit } else { Handler::Ask };
        let (agent, principal) = judgement.grant.as_ref().map(|grant| (grant.holder(), grant.principal())).unzip();
        let call = Call { agent, principal, ..Call::new(handler, &judgement.action.capability, no_params()) };
        let ended = activity::run(io, call, self.timeout, "guard", running.as_mut()).await;
        let result = match (ended, running) {
            (Ended::Returned(_), None) => Ok(()),
            (Ended::Refused(fault), None) => Err(fault),
            (Ended::Unknown(why), None) => Err(ErrorCode::Internal.because(why)),
            (Ended::Returned(_), Some(running)) => running.finish(io, Value::Null, None).await,
            (Ended::Refused(fault), Some(running)) => running.release(io, &fault.message).await.and(Err(fault)),
            (Ended::Unknown(why), Some(running)) => {
                running.doubt(io, &why).await;
                Err(in_doubt())
            }
        };
        Guarded::after(judgement, result.err())
    }
}

fn run_id(service: &str, hash: &str) -> String {
    key(&[service, hash])
}

fn without_consents(mut caller: Caller) -> Caller {
    caller.retain(|grant| !grant.is_consent());
    caller
}

/// Whether a caveat that failed does so for every call of the capability.
fn rules_out(caveat: &Value) -> bool {
    ["svc", "verbs", "can", "permit"].iter().any(|name| caveat.get(name).is_some())
        || caveat.get("approval").and_then(Value::as_str) == Some("blocked")
}

fn propose(io: &Io, deed: &Deed, plan: &Plan) -> Result<Proposal, Fault> {
    let params = Some(&deed.params).filter(|params| **params != no_params());
    let terms = Terms { capability: &deed.capability, risk: None, can_undo: false, params, now: io.now() };
    let plan = Plan { expires_in: plan.expires_in.or(Some(WAITING_SECONDS)), ..plan.clone() };
    Ok(plan.propose(io.random_id("p_", 16), &terms).map_err(|error| error.at("plan"))?)
}

/// The same value with every object's keys sorted: a model that retries a call may give its arguments in another order.
pub fn in_key_order(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(in_key_order).collect(),
        Value::Object(object) => {
            let mut entries: Vec<_> = object.iter().map(|(name, inner)| (name, in_key_order(inner))).collect();
            entries.sort_by_key(|&(name, _)| name);
            entries.into_iter().collect::<json::Object>().into()
        }
        scalar => scalar.clone(),
    }
}
