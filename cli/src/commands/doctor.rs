//! `parley doctor`: what is wrong with this set-up, and what to do about it. It leaves nothing behind.

use std::fmt::Display;
use std::io::Write as _;
use std::path::Path;

use futures_util::future::join_all;
use parley_protocol::{Claim, Client, Fault, Grant, Home, Reason, SecretKey, Statement, Store};
use parley_protocol_core::terms;
use parley_protocol_host::{Connections, Driver, drive, now};
use parley_protocol_machines::authority::{Authority, holdings};
use parley_protocol_machines::ledger::standing::{self, Head};
use parley_protocol_machines::link::{Link, Showing};
use parley_protocol_machines::store::{Keep, Write};
use parley_protocol_machines::{Io, inbox, ledger, pins};
use serde::Serialize;

use super::protect::was_protected;
use crate::clients::{self, Protection};
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::principal::Principal;
use crate::{grants, home, hook, key_file, names, records, terminal};

const HELLO_SECONDS: u32 = 5;
const EXPIRES_SOON: i64 = 3 * 86_400;
/// A disk with less room than this is as good as full.
const ROOM_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Health {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    health: Health,
    message: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

pub(crate) async fn run(output: Output) -> Outcome {
    let home = home::locate()?;
    let mut findings = Findings::default();
    let agent = findings.unless_failed("agent", home::agent_key(&home));
    if let Some(agent) = agent.as_ref().map(SecretKey::public_key) {
        findings.add("agent", Health::Ok, format_args!("{agent} in {}", home.path().display()));
    }
    let principal = Principal::locate()?;
    let checked = findings.principal(&home, &principal);
    findings.unless_failed("principal", checked);
    let keys = home::agents(&home).unwrap_or_default().into_iter().flat_map(|(home, _)| home.agent_key_path());
    for path in keys.chain([home.path().into(), home.store_path(), principal.key_path(), records::key_path(&home)]) {
        findings.privacy(&path);
    }
    if let Some(store) = findings.unless_failed("store", home::store_if_used(&home).await) {
        if home.store_path().exists() {
            let checked = room(&home, &store).await;
            findings.unless_failed("disk", checked);
        }
        let checked = controls(&home, &principal, &store, agent.as_ref()).await;
        findings.unless_failed("controls", checked);
        let checked = findings.store(&home, &store, agent.as_ref()).await;
        findings.unless_failed("store", checked);
    }
    findings.clients(&home).await;

    let line = |Finding { check, health, message }: &Finding| match health {
        Health::Ok => format!("✓ {check}: {message}"),
        Health::Warning => format!("! {check}: {message}"),
        Health::Problem => format!("✗ {check}: {message}"),
    };
    output.print(&findings.0, terminal::lines(&findings.0.iter().map(line).collect::<Vec<_>>()))?;
    Ok(if findings.0.iter().any(|finding| finding.health == Health::Problem) { Status::Failed } else { Status::Done })
}

/// Nothing is committed, and no stop recorded, unless the store can grow.
async fn room(home: &Home, store: &Store) -> Outcome<()> {
    let full = |why: &dyn Display| {
        Failure::failed(format_args!("{} is full or cannot be written: {why}", home.path().display()))
    };
    let fill = |mut file: std::fs::File| file.write_all(&vec![1; ROOM_BYTES]).and_then(|()| file.sync_all());
    tempfile::tempfile_in(home.path()).and_then(fill).map_err(|error| full(&error))?;
    let write = |io: Io| async move {
        io.apply([Write::put("doctor".into(), "x".repeat(ROOM_BYTES / 16), Keep::Until(io.now()))]).await?;
        io.apply([Write::delete("doctor".into())]).await
    };
    drive(store, write).await.map(drop).map_err(|fault| full(&fault.message))
}

/// Fails if the person's key is here, and yet could not pause or revoke the agent.
async fn controls(home: &Home, principal: &Principal, store: &Store, agent: Option<&SecretKey>) -> Outcome<()> {
    let Some(key) = key_file::read(&principal.key_path())? else { return Ok(()) };
    let person = principal.public_key()?;
    let agent = agent.map(SecretKey::public_key);
    let file = records::key_path(home);
    if drive(store, |io| async move { Authority::owner(&io).await }).await?.is_some() {
        let authority = records::authority_of(store, &file).await?;
        drive(store, |io| async move { authority.open(&io).await }).await?;
    }
    let mut kept = (1..)
        .map_while(|number| key_file::read(&principal.key_path().with_extension(format!("key.old{number}"))).ok()?);
    if drive(store, |io| async move { Head::load(&io, person).await }).await?.retired || kept.any(|old| old == key) {
        return Err(Failure::failed(
            "`parley rotate-key` has replaced this key, so it can neither pause nor revoke; put back the principal.key and \
             principal.pub from after the rotation",
        ));
    }
    let Some(agent) = agent else { return Ok(()) };
    match drive(store, |io| async move { holdings::other_key(&io, person, agent).await }).await? {
        None => Ok(()),
        Some(other) => Err(Failure::failed(format_args!(
            "the agent's grant is from the key {other}, so your stops do not bind it; the store and principal.key are from \
             either side of a rotation, so restore both from the same side"
        ))),
    }
}

/// Why nothing can be done under a grant, by this store's stops or by its authority's.
async fn flaw(io: &Io, agent: &SecretKey, grant: &Grant) -> Result<Option<Reason>, Fault> {
    let mut records = vec![standing::load(io, grant.principal(), &[grant], &[], &[]).await?.0];
    for authority in terms::checked_by(grant) {
        let link = Link::to(io, authority).await?;
        let showing = Showing { grant: grant.to_string(), service: None };
        // An authority that is down has a finding of its own.
        if let Ok(token) = link.call::<String>(io, "standing", &showing, Some(agent)).await
            && let Claim::Standing { standing, .. } = Statement::verify(&token)?.claim()
        {
            records.push(standing.clone());
        }
    }
    Ok(records.iter().find_map(|standing| terms::flaw(grant, standing, io.now())))
}

/// A hook is worth only as much as the grant that it enforces.
async fn protected(protection: &Protection, home: &Home) -> (Health, String) {
    if let Some(gap) = protection.gap(home) {
        let is_removed = protection.client.dialect().is_some()
            && protection.hooked().is_none()
            && was_protected(home, protection.client);
        return (if is_removed || protection.damage().is_some() { Health::Problem } else { Health::Warning }, gap);
    }
    if let Some(setup) = protection.hooked() {
        match hook::flaw_in_grant(&home.clone().agent(setup.agent), protection.file.path()).await {
            Ok(None) => {}
            Ok(Some(flaw)) => return (Health::Warning, flaw),
            Err(failure) => return (Health::Problem, format!("every call is blocked: {failure}")),
        }
    }
    // Codex's is about trust, which has just been checked.
    let caveat =
        protection.client.dialect().and_then(|it| it.caveat).filter(|_| protection.client != clients::Client::Codex);
    (Health::Ok, [protection.bounds()].into_iter().chain(caveat).collect::<Vec<_>>().join("; "))
}

impl Findings {
    fn add(&mut self, check: &'static str, health: Health, message: impl Display) {
        self.0.push(Finding { check, health, message: message.to_string() });
    }

    fn unless_failed<T>(&mut self, check: &'static str, outcome: Outcome<T>) -> Option<T> {
        outcome.map_err(|failure| self.add(check, Health::Problem, failure)).ok()
    }

    fn principal(&mut self, home: &Home, principal: &Principal) -> Outcome<()> {
        let Some(text) = key_file::read(&principal.key_path())? else {
            self.add("principal", Health::Ok, "no key here, so grants and approvals come from elsewhere");
            return Ok(());
        };
        let person = principal.public_key()?;
        if key_file::is_encrypted(&text) {
            self.add("principal", Health::Ok, format_args!("{person}, under a passphrase"));
        } else {
            principal.unlock()?;
            self.add(
                "principal",
                Health::Warning,
                "the key has no passphrase, so an agent with a shell can sign as you",
            );
        }
        if !home.trust().map_err(Failure::failed)?.contains(&person) {
            self.add("trust", Health::Warning, "services started here will not trust you; look at PARLEY_TRUST");
        }
        Ok(())
    }

    async fn clients(&mut self, home: &Home) {
        for client in clients::Client::protectable() {
            let (health, message) = match Protection::read(client) {
                Ok(protection) => protected(&protection, home).await,
                Err(failure) if was_protected(home, client) => (Health::Problem, failure.to_string()),
                Err(failure) => (Health::Warning, failure.to_string()),
            };
            self.add("client", health, format_args!("{client}: {message}"));
        }
    }

    #[cfg(unix)]
    fn privacy(&mut self, path: &Path) {
        use std::os::unix::fs::MetadataExt as _;
        if path.metadata().is_ok_and(|metadata| metadata.mode() & 0o077 != 0) {
            let health = if path.is_dir() { Health::Warning } else { Health::Problem };
            self.add("privacy", health, format_args!("other users have access; run: chmod go= {}", path.display()));
        }
    }

    #[cfg(not(unix))]
    fn privacy(&mut self, _: &Path) {}

    /// What the best of the agent's grants is good for.
    async fn grant(&mut self, store: &Store, agent: &SecretKey) -> Outcome<()> {
        let connections = Connections::new();
        let mut found = Vec::new();
        for held in grants::held(store, agent.public_key()).await? {
            let grant = &held.token.parse()?;
            let flaw =
                Driver::new(store).connections(&connections).run(|io| async move { flaw(&io, agent, grant).await });
            found.push(match flaw.await? {
                None if terms::has_ended(grant, now() + EXPIRES_SOON) => {
                    (Health::Warning, "it expires within three days; run `parley grant --exp 30d`".into())
                }
                None => (Health::Ok, "unexpired; `parley whoami` shows its limits".into()),
                Some(Reason::Expired) => (Health::Problem, "it has expired; run `parley grant --exp 30d`".into()),
                Some(Reason::Revoked) => (Health::Problem, "it, or the agent, is revoked; see `parley status`".into()),
                Some(Reason::Paused) => (Health::Warning, "the agent is paused; `parley resume` lifts that".into()),
                Some(reason @ (Reason::Hours | Reason::NotYetValid)) => {
                    (Health::Warning, format!("it allows nothing at present ({reason})"))
                }
                Some(reason) => (Health::Problem, format!("it allows nothing ({reason}); run `parley grant`")),
            });
        }
        let none = || (Health::Problem, "the agent has none; run `parley grant` or `parley grant-import`".into());
        let (health, message): (_, String) = found.into_iter().min().unwrap_or_else(none);
        self.add("grant", health, message);
        for miss in names::near_misses(store, agent.public_key()).await? {
            self.add("names", if miss.is_fatal() { Health::Problem } else { Health::Warning }, miss.message);
        }
        Ok(())
    }

    async fn store(&mut self, home: &Home, store: &Store, agent: Option<&SecretKey>) -> Outcome<()> {
        if let Some(agent) = agent {
            self.grant(store, agent).await?;
        }
        if let Ok(Some(person)) = home.principal()
            && let count @ 1.. = drive(store, |io| async move { inbox::waiting(&io, person, drop).await }).await?.len()
        {
            self.add("approvals", Health::Warning, format_args!("{count} waiting; run `parley approve`"));
        }
        if let count @ 1.. = drive(store, |io| async move { ledger::doubts(&io).await }).await?.len() {
            self.add("doubts", Health::Warning, format_args!("{count} in doubt; run `parley doubts`"));
        }
        self.authority(store).await?;
        self.services(store).await
    }

    async fn authority(&mut self, store: &Store) -> Outcome<()> {
        let Some(link) = &drive(store, |io| async move { Link::current(&io).await }).await? else { return Ok(()) };
        let ask = |io| async move { Link::discover(&io, &link.url, Some(link.authority)).await };
        match Driver::new(store).connections(&Connections::new()).run(ask).await {
            Ok(_) => self.add("authority", Health::Ok, format_args!("{}: it answers", link.url)),
            Err(fault) => self.add("authority", Health::Problem, fault.message),
        }
        Ok(())
    }

    async fn services(&mut self, store: &Store) -> Outcome<()> {
        let mut saved = drive(store, |io| async move { pins::list(&io).await }).await?;
        saved.retain(|pin| pin.saved);
        let client =
            Client::builder().home(home::locate()?).store(store.clone()).timeout(HELLO_SECONDS).build("").await?;
        let briefs = join_all(saved.iter().map(|pin| async { client.at(&pin.id).hello().await })).await;
        for (pin, brief) in saved.iter().zip(briefs) {
            let (health, state) = match brief.fault() {
                Some(fault) => (Health::Problem, fault.message),
                None => (Health::Ok, "it answers".into()),
            };
            self.add("service", health, format_args!("{} at {}: {state}", pin.id, pin.url));
        }
        Ok(())
    }
}
