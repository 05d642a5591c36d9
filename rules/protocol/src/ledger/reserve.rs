//! Judging an action and reserving its charges: the one step by which anything comes to be counted.

use parley_protocol_core::json::Value;
use parley_protocol_core::terms::{first_authority, is_plain_v1};
use parley_protocol_core::{Action, Block, Charge, Grant, Money, Reason, Verdict};

use super::run::{LEASE_SECONDS, Run, new_attempt};
use super::twins::Twins;
use super::{AuditEntry, Caller, Fraction, Judgement, Ledger, Prior, Running};
use crate::store::{Batch, Write, key};
use crate::{ErrorCode, Fault, Io, notify};

/// A meter's name leaves out its offset, so another grant may still be counting in it after this one's window ends.
const COUNTER_GRACE: i64 = 2 * 86_400;
/// The most counters that a grant and all that is delegated from it may create in one ledger.
const MAX_COUNTERS: i64 = 100_000;

/// What is about to run.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// Unique in its ledger: a second job with this id does not run.
    pub id: String,
    /// What it does, in a line.
    pub summary: String,
    /// How long it may take before it is in doubt.
    pub span: Span,
    /// That its cost was rounded up, and uses only this many millionths of the last minor unit.
    pub fraction: Option<u32>,
    /// For an undo, the hash and the cost of the commit.
    pub undoes: Option<(String, Option<Money>)>,
    /// What its owner needs in order to answer a replay, should the outcome be lost.
    pub record: Value,
    /// The key of a further row, which will hold `id`.
    pub alias: Option<String>,
    /// The time from which no job can have this id again, if there is one. Only then may its run ever be forgotten.
    pub expires: Option<i64>,
    /// More writes for the reservation's batch.
    pub writes: Vec<Write>,
}

/// How long a job may take before it is in doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Span {
    /// For as long as its lease is [renewed](Running::renew).
    #[default]
    Renewed,
    /// This many seconds.
    Fixed(u32),
    /// It is over once it is counted, and the log gets this note.
    Instant(&'static str),
}

/// What came of judging a job and reserving for it.
#[derive(Debug)]
#[must_use]
#[allow(clippy::large_enum_variant, reason = "it is matched at once, never kept")]
pub enum Reservation {
    /// It is allowed, and counted.
    Reserved(Judgement, Running),
    /// It is not allowed. [`Ledger::refuse`] logs that.
    Refused(Judgement),
    /// A job with its id has begun, and may be what has filled its budget.
    Seen(Prior),
    /// A control, other charges or a guard of the job's own has moved the store on: try again.
    Moved,
}

impl Ledger {
    /// Judges `action`, and reserves its charges in one step with checking them.
    pub async fn reserve(
        &self,
        io: &Io,
        caller: &Caller,
        mut action: Action,
        mut job: Job,
    ) -> Result<Reservation, Fault> {
        let twins = Twins::of(self, caller, &action, &job.summary).filter(|_| !matches!(job.span, Span::Instant(_)));
        let doubted = if let Some(twins) = &twins { twins.in_doubt(io, &job.id).await? } else { None };
        action.in_doubt |= doubted.is_some();
        let judgement = self.judge_fraction(io, caller, action, job.fraction).await?;

        let id = job.id.clone();
        let is_allowed = judgement.report.decision == Verdict::Allow;
        if let Some(grant) = judgement.grant.as_ref().filter(|_| is_allowed) {
            let mut run = self.run_of(io, &judgement, grant, &mut job)?;
            run.inherited_key = doubted.map(|twin| twin.idempotency_key);
            if let Some(twins) = twins {
                let listed = twins.list(&id, run.idempotency_key(), io.now())?;
                run.twin = listed.key().map(Into::into);
                job.writes.push(listed);
            }
            let running = Running::new(run, io.now())?;
            if self.begin(io, &judgement, grant, &running, job).await? {
                notify::budgets(io, grant, &judgement.report).await;
                return Ok(Reservation::Reserved(judgement, running));
            }
        }
        Ok(match self.prior(io, &id).await? {
            Prior::Never if is_allowed => Reservation::Moved,
            Prior::Never => Reservation::Refused(judgement),
            prior => Reservation::Seen(prior),
        })
    }

    /// How [`reserve`](Self::reserve) would judge it. This changes nothing.
    pub(crate) async fn foresee(
        &self,
        io: &Io,
        caller: &Caller,
        mut action: Action,
        job: &Job,
    ) -> Result<Judgement, Fault> {
        action.in_doubt |= self.is_repeat(io, caller, &action, &job.summary, &job.id).await?;
        let judgement = self.judge_fraction(io, caller, action, job.fraction).await?;
        // A clearance counts even if it is unused, so none is fetched, and the other limits are judged without it.
        match judgement.grant.as_ref().and_then(first_authority).filter(|_| judgement.denials == [Reason::Cleared]) {
            Some(key) => {
                self.clone().of_authority(key).judge_fraction(io, caller, judgement.action, job.fraction).await
            }
            None => Ok(judgement),
        }
    }

    /// Whether [`reserve`](Self::reserve) would find the same action in doubt, other than as the run `id`.
    pub(crate) async fn is_repeat(
        &self,
        io: &Io,
        caller: &Caller,
        action: &Action,
        summary: &str,
        id: &str,
    ) -> Result<bool, Fault> {
        let Some(twins) = Twins::of(self, caller, action, summary) else { return Ok(false) };
        Ok(twins.in_doubt(io, id).await?.is_some())
    }

    fn run_of(&self, io: &Io, judgement: &Judgement, grant: &Grant, job: &mut Job) -> Result<Run, Fault> {
        let allowed = AuditEntry::of(&self.name, judgement, Some(&job.summary), io.now());
        let mut allowed = allowed.ok_or_else(|| Fault::from(&judgement.report))?;
        if let Some((hash, cost)) = job.undoes.take() {
            allowed.hash = Some(hash);
            allowed.refund = cost;
        }
        let refund = |charge: &Charge| {
            let fraction = judgement.fractions.get(&charge.counter);
            let whole = (self.counter_key(&charge.counter), charge.amount - i64::from(fraction.is_some()));
            [whole].into_iter().chain(fraction.map(Fraction::refund))
        };
        // A release must find the run for as long as a counter holds any of it, and so must its alias.
        let expires = job.expires.filter(|_| job.alias.is_none());
        let mut counted = judgement.report.charges.iter().filter(|charge| charge.amount != 0);
        let matters_until =
            expires.and_then(|expires| counted.try_fold(expires, |latest, charge| Some(latest.max(charge.until?))));
        Ok(Run {
            ledger: self.name.clone(),
            id: job.id.clone(),
            attempt: new_attempt(io),
            done: matches!(job.span, Span::Instant(_)),
            allowed,
            holders: grant.blocks().map(Block::holder).collect(),
            plain_v1: is_plain_v1(grant),
            charges: judgement.report.charges.iter().flat_map(refund).collect(),
            alias: job.alias.take(),
            twin: None,
            inherited_key: None,
            matters_until,
            record: std::mem::take(&mut job.record),
        })
    }

    /// Applies the reservation's one batch, and says whether its guards held.
    async fn begin(
        &self,
        io: &Io,
        judgement: &Judgement,
        grant: &Grant,
        running: &Running,
        job: Job,
    ) -> Result<bool, Fault> {
        let mut writes = [job.writes, judgement.unchanged.clone(), running.insertion()].concat();
        let mut log = vec![running.run.allowed.to_log()?];
        match job.span {
            Span::Renewed => writes.push(running.lease(io.now() + LEASE_SECONDS)),
            Span::Fixed(seconds) => writes.push(running.lease(io.now() + i64::from(seconds))),
            Span::Instant(note) => log.push(running.entry("done", Some(note), io)?),
        }

        let charges = &judgement.report.charges;
        for charge in charges {
            let fraction = judgement.fractions.get(&charge.counter);
            let amount = charge.amount - i64::from(fraction.is_some_and(Fraction::is_paid));
            let until = charge.until.map(|until| until + COUNTER_GRACE);
            writes.push(Write::Add { key: self.counter_key(&charge.counter), amount, max: charge.max, until });
            writes.extend(fraction.map(|fraction| fraction.write(until)));
        }

        let is_new = |counter: &String| judgement.usage.get(counter).is_some_and(Option::is_none);
        let new_counters = charges.iter().filter(|charge| is_new(&charge.counter)).count() as i64;
        let quota = key(&["counters", &self.name, grant.id()]);
        if new_counters > 0 {
            writes.push(Write::Add { key: quota.clone(), amount: new_counters, max: Some(MAX_COUNTERS), until: None });
        }
        if io.apply(Batch { writes, log }).await? {
            return Ok(true);
        }
        if new_counters > 0 && io.load::<i64>(&quota).await?.is_some_and(|made| made + new_counters > MAX_COUNTERS) {
            return Err(
                ErrorCode::Limit.because("this grant has made too many counters; the person must issue a new one")
            );
        }
        Ok(false)
    }
}
