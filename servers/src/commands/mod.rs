//! Reading a shell command into the deeds that it would do. Only [`deeds`] looks at the disk.
//!
//! A small, literal subset of the shell is understood. All else is undescribed, which no limit takes for harmless.

mod call;
mod catalog;
mod deed;
mod git;
mod glob;
mod inline;
mod placing;
mod reach;
mod script;
mod search;
mod settings;
mod tokens;
mod word;

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::Error;
use parley_protocol_machines::gates::Tools;
use parley_protocol_machines::{Deed, Disk};

use deed::Reader;
use reach::Surveyor;
use script::Script;
pub use search::{Ignores, Search};

/// What grants call the shell.
pub const SERVICE: &str = "shell";

/// The most that Linux passes to `sh -c`.
const MAX_BYTES: usize = 128 << 10;

/// Where a command runs. All its paths are absolute.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    /// The shell's working folder.
    pub cwd: String,
    /// The folder in which the client's session began.
    pub project: String,
    /// The user's home folder.
    pub home: String,
    /// Parley's home.
    pub parley_home: Option<String>,
    /// The answer to [`Reading::Expand`]: the paths that each glob matches, spelled as the glob spells them.
    pub globs: BTreeMap<String, Vec<String>>,
}

impl Place {
    /// One with no glob expanded, and Parley's home where it usually is.
    pub fn new(cwd: impl Into<String>, project: impl Into<String>, home: impl Into<String>) -> Self {
        Self { cwd: cwd.into(), project: project.into(), home: home.into(), ..Self::default() }
    }

    /// The disk for any deed that is done here, which tells a grant what its project is.
    pub fn disk(&self) -> Disk {
        Disk {
            folders: vec![self.cwd.clone()],
            home: Some(self.home.clone()),
            project: Some(self.project.clone()),
            parley_home: self.parley_home.clone(),
            ..Disk::default()
        }
    }
}

/// What a command comes to.
#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    /// These globs must be put in [`Place::globs`] first. In them only `*` and `?` are special.
    Expand(Vec<String>),
    /// At least one deed. The command may run only if all of them may.
    Deeds(Vec<Deed>),
}

/// Reads `command`, by the shipped descriptions and the user's `own`. One that is too large or too deep is an error.
/// With no look at the disk, a search may read anything.
pub fn read(command: &str, place: &Place, own: &Tools) -> Result<Reading, Error> {
    read_with(Surveyor::default(), command, place, own)
}

fn read_with(surveyor: Surveyor, command: &str, place: &Place, own: &Tools) -> Result<Reading, Error> {
    if command.len() > MAX_BYTES {
        return Err(Error::new("the command is longer than 128 KiB; split it up"));
    }
    if [&place.cwd, &place.home].iter().any(|path| !path.starts_with('/')) {
        return Err(Error::new("the working folder and the home folder must be absolute paths that start with /"));
    }
    let script = Script::read(command, place)?;
    let globs = script.steps.iter().flat_map(|step| step.words.iter().filter_map(|word| word.glob_in(&step.folder)));
    let missing: BTreeSet<_> = globs.filter(|glob| !place.globs.contains_key(glob)).collect();
    if missing.len() > glob::MAX_GLOBS {
        return Err(Error::new(format_args!("the command has more than {} globs; split it up", glob::MAX_GLOBS)));
    }
    if !missing.is_empty() {
        return Ok(Reading::Expand(missing.into_iter().collect()));
    }
    Reader::new(command, place, own, surveyor).deeds(&script).map(Reading::Deeds)
}

/// The same, with its globs expanded and its searches walked on this machine's disk.
pub fn deeds(command: &str, place: &Place, own: &Tools) -> Result<Vec<Deed>, Error> {
    let mut place = place.clone();
    loop {
        match read_with(Surveyor::of_this_disk(), command, &place, own)? {
            Reading::Deeds(deeds) => return Ok(deeds),
            Reading::Expand(globs) => place.globs.extend(glob::expand(globs)?),
        }
    }
}

/// `path`, as a program in `folder` means it. Its `..` stay, since only the disk can tell where they lead.
fn join(folder: &str, path: &str) -> String {
    match path {
        "." => folder.into(),
        _ if path.starts_with('/') => path.into(),
        _ => format!("{}/{path}", folder.trim_end_matches('/')),
    }
}
