//! `parley rotate-key`.

use std::collections::BTreeSet;
use std::fs;

use clap::Args;
use parley_protocol::json::Object;
use parley_protocol::{Grant, Home, SecretKey};
use parley_protocol_host::now;
use parley_protocol_machines::authority::{AuthorityClient, Control, State};

use super::agents::{importable, issued_grants, reissue, swap};
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::principal::Principal;
use crate::records::Records;
use crate::{home, key_file, reach, terminal};

/// How much of a call the grants that go with the rotation itself may fill.
const ATTACHED_BYTES: usize = 512 << 10;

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
        let records = Records::open().await?;
        let principal = Principal::locate()?;
        let _lock = records.lock()?;
        let next = Principal { folder: Home::at(principal.folder.path().join("next")) };
        if let (false, Some(to)) = (next.key_path().exists(), next.folder.principal()?) {
            publish(&next, &[&principal.folder, &records.home])?;
            output.print(&Object::new().with("principal", to.to_string()), format_args!("principal: {to}"))?;
            return Ok(Status::Done);
        }
        let details = "Every grant that your present key has signed will be revoked, and your devices unpaired. Your own \
                       agents, as `parley status` lists them, get the same grants under the new key.";
        if !terminal::confirm(details, "Replace your key?", self.yes)? {
            return Err(Failure::failed("nothing was changed"));
        }
        let old = records.key()?;
        let new = &if next.key_path().exists() { next.unlock()? } else { next.create(!self.no_passphrase)? };
        let from = old.public_key();
        let to = new.public_key();

        let before = records.status(records.local()).await.ok();
        let issued = successors(&records, old, new).await?;
        for client in records.remote().into_iter().chain([records.local()]) {
            rotate(&records, client, old, new, &issued).await?;
        }
        let residents = home::agents(&records.home)?;
        let mut others = Vec::new();
        for grants in &issued {
            match residents.iter().find(|(_, key)| grants.iter().any(|grant| grant.holder() == key.public_key())) {
                Some((_, key)) => records.install(key, grants).await?,
                None => others.extend(importable(grants)),
            }
        }
        if next.folder.principal()?.is_none() {
            key_file::create(&next.folder.principal_path(), &to.to_string())?;
        }
        swap(&principal.key_path(), &next.key_path())?;
        publish(&next, &[&principal.folder, &records.home])?;

        let lines: Vec<_> = others.iter().map(|grant| format!("\n{} {grant}", grant.holder())).collect();
        let data = Object::new().with("principal", to.to_string()).with("former", from.to_string());
        let data = data.with("grants", others.iter().map(|grant| grant.token()).collect::<Vec<_>>());
        output.print(&data, format_args!("principal: {to}{}", lines.concat()))?;
        terminal::note(
            "Services must now trust this key. Back up the new key and the store together: the old key controls nothing.",
        );
        if !others.is_empty() {
            terminal::note("Agents in other homes import the grants above.");
        }
        reach::warn_of_old_grants(&before.iter().flat_map(|status| &status.agents).collect::<Vec<_>>());
        Ok(Status::Done)
    }
}

/// For each of the person's own agents, its grants under the new key: those on record if it has them, or else new ones.
async fn successors(records: &Records, old: &SecretKey, new: &SecretKey) -> Outcome<Vec<Vec<Grant>>> {
    let client = records.remote().unwrap_or(records.local());
    let after = client.about(new.public_key()).signing(new);
    let (status, before, has_moved) = match records.status(after).await {
        Ok(status) => (status, client.signing(new), true),
        Err(_) => (records.status(client.signing(old)).await?, client.signing(old), false),
    };
    let mut all = Vec::new();
    for agent in status.agents.iter().filter(|agent| agent.depth == 0 && agent.recorded_state() < State::Revoked) {
        all.push(match has_moved && !agent.grants.is_empty() {
            true => issued_grants(records, after, agent.agent).await?,
            false => {
                reissue(new, agent.agent, &issued_grants(records, before, agent.agent).await?, Some(old.public_key()))?
            }
        });
    }
    all.retain(|grants| !grants.is_empty());
    Ok(all)
}

/// Moves the person at one authority, with as many agents' grants as one control holds, and then records the others'.
async fn rotate(
    records: &Records,
    client: AuthorityClient<'_>,
    old: &SecretKey,
    new: &SecretKey,
    issued: &[Vec<Grant>],
) -> Outcome<()> {
    let before = client.signing(old);
    let after = client.about(new.public_key()).signing(new);
    if records.status(after).await.is_err() {
        let known: BTreeSet<_> = records.status(before).await?.agents.iter().map(|it| (it.agent, it.depth)).collect();
        let mut attached = Vec::<Grant>::new();
        for grants in issued.iter().filter(|grants| grants.iter().all(|it| known.contains(&(it.holder(), 0)))) {
            let bytes: usize = attached.iter().chain(grants).map(|grant| grant.token().len()).sum();
            if attached.len() + grants.len() <= Control::MAX_GRANTS && bytes <= ATTACHED_BYTES {
                attached.extend_from_slice(grants);
            }
        }
        let control = &Control::rotate(client.authority(), old.public_key(), new, now())?;
        let attached = &attached;
        records.run(|io| async move { before.control(&io, control, attached).await }).await?;
    }
    let agents = records.status(after).await?.agents;
    let recorded: BTreeSet<_> = agents.iter().flat_map(|agent| &agent.grants).map(|grant| &*grant.id).collect();
    for grants in issued.iter().filter(|grants| grants.iter().any(|grant| !recorded.contains(grant.id()))) {
        records.run(|io| async move { after.control(&io, &Control::grant(), grants).await }).await?;
    }
    Ok(())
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
