//! The suites, in the order that they run. Each is one file with a function `run`.

mod c;
mod console;
mod firmware;
mod gates;
pub(crate) mod git_dependency;
mod interop;
mod kotlin;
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

use crate::steps::Step;

#[rustfmt::skip]
pub(crate) const ALL: &[Step] = &[
    Step { name: "rust", run: rust::run },
    Step { name: "postgres", run: postgres::run },
    Step { name: "oidc", run: oidc::run },
    Step { name: "openapi", run: openapi::run },
    Step { name: "vectors", run: vectors::run },
    Step { name: "schemas", run: schemas::run },
    Step { name: "python", run: python::run },
    Step { name: "python-git", run: python_git::run },
    Step { name: "npm", run: npm::run },
    Step { name: "api", run: crate::api::check },
    Step { name: "interop", run: interop::run },
    Step { name: "mcp", run: mcp::run },
    Step { name: "tokens", run: tokens::run },
    Step { name: "gates", run: gates::run },
    Step { name: "console", run: console::run },
    Step { name: "c", run: c::run },
    Step { name: "kotlin", run: kotlin::run },
    Step { name: "firmware", run: firmware::run },
    Step { name: "git-dependency", run: git_dependency::run },
    Step { name: "same-bytes", run: same_bytes::run },
    Step { name: "packages", run: packages::run },
];
