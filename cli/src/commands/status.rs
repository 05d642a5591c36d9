//! `parley status`.

use clap::Args;
use parley_protocol::Money;
use parley_protocol_host::now;
use parley_protocol_machines::authority::{AgentStatus, Budget, GrantStatus, Level, Permission};
use parley_protocol_machines::{authority, wallet};
use serde::Serialize;

use crate::exit::{Outcome, Status};
use crate::output::Output;
use crate::records::Records;
use crate::worst::{self, WorstCases};
use crate::{reach, stops, terminal};

#[derive(Args)]
pub(crate) struct Show {
    /// Show this home's store, not the linked authority
    #[arg(long)]
    local: bool,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    status: &'a authority::Status,
    worst_cases: &'a WorstCases,
}

impl Show {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let records = Records::open().await?;
        let client = records.reading(self.local)?;
        let mut status = records.status(client).await?;
        // The authority cannot know which agents are in this home, where every stop reaches them.
        for agent in &mut status.agents {
            let key = agent.agent;
            if agent.out_of_reach.is_some()
                && records.run(|io| async move { wallet::is_kept_here(&io, key).await }).await?
            {
                agent.state = agent.recorded_state();
                agent.out_of_reach = None;
            }
        }
        let identity = match (status.identity.level, status.identity.expires) {
            (Level::Unverified, _) => "unverified, so nothing can be bought; see `parley authority login`".into(),
            (level, Some(expires)) => format!("{} until {}", level.as_str(), time(expires)),
            (level, None) => level.as_str().into(),
        };
        let place = records.link.as_ref().filter(|link| link.authority == status.authority);
        let mut lines = vec![
            format!("principal: {} ({identity})", status.principal),
            format!("authority: {} ({})", status.authority, place.map_or("this store only", |link| &link.url)),
            format!("payments: {}", if status.payments { "on" } else { "OFF" }),
        ];
        lines.extend(status.former_keys.iter().map(|key| format!("former key: {key}")));
        lines.extend(status.disconnected.iter().map(|service| format!("disconnected: {service}")));
        lines.extend(
            status.approvers.iter().map(|it| format!("device: {} {}", it.key, it.name.as_deref().unwrap_or_default())),
        );
        let worst = worst::of_agents(&records, client, &status).await?;
        lines.extend(status.agents.iter().flat_map(|it| agent(it, &worst)));
        output.print(&Shown { status: &status, worst_cases: &worst }, terminal::lines(&lines))?;

        let here = records.local();
        if client.authority() != here.authority() {
            let ours = records.status(here).await?;
            for stop in stops::missing(&ours, &status).keys() {
                terminal::warn(format_args!("warning: `parley {stop}` holds on this store, but NOT at the authority"));
            }
        }
        Ok(Status::Done)
    }
}

fn agent(agent: &AgentStatus, worst: &WorstCases) -> Vec<String> {
    let notes: Vec<_> = agent.name.as_deref().into_iter().chain(agent.primary.then_some("primary")).collect();
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    let far = agent.out_of_reach.map(|far| {
        let stop = if far.recorded == agent.state {
            "no stop can reach it"
        } else {
            "a stop is recorded, but does NOT reach it"
        };
        format!("{stop}: its key is elsewhere, and a grant that names no authority works {}", reach::until(far.until))
    });
    let uncounted = far.as_ref().map(|_| "what it spends elsewhere is unknown here, and is in no budget below".into());
    let grants = agent
        .grants
        .iter()
        .flat_map(|it| grant(it).into_iter().chain(worst.get(&it.id).into_iter().flat_map(worst::lines)));
    let details = far.into_iter().chain(uncounted).chain(grants).map(|line| format!("  {line}"));
    let lines = [format!("{} {}{notes}", agent.state, agent.agent)].into_iter().chain(details);
    let indented = lines.map(|line| "    ".repeat(agent.depth) + &line);
    (agent.depth == 0).then(String::new).into_iter().chain(indented).collect()
}

fn grant(grant: &GrantStatus) -> Vec<String> {
    let until = match grant.expires {
        _ if grant.revoked => return vec![format!("grant {}, revoked", grant.id)],
        Some(expires) if expires <= now() => return vec![format!("grant {}, expired {}", grant.id, time(expires))],
        Some(expires) => format!("until {}", time(expires)),
        None => "with no expiry".into(),
    };
    let is_unlisted = grant.permissions.is_empty() && grant.inherited.iter().all(Vec::is_empty);
    let unlisted = is_unlisted.then(|| "permissions: none by name, so any action within the grant's limits".into());
    let inherited = grant.inherited.iter().rev().filter_map(|above| permissions("within, from above", above));
    [format!("grant {}, {until}", grant.id)]
        .into_iter()
        .chain(unlisted)
        .chain(permissions("permissions", &grant.permissions))
        .chain(inherited)
        .chain(grant.budgets.iter().map(|it| budget(it, &grant.budgets)))
        .collect()
}

fn permissions(title: &str, all: &[Permission]) -> Option<String> {
    let in_words = |Permission { id, revoked, allows, lost, .. }: &Permission| match (&allows[..], &lost[..]) {
        _ if *revoked => format!("{id} (revoked)"),
        ([], []) => format!("{id} (denies)"),
        (_, []) => id.clone(),
        ([], _) => format!("{id} (of no use)"),
        _ => format!("{id} (but no {})", lost.iter().map(|class| class.as_str()).collect::<Vec<_>>().join(" or ")),
    };
    (!all.is_empty()).then(|| format!("{title}: {}", all.iter().map(in_words).collect::<Vec<_>>().join(", ")))
}

fn budget(Budget { allowance, left, used, limited_by, title, inherited, .. }: &Budget, all: &[Budget]) -> String {
    let amount = |amount| match &*allowance.unit {
        "uses" => format!("{amount} uses"),
        currency => Money::new(amount, currency).to_string(),
    };
    let window = match &*allowance.every {
        "ever" => "in all".into(),
        "day" => "today".into(),
        every => format!("this {every}"),
    };
    let whose = if *inherited { " (above)" } else { "" };
    if let Some(argument) = &allowance.each {
        let less = if *left < allowance.max { format!(", held down to {}", amount(*left)) } else { String::new() };
        return format!("budget {title}{whose}: up to {} {window} for each {argument}{less}", amount(allowance.max));
    }
    let why = match all.iter().find(|other| Some(&other.allowance.counter) == limited_by.as_ref()) {
        Some(other) => format!(", held down by {}{}", other.title, if other.inherited { " above" } else { "" }),
        None if *left < allowance.max - used => ", as no permission is left to spend it".into(),
        None => String::new(),
    };
    format!("budget {title}{whose}: {} left of {} {window}{why}", amount(*left), amount(allowance.max))
}

/// A moment in UTC.
pub(crate) fn time(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).map_or_else(|_| seconds.to_string(), |moment| moment.to_string())
}
