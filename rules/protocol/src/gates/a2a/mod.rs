//! A2A: one string in a message's metadata says for whom its sender acts.
//!
//! The string is JSON, `{grant, statements, proof}`. The proof's audience is the receiver, its verb is `MESSAGE`, and its
//! target is a digest of the message's id, its parts, the grant and the statements.

mod message;
mod receiver;
mod sender;

use crate::digest;
use parley_protocol_core::Proof;
use parley_protocol_core::json::Value;
use serde::{Deserialize, Serialize};

pub use message::Message;
pub use receiver::{Authority, Receiver};
pub use sender::{Attached, Sender};

/// What grants call the sending of a message.
pub const CAPABILITY: &str = "a2a.send";

/// No Parley request has this verb, so the proof is good for nothing else.
const VERB: &str = "MESSAGE";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Context {
    grant: String,
    statements: Vec<String>,
    proof: Proof,
}

fn target(message: &Message, grant: &str, statements: &[String]) -> String {
    let covered = [message.id(), &message.parts_digest(), grant];
    digest(&covered.into_iter().chain(statements.iter().map(String::as_str)).collect::<Value>().to_compact())
}
