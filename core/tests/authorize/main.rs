//! What must hold of every decision. The vectors have the worked examples.

mod allocation;
mod example;
mod findings;
mod lasting;
mod limits;
mod ops;
mod properties;
mod revoked;
mod scenario;
mod tampering;
mod typed;

use parley_protocol_core::{Engine, SecretKey};
use serde_json::{Value, json};

const NOW: i64 = 1_790_000_000;

fn key(number: u8) -> SecretKey {
    SecretKey::from_seed([number; 32])
}

/// The ops sign whatever they are given, which the typed API will not.
fn issue(caveats: Vec<Value>, nonce: &str) -> String {
    let input = json!({"seed": key(1).expose_seed(), "holder": key(2).public_key(), "caveats": caveats, "iat": NOW, "nonce": nonce});
    call("issue", input).unwrap().as_str().unwrap().into()
}

/// The value of an op, or the message of its error.
fn call(op: &str, input: Value) -> Result<Value, String> {
    let mut answer: Value = serde_json::from_str(&Engine::new().call(op, input.to_string())).unwrap();
    match answer.get("error") {
        Some(error) => {
            assert_eq!(error["code"], "bad_request");
            Err(error["message"].as_str().unwrap().into())
        }
        None => Ok(answer["ok"].take()),
    }
}
