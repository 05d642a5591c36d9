//! What a service says of a commit or an undo. It is stored as it is sent.

use parley_protocol_core::Money;
use parley_protocol_core::json::{self, Object, Value};
use serde::{Deserialize, Serialize};

use crate::frame::Body;
use crate::limits::{MAX_FRAME_BYTES, is_too_deep};
use crate::{ErrorCode, Fault, Proposal};

/// The longest result that a receipt keeps, in bytes.
const MAX_RESULT_BYTES: usize = 4 * MAX_FRAME_BYTES;

#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    pub(super) id: String,
    proposal: String,
    capability: String,
    summary: String,
    at: i64,
    effects: Vec<Value>,
    cost: Option<Money>,
    pub(super) undo: Option<Undo>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    undescribed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    undoes: Option<String>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(super) result: Value,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Undo {
    pub(super) until: i64,
}

impl Receipt {
    /// It has no result yet, and cannot be undone.
    pub(super) fn new(id: String, proposal: &Proposal, at: i64) -> Self {
        Self {
            id,
            proposal: proposal.id().into(),
            capability: proposal.capability().into(),
            summary: proposal.summary().into(),
            at,
            effects: proposal.as_value().get("effects").and_then(Value::as_array).unwrap_or_default().into(),
            cost: proposal.cost().cloned(),
            undo: None,
            undescribed: proposal.is_undescribed(),
            undoes: None,
            result: Value::Null,
        }
    }

    /// The same for the undo of `done`, with its effects reversed and the last first.
    pub(super) fn undoing(self, done: &Self) -> Self {
        let effects = done.effects.iter().rev().map(reversed).collect();
        Self { effects, cost: None, undoes: Some(done.id.clone()), ..self }
    }

    /// The effect has happened, so a result that cannot be kept must not cost the agent its receipt.
    pub(super) fn keep(&mut self, result: Value) {
        let is_too_large = is_too_deep(&result) || result.to_compact().len() > MAX_RESULT_BYTES;
        self.result = if is_too_large { "(too large to keep)".into() } else { result };
    }

    pub(super) fn to_reply(&self) -> Result<Body, Fault> {
        let receipt = json::to_value(self).map_err(|error| ErrorCode::Internal.because(error))?;
        Ok(Body::new("RECEIPT").with("receipt", receipt))
    }
}

fn reversed(effect: &Value) -> Value {
    let op = match effect.get("op").and_then(Value::as_str) {
        Some("create") => "delete",
        Some("delete") => "create",
        Some("update") => "update",
        _ => "other",
    };
    let copied = [("target", "target"), ("field", "field"), ("from", "to"), ("to", "from")];
    let copied = copied.into_iter().filter_map(|(name, source)| Some((name, effect.get(source)?.clone())));
    [("op", op.into())].into_iter().chain(copied).collect::<Object>().into()
}
