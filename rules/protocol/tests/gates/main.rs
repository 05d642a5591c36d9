//! The gates' rules with a real guard, a store in memory and a fake clock.

mod a2a;
mod lasting;
mod mcp;
mod rig;
#[path = "../../../../cli/tests/fixtures/rows.rs"]
mod rows;
mod tools;
mod x402;
