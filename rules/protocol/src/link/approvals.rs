//! Approvals under a grant that names an authority. They are filed there as well as here, and its answers are copied here.

use parley_protocol_core::{Grant, PublicKey, SecretKey, terms};
use serde::{Deserialize, Serialize};

use super::Link;
use crate::inbox::{self, Entry, State};
use crate::{Fault, Io};

/// The input of `file`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filing {
    /// The request, with the answers that the agent has already tried.
    pub entry: Entry,
}

/// The input of `request`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Polling {
    /// Whose inbox.
    pub principal: PublicKey,
    /// The request's short id.
    pub id: String,
}

/// Files a waiting entry at its grant's authority, if it has one, and gives it as it now stands.
pub(crate) async fn file(io: &Io, agent: &SecretKey, grant: &Grant, entry: Entry) -> Result<Entry, Fault> {
    let Some(authority) = terms::first_authority(grant).filter(|_| entry.state == State::Waiting) else {
        return Ok(entry);
    };
    let filing = Filing { entry };
    let theirs = Link::to(io, authority).await?.call(io, "file", &filing, Some(agent)).await?;
    inbox::copy_answer(io, filing.entry, &theirs).await
}

/// A waiting entry as it now stands at its grant's authority, if it has one. While that is down, it goes on waiting.
pub(crate) async fn poll(io: &Io, agent: &SecretKey, entry: Entry) -> Result<Entry, Fault> {
    let is_waiting = entry.state == State::Waiting;
    let Some(authority) = is_waiting.then(|| terms::first_authority(&entry.grant.parse().ok()?)).flatten() else {
        return Ok(entry);
    };
    let polling = Polling { principal: entry.request.consent().principal, id: entry.id.clone() };
    let theirs = async { Link::to(io, authority).await?.call(io, "request", &polling, Some(agent)).await };
    match theirs.await {
        Ok(theirs) => inbox::copy_answer(io, entry, &theirs).await,
        Err(_) => Ok(entry),
    }
}
