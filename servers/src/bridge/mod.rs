//! The MCP bridge: four tools through which a model uses any number of Parley services.
//!
//! It holds the agent's key and never the person's, so nothing that a model can call approves anything.

mod call;
mod directory;
mod handler;
mod progress;
mod tools;

pub use handler::Bridge;
