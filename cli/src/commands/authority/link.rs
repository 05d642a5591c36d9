//! `parley authority use`.

use std::collections::BTreeSet;

use clap::Args;
use parley_protocol::{Grant, PublicKey};
use parley_protocol_host::{Connections, Driver, drive};
use parley_protocol_machines::authority::{AgentStatus, AuthorityClient, Control, Level, State};
use parley_protocol_machines::link::Link;

use crate::commands::agents::issued_grants;
use crate::commands::notify::copy_channels;
use crate::commands::pair;
use crate::exit::{Failure, Outcome};
use crate::output::Output;
use crate::principal::Principal;
use crate::records::Records;
use crate::{home, stops, terminal};

#[derive(Args)]
pub(super) struct Use {
    /// The authority's URL
    url: String,

    /// The key that it must have. Without this, the one that it gives is pinned
    #[arg(long)]
    key: Option<PublicKey>,
}

impl Use {
    pub(super) async fn run(self, output: Output) -> Outcome<()> {
        let store = home::store(&home::locate()?).await?;
        let connections = Connections::new();
        let url = &self.url;
        let key = self.key;
        let find = |io| async move {
            Ok::<_, parley_protocol::Fault>((Link::discover(&io, url, key).await?, Link::current(&io).await?))
        };
        let (link, earlier) = &Driver::new(&store).connections(&connections).run(find).await?;
        if let Some(earlier) =
            earlier.as_ref().filter(|it| key.is_none() && it.url == link.url && it.authority != link.authority)
        {
            return Err(Failure::failed(format_args!(
                "this authority had the key {}, and now has {}; if you expected that, name the new one with --key",
                earlier.authority, link.authority
            )));
        }
        if link.url.strip_prefix("http://").is_some_and(|place| !is_loopback(place)) {
            terminal::warn("warning: this link is not encrypted, so others on the network can read your records");
        }
        // A home that has only an agent needs nothing but the way there.
        let level = if Principal::locate()?.key_path().exists() {
            let records = Records::open().await?;
            let level = enrol(&records, link).await?;
            pair::move_to(&records, link).await?;
            Some(level)
        } else {
            None
        };
        drive(&store, |io| async move { link.save(&io).await }).await?;
        output.print(link, format_args!("linked to {} at {}", link.authority, link.url))?;
        if level == Some(Level::Unverified) {
            terminal::note(
                "You are unverified there, so nothing can be bought. Run `parley authority login`, or ask its operator to vouch for you.",
            );
        }
        if level.is_some() {
            terminal::note(
                "Only new grants name this authority. Renew each agent's, as with `parley grant --exp 30d`.",
            );
        }
        Ok(())
    }
}

fn is_loopback(place: &str) -> bool {
    let mut rests = ["localhost", "127.0.0.1", "[::1]"].into_iter().filter_map(|host| place.strip_prefix(host));
    rests.any(|rest| rest.is_empty() || rest.starts_with([':', '/']))
}

/// Makes the person known at the authority, with the agents, their spending and the stops that this home has and it has not.
async fn enrol(records: &Records, link: &Link) -> Outcome<Level> {
    let here = records.local();
    let there = AuthorityClient::linked(link, records.principal).signing(records.key()?);
    let send = async |control: Control, grants: &[Grant]| {
        records.run(|io| async move { there.control(&io, &control, grants).await }).await
    };
    send(Control::Enrol {}, &[]).await?;
    send(Control::Watchdog { key: records.authority.public_key() }, &[]).await?;
    let ours = records.status(here).await?;
    let theirs = records.status(there).await?;
    let has_primary = theirs.agents.iter().any(|agent| agent.primary);
    // One that has no grant there may have been cut off half way.
    let is_whole = |known: &&AgentStatus| !known.grants.is_empty() || known.revoked;
    let mut known: BTreeSet<_> = theirs.agents.iter().filter(is_whole).map(|known| known.agent).collect();
    let (own, delegated): (Vec<_>, Vec<_>) = ours.agents.iter().partition(|agent| agent.depth == 0);
    // A sub-agent is recorded only if there is something to show of it.
    let delegated = delegated.into_iter().filter(|it| it.name.is_some() || it.paused || it.restricted || it.revoked);
    for agent in own.into_iter().chain(delegated).filter(|agent| known.insert(agent.agent)) {
        let key = agent.agent;
        let is_live = agent.recorded_state() < State::Revoked;
        let name = agent.name.clone().filter(|_| is_live);
        let primary = agent.primary && is_live && !has_primary;
        let grants = if is_live { issued_grants(records, here, key).await? } else { Vec::new() };
        if name.is_some() || primary || grants.is_empty() {
            let created = send(Control::Create { agent: key, name, primary }, &[]).await;
            // The authority may have revoked it already, with no record to list. If not, its stop is sent below.
            if is_live {
                created?;
            }
        }
        if !grants.is_empty() {
            send(
                Control::Grant { replace: false, restore: Vec::new(), amends: None, spent: ours.spent_by(key) },
                &grants,
            )
            .await?;
        }
    }
    for stop in stops::missing(&ours, &records.status(there).await?).into_values() {
        send(stop, &[]).await?;
    }
    copy_channels(records, there).await?;
    Ok(theirs.identity.level)
}
