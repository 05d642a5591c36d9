//! Policies as WebAssembly. They are a module apart because they bring the time zone database.

// Shared as source, because a crate that is also an rlib is built without link-time optimisation.
#[path = "../../core/src/lib.rs"]
pub mod core;

use parley_protocol_core::{Error, json};
use wasm_bindgen::prelude::wasm_bindgen;

/// Runs one of the policy ops. The result has the form of an answer of `call`.
#[wasm_bindgen]
pub fn policy(op: &str, input: &str) -> String {
    let run =
        |input| parley_protocol_policy::call(op, &input).unwrap_or_else(|| Err(Error::new("is unknown").at("op")));
    core::answer(json::parse(input).and_then(run))
}
