//! `parley doctor`: what is wrong with this set-up, and what to do about it. It creates nothing.

use std::fmt::Display;
use std::path::Path;

use futures_util::future::join_all;
use parley_protocol::{Client, Home, PublicKey, Store};
use parley_protocol_host::{Connections, Driver, drive, now};
use parley_protocol_machines::link::Link;
use parley_protocol_machines::{inbox, ledger, pins};
use serde::Serialize;

use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::principal::Principal;
use crate::{grants, home, key_file, terminal};

const HELLO_SECONDS: u32 = 5;
const EXPIRES_SOON: i64 = 3 * 86_400;

#[derive(Clone, Copy, PartialEq, Serialize)]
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
    let (home, mut findings) = (Home::locate()?, Findings::default());
    let agent = findings.unless_failed("agent", home::agent_key(&home)).map(|key| key.public_key());
    if let Some(agent) = agent {
        findings.add("agent", Health::Ok, format_args!("{agent} in {}", home.path().display()));
    }
    let principal = Principal::locate()?;
    let checked = findings.principal(&home, &principal);
    findings.unless_failed("principal", checked);
    for path in [home.path().into(), home.agent_key_path(), home.store_path(), principal.key_path()] {
        findings.privacy(&path);
    }
    if let Some(store) = findings.unless_failed("store", home::store_if_used(&home).await) {
        let checked = findings.store(&home, &store, agent).await;
        findings.unless_failed("store", checked);
    }

    let line = |Finding { check, health, message }: &Finding| match health {
        Health::Ok => format!("✓ {check}: {message}"),
        Health::Warning => format!("! {check}: {message}"),
        Health::Problem => format!("✗ {check}: {message}"),
    };
    output.print(&findings.0, terminal::lines(&findings.0.iter().map(line).collect::<Vec<_>>()))?;
    Ok(if findings.0.iter().any(|finding| finding.health == Health::Problem) { Status::Failed } else { Status::Done })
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

    async fn store(&mut self, home: &Home, store: &Store, agent: Option<PublicKey>) -> Outcome<()> {
        if let Some(agent) = agent {
            let ends = grants::held(store, agent).await?.iter().map(|held| held.expires.unwrap_or(i64::MAX)).max();
            let (health, message) = match ends.map(|ends| ends - now()) {
                None => (Health::Problem, "the agent has none; run `parley grant` or `parley grant-import`"),
                Some(..=0) => (Health::Problem, "it has expired; run `parley grant`"),
                Some(..=EXPIRES_SOON) => (Health::Warning, "it expires within three days; run `parley grant`"),
                Some(_) => (Health::Ok, "unexpired; `parley whoami` shows its limits"),
            };
            self.add("grant", health, message);
        }
        if let Ok(Some(person)) = home.principal()
            && let count @ 1.. = drive(store, |io| async move { inbox::waiting(&io, person).await }).await?.len()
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
        let client = Client::builder().store(store.clone()).timeout(HELLO_SECONDS).build("").await?;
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
