//! One run of one action: reserve, act under a lease, record.
//!
//! A run's row exists from its reservation on, so nothing runs twice. Its lease is a second row, renewed while it acts
//! and removed when it ends. A lease that has lapsed means that nobody knows whether the action happened.

use parley_protocol_core::json::Value;
use parley_protocol_core::terms::is_plain_v1;
use parley_protocol_core::{Block, Charge, PublicKey, Verdict};
use serde::{Deserialize, Serialize};

use super::{AuditEntry, Fraction, Judgement, Ledger};
use crate::store::{Batch, Expect, Keep, Write, decode, encode, key};
use crate::{Answer, ErrorCode, Fault, Io};

const LEASE_SECONDS: i64 = 10;
const RENEW_SECONDS: i64 = 3;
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
    /// What its owner needs in order to answer a replay, should the outcome be lost.
    pub record: Value,
    /// The key of a further row, which will hold `id`.
    pub alias: Option<String>,
    /// More writes for the reservation's batch.
    pub writes: Vec<Write>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Run {
    pub(super) ledger: String,
    pub(super) id: String,
    /// Tells this run from a later one with the same id.
    pub(super) attempt: String,
    pub(super) done: bool,
    pub(crate) allowed: AuditEntry,
    /// The keys down the grant's chain.
    pub(crate) holders: Vec<PublicKey>,
    pub(crate) plain_v1: bool,
    /// Counters' keys, and what a release subtracts from each.
    charges: Vec<(String, i64)>,
    alias: Option<String>,
    #[serde(default)]
    pub(crate) record: Value,
}

/// A run whose charges are reserved. If it is dropped before it has ended, it is in doubt.
#[derive(Clone, Debug)]
#[must_use]
pub struct Running {
    pub(crate) run: Run,
    /// Its row, as written.
    row: String,
    renewed: i64,
}

/// What the store knows of a run.
pub(crate) enum Prior {
    Never,
    Done(Running),
    Active(Running),
    InDoubt(Running),
}

/// How a handler ended.
pub(crate) enum Ended {
    Returned(Value),
    Refused(Fault),
    Unknown(String),
}

impl Ledger {
    /// Reserves the charges of a judgement that allows its action, in one step with checking them. `None` means that
    /// the store has moved on, by a run of the same id, a control or other charges: look and judge again.
    pub async fn reserve(&self, io: &Io, judgement: &Judgement, job: Job) -> Result<Option<Running>, Fault> {
        self.begin(io, judgement, job, None).await
    }

    /// The same for a job that is over once it is counted, and so can never be in doubt. It says whether it was counted.
    pub async fn count(&self, io: &Io, judgement: &Judgement, job: Job, note: &str) -> Result<bool, Fault> {
        Ok(self.begin(io, judgement, job, Some(note)).await?.is_some())
    }

    async fn begin(
        &self,
        io: &Io,
        judgement: &Judgement,
        job: Job,
        done: Option<&str>,
    ) -> Result<Option<Running>, Fault> {
        let allowed = AuditEntry::of(&self.name, judgement, Some(&job.summary), io.now());
        let (Verdict::Allow, Some(grant), Some(allowed)) = (judgement.report.decision, &judgement.grant, allowed)
        else {
            return Err(Fault::from(&judgement.report));
        };
        let charges = &judgement.report.charges;
        let fraction = |charge: &Charge| judgement.fractions.get(&charge.counter);
        let refunds = charges.iter().flat_map(|charge| {
            let whole = (self.counter_key(&charge.counter), charge.amount - i64::from(fraction(charge).is_some()));
            [whole].into_iter().chain(fraction(charge).map(Fraction::refund))
        });
        let run = Run {
            ledger: self.name.clone(),
            id: job.id,
            attempt: new_attempt(io),
            done: done.is_some(),
            allowed,
            holders: grant.blocks().map(Block::holder).collect(),
            plain_v1: is_plain_v1(grant),
            charges: refunds.collect(),
            alias: job.alias,
            record: job.record,
        };
        let running = Running { row: encode(&run)?, run, renewed: io.now() };

        let mut writes = [job.writes, judgement.unchanged.clone()].concat();
        writes.push(Write::insert(running.key("run"), running.row.clone(), Keep::Indefinitely));
        let mut log = vec![running.run.allowed.to_log()?];
        match done {
            Some(note) => log.push(running.entry("done", Some(note), io)?),
            None => writes.push(running.lease(io.now() + LEASE_SECONDS)),
        }
        writes.extend(
            running.run.alias.clone().map(|alias| Write::insert(alias, running.run.id.clone(), Keep::Indefinitely)),
        );
        for charge in charges {
            let amount = charge.amount - i64::from(fraction(charge).is_some_and(Fraction::is_paid));
            let until = charge.until.map(|until| until + COUNTER_GRACE);
            writes.push(Write::Add { key: self.counter_key(&charge.counter), amount, max: charge.max, until });
            writes.extend(fraction(charge).map(|fraction| fraction.write(until)));
        }
        let is_new = |counter: &String| judgement.usage.get(counter).is_some_and(Option::is_none);
        let new_counters = charges.iter().filter(|charge| is_new(&charge.counter)).count() as i64;
        let quota = key(&["counters", &self.name, grant.id()]);
        if new_counters > 0 {
            writes.push(Write::Add { key: quota.clone(), amount: new_counters, max: Some(MAX_COUNTERS), until: None });
        }
        if io.apply(Batch { writes, log }).await? {
            return Ok(Some(running));
        }
        if new_counters > 0 && io.load::<i64>(&quota).await?.is_some_and(|made| made + new_counters > MAX_COUNTERS) {
            return Err(
                ErrorCode::Limit.because("this grant has made too many counters; the person must issue a new one")
            );
        }
        Ok(None)
    }

    /// Gives back the charges of the run `id`, which has ended and turned out to have had no effect.
    pub async fn release(&self, io: &Io, id: &str, why: &str) -> Result<(), Fault> {
        match self.prior(io, id).await? {
            Prior::Done(run) | Prior::InDoubt(run) => run.release(io, why).await,
            Prior::Active(_) => Err(ErrorCode::Conflict.because("this action is still running")),
            Prior::Never => Err(ErrorCode::NotFound.because("nothing is counted for this action")),
        }
    }

    pub(crate) async fn prior(&self, io: &Io, id: &str) -> Result<Prior, Fault> {
        prior(io, &key(&["run", &self.name, id]), &key(&["lease", &self.name, id])).await
    }

    /// The same, once the run is no longer active: a duplicate waits for the first one's result.
    pub(crate) async fn outcome(&self, io: &Io, id: &str) -> Result<Prior, Fault> {
        let mut pause_ms = 5;
        loop {
            match self.prior(io, id).await? {
                Prior::Active(_) => io.sleep(pause_ms).await,
                settled => return Ok(settled),
            }
            pause_ms = (pause_ms * 2).min(250);
        }
    }
}

fn new_attempt(io: &Io) -> String {
    io.random_id("", 12)
}

pub(super) async fn prior(io: &Io, run_key: &str, lease_key: &str) -> Result<Prior, Fault> {
    let [Some(row), lease] = io.get([run_key, lease_key]).await? else { return Ok(Prior::Never) };
    let running = Running { run: decode(&row)?, row, renewed: 0 };
    Ok(match lease.as_deref().map(decode::<i64>).transpose()? {
        _ if running.run.done => Prior::Done(running),
        Some(until) if io.now() < until => Prior::Active(running),
        _ => Prior::InDoubt(running),
    })
}

impl Running {
    /// Makes this a new attempt under a new lease, so that nobody who knew only the old one can end it.
    pub(super) async fn take_over(self, io: &Io, mut guards: Vec<Write>) -> Result<Option<Self>, Fault> {
        let expect = self.as_written();
        let run = Run { attempt: new_attempt(io), ..self.run };
        let taken = Self { row: encode(&run)?, run, renewed: io.now() };
        guards.push(Write::Put { key: taken.key("run"), value: taken.row.clone(), keep: Keep::Indefinitely, expect });
        guards.push(taken.lease(io.now() + LEASE_SECONDS));
        Ok(io.apply(guards).await?.then_some(taken))
    }

    /// Keeps the lease while the action goes on. Call it at least once a second.
    pub async fn renew(&mut self, io: &Io) {
        if io.now() >= self.renewed + RENEW_SECONDS {
            self.renewed = io.now();
            // If this fails the lease lapses, and others see a doubt that `finish` can still clear up.
            let _ = io.apply([self.unchanged(), self.lease(io.now() + LEASE_SECONDS)]).await;
        }
    }

    /// Records that the action happened. Until this has succeeded, nobody may be told so.
    pub async fn finish(&self, io: &Io, record: Value, note: Option<&str>) -> Result<(), Fault> {
        let value = encode(&Run { done: true, record, ..self.run.clone() })?;
        let done = Write::Put {
            key: self.key("run"),
            value: value.clone(),
            keep: Keep::Indefinitely,
            expect: self.as_written(),
        };
        let batch = Batch::from([done, Write::delete(self.key("lease"))]).logging(self.entry("done", note, io)?);
        self.insist(io, batch, Some(value)).await
    }

    /// Records that the action certainly did not happen, and gives its charges back. It may then be tried again.
    pub async fn release(&self, io: &Io, why: &str) -> Result<(), Fault> {
        let mut writes =
            vec![Write::Delete { key: self.key("run"), expect: self.as_written() }, Write::delete(self.key("lease"))];
        writes.extend(self.run.alias.clone().map(Write::delete));
        let refunds = self.run.charges.iter().cloned();
        writes.extend(refunds.map(|(key, amount)| Write::Add { key, amount: -amount, max: None, until: Some(0) }));
        self.insist(io, Batch::from(writes).logging(self.entry("released", Some(why), io)?), None).await
    }

    /// Says now, rather than when the lease lapses, that the outcome is unknown.
    pub async fn doubt(&self, io: &Io, why: &str) {
        if let Ok(entry) = self.entry("in_doubt", Some(why), io) {
            let _ = io.apply(Batch::from([self.unchanged(), self.lease(0)]).logging(entry)).await;
        }
    }

    /// Applies the batch that ends this run, after which its row is `ended`. The action is over, so it is worth
    /// waiting a few seconds for a store that is down.
    async fn insist(&self, io: &Io, batch: Batch, ended: Option<String>) -> Result<(), Fault> {
        for pause_ms in [50, 200, 750, 2000, 0] {
            let has_ended = match io.apply(batch.clone()).await {
                // An earlier try may have been applied although it seemed to fail.
                Ok(false) => io.get([&self.key("run")]).await.map(|[row]| row == ended),
                applied => applied,
            };
            match has_ended {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(ErrorCode::Conflict.because("someone else settled this commit meanwhile")),
                Err(_) => io.sleep(pause_ms).await,
            }
        }
        Err(in_doubt())
    }

    fn key(&self, table: &str) -> String {
        key(&[table, &self.run.ledger, &self.run.id])
    }

    fn lease(&self, until: i64) -> Write {
        Write::put(self.key("lease"), until.to_string(), Keep::Indefinitely)
    }

    fn as_written(&self) -> Expect {
        Expect::Equals(self.row.clone())
    }

    fn unchanged(&self) -> Write {
        Write::Check { key: self.key("run"), expect: self.as_written() }
    }

    fn entry(&self, event: &str, message: Option<&str>, io: &Io) -> Result<crate::store::LogEntry, Fault> {
        self.run.allowed.then(event, message, io.now()).to_log()
    }
}

impl Ended {
    /// How the activity ended, if this is its last news.
    pub(crate) fn from_answer(answer: Answer) -> Option<Self> {
        match answer {
            Answer::Returned(value) => Some(Self::Returned(value)),
            Answer::Refused(fault) => Some(Self::Refused(fault)),
            Answer::Failed(why) => Some(Self::Unknown(why)),
            _ => None,
        }
    }
}

pub(crate) fn in_doubt() -> Fault {
    ErrorCode::Unavailable.because(
        "this is in doubt: it may or may not have happened. It stays counted and will not be run again until the operator settles it",
    )
}
