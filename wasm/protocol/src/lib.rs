//! The protocol's boundary as WebAssembly. An `Err` reaches JavaScript as a thrown string.

// Shared as source, because a crate that is also an rlib is built without link-time optimisation.
#[path = "../../core/src/lib.rs"]
pub mod core;
pub mod places;

use parley_protocol_core::Error;
use parley_protocol_core::json::{self, from_value, to_value};
use parley_protocol_machines::{boundary, store};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::core::answer;

/// A service, a client or a guard.
#[wasm_bindgen]
pub struct Machine(boundary::Machine);

#[wasm_bindgen]
impl Machine {
    /// Makes one from its configuration.
    #[wasm_bindgen(constructor)]
    pub fn new(kind: &str, config: &str) -> Result<Self, String> {
        boundary::Machine::new(kind, config).map(Self).map_err(thrown)
    }

    /// Starts a job, with 32 fresh random bytes.
    pub fn start(&self, op: &str, input: &[u8], seed: &[u8]) -> Result<Job, String> {
        let seed = seed.try_into().map_err(|_| "seed: expected 32 bytes")?;
        parley_protocol_machines::gates::boundary::start(&self.0, op, input, seed).map(Job).map_err(thrown)
    }
}

/// One request.
#[wasm_bindgen]
pub struct Job(boundary::Job);

#[wasm_bindgen]
impl Job {
    /// Runs it to its next step.
    pub fn resume(&mut self, now: f64, answer: &[u8]) -> Result<String, String> {
        self.0.resume(now as i64, answer).map_err(thrown)
    }
}

/// The rules that need no job.
#[wasm_bindgen]
pub fn rule(op: &str, input: &str) -> Result<String, String> {
    parley_protocol_machines::gates::boundary::rule(op, input).map_err(thrown)
}

/// The statements of the SQL stores, in the form of an answer of `call`.
#[wasm_bindgen]
pub fn sql(op: &str, input: &str) -> String {
    parley_protocol_machines::sql::call(op, input)
}

/// The store in memory. Its answers have the form of those of `call`.
#[wasm_bindgen]
#[derive(Default)]
pub struct Memory(store::Memory);

#[wasm_bindgen]
impl Memory {
    /// An empty store.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers a read.
    pub fn read(&self, read: &str) -> String {
        answer(json::parse(read).and_then(|read| to_value(&self.0.read(&from_value(&read)?))))
    }

    /// Applies a batch.
    pub fn apply(&mut self, batch: &str) -> String {
        answer(json::parse(batch).and_then(|batch| Ok(self.0.apply(&from_value(&batch)?).map_err(Error::new)?.into())))
    }
}

fn thrown(error: Error) -> String {
    error.to_string()
}
