//! What passes between a machine and the user's own code. It is all data, so that a commit can land on any replica.

use parley_protocol_core::PublicKey;
use parley_protocol_core::json::Value;
use serde::{Deserialize, Serialize};

/// Which of a capability's functions to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Handler {
    /// Returns the data. It changes nothing.
    Ask,
    /// Returns a plan, a list of plans, or a question. It changes nothing.
    Plan,
    /// Does what the proposal declared, and returns the receipt's `result`, or null for none. A guarded action is one too.
    Commit,
    /// Reverses a commit.
    Undo,
}

/// A request to run the user's code.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// Which function.
    pub handler: Handler,
    /// Of which capability.
    pub capability: String,
    /// The parameters of the `ASK` or `INTENT`, checked against their declaration.
    pub params: Value,
    /// What the agent says that it is after, when planning.
    pub goal: Option<String>,
    /// The plan's private payload, when committing and undoing.
    pub payload: Value,
    /// What the commit returned, when undoing.
    pub result: Value,
    /// The proposal's id, when committing and undoing. It makes a good idempotency key.
    pub proposal: Option<String>,
    /// When committing, a key that a retry shares with the commit in doubt that it repeats.
    #[doc(hidden)]
    pub idempotency_key: Option<String>,
    /// The person for whom the agent acts, if it showed a grant.
    pub principal: Option<PublicKey>,
    /// The agent, if it proved its key.
    pub agent: Option<PublicKey>,
}

impl Call {
    pub(crate) fn new(handler: Handler, capability: &str, params: Value) -> Self {
        let capability = capability.into();
        let payload = Value::Null;
        let result = Value::Null;
        Self {
            handler,
            capability,
            params,
            goal: None,
            payload,
            result,
            proposal: None,
            idempotency_key: None,
            principal: None,
            agent: None,
        }
    }
}

/// News from a handler that is still running. The agent gets it as an `EVENT`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// What is happening.
    pub message: String,
    /// How far it has got, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<f64>,
    /// Anything else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}
