//! What an agent and its sub-agents have done, from the log.

use std::collections::BTreeSet;

use parley_protocol::{Action, LastingApproval, PublicKey};
use parley_protocol_machines::authority::AuthorityClient;
use parley_protocol_machines::authority::audit::{Filter, History, Numbered};
use parley_protocol_machines::lasting::Kept;

use crate::exit::Outcome;
use crate::records::Records;
use crate::terminal;

pub(crate) async fn of(
    records: &Records,
    client: AuthorityClient<'_>,
    agents: &BTreeSet<PublicKey>,
    since: i64,
) -> Outcome<History> {
    let mut entries = Vec::new();
    for &agent in agents {
        let mut filter = Filter::of(records.principal);
        filter.agent = Some(agent);
        filter.since = Some(since);
        search(records, client, filter, |entry| {
            entries.push(entry);
            None::<()>
        })
        .await?;
    }
    entries.sort_by_key(|entry| entry.n);
    let mut history = History::default();
    entries.iter().for_each(|entry| history.add(entry));
    history.actions.iter_mut().for_each(|past| place(&mut past.action));
    if history.unknown > 0 {
        terminal::warn(format_args!(
            "warning: {} older decisions are left out, as the log lacks their facts",
            history.unknown
        ));
    }
    Ok(history)
}

/// The lasting approvals of these agents, and when each ends.
pub(crate) fn lasting_of(all: &[Kept], agents: &BTreeSet<PublicKey>) -> Vec<(LastingApproval, i64)> {
    all.iter().filter(|it| agents.contains(&it.approval.agent)).map(|it| (it.approval.clone(), it.expires)).collect()
}

pub(crate) async fn lasting(records: &Records, client: AuthorityClient<'_>) -> Outcome<Vec<Kept>> {
    Ok(records.run(|io| async move { client.lasting(&io).await }).await?)
}

/// Shows `pick` the entries, the newest first, until it gives something.
pub(crate) async fn search<T>(
    records: &Records,
    client: AuthorityClient<'_>,
    mut filter: Filter,
    mut pick: impl FnMut(Numbered) -> Option<T>,
) -> Outcome<Option<T>> {
    filter.limit = Some(u32::MAX);
    loop {
        let asked = &filter;
        let page = records.run(|io| async move { client.audit(&io, asked).await }).await?;
        match (page.entries.into_iter().find_map(&mut pick), page.next) {
            (None, Some(next)) => filter.before = Some(next),
            (found, _) => return Ok(found),
        }
    }
}

/// Says where `~` is, unless the log does.
pub(crate) fn place(action: &mut Action) {
    if let Some((paths, home)) = action.paths.as_mut().zip(dirs::home_dir()) {
        paths.meanings.entry("~".into()).or_insert_with(|| [home.to_string_lossy().into()].into());
    }
}
