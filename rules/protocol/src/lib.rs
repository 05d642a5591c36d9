//! The Parley protocol with no I/O: a [`Service`], a [`Client`] and a [`Guard`], written once for every language.
//!
//! Each piece of work is an `async fn` that takes an [`Io`]. Wrapped in a [`Task`], it is a value that a host resumes: it
//! asks only to read the [`store`], apply a batch to it, call a handler, send or emit a frame, or wait.
//!
//! This crate is for hosts. Programs use the `parley-protocol` crate, or the npm or PyPI package of that name.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod activity;
mod address;
pub mod admin;
mod agent;
pub mod agent_file;
mod approval;
pub mod arguments;
pub mod authority;
pub mod boundary;
mod client;
mod fault;
mod frame;
pub mod gates;
mod guard;
mod handler;
pub mod home;
mod ids;
pub mod ledger;
pub mod limits;
pub mod link;
pub mod names;
pub mod notify;
mod plan;
mod proposal;
mod service;
pub mod sql;
pub mod store;
mod task;
pub mod upgrade;
pub mod wallet;

pub(crate) use address::HTTP_PATH;
pub(crate) use address::TLS_PORT;
pub use address::{Address, TCP_PORT};
pub use agent::{Agent, Pending};
pub use approval::{ApprovalRequest, inbox, lasting, lasting_in_words};
pub use client::{Act, Acted, Client, ClientConfig, ClientRequest, FaultError, Reply, pins};
pub use fault::{Consent, ErrorCode, Fault, Fix};
pub use guard::{
    Deed, Disk, Found, Guard, GuardConfig, Guarded, Hooked, HookedCall, Lookups, Outcome, Reach, Replayed, Ticket,
};
pub use handler::{Call, Handler, Progress};
pub use ids::{digest, in_key_order, pairing_code};
pub use plan::{Clarify, Effect, Plan, Planned};
pub use proposal::{Proposal, Touches};
pub use service::{Capability, Kind, Service, ServiceConfig, http, json_schema, nearest, patched};
pub use task::{Answer, Event, Exchange, Io, Need, Step, Task};
