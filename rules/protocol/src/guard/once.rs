//! Idempotency keys. A key is a further name of its deed's run, so the two are made, and released, together.

use std::collections::BTreeSet;

use parley_protocol_core::json::{Object, Value};
use serde::{Deserialize, Serialize};

use super::{Deed, Guard, Guarded};
use crate::approval::WAITING_SECONDS;
use crate::inbox::{Entry, entry_key};
use crate::ledger::{Caller, Ledger, Prior, Running, in_doubt};
use crate::limits::{MAX_FRAME_BYTES, is_too_deep};
use crate::store::{Keep, Read, Write, decode, encode, key};
use crate::{Agent, Consent, ErrorCode, Fault, Fix, Io, Pending, digest};

/// How long a result is kept, in seconds. Its key lasts for ever.
const RESULT_SECONDS: i64 = 30 * 86_400;
/// How long a repeat waits for the first to end, in seconds.
const PATIENCE: i64 = 30;
/// In a run's record: the digest of its deed, and that it waits for the same key to go on with it.
const CALL: &str = "call";
const SUSPENDED: &str = "suspended";

/// The first outcome of an idempotency key.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Replayed {
    /// What the action returned.
    pub result: Value,
}

/// One agent's key, with the deed that it has come with.
pub(super) struct Once {
    alias: String,
    call: String,
    id: String,
    is_derived: bool,
}

/// What a key has done so far.
pub(super) enum Earlier {
    Nothing,
    Ran(Box<Guarded>),
    Suspended(Box<Running>),
}

/// The request that a keyed deed first filed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Asked {
    pub(crate) id: String,
    /// The limits that the person was then shown.
    pub(crate) waives: Option<BTreeSet<String>>,
}

impl Once {
    /// A read has no effect to repeat.
    pub(super) fn of(ledger: &Ledger, agent: &Agent, deed: &Deed) -> Result<Option<Self>, Fault> {
        let Some(given) = deed.idempotency_key.as_ref().filter(|_| deed.plan.is_some()) else { return Ok(None) };
        let alias = key(&["once", ledger.name(), &digest(&format!("{} {given}", agent.public_key()))]);
        let call = deed.digest()?;
        Ok(Some(Self { id: digest(&format!("{alias} {call}")), alias, call, is_derived: deed.is_key_derived }))
    }

    /// The key of the row that names its run.
    pub(super) fn alias(&self) -> &str {
        &self.alias
    }

    /// What stands for the key and the deed together.
    pub(super) fn id(&self) -> &str {
        &self.id
    }

    pub(super) fn record(&self) -> Object {
        Object::new().with(CALL, &*self.call)
    }

    pub(super) async fn earlier(&self, io: &Io, ledger: &Ledger) -> Result<Earlier, Fault> {
        let deadline = io.now() + PATIENCE;
        let mut pause_ms = 5;
        loop {
            let [Some(id)] = io.get([&self.alias]).await? else { return Ok(Earlier::Nothing) };
            match ledger.prior(io, &id).await? {
                Prior::Never => return Ok(Earlier::Nothing),
                Prior::Done(run) | Prior::Active(run) | Prior::InDoubt(run) if !self.is_for(&run) => {
                    return Err(self.conflict());
                }
                Prior::Done(done) => return Ok(Earlier::Ran(replay(io, done).await?.into())),
                Prior::Active(mut run) | Prior::InDoubt(mut run) if run.run.record.get(SUSPENDED).is_some() => {
                    run.run.record = self.record().into();
                    return Ok(Earlier::Suspended(run.into()));
                }
                Prior::InDoubt(_) => return Err(in_doubt()),
                Prior::Active(_) if io.now() < deadline => io.sleep(pause_ms).await,
                Prior::Active(_) => {
                    return Err(ErrorCode::Unavailable.because("the same call is still running").retry_in(10));
                }
            }
            pause_ms = (pause_ms * 2).min(250);
        }
    }

    /// Remembers the request, unless the deed has filed one before.
    pub(super) async fn note_request(&self, io: &Io, pending: &Pending, consent: &Consent) -> Result<(), Fault> {
        let asked = encode(&Asked { id: pending.id.clone(), waives: consent.waives.clone() })?;
        io.apply([Write::insert(self.request_row(), asked, Keep::Until(consent.expires))]).await.map(drop)
    }

    /// The person's no to this very call, which holds even once the limits would let it through.
    pub(super) async fn refusal(&self, io: &Io, caller: &Caller) -> Result<Option<Fault>, Fault> {
        let Some(Asked { id, .. }) = io.load(&self.request_row()).await? else { return Ok(None) };
        let rows =
            io.read(Read::Keys(caller.grants().map(|grant| entry_key(grant.principal(), &id)).collect())).await?;
        Ok(rows.first().map(|row| decode::<Entry>(&row.value)).transpose()?.and_then(|entry| entry.as_refusal()))
    }

    fn conflict(&self) -> Fault {
        if !self.is_derived {
            return ErrorCode::Conflict.because("this idempotency key has been used for another call");
        }
        // The model chose no key, and would take those words for a reason to try again.
        ErrorCode::Conflict
            .because("this call has already begun once, and a default of its arguments has changed since")
            .fix(Fix::new("do not do it again; ask the person to check whether it happened"))
    }

    fn request_row(&self) -> String {
        key(&["awaiting", &self.id])
    }

    fn is_for(&self, running: &Running) -> bool {
        running.run.record.get(CALL).and_then(Value::as_str) == Some(&self.call)
    }
}

impl Guard {
    /// The request that a deed with an idempotency key has filed, if it has.
    pub(crate) async fn request_of(&self, io: &Io, deed: &Deed) -> Result<Option<Asked>, Fault> {
        match Once::of(&self.ledger, self.agent()?, deed)? {
            Some(once) => io.load(&once.request_row()).await,
            None => Ok(None),
        }
    }
}

async fn replay(io: &Io, done: Running) -> Result<Guarded, Fault> {
    let guarded = match io.load(&result_row(&done)).await? {
        Some(result) => Guarded { replayed: Some(Replayed { result }), ..Guarded::default() },
        None => ErrorCode::Conflict
            .because("this has already run, and its result was not kept")
            .fix(Fix::new("take it as done, and do not do it again"))
            .into(),
    };
    Ok(Guarded { hash: done.run.allowed.hash, ..guarded })
}

/// Ends a run whose handler has returned, and `said` this.
pub(super) async fn end(io: &Io, running: &Running, said: &Value) -> Result<(), Fault> {
    let record = running.run.record.clone();
    let has_key = record.get(CALL).is_some();
    if said.get(SUSPENDED) == Some(&true.into()) {
        let (true, Value::Object(record)) = (has_key, record) else {
            running.doubt(io, "it was suspended, and has no idempotency key by which to go on").await;
            return Err(in_doubt());
        };
        return running.set_aside(io, record.with(SUSPENDED, true).into(), io.now() + WAITING_SECONDS).await;
    }
    let result = said.get("result").filter(|result| has_key && !is_too_deep(result)).map(Value::to_compact);
    let keep = |text| Write::put(result_row(running), text, Keep::Until(io.now() + RESULT_SECONDS));
    running.finish_with(io, record, None, result.filter(|text| text.len() <= MAX_FRAME_BYTES).map(keep)).await
}

/// A run that was released may have left a result, which is not that of the key's next attempt.
fn result_row(running: &Running) -> String {
    key(&["result", &running.run.attempt])
}
