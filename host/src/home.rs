//! The folder that holds an agent's key and store.

use std::fs::{self, DirBuilder};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, io};

use parley_protocol_core::{Error, PublicKey, Result, SecretKey};
use parley_protocol_machines::{agent_file, home};

use crate::{Store, System};

/// The file that names the version of a home's layout. A home without one has version 1.
const VERSION_FILE: &str = "parley.version";

/// The folder that holds an agent's key, its person's public key and its store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home(PathBuf, Option<String>);

impl Home {
    /// `$PARLEY_HOME`, or else `~/.parley`. Nothing is read or created.
    pub fn locate() -> Result<Self> {
        home::folder(&System).map(Self::at)
    }

    /// The folder of the person's key: `$PARLEY_PRINCIPAL_HOME`, or else the agent's home.
    #[doc(hidden)]
    pub fn locate_principal() -> Result<Self> {
        home::principal_folder(&System).map(Self::at)
    }

    /// The home in this folder.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into(), None)
    }

    /// The same home, as the agent that `parley agent new` made with this name. Otherwise `$PARLEY_AGENT` names it, or it is
    /// the home's first.
    #[must_use]
    pub fn agent(self, name: impl Into<String>) -> Self {
        Self(self.0, Some(name.into()))
    }

    /// The name of its agent, which is blank for the first.
    #[doc(hidden)]
    pub fn agent_name(&self) -> String {
        self.1.clone().unwrap_or_else(|| env::var_os(agent_file::VARIABLE).unwrap_or_default().to_string_lossy().into())
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The file that holds the agent's seed.
    #[doc(hidden)]
    pub fn agent_key_path(&self) -> Result<PathBuf> {
        Ok(self.0.join(agent_file::of(&self.agent_name())?))
    }

    /// The file that holds the person's public key.
    #[doc(hidden)]
    pub fn principal_path(&self) -> PathBuf {
        self.0.join("principal.pub")
    }

    /// The SQLite file.
    pub fn store_path(&self) -> PathBuf {
        self.0.join("parley.db")
    }

    /// Makes the folder, for its owner alone, unless it exists.
    #[doc(hidden)]
    pub fn create(&self) -> Result<()> {
        self.check_version()?;
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.0).map_err(|error| about(&self.0, error))?;
        let file = self.0.join(VERSION_FILE);
        if file.exists() { Ok(()) } else { fs::write(&file, "1\n").map_err(|error| about(&file, error)) }
    }

    /// The agent's key, if there is one. It is an error to name an agent that is not there.
    pub fn agent_key(&self) -> Result<Option<SecretKey>> {
        match (self.read_key(&self.agent_key_path()?)?, agent_file::if_missing(&self.agent_name())) {
            (None, Some(problem)) => Err(about(&self.0, problem)),
            (key, _) => Ok(key),
        }
    }

    /// The person's public key, if there is one.
    pub fn principal(&self) -> Result<Option<PublicKey>> {
        self.read_key(&self.principal_path())
    }

    /// Whom a service trusts unless it is told: `$PARLEY_TRUST`, or else this home's person, or else nobody.
    pub fn trust(&self) -> Result<Vec<PublicKey>> {
        Self::trust_in_environment()?.map_or_else(|| Ok(self.principal()?.into_iter().collect()), Ok)
    }

    /// The keys in `$PARLEY_TRUST`, unless that is blank.
    #[doc(hidden)]
    pub fn trust_in_environment() -> Result<Option<Vec<PublicKey>>> {
        let listed = env::var_os("PARLEY_TRUST").unwrap_or_default();
        let listed = listed.to_string_lossy();
        let keys = listed.split(',').map(str::trim).filter(|key| !key.is_empty());
        let keys = keys.map(|key| key.parse().map_err(|error: Error| error.at("PARLEY_TRUST")));
        (!listed.trim().is_empty()).then(|| keys.collect()).transpose()
    }

    /// Opens the store, and creates it and the folder if need be.
    pub async fn store(&self) -> Result<Store> {
        self.create()?;
        Store::open(self.store_path()).await.map_err(Error::new)
    }

    fn read_key<K: FromStr<Err = Error>>(&self, path: &Path) -> Result<Option<K>> {
        self.check_version()?;
        read(path)?.map(|text| text.parse().map_err(|error| about(path, error))).transpose()
    }

    /// The file is empty while another process writes it.
    fn check_version(&self) -> Result<()> {
        match read(&self.0.join(VERSION_FILE))?.as_deref() {
            None | Some("" | "1") => Ok(()),
            Some(other) => Err(about(
                &self.0,
                format_args!(
                    "the home has version {other:.20}, and this release of Parley knows only 1; upgrade Parley"
                ),
            )),
        }
    }
}

fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').trim().into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(about(path, error)),
    }
}

pub(crate) fn about(path: &Path, problem: impl std::fmt::Display) -> Error {
    Error::new(format_args!("{}: {problem}", path.display()))
}
