//! `parley init` and `whoami`.

use clap::Args;
use parley_protocol::{Home, Inspection, PublicKey, SecretKey, inspect, random};
use parley_protocol_policy::Draft;
use serde::Serialize;
use zeroize::Zeroizing;

use crate::exit::{Failure, Outcome, Status};
use crate::issue::Order;
use crate::output::Output;
use crate::principal::Principal;
use crate::records::Records;
use crate::{grants, home, key_file, reach, terminal};

#[derive(Args)]
pub(crate) struct Init {
    /// Leave your key unencrypted, for a script. An agent with a shell can then approve its own requests
    #[arg(long)]
    no_passphrase: bool,

    /// Make only an agent's key, for a machine that must not hold yours. On this one, `parley agent new` is simpler
    #[arg(long, conflicts_with = "no_passphrase")]
    agent_only: bool,
}

impl Init {
    /// Each step does only what is missing, so a second run changes nothing and finishes one that was interrupted.
    pub(crate) async fn run(self, output: Output) -> Outcome {
        // The first agent is the one that this makes, whichever is named.
        let home = home::locate()?.agent("");
        let principal = Principal::locate()?;
        // A home that cannot be used is refused before anything is made.
        home.agent_key().map_err(Failure::failed)?;
        let has_key = principal.key_path().exists();
        let is_elsewhere = !has_key && (home.principal_path().exists() || principal.folder.principal_path().exists());
        if self.agent_only || is_elsewhere {
            let agent = agent(&home)?;
            if grants::held(&home::store(&home).await?, agent).await?.is_empty() {
                terminal::note(format_args!(
                    "Where the person's key is, run: parley grant --to {agent} --preset balanced"
                ));
                terminal::note("Then, here: parley grant-import TOKEN");
                terminal::note(format_args!("Their stops will not reach this home by themselves. {}", reach::REMEDY));
            }
            return describe(&home, output).await;
        }

        let key = make_keys(&home, self.no_passphrase)?;
        let agent = agent(&home)?;
        let store = home::store(&home).await?;
        if grants::held(&store, agent).await?.is_empty() {
            let key = key.map_or_else(|| principal.unlock(), Ok)?;
            let records = Records::open().await?.with_key(key);
            let whole = Some(Draft::new(grants::starter()));
            Order { whole, is_quiet: true, ..Order::default() }.issue(&records, agent).await?;
        } else {
            terminal::note(
                "This home is already set up. `parley grant` changes what its agent may do, and `parley agent new NAME` makes another.",
            );
        }
        describe(&home, output).await
    }
}

/// Makes whichever of the person's and the agent's keys is missing. It gives the person's, if that had to be opened.
pub(super) fn make_keys(home: &Home, no_passphrase: bool) -> Outcome<Option<SecretKey>> {
    let principal = Principal::locate()?;
    let has_key = principal.key_path().exists();
    if !has_key && (home.principal_path().exists() || principal.folder.principal_path().exists()) {
        return Err(Failure::failed("your key is elsewhere; run `parley init`, which says how to get a grant"));
    }
    let mut key = if has_key { None } else { Some(principal.create(!no_passphrase)?) };
    if no_passphrase && !has_key {
        terminal::warn("warning: your key has no passphrase, so any program that can read your files can sign as you");
    }
    let person = match (principal.folder.principal().map_err(Failure::failed)?, &key) {
        (Some(person), _) => person,
        (None, Some(key)) => key.public_key(),
        (None, None) => key.insert(principal.unlock()?).public_key(),
    };
    publish(&principal.folder, person)?;
    publish(home, person)?;
    agent(home)?;
    Ok(key)
}

fn agent(home: &Home) -> Outcome<PublicKey> {
    let path = home.agent_key_path()?;
    if !path.exists() {
        home.create().map_err(Failure::failed)?;
        key_file::create(&path, &Zeroizing::new(random::key().expose_seed()))?;
    }
    Ok(home::agent_key(home)?.public_key())
}

fn publish(home: &Home, person: PublicKey) -> Outcome<()> {
    home.create().map_err(Failure::failed)?;
    match home.principal().map_err(Failure::failed)? {
        None => key_file::create(&home.principal_path(), &person.to_string()),
        Some(known) if known == person => Ok(()),
        Some(other) => {
            Err(Failure::failed(format_args!("{} belongs to another person, {other}", home.path().display())))
        }
    }
}

#[derive(Serialize)]
struct Identity {
    principal: Option<PublicKey>,
    agent: PublicKey,
    home: String,
    grants: Vec<HeldGrant>,
}

#[derive(Serialize)]
struct HeldGrant {
    token: String,
    expires: Option<i64>,
    expired: bool,
    #[serde(flatten)]
    inspection: Inspection,
}

pub(crate) async fn whoami(output: Output) -> Outcome {
    describe(&home::locate()?, output).await
}

pub(super) async fn describe(home: &Home, output: Output) -> Outcome {
    let agent = home::agent_key(home)?.public_key();
    let held = grants::held(&home::store(home).await?, agent).await?;
    let principal = home.principal().map_err(Failure::failed)?.or_else(|| held.first()?.principal);
    let mut identity = Identity { principal, agent, home: home.path().display().to_string(), grants: Vec::new() };
    let mut text = terminal::lines(&[
        format!("principal: {}", principal.map_or("none".into(), |key| key.to_string())),
        format!("agent: {agent}"),
        format!("home: {}", identity.home),
    ]);
    if held.is_empty() {
        text += "\nno grant";
    }
    for held in held {
        let inspection = inspect(&held.token)?;
        let expired = grants::has_expired(&held);
        let state = if expired { " (expired)" } else { "" };
        text += &format!("\ngrant {}{state}\n{}", inspection.id, grants::in_words(&held.token)?);
        identity.grants.push(HeldGrant { token: held.token, expires: held.expires, expired, inspection });
    }
    output.print(&identity, text)?;
    Ok(Status::Done)
}
