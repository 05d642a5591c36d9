//! The log as the page lists it: each action once, in its last state, whichever of its entries a filter found.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::json::Value;
use parley_protocol_core::{Money, PublicKey};
use parley_protocol_machines::authority::AuthorityClient;
use parley_protocol_machines::authority::audit::{Actions, EVENTS, Filter, Numbered};
use parley_protocol_machines::ledger::AuditEntry;
use parley_protocol_machines::store::{LogQuery, Read, decode, key};
use parley_protocol_machines::{Fault, Io, digest};
use serde::{Deserialize, Serialize};

const PAGE_ROWS: usize = 50;
/// How far before a page's oldest entry the starts of its actions are looked for.
const LEAD_ENTRIES: i64 = 200;
const ENTRIES_AT_ONCE: u32 = 1000;
const ANSWERS: [&str; 3] = ["approval_required", "approved", "refused"];
const DECISIONS: [&str; 6] = ["allowed", "denied", "read", "done", "released", "in_doubt"];

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Query {
    #[serde(default)]
    kind: Kind,
    agent: Option<PublicKey>,
    since: Option<i64>,
    until: Option<i64>,
    /// The `next` of the page before.
    before: Option<i64>,
    /// Only the news since the entry with this number.
    after: Option<i64>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[default]
    Everything,
    Done,
    Denied,
    Approvals,
    Problems,
    Reads,
    Controls,
}

#[derive(Serialize)]
pub(crate) struct Page {
    /// The newest first. An action may come again on a later page, with more of its start.
    rows: Vec<Row>,
    next: Option<i64>,
    /// The keys of the actions that have changed since `after`, whether or not they are among the rows.
    changed: BTreeSet<String>,
}

#[derive(Serialize)]
struct Row {
    key: String,
    /// The number and the time of the entry by which it was found.
    n: i64,
    at: i64,
    /// An event, or one of `cleared`, `undoing`, `undo_in_doubt` and `undone`.
    state: String,
    /// The states that led there, and that one.
    steps: Vec<String>,
    agent: Option<PublicKey>,
    service: Option<String>,
    verb: Option<String>,
    capability: Option<String>,
    summary: Option<String>,
    cost: Option<Money>,
    is_cost_unknown: bool,
    refund: Option<Money>,
    /// Why it was stopped, or had to ask.
    why: Option<String>,
    /// Who signed its answer, or the control.
    by: Option<PublicKey>,
    /// That a lasting approval allowed it, and nobody was asked.
    is_always: bool,
    permission: Option<String>,
    /// The device that was paired.
    device: Option<String>,
    /// JSON text, so that JavaScript rounds no number.
    arguments: String,
    resources: Vec<String>,
    contacts: Vec<String>,
}

impl Kind {
    fn events(self) -> Vec<&'static str> {
        match self {
            Self::Everything => Vec::new(),
            Self::Done => vec!["done"],
            Self::Denied => vec!["denied"],
            Self::Approvals => ANSWERS.into(),
            Self::Problems => vec!["released", "in_doubt"],
            Self::Reads => vec!["read"],
            Self::Controls => {
                EVENTS.into_iter().filter(|it| !ANSWERS.contains(it) && !DECISIONS.contains(it)).collect()
            }
        }
    }

    fn has(self, row: &Row) -> bool {
        match self {
            Self::Everything | Self::Approvals | Self::Reads | Self::Controls => true,
            Self::Done => matches!(&*row.state, "done" | "cleared" | "undoing" | "undo_in_doubt" | "undone"),
            Self::Denied => row.state == "denied",
            Self::Problems => matches!(&*row.state, "released" | "in_doubt" | "undo_in_doubt"),
        }
    }
}

pub(crate) async fn page(
    io: &Io,
    client: AuthorityClient<'_>,
    principal: PublicKey,
    query: &Query,
) -> Result<Page, Fault> {
    let mut filter = Filter::of(principal);
    filter.agent = query.agent;
    filter.events = query.kind.events().into_iter().map(String::from).collect();
    filter.since = query.since;
    filter.until = query.until;
    filter.before = query.before;
    filter.limit = Some(u32::MAX);
    let listed = client.audit(io, &filter).await?;
    let is_news = |n: i64| query.after.is_none_or(|after| n > after);
    let mut next = listed.next.filter(|&next| is_news(next - 1));
    let mut found = BTreeMap::<String, Numbered>::new();
    for logged in listed.entries.into_iter().filter(|logged| is_news(logged.n)) {
        let key = key_of(logged.n, &logged.entry);
        if found.len() == PAGE_ROWS && !found.contains_key(&key) {
            next = Some(logged.n + 1);
            break;
        }
        found.entry(key).or_insert(logged);
    }

    // Whatever came later, at whatever time and from whatever agent, decides an action's state.
    let oldest = found.values().filter(|it| it.entry.hash.is_some()).map(|it| it.n - LEAD_ENTRIES).min();
    let mut stories = BTreeMap::<String, Vec<Numbered>>::new();
    let mut changed = BTreeSet::new();
    // The requests whose approvals ran later proposals, which have rows of their own.
    let mut continued = BTreeSet::new();
    if let Some(past) = oldest.into_iter().chain(query.after).min() {
        let rest = LogQuery { principal: principal.to_string(), past: Some(past.max(0)), ..LogQuery::default() };
        read_all(io, rest, |n, entry| {
            let key = key_of(n, &entry);
            let request = entry.request().map(|hash| action_key(&entry, hash));
            if query.after.is_some_and(|after| n > after) {
                changed.extend([key.clone()].into_iter().chain(request.clone()));
            }
            continued.extend(request);
            if found.contains_key(&key) {
                stories.entry(key).or_default().push(Numbered::new(n, entry));
            }
        })
        .await?;
    }
    let row = |(key, logged): (String, Numbered)| {
        let story = stories.remove(&key).unwrap_or_else(|| vec![logged.clone()]);
        Row::of(key, &logged, &story).filter(|row| query.kind.has(row))
    };
    found.retain(|key, _| query.kind == Kind::Approvals || !continued.contains(key));
    let mut rows: Vec<_> = found.into_iter().filter_map(row).collect();
    rows.sort_by_key(|row| -row.n);
    Ok(Page { rows, next, changed })
}

impl Row {
    /// `story` is the action's entries, the oldest first.
    fn of(key: String, found: &Numbered, story: &[Numbered]) -> Option<Self> {
        let mut actions = Actions::default();
        story.iter().rev().for_each(|logged| actions.add(logged.clone()));
        let last = actions.into_rows().pop()?.entry;
        let entries = || story.iter().map(|logged| &logged.entry);
        let state = state_of(&last);
        let mut steps = Vec::new();
        // Nobody was asked about a call that had been refused before.
        let was_refused_before = last.reason.as_deref() == Some("refused");
        for step in
            entries().map(state_of).filter(|&step| is_milestone(step, state) && !was_refused_before).chain([state])
        {
            steps.retain(|earlier| earlier != step);
            steps.push(step.to_owned());
        }
        let is_explained =
            |entry: &&AuditEntry| matches!(&*entry.event, "denied" | "approval_required" | "released" | "in_doubt");
        let asked = entries().find(|entry| entry.event == "approval_required" && ANSWERS.contains(&state));
        let detail = |name| last.detail.get(name).and_then(Value::as_str).map(String::from);
        Some(Self {
            key,
            n: found.n,
            at: found.entry.at,
            state: state.into(),
            steps,
            why: Some(&last).filter(is_explained).or(asked).and_then(|entry| entry.message.clone()),
            by: last.approved_by.or_else(|| signer(&last)),
            is_always: detail("lasting").is_some(),
            permission: detail("permission"),
            device: detail("approver"),
            is_cost_unknown: last.undescribed && last.cost.is_none() && last.refund.is_none(),
            refund: last.refund.clone().filter(|_| state == "undone"),
            cost: last.cost.or(last.refund),
            agent: last.agent,
            service: last.service,
            verb: last.verb.filter(|_| last.hash.is_none()),
            capability: last.capability,
            summary: last.summary,
            arguments: Value::from(last.arguments).to_compact(),
            resources: last.resources,
            contacts: last.contacts,
        })
    }
}

fn state_of(entry: &AuditEntry) -> &str {
    let is_undo = entry.verb.as_deref() == Some("UNDO") && entry.hash.is_some();
    match (&*entry.event, is_undo) {
        ("allowed", true) => "undoing",
        ("done", true) => "undone",
        ("in_doubt", true) => "undo_in_doubt",
        ("released", true) => "done",
        ("done", false) if is_clearance(entry) => "cleared",
        (event, _) => event,
    }
}

fn is_milestone(step: &str, state: &str) -> bool {
    step == "denied" || ANSWERS.contains(&step) || (step == "done" && state.starts_with("undo"))
}

/// An authority knows only that it let a purchase go to the service.
pub(crate) fn is_clearance(entry: &AuditEntry) -> bool {
    entry.ledger.as_deref() == Some("authority")
}

/// Who signed an answer or a control.
pub(crate) fn signer(entry: &AuditEntry) -> Option<PublicKey> {
    entry.detail.get("by")?.as_str()?.parse().ok()
}

fn key_of(n: i64, entry: &AuditEntry) -> String {
    entry.hash.as_ref().map_or_else(|| n.to_string(), |hash| action_key(entry, hash))
}

fn action_key(entry: &AuditEntry, hash: &str) -> String {
    digest(&key(&[entry.service.as_deref().unwrap_or_default(), hash]))
}

/// The number of the last entry.
pub(crate) async fn length(io: &Io, principal: PublicKey) -> Result<i64, Fault> {
    let query = LogQuery { principal: principal.to_string(), newest_first: true, limit: 1, ..LogQuery::default() };
    io.read(Read::Log(query)).await?.first().map_or(Ok(0), |row| decode(&row.key))
}

/// Gives `take` the next entries that the query finds, the oldest first, and moves the query past them. It says whether
/// they were the last.
pub(crate) async fn read_some(
    io: &Io,
    query: &mut LogQuery,
    mut take: impl FnMut(i64, AuditEntry),
) -> Result<bool, Fault> {
    let rows = io.read(Read::Log(LogQuery { limit: ENTRIES_AT_ONCE, ..query.clone() })).await?;
    for row in &rows {
        let n = decode(&row.key)?;
        take(n, decode(&row.value)?);
        query.past = Some(n);
    }
    Ok(rows.len() < ENTRIES_AT_ONCE as usize)
}

pub(crate) async fn read_all(io: &Io, mut query: LogQuery, mut take: impl FnMut(i64, AuditEntry)) -> Result<(), Fault> {
    while !read_some(io, &mut query, &mut take).await? {}
    Ok(())
}
