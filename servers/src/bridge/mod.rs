//! The MCP bridge: the tools through which a model uses any number of Parley services.
//!
//! It holds the agent's key and never the person's, so nothing that a model can call approves anything.

mod answer;
mod call;
mod digits;
mod directory;
mod handler;
mod hold;
mod menu;
mod pages;
mod progress;
mod search;
mod tokens;
mod tools;
mod transport;
mod typed;

use std::path::PathBuf;

pub use handler::Bridge;
use parley_protocol::{SecretKey, Server, Store};
use parley_protocol_machines::Address;

/// What a bridge offers, and as whom.
pub struct Config {
    /// With a key it judges and counts in a ledger of its own, so one total holds across the services. Without one it can
    /// only read and plan.
    pub key: Option<SecretKey>,
    /// The agent's store.
    pub store: Store,
    /// The services. With none, and none hosted, it offers those that are saved in the store.
    pub addresses: Vec<Address>,
    /// A service in this process.
    pub hosted: Option<Server>,
    /// How many seconds it waits for a reply, if not 120.
    pub timeout: Option<u32>,
    /// How many seconds to hold a call for its approval, if the user has chosen that.
    pub wait: Option<u32>,
    /// The root certificates to trust, if not the system's.
    pub ca_file: Option<PathBuf>,
}
