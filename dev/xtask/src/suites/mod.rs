//! The suites. Each is one file with a function `run`.

mod c;
pub(crate) mod clients;
pub(crate) mod console;
mod firmware;
mod gates;
mod interop;
mod mcp;
mod notify;
pub(crate) mod npm;
mod oidc;
pub(crate) mod openapi;
mod postgres;
pub(crate) mod python;
mod rust;
pub(crate) mod same_bytes;
mod schemas;
mod tokens;
mod vectors;

use crate::steps::Step;

/// In the order that they start: first those with a build of their own, and last the short ones.
pub(crate) const ALL: &[Step] = &[
    Step::new("rust", rust::run),
    Step::new("npm", npm::run),
    Step::new("python", python::run),
    Step::new("openapi", openapi::run),
    Step::new("c", c::run),
    Step::new("firmware", firmware::run),
    Step::new("postgres", postgres::run),
    Step::new("console", console::run),
    Step::new("gates", gates::run),
    Step::new("notify", notify::run),
    Step::new("clients", clients::run),
    Step::new("same-bytes", same_bytes::run),
    Step::new("interop", interop::run),
    Step::new("api", crate::api::check),
    Step::new("tokens", tokens::run),
    Step::new("oidc", oidc::run),
    Step::new("mcp", mcp::run),
    Step::new("schemas", schemas::run),
    Step::new("vectors", vectors::run),
];
