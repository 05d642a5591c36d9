//! Requests for approval: which wait, the text of one, and what became of one that no longer does.

use std::collections::BTreeMap;

use parley_protocol_core::{Claim, Money, PublicKey, Statement};
use parley_protocol_machines::authority::Status;
use parley_protocol_machines::inbox::{self, ALIKE_SHOWN, Entry, State};
use parley_protocol_machines::ledger::{AuditEntry, standing};
use parley_protocol_machines::store::{LogQuery, encode};
use parley_protocol_machines::{ErrorCode, Fault, Io, digest};
use serde::{Deserialize, Serialize};

use crate::console::log;
use crate::console::outlook::{Outlook, outlook};

/// The page gets this many. The rest show as those are answered.
const SHOWN: usize = 100;
/// The page fetches longer requests apart, so that they hold up no others.
const SHORT_BYTES: usize = 32 << 10;

/// One asking of one request. It is enough to learn the outcome from, after the request's own row has gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Asking {
    id: String,
    /// It differs each time that the agent asks.
    version: String,
    service: String,
    hash: String,
    filed: i64,
    expires: i64,
}

#[derive(Serialize)]
pub(crate) struct Waiting {
    asking: Asking,
    is_long: bool,
    /// Why it was asked, in the words that the agent passed on.
    reason: String,
    outlook: Outlook,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub(crate) enum Outcome {
    Waiting,
    /// `cost` is what the approver said that it costs, and `denial` why that is too much.
    Approved {
        by: Option<PublicKey>,
        cost: Option<Money>,
        denial: Option<String>,
    },
    Refused {
        by: Option<PublicKey>,
    },
    /// It went ahead with no answer, because it no longer needed one.
    Ran,
    AskedAgain,
    /// Its grant was revoked or replaced.
    Void,
    Expired,
}

impl Asking {
    fn of(entry: &Entry) -> Self {
        let consent = entry.request.consent();
        Self {
            id: entry.id.clone(),
            version: digest(&format!("{} {}", entry.signed, entry.answers.len())),
            service: consent.service.clone(),
            hash: consent.hash.clone(),
            filed: entry.filed,
            expires: consent.expires,
        }
    }
}

/// What waits: the oldest requests, with only a few of each group, so that a flood hides nothing else.
#[derive(Default, Serialize)]
pub(crate) struct Inbox {
    inbox: Vec<Waiting>,
    /// How many more requests wait.
    more: usize,
    /// How many wait in each group that is shown.
    groups: BTreeMap<String, usize>,
}

pub(crate) async fn waiting(io: &Io, status: &Status) -> Result<Inbox, Fault> {
    let mut sizes = BTreeMap::<String, usize>::new();
    let mut shown = Inbox::default();
    for (id, group) in inbox::waiting(io, status.principal, |entry| (entry.id, entry.request.likeness())).await? {
        let size = sizes.entry(group.clone()).or_default();
        *size += 1;
        if *size > ALIKE_SHOWN || shown.inbox.len() == SHOWN {
            shown.more += 1;
            continue;
        }
        let entry = inbox::find(io, status.principal, &id).await?;
        let is_long = encode(&entry.request)?.len() > SHORT_BYTES;
        let outlook = outlook(io, &entry, status).await?;
        shown.inbox.push(Waiting { asking: Asking::of(&entry), is_long, reason: entry.reason, outlook });
        shown.groups.insert(group, 0);
    }
    shown.groups.iter_mut().for_each(|(group, size)| *size = sizes[group]);
    Ok(shown)
}

/// Every request that waits in a group.
pub(crate) async fn alike(io: &Io, principal: PublicKey, group: &str) -> Result<Vec<Asking>, Fault> {
    let of_it = |entry: Entry| (entry.request.likeness() == group).then(|| Asking::of(&entry));
    Ok(inbox::waiting(io, principal, of_it).await?.into_iter().flatten().collect())
}

/// The request as JSON text, which the page checks for itself.
pub(crate) async fn text(io: &Io, principal: PublicKey, asking: &Asking) -> Result<String, Fault> {
    let entry = inbox::find(io, principal, &asking.id).await?;
    if Asking::of(&entry) != *asking {
        return Err(ErrorCode::Conflict.because("this request has been answered, or asked again"));
    }
    encode(&entry.request)
}

pub(crate) async fn outcome(io: &Io, principal: PublicKey, asking: &Asking) -> Result<Outcome, Fault> {
    // The records are read after this moment, so they have every answer that came in time.
    let has_expired = io.now() >= asking.expires;
    let entry = match inbox::find(io, principal, &asking.id).await {
        Err(fault) if fault.code == ErrorCode::NotFound => None,
        found => Some(found?),
    };
    let is_unanswered = entry.as_ref().is_some_and(|it| it.state == State::Waiting && Asking::of(it) == *asking);
    let story = story(io, principal, asking).await?;
    let answer = story.iter().find(|logged| matches!(&*logged.event, "approved" | "refused"));
    if let Some(answer) = answer.filter(|_| !is_unanswered) {
        return Ok(answered(io, asking, answer, &story).await);
    }
    // A service may ask for an approval of what has been cleared.
    let is_run =
        |logged: &AuditEntry| logged.event == "done" && (!log::is_clearance(logged) || logged.at > asking.filed);
    Ok(match entry {
        _ if story.iter().any(is_run) => Outcome::Ran,
        Some(entry) if entry.state == State::Approved => Outcome::Approved { by: None, cost: None, denial: None },
        Some(entry) if entry.state == State::Refused => Outcome::Refused { by: None },
        Some(_) if !is_unanswered => Outcome::AskedAgain,
        Some(entry) if standing::is_revoked_here(io, &entry.grant.parse()?).await? => Outcome::Void,
        Some(_) if !has_expired => Outcome::Waiting,
        _ => Outcome::Expired,
    })
}

/// The log's entries about it since it was asked, the newest first.
async fn story(io: &Io, principal: PublicKey, asking: &Asking) -> Result<Vec<AuditEntry>, Fault> {
    let query = LogQuery {
        principal: principal.to_string(),
        since: Some(asking.filed),
        until: Some(asking.expires.saturating_add(1)),
        ..LogQuery::default()
    };
    let mut story = Vec::new();
    log::read_all(io, query, |_, entry| {
        if entry.hash.as_ref() == Some(&asking.hash) && entry.service.as_ref() == Some(&asking.service) {
            story.push(entry);
        }
    })
    .await?;
    story.reverse();
    Ok(story)
}

async fn answered(io: &Io, asking: &Asking, answer: &AuditEntry, story: &[AuditEntry]) -> Outcome {
    let by = log::signer(answer);
    if answer.event == "refused" {
        return Outcome::Refused { by };
    }
    let statement = answer.detail.get("answer").and_then(|token| Statement::verify(token.as_str()?).ok());
    let cost = match statement.as_ref().map(Statement::claim) {
        Some(Claim::Approval(approval)) if answer.cost.is_none() => approval.cost.clone(),
        _ => None,
    };
    let denial = match cost {
        // Once its cost is counted, judging it again would count that twice.
        Some(_) if story.iter().all(|logged| logged.event != "allowed") => {
            inbox::denial(io, answer.principal, &asking.id).await.ok().flatten()
        }
        _ => None,
    };
    Outcome::Approved { by, cost, denial }
}
