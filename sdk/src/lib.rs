//! Give an AI agent real authority and stay in charge.
//!
//! | To | Start at |
//! |---|---|
//! | offer capabilities to agents | `Service` |
//! | offer a REST API to agents | `openapi` |
//! | use a service as an agent | `connect` |
//! | limit actions that know nothing of Parley | `Guard` |
//! | compile a person's policy | `policy` |
//! | ask who is behind an agent | `authority` |
//! | sign grants, or only make decisions | [`Grant`], [`Engine`] |
//!
//! With `default-features = false` only the last row remains, and the crate is `no_std`.

#![cfg_attr(not(feature = "host"), no_std)]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "host")]
pub mod authority;
#[cfg(feature = "host")]
mod capability;
#[cfg(feature = "host")]
pub mod client;
#[cfg(feature = "host")]
mod guard;
#[cfg(feature = "host")]
pub mod openapi;
#[cfg(feature = "host")]
mod service;

pub use parley_protocol_core::*;
#[cfg(feature = "host")]
pub use {
    capability::{Ask, Intent},
    client::{Client, connect},
    guard::{Done, Guard, GuardBuilder, Stopped},
    parley_protocol_host::{Context, Failure, Home, HttpService, Listener, Server},
    parley_protocol_machines::{
        Call, Capability, Clarify, Consent, Deed, Effect, ErrorCode, Event, Fault, Fix, Handler, Kind, Pending, Plan,
        Planned, Progress, Reply, ledger::Credentials, patched,
    },
    parley_protocol_policy as policy,
    parley_protocol_store::{Error as StoreError, Store},
    service::Service,
};
