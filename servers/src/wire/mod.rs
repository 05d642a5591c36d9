//! MCP's JSON-RPC, as the bridge and the gate both read and write it.

pub(crate) mod lines;
pub(crate) mod message;
pub(crate) mod skim;
pub(crate) mod stdio;
