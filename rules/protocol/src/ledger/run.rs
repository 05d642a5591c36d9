//! One run of one action: reserve, act under a lease, record.
//!
//! A run's row exists from its reservation on, so nothing runs twice. Its lease is a second row, renewed while it acts
//! and removed when it ends. A lease that has lapsed means that nobody knows whether the action happened.

use std::collections::BTreeMap;

use parley_protocol_core::json::Value;
use parley_protocol_core::{PublicKey, Verb};
use serde::{Deserialize, Serialize};

use super::{AuditEntry, Ledger, heirs};
use crate::store::{Batch, Expect, Keep, LogEntry, Write, decode, encode, key};
use crate::{Answer, ErrorCode, Fault, Io, notify};

pub(super) const LEASE_SECONDS: i64 = 10;
const RENEW_SECONDS: i64 = 3;
/// How long a run that has happened is kept once it no longer matters. The log keeps what it did.
const KEPT_SECONDS: i64 = 35 * 86_400;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Run {
    pub(super) ledger: String,
    pub(super) id: String,
    /// Tells this run from a later one with the same id.
    pub(crate) attempt: String,
    pub(crate) done: bool,
    pub(crate) allowed: AuditEntry,
    /// The keys down the grant's chain.
    pub(crate) holders: Vec<PublicKey>,
    pub(crate) plain_v1: bool,
    /// Counters' keys, and what a release subtracts from each.
    pub(super) charges: Vec<(String, i64)>,
    pub(super) alias: Option<String>,
    /// The key of the row that lists it among the runs of the same action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) twin: Option<String>,
    /// The idempotency key of the run in doubt that it repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) inherited_key: Option<String>,
    /// The time from which its id cannot come again and no budget counts it, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) matters_until: Option<i64>,
    #[serde(default)]
    pub(crate) record: Value,
}

impl Run {
    pub(crate) fn idempotency_key(&self) -> &str {
        self.inherited_key.as_ref().unwrap_or(&self.attempt)
    }

    /// How long to keep it once it has happened.
    fn keep(&self, now: i64) -> Keep {
        self.matters_until.map_or(Keep::Indefinitely, |until| Keep::Until(until.max(now) + KEPT_SECONDS))
    }
}

/// A run whose charges are reserved. If it is dropped before it has ended, it is in doubt.
#[derive(Clone, Debug)]
#[must_use]
pub struct Running {
    pub(crate) run: Run,
    /// Its row, as written.
    row: String,
    renewed: i64,
    /// Whether we run it. If so, nobody else may ever know how it ended.
    is_ours: bool,
}

/// What the store knows of a run.
#[derive(Debug)]
pub enum Prior {
    /// It has not begun, or has been released.
    Never,
    /// It has happened.
    Done(Running),
    /// Its lease holds.
    Active(Running),
    /// Its lease has lapsed.
    InDoubt(Running),
}

/// How a handler ended.
pub(crate) enum Ended {
    Returned(Value),
    Refused(Fault),
    Unknown(String),
}

impl Ledger {
    /// Gives back the charges of the run `id`, which has ended and turned out to have had no effect.
    pub async fn release(&self, io: &Io, id: &str, why: &str) -> Result<(), Fault> {
        match self.prior(io, id).await? {
            Prior::Done(run) | Prior::InDoubt(run) => run.release(io, why).await,
            Prior::Active(_) => Err(ErrorCode::Conflict.because("this action is still running")),
            Prior::Never => Err(ErrorCode::NotFound.because("nothing is counted for this action")),
        }
    }

    /// Logs, once, that a service has undone the run `id`. A service with a store of its own leaves no other trace here.
    pub(crate) async fn note_undo(&self, io: &Io, id: &str) -> Result<(), Fault> {
        let Prior::Done(done) = self.prior(io, id).await? else { return Ok(()) };
        let mut entry = done.run.allowed.then("done", None, io.now());
        entry.verb = Some(Verb::Undo.as_str().into());
        entry.refund = entry.cost.take();
        entry.approved_by = None;
        let noted = Write::insert(done.key("undone"), io.now().to_string(), Keep::Indefinitely);
        io.apply(Batch::from([noted]).logging(entry.to_log()?)).await.map(drop)
    }

    pub(crate) async fn prior(&self, io: &Io, id: &str) -> Result<Prior, Fault> {
        prior(io, &key(&["run", &self.name, id]), &key(&["lease", &self.name, id])).await
    }

    /// The same, with the value of one more row from the same read.
    pub(crate) async fn prior_and(&self, io: &Io, id: &str, other: &str) -> Result<(Prior, Option<String>), Fault> {
        let [run_key, lease_key] = ["run", "lease"].map(|table| key(&[table, &self.name, id]));
        let [row, lease, other] = io.get([&run_key, &lease_key, other]).await?;
        Ok((Prior::of(row, lease, io.now())?, other))
    }

    /// What [`prior`](Self::prior) gives once the run is no longer active: a duplicate waits for the first one's result.
    pub(crate) async fn outcome(&self, io: &Io, id: &str) -> Result<Prior, Fault> {
        self.outcome_by(io, id, i64::MAX).await
    }

    pub(super) async fn outcome_by(&self, io: &Io, id: &str, deadline: i64) -> Result<Prior, Fault> {
        let mut pause_ms = 5;
        loop {
            match self.prior(io, id).await? {
                Prior::Active(_) if io.now() < deadline => io.sleep(pause_ms).await,
                settled => return Ok(settled),
            }
            pause_ms = (pause_ms * 2).min(250);
        }
    }
}

/// The id of a proposal's run in an agent's ledger, which serves many services.
pub(crate) fn run_id(service: &str, hash: &str) -> String {
    key(&[service, hash])
}

pub(super) fn new_attempt(io: &Io) -> String {
    io.random_id("", 12)
}

pub(super) async fn prior(io: &Io, run_key: &str, lease_key: &str) -> Result<Prior, Fault> {
    let [row, lease] = io.get([run_key, lease_key]).await?;
    Prior::of(row, lease, io.now())
}

impl Prior {
    fn of(row: Option<String>, lease: Option<String>, now: i64) -> Result<Self, Fault> {
        let Some(row) = row else { return Ok(Self::Never) };
        let running = Running { run: decode(&row)?, row, renewed: 0, is_ours: false };
        Ok(match lease.as_deref().map(decode::<i64>).transpose()? {
            _ if running.run.done => Self::Done(running),
            Some(until) if now < until => Self::Active(running),
            _ => Self::InDoubt(running),
        })
    }
}

impl Running {
    pub(super) fn new(run: Run, now: i64) -> Result<Self, Fault> {
        Ok(Self { row: encode(&run)?, run, renewed: now, is_ours: true })
    }

    /// The run whose [`row`](Self::row) this is. Nothing can be done with one that is not in the store as it is here.
    pub(crate) fn from_row(row: &str, now: i64) -> Option<Self> {
        Some(Self { run: decode(row).ok()?, row: row.into(), renewed: now, is_ours: true })
    }

    pub(crate) fn row(&self) -> &str {
        &self.row
    }

    pub(super) fn insertion(&self) -> Vec<Write> {
        let keep = if self.run.done { self.run.keep(self.renewed) } else { Keep::Indefinitely };
        let alias = self.run.alias.clone().map(|alias| Write::insert(alias, self.run.id.clone(), Keep::Indefinitely));
        [Write::insert(self.key("run"), self.row.clone(), keep)].into_iter().chain(alias).collect()
    }

    /// Makes this a new attempt under a new lease, so that nobody who knew only the old one can end it.
    pub(super) async fn take_over(self, io: &Io, mut guards: Vec<Write>) -> Result<Option<Self>, Fault> {
        let expect = self.as_written();
        let taken = Self::new(Run { attempt: new_attempt(io), ..self.run }, io.now())?;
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
        self.finish_with(io, record, note, None).await
    }

    /// The same, with one more write.
    pub(crate) async fn finish_with(
        &self,
        io: &Io,
        record: Value,
        note: Option<&str>,
        also: Option<Write>,
    ) -> Result<(), Fault> {
        let value = encode(&Run { done: true, twin: None, record, ..self.run.clone() })?;
        let done = Write::Put {
            key: self.key("run"),
            value: value.clone(),
            keep: self.run.keep(io.now()),
            expect: self.as_written(),
        };
        self.end(io, [done].into_iter().chain(also).collect(), self.entry("done", note, io)?, Some(value)).await
    }

    /// Records that the action certainly did not happen, and gives its charges back. It may then be tried again.
    pub async fn release(&self, io: &Io, why: &str) -> Result<(), Fault> {
        loop {
            let mut writes = vec![Write::Delete { key: self.key("run"), expect: self.as_written() }];
            writes.extend(self.run.alias.clone().map(Write::delete));
            writes.extend(self.refunds(io).await);
            match self.end(io, writes, self.entry("released", Some(why), io)?, None).await {
                // Then a new grant has copied a counter meanwhile.
                Err(fault) if fault == settled_meanwhile() && self.is_as_written(io).await => {}
                ended => return ended,
            }
        }
    }

    async fn refunds(&self, io: &Io) -> Vec<Write> {
        let mut by_key = BTreeMap::new();
        for (key, amount) in self.run.charges.iter().cloned() {
            // A store that is down must not lose the release, and a copy that is missed only counts too much.
            let copies = heirs::refund(io, &key, amount).await.unwrap_or_default();
            let own = Write::Add { key, amount: -amount, max: None, until: Some(0) };
            by_key.extend(copies.into_iter().chain([own]).map(|write| (write.key().map(String::from), write)));
        }
        by_key.into_values().collect()
    }

    async fn is_as_written(&self, io: &Io) -> bool {
        io.get([&self.key("run")]).await.is_ok_and(|[row]| row.as_ref() == Some(&self.row))
    }

    /// Leaves it counted, with another record and a lease that nobody need renew, for someone to take over.
    pub(crate) async fn set_aside(&self, io: &Io, record: Value, until: i64) -> Result<(), Fault> {
        let value = encode(&Run { record, ..self.run.clone() })?;
        let run = Write::Put { key: self.key("run"), value, keep: Keep::Indefinitely, expect: self.as_written() };
        io.apply([run, self.lease(until)]).await?.then_some(()).ok_or_else(settled_meanwhile)
    }

    /// Says now, rather than when the lease lapses, that the outcome is unknown.
    pub async fn doubt(&self, io: &Io, why: &str) {
        if let Ok(entry) = self.entry("in_doubt", Some(why), io)
            && io.apply(Batch::from([self.unchanged(), self.lease(0)]).logging(entry)).await == Ok(true)
        {
            notify::doubt(io, &self.run.allowed).await;
        }
    }

    /// Applies the batch that ends this run, after which its row is `ended`. What only we know is kept until the store
    /// takes it.
    async fn end(&self, io: &Io, mut writes: Vec<Write>, entry: LogEntry, ended: Option<String>) -> Result<(), Fault> {
        writes.extend([self.key("lease")].into_iter().chain(self.run.twin.clone()).map(Write::delete));
        let batch = Batch::from(writes).logging(entry);
        let mut pause_ms = 50;
        loop {
            let has_ended = match io.apply(batch.clone()).await {
                // An earlier try may have been applied although it seemed to fail.
                Ok(false) => io.get([&self.key("run")]).await.map(|[row]| row == ended),
                applied => applied,
            };
            match has_ended {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(settled_meanwhile()),
                Err(_) if self.is_ours => io.sleep(pause_ms).await,
                Err(fault) => return Err(fault),
            }
            pause_ms = (pause_ms * 2).min(1000);
        }
    }

    fn key(&self, table: &str) -> String {
        key(&[table, &self.run.ledger, &self.run.id])
    }

    pub(super) fn lease(&self, until: i64) -> Write {
        Write::put(self.key("lease"), until.to_string(), Keep::Indefinitely)
    }

    fn as_written(&self) -> Expect {
        Expect::Equals(self.row.clone())
    }

    fn unchanged(&self) -> Write {
        Write::Check { key: self.key("run"), expect: self.as_written() }
    }

    pub(super) fn entry(&self, event: &str, message: Option<&str>, io: &Io) -> Result<LogEntry, Fault> {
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

fn settled_meanwhile() -> Fault {
    ErrorCode::Conflict.because("someone else settled this commit meanwhile")
}

pub(crate) fn in_doubt() -> Fault {
    ErrorCode::Unavailable.because(
        "this is in doubt: it may or may not have happened. It stays counted and will not be run again until the operator settles it",
    )
}
