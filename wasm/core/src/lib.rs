//! The core's boundary as WebAssembly. Input arrives as bytes, so that the core judges its encoding too.

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Proof, Result};
use wasm_bindgen::prelude::wasm_bindgen;

/// The core's engine.
#[wasm_bindgen]
pub struct Engine(parley_protocol_core::Engine);

#[wasm_bindgen]
impl Engine {
    /// An engine that remembers at most `capacity` bytes of tokens.
    #[wasm_bindgen(constructor)]
    pub fn new(capacity: Option<usize>) -> Self {
        Self(capacity.map_or_else(Default::default, parley_protocol_core::Engine::with_capacity))
    }

    /// Runs `op` on JSON text.
    pub fn call(&self, op: &str, json: &[u8]) -> String {
        self.0.call(op, json)
    }
}

/// The proof of `action` at `ts` by the key of `seed`, in the form of an answer of `call`.
#[wasm_bindgen(js_name = proveAction)]
pub fn prove_action(seed: &str, action: &str, ts: &str) -> String {
    let prove = || {
        let action = json::parse(action).and_then(|action| json::from_value(&action));
        let ts = json::parse(ts).and_then(|ts| json::from_value(&ts));
        let action = action.map_err(|error| error.at("action"))?;
        let ts = ts.map_err(|error| error.at("ts"))?;
        json::to_value(&Proof::for_action(&seed.parse()?, &action, ts)?)
    };
    answer(prove())
}

/// The longest JSON text that the core reads, in bytes.
#[wasm_bindgen(js_name = maxBytes)]
pub fn max_bytes() -> usize {
    json::MAX_BYTES
}

/// How many arrays and objects may nest.
#[wasm_bindgen(js_name = maxDepth)]
pub fn max_depth() -> usize {
    json::MAX_DEPTH
}

pub(crate) fn answer(result: Result<Value>) -> String {
    result.map_or_else(|error| error.to_answer(), |value| Value::from(Object::new().with("ok", value)).to_compact())
}
