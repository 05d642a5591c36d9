//! Where the home is, and what a path means when no shell has read it, as in a client's configuration.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use parley_protocol_core::{Error, Result};

/// The ways in which shells and clients write the user's home folder.
const USER_HOME: [&str; 5] = ["~", "$HOME", "${HOME}", "${userHome}", "%USERPROFILE%"];
const SEPARATORS: [char; 2] = ['/', '\\'];

/// What a host can say of the machine that it runs on.
pub trait Surroundings {
    /// An environment variable.
    fn variable(&self, name: &str) -> Option<OsString>;
    /// The user's home folder.
    fn user_home(&self) -> Option<PathBuf>;
    /// The user's login name.
    fn user_name(&self) -> Option<String>;
    /// The absolute form of `path`, if anything is there.
    fn find(&self, path: &Path) -> Option<PathBuf>;
    /// The text of a plain file that is its owner's alone.
    fn read_private(&self, path: &Path) -> Option<String>;
}

/// The agent's home: `$PARLEY_HOME`, or else `~/.parley`.
pub fn folder(around: &dyn Surroundings) -> Result<PathBuf> {
    let usual = || around.user_home().map(|home| home.join(".parley"));
    let folder = named("PARLEY_HOME", around)?.or_else(usual);
    folder.ok_or_else(|| Error::new("this user has no home folder; set PARLEY_HOME"))
}

/// The folder of the person's key: `$PARLEY_PRINCIPAL_HOME`, or else the agent's home.
pub fn principal_folder(around: &dyn Surroundings) -> Result<PathBuf> {
    named("PARLEY_PRINCIPAL_HOME", around)?.map_or_else(|| folder(around), Ok)
}

/// The path in an environment variable, unless that is blank.
pub fn named(variable: &str, around: &dyn Surroundings) -> Result<Option<PathBuf>> {
    let given = around.variable(variable).filter(|given| !given.to_string_lossy().trim().is_empty());
    given.map(|given| path(&given, around).map_err(|error| error.at(variable))).transpose()
}

/// The path that a person meant. A leading `~` is their home folder, and what else a shell would change is refused.
///
/// A file that exists under the name as it was written is never passed over: it may hold keys, or what has been spent.
pub fn path(given: &OsStr, around: &dyn Surroundings) -> Result<PathBuf> {
    let Some(written) = given.to_str() else { return not_unicode(given, around) };
    let text = written.trim();
    let (first, rest) = text.split_once(SEPARATORS).unwrap_or((text, ""));
    let meant = if USER_HOME.contains(&first) {
        in_user_home(given, Path::new(rest.trim_start_matches(SEPARATORS)), around)?
    } else if text != written && around.find(Path::new(written)).is_some() {
        written.into()
    } else {
        text.into()
    };
    let unexpanded = meant.ancestors().find(|part| is_for_a_shell(part) && around.find(part).is_none());
    match unexpanded.and_then(Path::file_name) {
        Some(name) => Err(Error::new(format_args!(
            "no shell has read this path, so {} would be taken as a name; write the path in full",
            name.display()
        ))),
        None => Ok(meant),
    }
}

fn not_unicode(given: &OsStr, around: &dyn Surroundings) -> Result<PathBuf> {
    match USER_HOME.iter().find_map(|home| Path::new(given).strip_prefix(home).ok()) {
        Some(rest) => in_user_home(given, rest, around),
        None => Ok(given.into()),
    }
}

fn in_user_home(given: &OsStr, rest: &Path, around: &dyn Surroundings) -> Result<PathBuf> {
    let home = around.user_home().ok_or_else(|| Error::new("this user has no home folder; write the path in full"))?;
    let meant = if rest.as_os_str().is_empty() { home } else { home.join(rest) };
    let Some(literal) = around.find(Path::new(given)) else { return Ok(meant) };
    let given = given.display();
    let literal = literal.display();
    let shown = meant.display();
    let remedy = match around.find(&meant) {
        Some(_) => "Both exist: write the full path of the one that you use",
        None => "Move the second to the first, with any -wal file beside it, or write its full path",
    };
    Err(Error::new(format_args!("{given} means '{shown}', but there is also '{literal}'. {remedy}")))
}

/// Whether the last name in `path` is a variable, or starts the path with a quote or with another user's `~name`.
fn is_for_a_shell(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_variable = name.contains("${")
        || name.strip_prefix('$').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
        || name.len() > 2 && name.starts_with('%') && name.ends_with('%');
    is_variable || path.as_os_str() == &*name && name.starts_with(['~', '"', '\''])
}
