//! Which of a home's agents a program acts as.

use parley_protocol_core::{Error, Result};

/// The variable that names the agent, if the program itself does not.
pub const VARIABLE: &str = "PARLEY_AGENT";
/// The folder, in a home, of the keys of the agents that have names.
pub const FOLDER: &str = "agents";

/// The file, in a home, that holds the key of the agent with this name, or of its first agent if the name is blank.
///
/// ```
/// use parley_protocol_machines::agent_file;
///
/// assert_eq!(agent_file::of(" Shopper").unwrap(), "agents/shopper.key");
/// assert_eq!(agent_file::of("").unwrap(), "agent.key");
/// assert!(agent_file::of("../principal").is_err());
/// ```
pub fn of(name: &str) -> Result<String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    match name.trim() {
        "" => Ok("agent.key".into()),
        // Some file systems ignore case, so all do here.
        name if name.len() <= 64 && name.bytes().all(is_allowed) => {
            Ok(format!("{FOLDER}/{}.key", name.to_ascii_lowercase()))
        }
        _ => Err(Error::new("an agent in a home is named with 1 to 64 letters, digits, _ and -")),
    }
}

/// What to say if that file is not there. A home may have no first agent, but one that is named must exist: the program
/// would otherwise act as another, or as nobody.
pub fn if_missing(name: &str) -> Option<String> {
    let name = Some(name.trim()).filter(|name| !name.is_empty())?;
    Some(format!("this home has no agent called {name:.64}; `parley agent new {name:.64}` makes it"))
}
