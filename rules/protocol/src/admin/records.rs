//! What a user's agent has left, what it has done, and what is in doubt.

use std::collections::BTreeMap;

use parley_protocol_core::json::from_value;
use parley_protocol_core::{Allowance, Error};
use serde::{Deserialize, Serialize};

use super::User;
use crate::authority::audit::{self, EVENTS, Filter, Numbered};
use crate::authority::{self, State};
use crate::guard::or_none;
use crate::ledger::{self, AuditEntry, Doubt};
use crate::{ErrorCode, Fault, Io};

/// How a user's agent stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// It is `Created` until the first grant.
    pub state: State,
    /// When its grant ends.
    pub expires: Option<i64>,
    /// That grant's budgets.
    pub budgets: Vec<Budget>,
}

/// One budget in its present window. Money is in minor units.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Budget {
    /// What a person calls it.
    pub title: String,
    /// What the grant allows.
    #[serde(flatten)]
    pub allowance: Allowance,
    /// What has been counted.
    pub used: i64,
    /// What can still be spent without an approval. Another budget may leave less than this one's rest.
    pub left: i64,
}

/// Which entries of a user's log to list.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogFilter {
    /// The most to give: 50 unless said, and up to 200.
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub before: Option<i64>,
    /// Only at or after this time.
    pub since: Option<i64>,
    /// Only before this time.
    pub until: Option<i64>,
    /// Only these events, if any are given.
    #[serde(default, deserialize_with = "or_none")]
    pub events: Vec<String>,
}

/// A page of a log. It may be short, even empty, and still have a `next`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Log {
    /// The newest first.
    pub entries: Vec<LogEntry>,
    /// The `before` of the next page, if there may be one.
    pub next: Option<i64>,
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LogEntry {
    /// Its place in the user's log, from 1.
    pub n: i64,
    /// What the log says.
    #[serde(flatten)]
    pub entry: AuditEntry,
    /// The application's labels for the action.
    pub labels: BTreeMap<String, String>,
}

impl User {
    /// How their agent stands.
    pub async fn status(&self, io: &Io) -> Result<Status, Fault> {
        let mut status = Status { state: State::Created, expires: None, budgets: Vec::new() };
        if !self.is_enrolled(io).await? {
            return Ok(status);
        }
        let Some(agent) = self.records().status_of(io, self.agent.public_key()).await?.agents.pop() else {
            let state = authority::state_of_key(io, self.principal(), self.agent.public_key()).await?;
            return Ok(Status { state: state.max(State::Created), ..status });
        };
        let was_granted = !agent.grants.is_empty();
        let Some(grant) = agent.grants.into_iter().find(|grant| !grant.revoked) else {
            // So that a program that grants to those who have never had a grant leaves it alone.
            return Ok(Status {
                state: if was_granted { agent.state.max(State::Revoked) } else { agent.state },
                ..status
            });
        };
        for authority::Budget { title, allowance, used, left, .. } in grant.budgets {
            status.budgets.push(Budget { title, allowance, used, left });
        }
        Ok(Status { state: agent.state, expires: grant.expires, ..status })
    }

    /// A page of what they, and all their agents, have done.
    pub async fn log(
        &self,
        io: &Io,
        LogFilter { limit, before, since, until, events }: LogFilter,
    ) -> Result<Log, Fault> {
        if let Some(unknown) = events.iter().find(|event| !EVENTS.contains(&event.as_str())) {
            let why = format_args!("there is no event {unknown:.40}; there are {}", EVENTS.join(", "));
            return Err(Error::new(why).at("events").into());
        }
        let page =
            audit::list(io, &Filter { limit, before, since, until, events, ..Filter::of(self.principal()) }).await?;
        let labelled = |Numbered { n, entry }| {
            let labels = entry.detail.get("labels").and_then(|labels| from_value(labels).ok()).unwrap_or_default();
            LogEntry { n, entry, labels }
        };
        Ok(Log { entries: page.entries.into_iter().map(labelled).collect(), next: page.next })
    }

    /// Their agents' actions of which nobody knows whether they happened, the oldest first.
    pub async fn doubts(&self, io: &Io) -> Result<Vec<Doubt>, Fault> {
        let mut doubts = ledger::doubts(io).await?;
        doubts.retain(|doubt| doubt.allowed.principal == self.principal());
        Ok(doubts)
    }

    /// Ends one. If it did not happen, its charges are given back.
    pub async fn settle(&self, io: &Io, id: &str, happened: bool) -> Result<(), Fault> {
        if self.doubts(io).await?.iter().all(|doubt| doubt.id != id) {
            return Err(ErrorCode::NotFound.because(format_args!("nothing called {id:.40} is in doubt")));
        }
        ledger::settle(io, id, happened).await
    }
}
