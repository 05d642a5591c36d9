//! Let an AI agent act for you, within limits that you set.
//!
//! | To | Start at |
//! |---|---|
//! | offer capabilities to agents | `Service` |
//! | offer a REST API to agents | `openapi` |
//! | use a service as an agent | `connect` |
//! | limit actions that know nothing of Parley | `Guard` |
//! | grant, approve and stop for an application's own users | `Admin` |
//! | compile a person's policy | `policy` |
//! | ask who is behind an agent | `authority` |
//! | sign grants, or only make decisions | [`Grant`], [`Engine`] |
//!
//! With `default-features = false` only the last row remains, and the crate is `no_std`.

#![cfg_attr(not(feature = "host"), no_std)]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[cfg(feature = "host")]
pub mod admin;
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
pub mod random;
#[cfg(feature = "host")]
mod service;

pub use parley_protocol_core::{
    Action, Allowance, AnsweringGrant, Approval, ApprovalNeeded, Block, BlockInspection, Caveat, Charge, Claim, Class,
    Clearance, Code, Decision, Engine, Error, Grant, Inspection, LastingApproval, Liftable, LimitUsage, Money, Paths,
    Proof, PublicKey, Reason, Report, Request, Result, Risk, SecretKey, Standing, Statement, Verb, Verdict,
    VerifiedGrant, authorize, inspect, proposal_hash,
};
#[cfg(feature = "host")]
pub use {
    admin::{Admin, User},
    capability::{Ask, Intent},
    client::{Client, ClientBuilder, connect},
    guard::{Done, Guard, GuardBuilder, Reserved, Stopped},
    parley_protocol_host::{Context, Failure, Home, HttpService, Listener, Server},
    parley_protocol_host::{Error as StoreError, Store},
    parley_protocol_machines::{
        Call, Capability, Clarify, Consent, Deed, Effect, ErrorCode, Event, Fault, FaultError, Fix, Handler, Kind,
        Outcome, Pending, Plan, Planned, Reply, Ticket, ledger::Credentials, patched,
    },
    service::Service,
};

/// JSON values as hashes and signatures see them. [`to_value`](json::to_value) makes one of any serde type.
pub mod json {
    pub use parley_protocol_core::json::{Number, Object, Text, Value, canonical, from_value, parse, to_value};
}

/// Lens, the compact text that models read.
pub mod lens {
    pub use parley_protocol_core::lens::{display, display_reply, estimate, printable, render, render_reply};
}

/// Policies that people can write: TOML goes in, and the caveats of one grant come out.
#[cfg(feature = "host")]
pub mod policy {
    pub use parley_protocol_policy::{
        Diff, Fault, Options, PRESETS, Policy, Source, Trial, check_delegation, parse_money, preset,
    };
}
