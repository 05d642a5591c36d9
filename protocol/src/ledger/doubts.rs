//! Commits in doubt, for the operator to look into and settle.

use serde::Serialize;

use super::AuditEntry;
use super::run::{Prior, Running, prior};
use crate::ids::short_id;
use crate::store::{decode, prefix};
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
    let describe = |(id, running): (String, Running)| Doubt { id, run: running.run.id, allowed: running.run.allowed };
    let mut doubts: Vec<_> = lapsed(io).await?.into_iter().map(describe).collect();
    doubts.sort_by_key(|doubt| doubt.allowed.at);
    Ok(doubts)
}

/// Ends a doubt. If the action `happened`, it stays counted and a retry gets its receipt, which cannot be undone. If not,
/// its charges are given back and it may be tried again.
pub async fn settle(io: &Io, id: &str, happened: bool) -> Result<(), Fault> {
    const NOTE: &str = "settled by the operator";
    let Some((_, running)) = lapsed(io).await?.into_iter().find(|(known, _)| known == id) else {
        return Err(ErrorCode::NotFound
            .because(format_args!("nothing called {id} is in doubt; it may have been settled or tried again")));
    };
    if happened {
        running.finish(io, running.run.record.clone(), Some(NOTE)).await
    } else {
        running.release(io, NOTE).await
    }
}

async fn lapsed(io: &Io) -> Result<Vec<(String, Running)>, Fault> {
    let mut lapsed = Vec::new();
    for lease in io.list(&prefix(&["lease"])).await? {
        if decode::<i64>(&lease.value)? <= io.now()
            && let Prior::InDoubt(running) = prior(io, &lease.key.replacen("lease", "run", 1), &lease.key).await?
        {
            // What the operator has found out about one attempt says nothing about a later one.
            lapsed.push((short_id("d_", &format!("{}/{}", lease.key, running.run.attempt)), running));
        }
    }
    Ok(lapsed)
}
