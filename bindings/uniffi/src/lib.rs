//! The library behind the Kotlin and Swift bindings. The comments on public items become theirs.

mod decision;
mod key;
mod request;

use std::fmt;

use parley_protocol_core::json;
use serde::{Serialize, de::DeserializeOwned};

pub use decision::*;
pub use key::*;
pub use request::*;

uniffi::setup_scaffolding!("parley");

/// Decides requests, and remembers the signatures that it has checked. Share one between threads.
#[derive(Default, uniffi::Object)]
pub struct Engine(parley_protocol_core::Engine);

#[uniffi::export]
impl Engine {
    /// An engine that remembers about 2,000 grants.
    #[uniffi::constructor]
    pub fn new() -> Self {
        Self::default()
    }

    /// An engine that remembers at most this many bytes of grants, statements and keys. Zero turns the cache off.
    #[uniffi::constructor]
    pub fn with_capacity(token_bytes: u32) -> Self {
        Self(parley_protocol_core::Engine::with_capacity(token_bytes as usize))
    }

    /// Runs an op on JSON text. The answer has the same bytes as on every other host, and holds any error.
    pub fn call(&self, op: &str, json: &str) -> String {
        parley_protocol_policy::answer(op.as_bytes(), json.as_bytes()).unwrap_or_else(|| self.0.call(op, json))
    }

    /// Decides a request. A denial is a decision; only a faulty request throws.
    pub fn authorize(&self, request: Request) -> Result<Decision, ParleyError> {
        Ok(convert(&self.0.authorize(&convert(&request)?)?.report())?)
    }
}

/// Why a call failed. An error is never a decision.
#[derive(Debug, uniffi::Error)]
#[uniffi(flat_error)]
pub enum ParleyError {
    /// The input is faulty. The message names the field.
    BadRequest(parley_protocol_core::Error),
    /// The system gave no random bytes.
    NoRandomness(getrandom::Error),
}

impl fmt::Display for ParleyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadRequest(error) => error.fmt(f),
            Self::NoRandomness(error) => write!(f, "the system gave no random bytes: {error}"),
        }
    }
}

impl From<parley_protocol_core::Error> for ParleyError {
    fn from(error: parley_protocol_core::Error) -> Self {
        Self::BadRequest(error)
    }
}

/// This crate's records have the shape of the core's JSON, so the core's reader checks them and words the errors.
fn convert<T: DeserializeOwned>(record: &impl Serialize) -> parley_protocol_core::Result<T> {
    json::from_value(&json::to_value(record)?)
}
