//! The authority's rules and the agent's link to it, on memory stores with a fake clock.

mod answers;
mod audit;
mod carry;
mod clearances;
mod controls;
mod lasting;
mod linked;
mod notify;
mod rig;
#[path = "../../../../cli/tests/fixtures/rows.rs"]
mod rows;
mod stored;
mod validity;
