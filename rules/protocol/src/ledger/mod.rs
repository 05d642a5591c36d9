//! The ledger: `authorize()` with standing and usage from a store, and reservations that cannot overspend.

mod audit;
mod caller;
mod doubts;
mod facts;
mod fractions;
pub(crate) mod heirs;
mod reads;
pub(crate) mod redact;
mod reserve;
mod rows;
mod run;
pub mod standing;
mod twins;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{
    Action, Claim, Engine, Grant, PublicKey, Reason, Report, Request, Standing, Statement, Verb, Verdict,
};

pub use audit::AuditEntry;
pub(crate) use caller::MAX_ATTACHMENTS;
pub use caller::{Caller, Credentials};
pub use doubts::{Doubt, doubts, settle};
use fractions::Fraction;
pub(crate) use fractions::MILLIONTHS;
pub(crate) use reads::Reads;
pub use reserve::{Job, Reservation, Span};
use rows::Rows;
pub(crate) use run::{Ended, in_doubt, run_id};
pub use run::{Prior, Running};
use standing::Concerned;

use crate::store::{Batch, Expect, Write, decode, key};
use crate::{Consent, Fault, Io, Proposal, lasting};

/// The ledger in which an agent's own guards, gates and bridge count, so that one budget holds across them all.
pub const AGENT_LEDGER: &str = "agent";

/// One set of counters in a store. Ledgers that share a store share standing and the log, and nothing else.
#[derive(Clone, Debug)]
pub struct Ledger {
    name: String,
    engine: Arc<Engine>,
    /// That the latest principal had no head, so that the next is unlikely to have switches. Only speed depends on it.
    saw_no_head: Arc<AtomicBool>,
    authority: Option<PublicKey>,
    /// What its entries in the log have in their `detail`.
    notes: Object,
}

/// A decision, and what it rested on.
#[derive(Clone, Debug)]
pub struct Judgement {
    /// The decision.
    pub report: Report,
    /// What was judged.
    pub action: Action,
    /// The grant that answered, if it was verified.
    pub grant: Option<Grant>,
    /// Every reason for which it is denied.
    pub denials: Vec<Reason>,
    /// Whose approval allows it.
    approver: Option<PublicKey>,
    /// Its short id, if that approval is a lasting one.
    lasting: Option<String>,
    /// Its ledger's.
    notes: Object,
    /// Guards that hold for as long as nobody's standing has changed.
    unchanged: Vec<Write>,
    /// The counters that have been read, and whether each exists.
    usage: BTreeMap<String, Option<i64>>,
    /// By counter, when the cost was rounded up.
    fractions: BTreeMap<String, Fraction>,
}

impl Ledger {
    /// The ledger of this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            engine: Arc::default(),
            saw_no_head: Arc::default(),
            authority: None,
            notes: Object::new(),
        }
    }

    /// Makes this the one ledger of the authority `key`, in which `checked` and `cleared` by that key hold.
    #[must_use]
    pub fn of_authority(self, key: PublicKey) -> Self {
        Self { authority: Some(key), ..self }
    }

    pub(crate) fn via(self, via: &Object) -> Self {
        Self { notes: self.notes.with("via", redact::arguments(via.iter())), ..self }
    }

    /// The same, logging an application's own labels.
    pub(crate) fn labelled(&self, labels: &BTreeMap<String, String>) -> Cow<'_, Self> {
        if labels.is_empty() {
            return Cow::Borrowed(self);
        }
        let labels: Object = labels.iter().map(|(name, text)| (&**name, Value::from(&**text))).collect();
        Cow::Owned(Self { notes: self.notes.clone().with("labels", labels), ..self.clone() })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The key of the row that holds a counter.
    pub fn counter_key(&self, counter: &str) -> String {
        key(&["count", &self.name, counter])
    }

    /// Decides `action` on what the store holds now. It changes nothing.
    pub async fn judge(&self, io: &Io, caller: &Caller, action: Action) -> Result<Judgement, Fault> {
        self.judge_fraction(io, caller, action, None).await
    }

    /// `fraction` is how many millionths of its last minor unit a cost uses, if it was rounded up.
    async fn judge_fraction(
        &self,
        io: &Io,
        caller: &Caller,
        action: Action,
        fraction: Option<u32>,
    ) -> Result<Judgement, Fault> {
        let caller = &*self.without_spent(io, caller, &action).await?;
        let mut request = caller.request(io.now(), action, Vec::new());
        let mut rows = Rows::default();
        if request.action.verb == Verb::Commit {
            rows.expect(counters(&self.engine.authorize(&request)?.report()).map(|counter| self.counter_key(counter)));
        }
        let (standing, unchanged) = self.standing_in(io, &mut rows, caller, &request.action).await?;
        request.standing = standing;
        request.now = io.now();
        let mut usage = BTreeMap::new();
        let mut fractions = BTreeMap::new();
        // Only a decision tells which counters matter, and their values may hand the decision to another grant.
        let (report, denials, approver, lasting) = loop {
            let decision = self.engine.authorize(&request)?;
            let report = decision.report();
            let unread: BTreeMap<_, _> = counters(&report)
                .filter(|&counter| !usage.contains_key(counter))
                .map(|counter| (self.counter_key(counter), counter))
                .collect();
            if unread.is_empty() {
                break (
                    report,
                    decision.denials(),
                    decision.approver(),
                    decision.lasting_approval().map(lasting::label),
                );
            }
            rows.fetch(io, unread.keys().cloned().collect()).await?;
            for (key, counter) in unread {
                let used = rows.get(&key).map(decode).transpose()?;
                usage.insert(counter.clone(), used);
                let is_money = report.limits.iter().any(|limit| limit.counter == *counter && limit.unit != "uses");
                if let Some(millionths) = fraction.filter(|_| is_money) {
                    fractions.insert(counter.clone(), Fraction::load(io, &self.name, counter, millionths).await?);
                }
            }
            let paid = |counter| i64::from(fractions.get(counter).is_some_and(Fraction::is_paid));
            let judged =
                |(counter, used): (_, &Option<i64>)| Some((String::clone(counter), ((*used)? - paid(counter)).max(0)));
            request = request.usage(usage.iter().filter_map(judged));
        };
        let grant = report.grant.as_ref().and_then(|answering| caller.grant_at(answering.index)).cloned();
        let notes = self.notes.clone();
        Ok(Judgement {
            report,
            action: request.action,
            grant,
            denials,
            approver,
            lasting,
            notes,
            unchanged,
            usage,
            fractions,
        })
    }

    /// The judgement that allows a read or a plan, and its grant. A denial is logged.
    pub(crate) async fn require(&self, io: &Io, caller: &Caller, action: Action) -> Result<(Judgement, Grant), Fault> {
        let judgement = self.judge(io, caller, action).await?;
        match judgement.grant.clone() {
            Some(grant) if judgement.report.decision == Verdict::Allow => Ok((judgement, grant)),
            _ => Err(self.refuse(io, &judgement, None).await),
        }
    }

    /// For each action, whether some permission of the caller covers it, whatever that permission's limits say.
    pub(crate) async fn covers(&self, io: &Io, caller: &Caller, actions: &[Action]) -> Result<Vec<bool>, Fault> {
        let mut covered = vec![false; actions.len()];
        for alone in caller.each_grant() {
            for (action, is_covered) in actions.iter().zip(&mut covered).filter(|(_, is_covered)| !**is_covered) {
                *is_covered = !self.judge(io, &alone, action.clone()).await?.denials.iter().any(rules_out);
            }
        }
        Ok(covered)
    }

    /// Whether an action that was allowed may be followed up, of which only the `outline` is known: its permission must
    /// stand, whatever its limits now say. A stop is an error, but payments off holds back only what `goes_on` acting.
    pub(crate) async fn allow_follow_up(
        &self,
        io: &Io,
        caller: &Caller,
        outline: Action,
        goes_on: bool,
    ) -> Result<bool, Fault> {
        let is_about_the_call = |reason: &Reason| {
            use Reason::{Args, Category, Cleared, Contact, Geo, Meter, MissingFact, Per, Resource, Risk, Spend};
            matches!(
                reason,
                Per | Spend | Meter | Risk | Cleared | Resource | Args | Contact | Category | Geo | MissingFact
            ) || *reason == Reason::PaymentsDisabled && !goes_on
        };
        let mut stopped = None;
        for alone in caller.each_grant() {
            let judgement = self.judge(io, &alone, outline.clone()).await?;
            if judgement.denials.iter().all(is_about_the_call) {
                return Ok(true);
            }
            stopped = stopped.or((!judgement.denials.iter().any(rules_out)).then_some(judgement));
        }
        match stopped {
            Some(judgement) => Err(self.refuse(io, &judgement, None).await),
            None => Ok(false),
        }
    }

    /// Logs a judgement that does not allow its action, and gives the reply to it. If the action is to commit
    /// `proposal`, the reply says what the person could approve.
    pub async fn refuse(&self, io: &Io, judgement: &Judgement, proposal: Option<&Proposal>) -> Fault {
        let entry = AuditEntry::of(&self.name, judgement, proposal.map(Proposal::summary), io.now());
        // A stranger has no log to fill, and a log that is down must not turn a refusal into something else.
        if let Some(Ok(entry)) = entry.map(|entry| entry.to_log()) {
            let _ = io.apply(Batch::default().logging(entry)).await;
        }
        let needed = judgement.report.approval.clone().zip(proposal);
        Fault {
            consent: needed
                .map(|(needed, proposal)| Consent::new(needed, proposal, judgement.action.call.clone()).into()),
            ..Fault::from(&judgement.report)
        }
    }

    /// Checks the replay of a commit for identity and scope, but not for money or risk: a retry must never turn into a
    /// request for approval.
    pub(crate) async fn allow_replay(&self, io: &Io, caller: &Caller, action: Action) -> Result<(), Fault> {
        let (mut standing, _) = self.standing(io, caller, &action).await?;
        for record in &mut standing {
            record.payments_disabled = false;
            record.unverified = false;
        }
        self.allow_counted(io, caller, action, standing).map(drop)
    }

    /// Checks a commit that is counted but may not have happened yet: not for money or risk, but every stop holds it back.
    pub async fn allow_resend(&self, io: &Io, caller: &Caller, action: Action) -> Result<(), Fault> {
        let (standing, _) = self.standing(io, caller, &action).await?;
        self.allow_counted(io, caller, action, standing).map(drop)
    }

    /// Takes over a run that is in doubt, in order to send it again. The service may know nothing of this store's stops,
    /// so a restriction holds it back too. `None` means that the store has moved on.
    pub(crate) async fn reopen(
        &self,
        io: &Io,
        caller: &Caller,
        action: Action,
        doubted: Running,
    ) -> Result<Option<(Running, Report)>, Fault> {
        let (standing, unchanged) = self.standing(io, caller, &action).await?;
        let report = self.allow_counted(io, caller, action, standing)?;
        if report.approval.as_ref().is_some_and(|needed| needed.waives.contains(Reason::Restricted.as_str())) {
            return Err(in_doubt());
        }
        Ok(doubted.take_over(io, unchanged).await?.map(|running| (running, report)))
    }

    fn allow_counted(
        &self,
        io: &Io,
        caller: &Caller,
        action: Action,
        standing: Vec<Standing>,
    ) -> Result<Report, Fault> {
        let request = caller.request(io.now(), action, standing);
        let decision = self.engine.authorize(&request)?;
        let is_about_money =
            |reason| matches!(reason, Reason::Per | Reason::Spend | Reason::Meter | Reason::Risk | Reason::Cleared);
        let report = decision.report();
        if decision.denials().into_iter().all(is_about_money) { Ok(report) } else { Err(Fault::from(&report)) }
    }

    async fn standing(&self, io: &Io, caller: &Caller, action: &Action) -> Result<(Vec<Standing>, Vec<Write>), Fault> {
        self.standing_in(io, &mut Rows::default(), caller, action).await
    }

    async fn standing_in(
        &self,
        io: &Io,
        rows: &mut Rows,
        caller: &Caller,
        action: &Action,
    ) -> Result<(Vec<Standing>, Vec<Write>), Fault> {
        let approvals = if action.hash.is_some() { caller.approvals(&self.engine) } else { Vec::new() };
        let approvers = Vec::from_iter(approvals.iter().map(Statement::issuer));
        let lasting = approvals.iter().filter(|approval| matches!(approval.claim(), Claim::Lasting(_)));
        let lasting = Vec::from_iter(lasting.map(|approval| String::from(approval.id())));
        let mut records = Vec::new();
        let mut unchanged = Vec::new();
        for principal in caller.principals() {
            let grants: Vec<_> = caller.grants().filter(|grant| grant.principal() == principal).collect();
            let services = &[&*action.service];
            let concerned =
                Concerned { principal, grants: &grants, approvers: &approvers, services, lasting: &lasting };
            let (mut record, guard) = concerned.load(io, rows, !self.saw_no_head.load(Ordering::Relaxed)).await?;
            self.saw_no_head.store(matches!(guard, Write::Check { expect: Expect::Absent, .. }), Ordering::Relaxed);
            caller.require_current(io, |grant| standing::is_revoked(grant, &record)).await?;
            record.by = self.authority;
            records.push(record);
            unchanged.push(guard);
        }
        Ok((records, unchanged))
    }
}

impl Caller {
    fn request(&self, now: i64, action: Action, standing: Vec<Standing>) -> Request {
        let mut request = Request::new(now, self.priced(action)).holder(self.agent()).usage([]);
        request.trust = self.principals();
        request.standing = standing;
        request.grants = self.grants().map(String::from).collect();
        request.statements = self.statements().into();
        request
    }
}

/// The counters that a decision names.
fn counters(report: &Report) -> impl Iterator<Item = &String> {
    report.limits.iter().map(|limit| &limit.counter).chain(report.charges.iter().map(|charge| &charge.counter))
}

/// Whether a denial holds for every call of the capability.
fn rules_out(reason: &Reason) -> bool {
    use Reason::{Approval, Capability, PermissionRevoked, Permit, Service, Verb};
    matches!(reason, Service | Verb | Capability | Permit | PermissionRevoked | Approval)
}
