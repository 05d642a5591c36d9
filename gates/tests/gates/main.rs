//! The gates' rules with a real guard, a store in memory and a fake clock.

mod a2a;
mod mcp;
mod rig;
mod x402;
