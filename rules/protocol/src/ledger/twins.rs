//! Runs of the same action that have not ended. A retry after a timeout is a new action to its agent, and not to its payee.

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Action, Class, PublicKey, Verb};
use serde::{Deserialize, Serialize};

use super::run::LEASE_SECONDS;
use super::{Caller, Ledger, Prior};
use crate::ids::{digest, in_key_order};
use crate::store::{Keep, Write, decode, encode, key, prefix};
use crate::{Fault, Io};

/// How many are looked at. They sort by age, and those in doubt are the oldest.
const OLDEST: usize = 8;

/// The row that lists a run under its action, from its reservation until its outcome is known.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Twin {
    run: String,
    started: i64,
    /// Either of these may be replaced while it is in doubt.
    principal: PublicKey,
    agent: PublicKey,
    /// What it and its retries give an API that runs each key once.
    pub(super) idempotency_key: String,
}

/// The runs of one action in one ledger.
pub(super) struct Twins<'a> {
    ledger: &'a Ledger,
    sameness: String,
    principal: PublicKey,
    agent: PublicKey,
    /// Money that is spent and a message that is sent cannot be taken back.
    is_final: bool,
}

impl<'a> Twins<'a> {
    /// Only a commit has any.
    pub(super) fn of(ledger: &'a Ledger, caller: &Caller, action: &Action, summary: &str) -> Option<Self> {
        let principal = *caller.principals().first().filter(|_| action.verb == Verb::Commit)?;
        let arguments: Object = action.args.iter().map(|(name, value)| (&**name, in_key_order(value))).collect();
        // With no arguments, only its plan tells one action from another.
        let what = match arguments.is_empty() {
            true => Value::from(vec![Some(summary.into()), action.resources.as_ref().map(|names| names.join("\n"))]),
            false => arguments.into(),
        };
        let parts: Vec<Value> = vec![(*action.service).into(), (*action.capability).into(), what];
        let is_final = action.is_purchase() || action.classes.contains(&Class::Send);
        let sameness = digest(&Value::from(parts).to_compact());
        Some(Self { ledger, sameness, principal, agent: caller.agent(), is_final })
    }

    /// The oldest, other than the run `own`, that may have happened without its agent having been told.
    ///
    /// One that still runs may be a crash that has yet to show, or a call that its agent has given up on. So an action
    /// that is final waits for it, for as long as a lease.
    pub(super) async fn in_doubt(&self, io: &Io, own: &str) -> Result<Option<Twin>, Fault> {
        let rows = io.list(&prefix(&["twin", &self.ledger.name, &self.sameness])).await?;
        let twins = rows.iter().map(|row| decode(&row.value)).collect::<Result<Vec<Twin>, _>>()?;
        let is_ours = |twin: &Twin| twin.run != own && (twin.principal == self.principal || twin.agent == self.agent);
        for twin in twins.into_iter().filter(is_ours).take(OLDEST) {
            let deadline = if self.is_final { twin.started.min(io.now()) + LEASE_SECONDS } else { i64::MIN };
            match self.ledger.outcome_by(io, &twin.run, deadline).await? {
                Prior::InDoubt(_) => return Ok(Some(twin)),
                Prior::Active(_) if self.is_final => return Ok(Some(twin)),
                Prior::Active(_) | Prior::Never | Prior::Done(_) => {}
            }
        }
        Ok(None)
    }

    /// The write that lists a new run among them.
    pub(super) fn list(&self, run: &str, idempotency_key: &str, now: i64) -> Result<Write, Fault> {
        let Self { principal, agent, .. } = *self;
        let twin = Twin { run: run.into(), started: now, principal, agent, idempotency_key: idempotency_key.into() };
        let row = key(&["twin", &self.ledger.name, &self.sameness, &format!("{now:012}"), run]);
        Ok(Write::put(row, encode(&twin)?, Keep::Indefinitely))
    }
}
