//! What the page shows of a person's records.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::terms::services;
use parley_protocol_core::{PublicKey, inspect};
use parley_protocol_machines::authority::audit::Filter;
use parley_protocol_machines::authority::{Authority, AuthorityClient, Status};
use parley_protocol_machines::inbox::Entry;
use parley_protocol_machines::store::encode;
use parley_protocol_machines::{Fault, Io};
use serde::Serialize;

use crate::console::excess::excesses;

/// How many of the latest entries of the log are searched for services.
const RECENT_ENTRIES: u32 = 200;
/// The page gets about this much of the inbox. The rest shows as those are answered.
const INBOX_BYTES: usize = 512 << 10;

/// What changes from moment to moment.
#[derive(Serialize)]
pub(crate) struct Overview {
    /// Tells a request that has left the inbox by expiring from one that was answered elsewhere.
    read_at: i64,
    status: Status,
    inbox: Vec<Waiting>,
    /// How many more requests wait than fit.
    more: usize,
}

#[derive(Serialize)]
struct Waiting {
    id: String,
    /// The request as JSON text, which the page checks for itself.
    request: String,
    /// Why it was asked, in the words that the agent passed on.
    reason: String,
    /// For each limit that it passes, by how much, if this store can tell.
    excesses: Vec<Option<String>>,
}

/// What the grants say, and where they are used.
#[derive(Default, Serialize)]
pub(crate) struct Terms {
    /// By the id of a grant's last block.
    grants: BTreeMap<String, Words>,
    services: BTreeSet<String>,
}

/// One block in plain words.
#[derive(Default, Serialize)]
struct Words {
    permissions: Vec<Permission>,
    /// What holds for all of them, but for the expiry, which the page gives in the person's own time.
    limits: Vec<String>,
}

#[derive(Serialize)]
struct Permission {
    id: String,
    action: String,
    limits: Vec<String>,
}

pub(crate) async fn overview(authority: &Authority, io: &Io, principal: PublicKey) -> Result<Overview, Fault> {
    let client = AuthorityClient::local(authority, principal);
    let status = client.status(io).await?;
    let mut bytes = 0;
    let show = |entry: Entry| {
        let request =
            encode(&entry.request).ok().filter(|request| bytes == 0 || bytes + request.len() <= INBOX_BYTES)?;
        bytes += request.len();
        Some(Waiting { request, excesses: excesses(&entry, &status, io.now()), id: entry.id, reason: entry.reason })
    };
    let all = client.inbox(io, show).await?;
    let more = all.iter().filter(|shown| shown.is_none()).count();
    Ok(Overview { read_at: io.now(), status, inbox: all.into_iter().flatten().collect(), more })
}

pub(crate) async fn terms(authority: &Authority, io: &Io, principal: PublicKey) -> Result<Terms, Fault> {
    let client = AuthorityClient::local(authority, principal);
    let mut terms = Terms::default();
    let agents: BTreeSet<_> = client.status(io).await?.agents.iter().map(|agent| agent.agent).collect();
    for agent in agents {
        for grant in client.grants(io, agent).await? {
            let Some(block) = inspect(&grant.to_string())?.blocks.pop() else { continue };
            terms.services.extend(grant.blocks().flat_map(services).map(String::from));
            terms.grants.insert(block.id, Words::sorted(&block.permits, authority.public_key()));
        }
    }
    let mut recent = Filter::of(principal);
    recent.limit = Some(RECENT_ENTRIES);
    terms
        .services
        .extend(client.audit(io, &recent).await?.entries.into_iter().filter_map(|logged| logged.entry.service));
    Ok(terms)
}

impl Words {
    fn sorted(phrases: &[String], authority: PublicKey) -> Self {
        let mut words = Self::default();
        for phrase in phrases {
            match phrase.strip_prefix("permission ").and_then(|rest| rest.split_once(": ")) {
                Some((id, what)) => {
                    let mut parts = what.split("; ").map(|part| part.replace(" (meter ", " (budget "));
                    let action = parts.next().unwrap_or_default();
                    words.permissions.push(Permission { id: id.into(), action, limits: parts.collect() });
                }
                None if phrase.strip_prefix("until ").is_some_and(|time| !time.contains(' ')) => {}
                None if phrase == "nothing that no permission covers" => words.limits.push("nothing else".into()),
                None => words.limits.push(phrase.replace(&authority.to_string(), "this authority")),
            }
        }
        words
    }
}
