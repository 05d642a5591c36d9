//! Whether a person's records are still kept here. A stop in a store that they have left would bind nobody.

use std::io;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt as _;
use std::path::PathBuf;

use parley_protocol_core::PublicKey;
use parley_protocol_core::json::Object;
use parley_protocol_machines::link::Link;
use parley_protocol_machines::store::{Keep, Write, encode, key};
use parley_protocol_machines::{ErrorCode, Fault, Io};

use crate::console::PublicUrl;

fn row(principal: PublicKey) -> String {
    key(&["moved", &principal.to_string()])
}

/// Notes the authority to which the person has gone, or with none, that they are back.
pub(crate) async fn note(io: &Io, principal: PublicKey, url: Option<PublicUrl>) -> Result<(), Fault> {
    let write = match url {
        Some(url) => Write::put(row(principal), encode(&url.to_string())?, Keep::Indefinitely),
        None => Write::delete(row(principal)),
    };
    io.apply([write]).await.map(drop)
}

pub(crate) async fn require_here(io: &Io, principal: PublicKey) -> Result<(), Fault> {
    io.load::<String>(&row(principal)).await?.map_or(Ok(()), |url| Err(moved(&url)))
}

/// For the store of a home, which follows its link even if the person's key was not at hand when that was made.
pub(crate) async fn require_unlinked(io: &Io, own: PublicKey) -> Result<(), Fault> {
    Link::current(io).await?.filter(|link| link.authority != own).map_or(Ok(()), |link| Err(moved(&link.url)))
}

/// The page offers the `console` in its `need` as a link.
fn moved(url: &str) -> Fault {
    let mut fault = ErrorCode::Forbidden.because(format_args!("your agents now answer to the authority at {url}"));
    fault.need.push(Object::new().with("console", url).into());
    fault
}

/// The file of a home's store, as it was when the console opened it.
pub struct HomeStore {
    path: PathBuf,
    identity: (u64, u64),
}

impl HomeStore {
    /// The file that is at `path` now.
    pub fn at(path: PathBuf) -> io::Result<Self> {
        // Opening it here would drop the process's locks on it. Windows lets nobody replace an open file.
        let metadata = path.metadata()?;
        #[cfg(unix)]
        let identity = (metadata.dev(), metadata.ino());
        #[cfg(not(unix))]
        let identity = (u64::from(metadata.is_file()), 0);
        Ok(Self { path, identity })
    }

    /// Once a home has been made again or restored, no agent reads the file that we still have open.
    pub(crate) fn require_unchanged(&self) -> Result<(), Fault> {
        let why = "the home's store has been replaced, so start `parley console` again";
        let is_same = Self::at(self.path.clone()).is_ok_and(|now| now.identity == self.identity);
        is_same.then_some(()).ok_or_else(|| ErrorCode::Unavailable.because(why))
    }
}
