//! The switches: `parley pause`, `resume`, `revoke` and the rest.

use clap::{Args, Subcommand, ValueEnum};
use parley_protocol::lens::printable;
use parley_protocol::{Grant, PublicKey, json};
use parley_protocol_machines::authority::{Control, State};
use parley_protocol_machines::names::Known;

use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::records::Records;
use crate::{home, input, reach, terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Stop an agent, and all below it, until you resume it. It needs no passphrase
    Pause(Target),
    /// Lift a pause or, if there is none, a restriction
    Resume(Target),
    /// Make an agent ask before every commit
    Restrict(Target),
    /// Lift a restriction
    Unrestrict(Target),
    /// Stop an agent for good
    Revoke(Revoke),
    /// Take one permission away; it stays revoked in the agent's later grants
    RevokePermission {
        /// Its id, as `parley status` lists it
        permission: String,
        #[command(flatten)]
        target: Target,
    },
    /// Bar all your agents from a service
    Disconnect {
        /// The service's id
        service: String,
    },
    /// Let your agents use a service again
    Reconnect {
        /// The service's id
        service: String,
    },
    /// Turn all purchases off or on
    Payments { switch: Switch },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Switch {
    Off,
    On,
}

#[derive(Args)]
pub(crate) struct Target {
    /// An agent's key or name; by default every agent in this home or, to revoke, its first
    agent: Option<String>,
}

#[derive(Args)]
pub(crate) struct Revoke {
    #[command(flatten)]
    target: Target,

    /// Also tell whoever asks that its key is in other hands
    #[arg(long)]
    compromised: bool,

    /// Revoke only this grant, and all delegated from it. An agent can do so for a delegation of its own
    #[arg(long, value_name = "TOKEN", conflicts_with_all = ["agent", "compromised"])]
    grant: Option<String>,

    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
}

impl Command {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        if let Self::Revoke(Revoke { grant: Some(token), yes, .. }) = &self {
            return revoke_grant(&input::token(token)?.parse()?, *yes, output).await;
        }
        let records = Records::open().await?;
        let agent = async |target: Target| records.agent(target.agent.as_deref()).await;
        let control = match self {
            Self::Pause(target) => return target.each(&records, |agent| Control::Pause { agent }, output).await,
            Self::Resume(target) => return target.each(&records, |agent| Control::Resume { agent }, output).await,
            Self::Restrict(target) => return target.each(&records, |agent| Control::Restrict { agent }, output).await,
            Self::Unrestrict(target) => {
                return target.each(&records, |agent| Control::Unrestrict { agent }, output).await;
            }
            Self::Revoke(Revoke { target, compromised, yes, .. }) => {
                let agent = agent(target).await?;
                confirm(&format!("{agent} and every agent below it will be stopped for good."), yes)?;
                Control::Revoke { agent, compromised }
            }
            Self::RevokePermission { permission, target } => {
                Control::RevokePermission { agent: agent(target).await?, permission: permission.trim().into() }
            }
            Self::Disconnect { service } => Control::Disconnect { service: service_id(&service)? },
            Self::Reconnect { service } => Control::Reconnect { service: service_id(&service)? },
            Self::Payments { switch } => Control::Payments { enabled: switch == Switch::On },
        };
        carry_out(&records, &[control], output).await
    }
}

impl Target {
    /// Flips a switch on the agent that is named, or else on every agent in the home that is not revoked.
    async fn each(self, records: &Records, switch: fn(PublicKey) -> Control, output: Output) -> Outcome {
        let mut agents = Vec::new();
        if self.agent.is_none() && records.home.agent_name().is_empty() {
            for (_, key) in home::agents(&records.home)? {
                if !records.status_of(key.public_key()).await?.agents.iter().any(|agent| agent.revoked) {
                    agents.push(key.public_key());
                }
            }
        }
        if agents.is_empty() {
            agents.push(records.agent(self.agent.as_deref()).await?);
        }
        carry_out(records, &Vec::from_iter(agents.into_iter().map(switch)), output).await
    }
}

/// Each control is tried, whatever becomes of the others. With `--json`, the result is the first one's.
async fn carry_out(records: &Records, controls: &[Control], output: Output) -> Outcome {
    if !matches!(controls, [Control::Pause { .. }, ..]) {
        records.key()?;
    }
    let mut status = Status::Done;
    for (place, control) in controls.iter().enumerate() {
        match flip(records, control, controls.len() == 1).await {
            Ok(outcome) if place == 0 || !output.json => report(control, outcome, output)?,
            Ok(_) => {}
            Err(failure) => status = failure.report(),
        }
    }
    if matches!(status, Status::Done) && controls.iter().any(Control::takes_away) {
        records.note_reach();
    }
    Ok(status)
}

async fn flip(
    records: &Records,
    control: &Control,
    is_alone: bool,
) -> Outcome<parley_protocol_machines::authority::Outcome> {
    let has_key = !matches!(control, Control::Pause { .. });
    let outcome = match *control {
        Control::Pause { agent } => records.pause(agent).await?,
        _ => records.control(records.key()?, control, &[]).await?,
    };
    if let &Control::Resume { agent } = control
        && (outcome.state == Some(State::Restricted) || records.is_restricted(agent).await?)
    {
        if is_alone && !outcome.changed {
            return records.control(records.key()?, &Control::Unrestrict { agent }, &[]).await;
        }
        terminal::note("It is still restricted. `parley unrestrict` lifts that.");
    }
    if control.takes_away() {
        reach::require(records, control, &[], has_key).await?;
        warn_of_a_stranger(records, control, has_key).await;
    }
    Ok(outcome)
}

/// A stop holds for any name, so a mistyped one would seem to have worked.
async fn warn_of_a_stranger(records: &Records, control: &Control, has_key: bool) {
    if let Control::Disconnect { service } = control {
        let known = records.run(|io| async move { Known::load(&io).await }).await;
        if known.is_ok_and(|known| !known.has_service(service)) {
            terminal::warn(format_args!("warning: `parley services` lists no {service}; check its spelling"));
        }
    } else if let (Some(agent), Ok(client)) = (control.agent(), records.reading(!has_key)) {
        let held = records.run(|io| async move { client.impatient().grants(&io, agent).await }).await;
        if held.is_ok_and(|held| held.is_empty()) {
            terminal::warn("warning: no grant to this key is on record; check that it is the one you meant");
        }
    }
}

async fn revoke_grant(grant: &Grant, yes: bool, output: Output) -> Outcome {
    let records = Records::of(grant.principal()).await?;
    confirm(
        &format!(
            "The grant {} to {}, and all delegated from it, will be revoked for good.",
            grant.chain_id(),
            grant.holder()
        ),
        yes,
    )?;
    let signer = grant.blocks().next_back().map(|block| block.signer());
    let own = records.own_agent()?.filter(|own| Some(own.public_key()) == signer);
    let control = Control::RevokeGrant {};
    let key = own.as_ref().map_or_else(|| records.key(), Ok)?;
    let outcome = records.control(key, &control, std::slice::from_ref(grant)).await?;
    reach::require(&records, &control, std::slice::from_ref(grant), own.is_none()).await?;
    report(&control, outcome, output)?;
    records.note_reach();
    Ok(Status::Done)
}

fn confirm(details: &str, yes: bool) -> Outcome<()> {
    terminal::confirm(details, "Revoke?", yes)?.then_some(()).ok_or_else(|| Failure::failed("nothing was revoked"))
}

/// Grants name services by id, so barring a URL would bar nothing.
fn service_id(named: &str) -> Outcome<String> {
    if named.contains("://") {
        return Err(Failure::bad_input("give the service's id, not its URL; `parley services` lists them"));
    }
    Ok(named.trim().into())
}

fn report(control: &Control, outcome: parley_protocol_machines::authority::Outcome, output: Output) -> Outcome<()> {
    let state = outcome.state.map(|state| state.to_string()).unwrap_or_default();
    let text = match control {
        Control::RevokePermission { agent, permission } => format!("{agent} no longer has the permission {permission}"),
        Control::Disconnect { service } => format!("{service} is disconnected"),
        Control::Reconnect { service } => format!("{service} is connected"),
        Control::Payments { enabled } => format!("payments are {}", if *enabled { "on" } else { "off" }),
        _ => control.agent().map_or("the grant is revoked".into(), |agent| format!("{agent} is {state}")),
    };
    let fields = [json::to_value(control)?, json::to_value(&outcome)?];
    let data: json::Object = fields.iter().flat_map(json::Value::as_object).flat_map(|fields| fields.clone()).collect();
    output.print(&data, format_args!("{}{}", printable(&text), if outcome.changed { "" } else { " (no change)" }))
}
