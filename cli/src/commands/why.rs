//! `parley why`: what stood in an action's way, and the smallest edit that would let it run.

use clap::Args;
use parley_protocol::json::{Object, Value, to_value};
use parley_protocol::{Action, Grant, Reason};
use parley_protocol_core::Block;
use parley_protocol_machines::authority::audit::{Filter, Numbered};
use parley_protocol_machines::authority::{AuthorityClient, counted};
use parley_protocol_machines::inbox;
use parley_protocol_machines::ledger::AuditEntry;
use parley_protocol_policy::{Edit, Remedy, remedy};

use super::hindsight::present_grant;
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::records::Records;
use crate::{history, terminal, worst};

const REFUSALS: [&str; 2] = ["denied", "approval_required"];

#[derive(Args)]
pub(crate) struct Why {
    /// A request's id, or the number of a refusal in `parley audit`. Without it, the latest refusal
    id: Option<String>,
}

impl Why {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let records = Records::open().await?;
        let client = records.reading(false)?;
        let entry = match self.id.as_deref().map(str::trim) {
            None => refusal(&records, client, None, |_| true)
                .await?
                .ok_or_else(|| Failure::failed("nothing has been refused"))?,
            Some(id) => match id.parse() {
                Ok(n) => numbered(&records, client, n).await?,
                Err(_) => requested(&records, client, id).await?,
            },
        };
        let what = entry.summary.as_ref().or(entry.capability.as_ref()).cloned().unwrap_or_default();
        let verdict = if entry.event == "denied" { "Denied" } else { "It needed approval" };
        let mut lines = vec![
            format!("{what}, at {}", entry.service.as_deref().unwrap_or_default()),
            format!("{verdict}: {}", entry.message.as_deref().unwrap_or_default()),
        ];
        lines.extend(advice(&entry).map(String::from));
        let remedy = match (entry.action(), entry.agent) {
            (Some(action), Some(agent)) => {
                let grant = present_grant(&records, client, agent).await?;
                let remedy = remedy_now(&records, client, &grant, action, entry.at).await?;
                lines.extend(in_words(&remedy, &entry));
                Some(remedy)
            }
            _ => {
                lines.push("The log lacks the facts with which to judge it again.".into());
                None
            }
        };
        let data = Object::new().with("entry", to_value(&entry)?).with("advice", advice(&entry));
        output.print(&data.with("remedy", to_value(&remedy)?), terminal::lines(&lines))?;
        Ok(Status::Done)
    }
}

/// The latest refusal before the entry `before` that `is_wanted`.
async fn refusal(
    records: &Records,
    client: AuthorityClient<'_>,
    before: Option<i64>,
    is_wanted: impl Fn(&AuditEntry) -> bool,
) -> Outcome<Option<AuditEntry>> {
    let mut filter = Filter::of(records.principal);
    filter.events = REFUSALS.map(String::from).into();
    filter.before = before;
    history::search(records, client, filter, |it| Some(it.entry).filter(&is_wanted)).await
}

/// `parley audit` numbers an action by its last entry, which may come after its refusal.
async fn numbered(records: &Records, client: AuthorityClient<'_>, n: i64) -> Outcome<AuditEntry> {
    let mut filter = Filter::of(records.principal);
    filter.before = Some(n.saturating_add(1));
    let found = history::search(records, client, filter, Some).await?.filter(|it| it.n == n);
    let Numbered { entry, .. } = found.ok_or_else(|| Failure::failed(format_args!("the log has no entry {n}")))?;
    let is_same = |it: &AuditEntry| (&it.service, &it.hash) == (&entry.service, &entry.hash);
    let refused = match &entry.hash {
        _ if REFUSALS.contains(&&*entry.event) => Some(entry.clone()),
        Some(_) => refusal(records, client, Some(n), is_same).await?,
        None => None,
    };
    refused.ok_or_else(|| Failure::failed(format_args!("the entry {n} is no refusal; its event is {}", entry.event)))
}

async fn requested(records: &Records, client: AuthorityClient<'_>, id: &str) -> Outcome<AuditEntry> {
    let person = records.principal;
    let request = match records.run(|io| async move { inbox::find(&io, person, id).await }).await {
        Err(_) if records.remote().is_some() => records.run(|io| async move { client.request(&io, id).await }).await?,
        found => found?,
    };
    let consent = request.request.consent();
    let is_it =
        |it: &AuditEntry| (it.service.as_ref(), it.hash.as_ref()) == (Some(&consent.service), Some(&consent.hash));
    for client in [records.local()].into_iter().chain(records.remote().map(|_| client)) {
        if let Some(entry) = refusal(records, client, None, is_it).await? {
            return Ok(entry);
        }
    }
    // A service that keeps its own log has judged it, and the request is all that is known here.
    let action = request.request.proposal().action(&consent.service, &Value::Null);
    let mut entry = AuditEntry::new("approval_required", person, request.filed).about(&action);
    entry.agent = consent.holder;
    entry.summary = Some(consent.summary.clone());
    entry.message = Some(request.reason.clone());
    Ok(entry)
}

/// By the present grant and what its budgets have counted, at the time of day of the refusal.
async fn remedy_now(
    records: &Records,
    client: AuthorityClient<'_>,
    grant: &Grant,
    mut action: Action,
    at: i64,
) -> Outcome<Remedy> {
    let status = records.status(client).await?;
    let at = grant.blocks().map(Block::issued_at).fold(at, i64::max);
    let counters: Vec<_> = grant.allowances(at).into_iter().map(|allowance| allowance.counter).collect();
    let budgets = status.agents.into_iter().flat_map(|it| it.grants).flat_map(|it| it.budgets);
    let mut used: Vec<_> =
        budgets.filter(|it| counters.contains(&it.allowance.counter)).map(|it| (it.allowance, it.used)).collect();
    // A status does not list the counts for each value of an argument, which this store has.
    let asked = &action;
    let here = records.run(|io| async move { counted(&io, grant, asked, at).await }).await?;
    used.extend(here.into_iter().filter(|(allowance, _)| allowance.each.is_some()));
    history::place(&mut action);
    remedy(grant, &action, at, &used).map_err(Failure::failed)
}

/// What helps where no line of a policy does.
fn advice(entry: &AuditEntry) -> Option<&'static str> {
    Some(match entry.reason.as_deref()?.parse().ok()? {
        Reason::Paused => "No edit lifts a pause; `parley resume` does.",
        Reason::Restricted => "No edit lifts a restriction; `parley unrestrict` does.",
        Reason::Disconnected => "No edit lifts that; `parley reconnect` does.",
        Reason::PaymentsDisabled => "No edit lifts that; `parley payments on` does.",
        Reason::PermissionRevoked => "No edit lifts that; `parley grant --restore` does.",
        Reason::Unverified => "No edit lifts that; `parley authority login` does.",
        Reason::InDoubt => "No edit lifts a doubt; settle the earlier action with `parley doubts`.",
        Reason::Undescribed | Reason::CostUnknown => {
            "Give the tool a class in its tools file, so that a policy can judge it."
        }
        _ => return None,
    })
}

fn in_words(Remedy { edits, remains, worst_case, .. }: &Remedy, entry: &AuditEntry) -> Vec<String> {
    let mut lines = vec![String::new()];
    let flags = edits.iter().map(|edit| edit.flag.as_deref()).collect::<Option<Vec<_>>>();
    match flags {
        _ if edits.is_empty() && remains.is_none() => lines.push("The present grant allows it as it is.".into()),
        _ if edits.is_empty() && advice(entry).is_some() => return Vec::new(),
        _ if edits.is_empty() => {}
        Some(flags) => {
            let to = entry.agent.map(|agent| format!(" --to {agent}")).unwrap_or_default();
            lines.push("The smallest change that would let it run without asking:".into());
            lines.push(format!("  parley grant {}{to}", flags.join(" ")));
        }
        None => {
            lines.push("The smallest edit of the policy that would let it run without asking:".into());
            lines.extend(edits.iter().flat_map(edit));
        }
    }
    lines.extend(remains.iter().map(|why| format!("No edit gets past this: {why}")));
    if entry.is_partial() {
        lines.push("The log has shortened this action, so it may need more.".into());
    }
    lines.extend(
        worst_case.iter().flat_map(|worst| ["".into(), "After that:".into()].into_iter().chain(worst::lines(worst))),
    );
    lines
}

fn edit(Edit { depth, permission, is_new, removed, added, .. }: &Edit) -> Vec<String> {
    let place = match (permission, is_new) {
        (Some(name), false) => format!("in the permission \"{name}\""),
        (Some(name), true) => format!("a new permission, which must come before \"{name}\""),
        (None, false) => "at the top".into(),
        (None, true) => "a new permission, at the end".into(),
    };
    let whose = if *depth == 0 { String::new() } else { format!(", in the delegation at level {depth}") };
    let lines = removed.iter().map(|line| format!("  - {line}")).chain(added.iter().map(|line| format!("  + {line}")));
    [format!("  {place}{whose}:")].into_iter().chain(lines).collect()
}
