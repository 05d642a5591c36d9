//! The suites, in the order that they run. Each is one file with a function `run`.

mod c;
mod console;
mod firmware;
mod gates;
pub(crate) mod git_dependency;
mod interop;
pub(crate) mod kotlin;
mod mcp;
pub(crate) mod npm;
mod oidc;
mod openapi;
mod packages;
mod postgres;
pub(crate) mod python;
mod python_git;
mod rust;
mod same_bytes;
mod schemas;
mod tokens;
mod vectors;

use crate::steps::Lane::{Last, Main, Side};
use crate::steps::Step;

#[rustfmt::skip]
pub(crate) const ALL: &[Step] = &[
    Step::new(Side, "rust", rust::run),
    Step::new(Side, "postgres", postgres::run),
    Step::new(Side, "oidc", oidc::run),
    Step::new(Side, "openapi", openapi::run),
    Step::new(Main, "schemas", schemas::run),
    Step::new(Main, "vectors", vectors::run),
    Step::new(Main, "python", python::run),
    Step::new(Main, "python-git", python_git::run),
    Step::new(Main, "npm", npm::run),
    Step::new(Main, "api", crate::api::check),
    Step::new(Main, "interop", interop::run),
    Step::new(Main, "mcp", mcp::run),
    Step::new(Main, "tokens", tokens::run),
    Step::new(Main, "gates", gates::run),
    Step::new(Main, "console", console::run),
    Step::new(Side, "c", c::run),
    Step::new(Side, "kotlin", kotlin::run),
    Step::new(Side, "firmware", firmware::run),
    Step::new(Side, "git-dependency", git_dependency::run),
    Step::new(Last, "same-bytes", same_bytes::run),
    Step::new(Last, "packages", packages::run),
];
