//! `parley agent` and `parley rotate-key`: new keys for agents and for the person.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use parley_protocol::json::Object;
use parley_protocol::{Caveat, Grant, Home, PublicKey, SecretKey};
use parley_protocol_authority::{AgentStatus, Control, Desk, State};
use parley_protocol_core::terms;
use parley_protocol_host::now;

use crate::exit::{Failure, Outcome, Status};
use crate::office::{self, Office};
use crate::output::Output;
use crate::principal::Principal;
use crate::{grants, key_file, terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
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
        /// The new agent's public key; for this home's agent, one is made
        #[arg(long, value_name = "KEY")]
        with: Option<PublicKey>,
        /// Do not ask for confirmation
        #[arg(long, short)]
        yes: bool,
    },
}

impl Command {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let office = Office::open().await?;
        match self {
            Self::Add { agent, name, primary } => {
                let agent = office.agent(agent.as_deref()).await?;
                office.control(office.key()?, &Control::Create { agent, name, primary }, &[]).await?;
                output.print(&Object::new().with("agent", agent.to_string()), format_args!("recorded {agent}"))?;
                Ok(Status::Done)
            }
            Self::Replace { agent, with, yes } => {
                replace(&office, office.agent(agent.as_deref()).await?, with, yes, output).await
            }
        }
    }
}

/// A new key waits in a file of its own until the control has returned, so running this again finishes an interrupted one.
async fn replace(office: &Office, old: PublicKey, with: Option<PublicKey>, yes: bool, output: Output) -> Outcome {
    if with.is_none() && office.own_agent()?.is_none_or(|own| own.public_key() != old) {
        return Err(Failure::bad_input("this is not this home's agent, so give its new key with --with"));
    }
    let details = format!("{old} and every agent below it will be stopped for good.");
    if !terminal::confirm(&details, "Replace it?", yes)? {
        return Err(Failure::failed("nothing was replaced"));
    }
    let (key, desk, waiting) = (office.key()?, office.reading(false)?, office.home.path().join("agent.key.new"));
    let (new, own) = match with {
        Some(new) => (new, None),
        None => office::signing_key(&waiting).map(|own| (own.public_key(), Some(own)))?,
    };
    let mut issued = if own.is_some() { live_grants(office, desk, new).await? } else { Vec::new() };
    if issued.is_empty() {
        issued = reissue(key, new, &live_grants(office, desk, old).await?)?;
        office.control(key, &Control::Replace { agent: old, with: new }, &issued).await?;
    }
    let tokens: Vec<_> = issued.iter().map(Grant::token).collect();
    let data =
        Object::new().with("revoked", old.to_string()).with("agent", new.to_string()).with("grants", tokens.clone());
    if let Some(own) = &own {
        office.install(own, &issued).await?;
        swap(&office.home.agent_key_path(), &waiting)?;
        output.print(&data, format_args!("{old} is revoked\nagent: {new}"))?;
        terminal::note("Restart the programs that run as this agent, so that they read its new key.");
    } else {
        output.print(&data, tokens.join("\n"))?;
        terminal::note(format_args!(
            "{old} is revoked. The new agent takes its grants with `parley grant-import TOKEN`."
        ));
    }
    if let Some(AgentStatus { state, .. }) = office.status_of(new).await?.filter(|new| new.paused || new.restricted) {
        terminal::note(format_args!("The new agent is {state}, as the old one was."));
    }
    office.note_reach();
    Ok(Status::Done)
}

#[derive(Args)]
pub(crate) struct RotateKey {
    /// Leave the new key unencrypted, for a script
    #[arg(long)]
    no_passphrase: bool,

    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
}

impl RotateKey {
    /// The new key waits in a folder of its own until every authority has it, so running this again finishes the job.
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let (office, principal) = (Office::open().await?, Principal::locate()?);
        let next = Principal { folder: Home::at(principal.folder.path().join("next")) };
        if let (false, Some(to)) = (next.key_path().exists(), next.folder.principal()?) {
            publish(&next, &[&principal.folder, &office.home])?;
            output.print(&Object::new().with("principal", to.to_string()), format_args!("principal: {to}"))?;
            return Ok(Status::Done);
        }
        let details = "Every grant that your present key has signed will be revoked, and your devices unpaired. Your own \
                       agents, as `parley status` lists them, get the same grants under the new key.";
        if !terminal::confirm(details, "Replace your key?", self.yes)? {
            return Err(Failure::failed("nothing was changed"));
        }
        let old = office.key()?;
        let new = &if next.key_path().exists() { next.unlock()? } else { next.create(!self.no_passphrase)? };
        let (from, to) = (old.public_key(), new.public_key());

        let mut issued = None;
        for desk in office.remote().into_iter().chain([office.local()]) {
            let after = desk.about(to).signing(new);
            let is_done = office.status(after).await.is_ok();
            let grants = match issued.take() {
                Some(grants) => grants,
                None if is_done => all_grants(&office, after, None).await?,
                None => all_grants(&office, desk.signing(old), Some(new)).await?,
            };
            if !is_done {
                let (desk, grants) = (desk.signing(old), &grants);
                let control = &Control::rotate(desk.authority(), from, new, now())?;
                office.run(|io| async move { desk.control(&io, control, grants).await }).await?;
            }
            issued = Some(grants);
        }
        let mut issued = issued.unwrap_or_default();
        if let Some(own) = office.own_agent()? {
            let its: Vec<_> = issued.extract_if(.., |grant| grant.holder() == own.public_key()).collect();
            office.install(&own, &its).await?;
            grants::drop_those_of(&office.store, own.public_key(), from).await?;
        }
        if next.folder.principal()?.is_none() {
            key_file::create(&next.folder.principal_path(), &to.to_string())?;
        }
        swap(&principal.key_path(), &next.key_path())?;
        publish(&next, &[&principal.folder, &office.home])?;

        let others: Vec<_> = issued.iter().map(|grant| format!("\n{} {grant}", grant.holder())).collect();
        let data = Object::new().with("principal", to.to_string()).with("former", from.to_string());
        let data = data.with("grants", issued.iter().map(Grant::token).collect::<Vec<_>>());
        output.print(&data, format_args!("principal: {to}{}", others.concat()))?;
        terminal::note("Services must now trust this key.");
        if !others.is_empty() {
            terminal::note("Agents in other homes import the grants above.");
        }
        Ok(Status::Done)
    }
}

/// The last step of a rotation, once the new key itself is in place.
fn publish(next: &Principal, folders: &[&Home]) -> Outcome<()> {
    for folder in folders {
        let fresh = folder.path().join("principal.pub.new");
        if !fresh.exists() {
            key_file::create(&fresh, &next.public_key()?.to_string())?;
        }
        fs::rename(fresh, folder.principal_path())?;
    }
    Ok(fs::remove_dir_all(next.folder.path())?)
}

/// The live grants of all the person's own agents, signed again by `key` if one is given.
async fn all_grants(office: &Office, desk: Desk<'_>, key: Option<&SecretKey>) -> Outcome<Vec<Grant>> {
    let mut all = Vec::new();
    for agent in office.status(desk).await?.agents {
        if agent.depth == 0 && agent.state < State::Revoked {
            let grants = live_grants(office, desk, agent.agent).await?;
            all.extend(match key {
                Some(key) => reissue(key, agent.agent, &grants)?,
                None => grants,
            });
        }
    }
    Ok(all)
}

/// The unexpired grants that the person has issued to an agent.
pub(super) async fn live_grants(office: &Office, desk: Desk<'_>, agent: PublicKey) -> Outcome<Vec<Grant>> {
    let mut grants = office.run(|io| async move { desk.grants(&io, agent).await }).await?;
    grants.retain(|grant| grant.id() == grant.chain_id() && !terms::has_ended(grant, now()));
    Ok(grants)
}

fn reissue(key: &SecretKey, holder: PublicKey, earlier: &[Grant]) -> Outcome<Vec<Grant>> {
    let again = |grant: &Grant| {
        let caveats = grant.blocks().flat_map(|block| block.caveats()).cloned().map(Caveat::try_from);
        grants::sign(key, holder, caveats.collect::<Result<_, _>>()?)
    };
    earlier.iter().map(again).collect()
}

/// Puts a new key file in the place of the old one, which is kept beside it.
fn swap(path: &Path, new: &Path) -> Outcome<()> {
    let old = (1..).map(|number| PathBuf::from(format!("{}.old{number}", path.display()))).find(|old| !old.exists());
    fs::hard_link(path, old.unwrap_or_default())?;
    Ok(fs::rename(new, path)?)
}
