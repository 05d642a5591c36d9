//! `parley status`.

use clap::Args;
use parley_protocol::Money;
use parley_protocol_host::now;
use parley_protocol_machines::authority::{AgentStatus, Budget, GrantStatus, Level};
use parley_protocol_machines::wallet;

use crate::exit::{Outcome, Status};
use crate::output::Output;
use crate::records::Records;
use crate::{reach, stops, terminal};

#[derive(Args)]
pub(crate) struct Show {
    /// Show this home's store, not the linked authority
    #[arg(long)]
    local: bool,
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
        lines.extend(status.agents.iter().flat_map(agent));
        output.print(&status, terminal::lines(&lines))?;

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

fn agent(agent: &AgentStatus) -> Vec<String> {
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
    let details =
        far.into_iter().chain(uncounted).chain(agent.grants.iter().flat_map(grant)).map(|line| format!("  {line}"));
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
    let permissions =
        grant.permissions.iter().map(|it| format!("{}{}", it.id, if it.revoked { " (revoked)" } else { "" }));
    let permissions = permissions.collect::<Vec<_>>().join(", ");
    let permissions = (!permissions.is_empty()).then(|| format!("permissions: {permissions}"));
    [format!("grant {}, {until}", grant.id)]
        .into_iter()
        .chain(permissions)
        .chain(grant.budgets.iter().map(budget))
        .collect()
}

fn budget(Budget { allowance, left, .. }: &Budget) -> String {
    let amount = |amount| match &*allowance.unit {
        "uses" => format!("{amount} uses"),
        currency => Money::new(amount, currency).to_string(),
    };
    let window = match &*allowance.every {
        "ever" => "in all".into(),
        "day" => "today".into(),
        every => format!("this {every}"),
    };
    format!(
        "budget {}: {} left of {} {window}",
        allowance.name.as_deref().unwrap_or("spend"),
        amount(*left),
        amount(allowance.max)
    )
}

/// A moment in UTC.
pub(crate) fn time(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).map_or_else(|_| seconds.to_string(), |moment| moment.to_string())
}
