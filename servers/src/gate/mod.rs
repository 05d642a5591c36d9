//! The MCP gate: a relay of JSON-RPC messages, which forwards a request only once a guard has allowed it.
//!
//! It negotiates nothing and keeps fields that it does not know, so client and server agree on any revision that both
//! speak. The rules are in `parley_protocol_machines::gates`.

mod call;
mod draft;
mod listing;
mod relay;
mod roots;
mod serve;
mod server;

use std::time::Duration;

pub use draft::draft;
use parley_protocol_host::Guarding;
pub use parley_protocol_machines::gates::Tools;
pub use server::Server;

/// What judges the calls to one server.
pub struct Gate {
    /// What grants call the server.
    pub service: String,
    /// What its owner says of its tools.
    pub tools: Tools,
    /// The agent's guard.
    pub guarding: Guarding,
    /// How long the server may take over a request, or between two reports of its progress.
    pub timeout: Duration,
    /// How many seconds to hold a call for its approval, if the user has chosen that.
    pub wait: Option<u32>,
}
