//! The machines on a fake clock and memory stores, where any step can be delayed, failed or be the last.

mod admin;
mod approvals;
mod changes;
mod commits;
mod crashes;
mod frames;
mod guard;
mod guarded_client;
mod ledger;
mod once;
mod outcomes;
mod params;
mod rig;
#[path = "../../../../cli/tests/fixtures/rows.rs"]
mod rows;
mod stalls;
mod stored;
mod thrift;
