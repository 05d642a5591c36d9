//! The OpenAPI mapping as WebAssembly.

use wasm_bindgen::prelude::wasm_bindgen;

/// A spec, and then an adapter over it.
#[wasm_bindgen]
#[derive(Default)]
pub struct Session(parley_protocol_openapi::Session);

#[wasm_bindgen]
impl Session {
    /// With no spec yet.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs an op. The answer has the form of those of the core's `call`.
    pub fn call(&mut self, op: &str, input: &str, bytes: Vec<u8>) -> String {
        self.0.call(op, input, bytes)
    }

    /// Another session with the same spec.
    pub fn fork(&self) -> Self {
        Self(self.0.fork())
    }
}
