//! Commits in doubt, for the operator to look into and settle.

use std::collections::BTreeMap;

use serde::Serialize;

use super::AuditEntry;
use super::run::{Prior, Running, prior};
use crate::ids::short_id;
use crate::store::{decode, key, prefix};
use crate::{ErrorCode, Fault, Io};

/// An action that was allowed and started, and of which nobody knows whether it happened.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Doubt {
    /// The name by which to settle it. It changes if the action is tried again.
    pub id: String,
    /// At a service, the proposal's id, after `undo:` for an undo.
    pub run: String,
    /// The decision that allowed it.
    pub allowed: AuditEntry,
}

/// Every doubt in the store, in all its ledgers, the oldest first.
pub async fn doubts(io: &Io) -> Result<Vec<Doubt>, Fault> {
    let describe = |(id, mut runs): (String, Vec<Running>)| {
        let run = runs.pop()?.run;
        Some(Doubt { id, run: run.id, allowed: run.allowed })
    };
    let mut doubts: Vec<_> = lapsed(io).await?.into_iter().filter_map(describe).collect();
    doubts.sort_by_key(|doubt| doubt.allowed.at);
    Ok(doubts)
}

/// Ends a doubt. If the action `happened`, it stays counted and a retry gets its receipt, which cannot be undone. If not,
/// its charges are given back and it may be tried again.
pub async fn settle(io: &Io, id: &str, happened: bool) -> Result<(), Fault> {
    const NOTE: &str = "settled by the operator";
    let Some(runs) = lapsed(io).await?.remove(id) else {
        return Err(ErrorCode::NotFound
            .because(format_args!("nothing called {id} is in doubt; it may have been settled or tried again")));
    };
    for running in runs {
        if happened {
            running.finish(io, running.run.record.clone(), Some(NOTE)).await?;
        } else {
            running.release(io, NOTE).await?;
        }
    }
    Ok(())
}

/// The runs of each action in doubt, by its name. An agent and a service that share a store have one each, in that order.
async fn lapsed(io: &Io) -> Result<BTreeMap<String, Vec<Running>>, Fault> {
    let mut actions = BTreeMap::<_, (String, Vec<Running>)>::new();
    for lease in io.list(&prefix(&["lease"])).await? {
        if decode::<i64>(&lease.value)? <= io.now()
            && let Prior::InDoubt(running) = prior(io, &lease.key.replacen("lease", "run", 1), &lease.key).await?
        {
            let AuditEntry { principal, service, verb, hash, .. } = running.run.allowed.clone();
            let action = (principal, service, verb, hash.unwrap_or_else(|| lease.key.clone()));
            let (attempts, runs) = actions.entry(action).or_default();
            // What the operator has found out about one attempt says nothing about a later one.
            attempts.push_str(&key(&[&lease.key, &running.run.attempt]));
            runs.push(running);
        }
    }
    Ok(actions.into_values().map(|(attempts, runs)| (short_id("d_", &attempts), runs)).collect())
}
