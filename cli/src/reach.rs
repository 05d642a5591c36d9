//! Telling the person of the agents that a stop cannot reach.

use parley_protocol::{Grant, PublicKey};
use parley_protocol_core::terms;
use parley_protocol_host::now;
use parley_protocol_machines::authority::{AgentStatus, Control, holdings};
use parley_protocol_machines::wallet;

use crate::commands::status::time;
use crate::exit::{Failure, Outcome};
use crate::records::Records;
use crate::terminal;

pub(crate) const REMEDY: &str = "Stops reach an agent in this home (`parley agent new NAME`), or one whose grant was \
                                 made after `parley authority use URL`.";
/// How many agents a message names.
const NAMED: usize = 5;

/// An agent, and when its last grant ends.
type Missed = (PublicKey, Option<i64>);

pub(crate) fn until(end: Option<i64>) -> String {
    end.map_or("for ever".into(), |end| format!("until {}", time(end)))
}

/// Fails if a stop that has been recorded cannot reach an agent that it is meant for.
pub(crate) async fn require(records: &Records, stop: &Control, grants: &[Grant], by_person: bool) -> Outcome<()> {
    if let Some(agent) = stop.agent()
        && let Some(other) =
            records.run(|io| async move { holdings::other_key(&io, records.principal, agent).await }).await?
    {
        return Err(Failure::failed(format_args!(
            "this is recorded, but does NOT bind the agent's grant, which the key {other} signed; run `parley doctor`"
        )));
    }
    let missed = missed(records, stop, grants, by_person).await?;
    if missed.is_empty() {
        return Ok(());
    }
    Err(Failure::failed(format_args!(
        "this is recorded, but does NOT reach an agent whose key is elsewhere and whose grant names no authority: {}. {REMEDY}",
        in_words(&missed)
    )))
}

/// Warns that agents elsewhere can go on under grants that have just been replaced.
pub(crate) fn warn_of_old_grants(agents: &[&AgentStatus]) {
    let missed: Vec<_> = agents.iter().copied().filter_map(far).collect();
    if !missed.is_empty() {
        terminal::warn(format_args!(
            "warning: an old grant that names no authority still works elsewhere, unless a new one is imported there: {}",
            in_words(&missed)
        ));
    }
}

fn far(agent: &AgentStatus) -> Option<Missed> {
    Some((agent.agent, agent.out_of_reach?.until))
}

async fn missed(records: &Records, stop: &Control, grants: &[Grant], by_person: bool) -> Outcome<Vec<Missed>> {
    // A flood at the authority must not hold a stop up, and in a home that has only an agent, its person has no records.
    let here = records.status(records.local()).await.ok();
    let there = match records.remote().filter(|_| by_person) {
        Some(client) => records.status(client.signing(records.key()?).impatient()).await.ok(),
        None => None,
    };
    let mut agents: Vec<_> = here.iter().flat_map(|status| status.missed_by(stop, grants)).collect();
    // The authority knows better whether an agent has taken its new grant, but not of earlier delegations.
    agents.retain(|agent| there.is_none() || agent.depth > 0);
    agents.extend(there.iter().flat_map(|status| status.missed_by(stop, grants)));
    let mut missed: Vec<_> = agents.into_iter().filter_map(far).collect();
    let is_free = |grant: &&Grant| terms::checked_by(grant).is_empty() && !terms::has_ended(grant, now());
    missed.extend(grants.iter().filter(is_free).map(|grant| (grant.holder(), terms::ends(grant))));
    missed.sort_by_key(|&(agent, end)| (agent, std::cmp::Reverse(end.unwrap_or(i64::MAX))));
    missed.dedup_by_key(|&mut (agent, _)| agent);
    let mut elsewhere = Vec::new();
    for (agent, end) in missed {
        if !records.run(|io| async move { wallet::is_kept_here(&io, agent).await }).await? {
            elsewhere.push((agent, end));
        }
    }
    Ok(elsewhere)
}

fn in_words(missed: &[Missed]) -> String {
    let named = missed.iter().take(NAMED).map(|&(agent, end)| format!("{agent} can go on {}", until(end)));
    let rest = missed.len().checked_sub(NAMED + 1).map(|more| format!("and so can {} more", more + 1));
    named.chain(rest).collect::<Vec<_>>().join(", ")
}
