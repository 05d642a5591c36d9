//! The worst case of a grant, in words.

use std::collections::BTreeMap;

use parley_protocol_core::terms::{self, Exposure, WorstCase};
use parley_protocol_core::{Grant, LastingApproval};
use parley_protocol_host::now;
use parley_protocol_machines::authority::{AuthorityClient, Status};
use parley_protocol_policy::worst_in_words;

use crate::exit::Outcome;
use crate::history;
use crate::records::Records;

/// By the id of the grant.
pub(crate) type WorstCases = BTreeMap<String, WorstCase>;

const LEDGERS: &str =
    "A service that the agent reaches without its guard counts by itself, unless an authority clears purchases.";

/// A heading and its items. They are not yet safe to print.
pub(crate) fn lines(worst: &WorstCase) -> Vec<String> {
    let items = worst_in_words(worst).into_iter().map(|line| format!("  - {line}"));
    ["The most that it and its sub-agents can spend:".into()].into_iter().chain(items).collect()
}

/// The same for a grant that is about to be signed, with what a bound rests on.
pub(crate) fn of_new(grant: &Grant, lasting: &[(LastingApproval, i64)], now: i64) -> Vec<String> {
    let worst = terms::worst_case(grant, lasting, now);
    let has_sums = |it: &Exposure| matches!(it, Exposure::AtMost(sums) if !sums.is_empty());
    let is_by_ledger = (has_sums(&worst.alone) || has_sums(&worst.approved)) && terms::cleared_by(grant).is_empty();
    lines(&worst).into_iter().chain(is_by_ledger.then(|| format!("  {LEDGERS}"))).collect()
}

/// Those of the person's own grants that are in force. A delegation is within its parent's.
pub(crate) async fn of_agents(records: &Records, client: AuthorityClient<'_>, status: &Status) -> Outcome<WorstCases> {
    let mut kept = history::lasting(records, records.local()).await?;
    if client.authority() != records.local().authority() {
        kept.extend(history::lasting(records, client).await?);
    }
    let mut all = WorstCases::new();
    for agent in status.agents.iter().filter(|agent| agent.depth == 0) {
        let live = agent.grants.iter().filter(|it| !it.revoked && it.expires.is_none_or(|end| end > now()));
        let live: Vec<_> = live.map(|grant| &*grant.id).collect();
        let lasting = history::lasting_of(&kept, &status.family(agent.agent));
        // An authority limits how often it is asked, and this store has most grants too.
        for client in [records.local(), client] {
            if live.iter().any(|id| !all.contains_key(*id)) {
                let grants = records.run(|io| async move { client.grants(&io, agent.agent).await }).await?;
                for grant in grants.iter().filter(|grant| live.contains(&grant.chain_id())) {
                    all.insert(grant.chain_id().into(), terms::worst_case(grant, &lasting, now()));
                }
            }
        }
    }
    Ok(all)
}
