//! The agent's home, and the choice of a store.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::Args;
use parley_protocol::{Error, Home, PublicKey, SecretKey, Store};
use parley_protocol_host::{Place, System};
use parley_protocol_machines::agent_file;

use crate::deputy;
use crate::exit::{Failure, Outcome};

/// What `--agent` names.
pub(crate) static AGENT: OnceLock<String> = OnceLock::new();

/// The home, as the agent that the command acts as.
pub(crate) fn locate() -> Result<Home, Error> {
    Ok(AGENT.get().into_iter().fold(Home::locate()?, Home::agent))
}

/// The home as each agent whose key is in it, with that key.
pub(crate) fn agents(home: &Home) -> Outcome<Vec<(Home, SecretKey)>> {
    let files = std::fs::read_dir(home.path().join(agent_file::FOLDER)).into_iter().flatten().flatten();
    let names = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".key")?.to_owned()));
    let mut agents = Vec::new();
    for home in [String::new()].into_iter().chain(names).map(|name| home.clone().agent(name)) {
        if home.agent_key_path().is_ok_and(|path| path.exists()) {
            agents.push((home.clone(), agent_key(&home)?));
        }
    }
    Ok(agents)
}

/// The home's agent.
pub(crate) fn agent_key(home: &Home) -> Outcome<SecretKey> {
    let missing = || Failure::failed(format_args!("{} has no agent; run `parley init`", home.path().display()));
    home.agent_key().map_err(Failure::failed)?.ok_or_else(missing)
}

/// The home's store, created if need be.
pub(crate) async fn store(home: &Home) -> Outcome<Store> {
    Ok(deputy::serve(home.store().await.map_err(Failure::failed)?, None))
}

/// The home's store. If the home has neither it nor an agent, an empty one in memory, so that nothing is created.
pub(crate) async fn store_if_used(home: &Home) -> Outcome<Store> {
    let is_used = home.store_path().exists() || home.agent_key().map_err(Failure::failed)?.is_some();
    if is_used { store(home).await } else { Ok(Store::memory()) }
}

#[derive(Args)]
pub(crate) struct StoreFlag {
    /// A SQLite file or a postgres:// URL, instead of the home's store
    #[arg(long, value_name = "FILE|URL")]
    store: Option<OsString>,
}

impl StoreFlag {
    /// Whether it names the home's own store.
    pub(crate) fn is_in(&self, home: &Home) -> bool {
        let own = std::fs::canonicalize(home.store_path()).ok();
        self.store.is_none() || own.is_some() && self.file().and_then(|file| std::fs::canonicalize(file).ok()) == own
    }

    pub(crate) fn file(&self) -> Option<PathBuf> {
        match Place::parse(self.store.as_ref()?, &System) {
            Ok(Place::Sqlite { path }) => Some(path),
            _ => None,
        }
    }

    /// Opens the store, and creates it if need be.
    pub(crate) async fn open(&self) -> Outcome<Store> {
        match &self.store {
            Some(place) => Ok(deputy::serve(Store::open(place).await.map_err(Failure::failed)?, Some(place.clone()))),
            None => store(&locate()?).await,
        }
    }

    /// For a command that looks into a store: a mistyped path must not pass for an empty one.
    pub(crate) async fn open_existing(&self) -> Outcome<Store> {
        match self.file() {
            _ if self.store.is_none() => store_if_used(&locate()?).await,
            Some(file) if !std::fs::exists(&file)? => {
                Err(Failure::bad_input(format_args!("there is no store at {}", file.display())))
            }
            _ => self.open().await,
        }
    }
}

/// What a person calls an agent: its name in this home, or else the start of its key.
pub(crate) fn agent_namer() -> impl Fn(PublicKey) -> String {
    let known = locate().ok().and_then(|home| agents(&home).ok()).unwrap_or_default();
    move |agent| match known.iter().find(|(_, key)| key.public_key() == agent).map(|(home, _)| home.agent_name()) {
        Some(name) if name.is_empty() => "the first agent".into(),
        Some(name) => name,
        None => format!("{:.16}…", agent.to_string()),
    }
}
