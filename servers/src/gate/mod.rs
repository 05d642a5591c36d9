//! The MCP gate: a relay of JSON-RPC messages, which forwards a request only once a guard has allowed it.
//!
//! It negotiates nothing and keeps fields that it does not know, so client and server agree on any revision that both
//! speak. The rules are in `parley_protocol_machines::gates`.

mod call;
mod draft;
mod message;
mod relay;
mod serve;
mod server;
mod stdio;

use std::sync::{Mutex, MutexGuard, PoisonError};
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
    /// How long the server may take over a request.
    pub timeout: Duration,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
