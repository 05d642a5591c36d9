//! `parley agent`: more agents, their names, and new keys for them.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use parley_protocol::json::Object;
use parley_protocol::{Grant, PublicKey, SecretKey, random};
use parley_protocol_core::terms::{self, Notes};
use parley_protocol_host::now;
use parley_protocol_machines::authority::{AuthorityClient, Control, State};
use parley_protocol_policy::Draft;

use super::grant::Limits;
use super::init;
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::records::{self, Records};
use crate::{reach, terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make another agent in this home, with its own key and budgets. `--agent NAME` or PARLEY_AGENT picks it
    New {
        /// Letters, digits, _ and -
        name: String,
        #[command(flatten)]
        limits: Box<Limits>,
    },
    /// Record an agent, or give it a name. `parley grant --to KEY` says what it may do
    Add {
        /// Its public key; by default, this home's agent
        agent: Option<String>,
        /// What you call it
        #[arg(long)]
        name: Option<String>,
        /// Make it your one primary agent, if you have none
        #[arg(long)]
        primary: bool,
    },
    /// Revoke an agent and give its name, its grants and what is left of its budgets to a new key
    Replace {
        /// Its key or name; by default, this home's agent
        agent: Option<String>,
        /// The new agent's public key; for an agent of this home, one is made
        #[arg(long, value_name = "KEY")]
        with: Option<PublicKey>,
        /// Do not ask for confirmation
        #[arg(long, short)]
        yes: bool,
    },
}

impl Command {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let records = Records::open().await?;
        match self {
            Self::New { name, limits } => new(&records, name.trim(), &limits, output).await,
            Self::Add { agent, name, primary } => {
                let agent = records.agent(agent.as_deref()).await?;
                records.control(records.key()?, &Control::Create { agent, name, primary }, &[]).await?;
                output.print(&Object::new().with("agent", agent.to_string()), format_args!("recorded {agent}"))?;
                Ok(Status::Done)
            }
            Self::Replace { agent, with, yes } => {
                replace(&records, records.agent(agent.as_deref()).await?, with, yes, output).await
            }
        }
    }
}

/// The key comes first, and is kept, so running this again finishes an interrupted one.
async fn new(records: &Records, name: &str, limits: &Limits, output: Output) -> Outcome {
    let home = records.home.clone().agent(name);
    let order = limits.are_given().then(|| limits.order()).transpose()?;
    let path = home.agent_key_path()?;
    let known = records.status(records.local()).await?.agents;
    let own = home.agent_key().ok().flatten().map(|key| key.public_key());
    let mut namesakes =
        known.iter().filter(|it| it.name.as_ref().is_some_and(|other| other.eq_ignore_ascii_case(name)));
    if name.is_empty()
        || known.iter().any(|it| Some(it.agent) == own)
        || namesakes.any(|it| it.recorded_state() < State::Revoked)
    {
        return Err(Failure::bad_input(format_args!("the name \"{name}\" is blank, or is another agent's")));
    }
    let key = records.key()?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let agent = records::signing_key(&path)?.public_key();
    records.control(key, &Control::Create { agent, name: Some(name.into()), primary: false }, &[]).await?;
    match order {
        Some(order) => drop(order.issue(records, agent).await?),
        None => terminal::note(format_args!(
            "It can do nothing until you run: parley grant --agent {name} --preset balanced\n\
             Or make it a sub-agent: parley delegate --to {name} --per 5USD"
        )),
    }
    terminal::note(format_args!("A program acts as this agent with --agent {name}, or PARLEY_AGENT={name}."));
    init::describe(&home, output).await
}

/// A new key waits in a file of its own until the control has returned, so running this again finishes an interrupted one.
async fn replace(records: &Records, old: PublicKey, with: Option<PublicKey>, yes: bool, output: Output) -> Outcome {
    let _lock = records.lock()?;
    let resident = records.resident(old)?;
    let path = resident.map(|(home, _)| home.agent_key_path()).transpose()?.unwrap_or_default();
    if with.is_none() && !path.exists() {
        return Err(Failure::bad_input("this agent is not in this home, so give its new key with --with"));
    }
    let details = format!("{old} and every agent below it will be stopped for good.");
    if !terminal::confirm(&details, "Replace it?", yes)? {
        return Err(Failure::failed("nothing was replaced"));
    }
    let (key, client, waiting) = (records.key()?, records.reading(false)?, path.with_extension("key.new"));
    let before = records.status(client).await?;
    let (new, own) = match with {
        Some(new) => (new, None),
        None => records::signing_key(&waiting).map(|own| (own.public_key(), Some(own)))?,
    };
    let mut issued = if own.is_some() { issued_grants(records, client, new).await? } else { Vec::new() };
    if issued.is_empty() {
        issued = reissue(key, new, &issued_grants(records, client, old).await?, None)?;
        records.control(key, &Control::Replace { agent: old, with: new }, &issued).await?;
    }
    let tokens: Vec<_> = importable(&issued).map(Grant::token).collect();
    let data =
        Object::new().with("revoked", old.to_string()).with("agent", new.to_string()).with("grants", tokens.clone());
    if let Some(own) = &own {
        records.install(own, &issued).await?;
        swap(&path, &waiting)?;
        output.print(&data, format_args!("{old} is revoked\nagent: {new}"))?;
        terminal::note("Restart the programs that run as this agent, so that they read its new key.");
    } else {
        output.print(&data, tokens.join("\n"))?;
        terminal::note(format_args!(
            "{old} is revoked. The new agent takes its grants with `parley grant-import TOKEN`."
        ));
    }
    if let Some(new) = records.status_of(new).await?.agents.first().filter(|new| new.paused || new.restricted) {
        terminal::note(format_args!("The new agent is {}, as the old one was.", new.recorded_state()));
    }
    let mut missed = before.missed_by(&Control::Revoke { agent: old, compromised: false }, &[]);
    missed.retain(|agent| agent.agent != old || !path.exists());
    reach::warn_of_old_grants(&missed);
    records.note_reach();
    Ok(Status::Done)
}

/// The grants that the person has issued to an agent. One that has expired is among them, so that it can still be renewed.
pub(super) async fn issued_grants(
    records: &Records,
    client: AuthorityClient<'_>,
    agent: PublicKey,
) -> Outcome<Vec<Grant>> {
    let mut grants = records.run(|io| async move { client.grants(&io, agent).await }).await?;
    grants.retain(|grant| grant.id() == grant.chain_id());
    Ok(grants)
}

/// The same grants from `key` to `holder`. `former` is the key that the person is leaving, if they are.
pub(super) fn reissue(
    key: &SecretKey,
    holder: PublicKey,
    earlier: &[Grant],
    former: Option<PublicKey>,
) -> Outcome<Vec<Grant>> {
    let again =
        |grant| Draft::of(grant).after(former.or(Notes::of(grant).after)).sign(key, holder, now(), &random::nonce());
    Ok(earlier.iter().map(again).collect::<Result<_, _>>()?)
}

/// Those that are worth handing to an agent elsewhere.
pub(super) fn importable(grants: &[Grant]) -> impl Iterator<Item = &Grant> {
    grants.iter().filter(|grant| !terms::has_ended(grant, now()))
}

/// Puts a new key file in the place of the old one, which is kept beside it.
pub(super) fn swap(path: &Path, new: &Path) -> Outcome<()> {
    let old = (1..).map(|number| PathBuf::from(format!("{}.old{number}", path.display()))).find(|old| !old.exists());
    fs::hard_link(path, old.unwrap_or_default())?;
    Ok(fs::rename(new, path)?)
}
