//! A final reply, as a client hands it on.

use std::fmt;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Error, lens};
use serde::Serialize;

use crate::frame::Body;
use crate::{ErrorCode, Fault, Pending};

/// The end of a request. A failure on this side, such as a service that is down, is an `ERROR` reply too.
/// It displays as its Lens.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reply {
    /// The frame.
    pub frame: Value,
    /// Its display form, rendered here.
    pub lens: String,
    /// After `consent_required`, the request that now waits for the person.
    pub approval: Option<Pending>,
}

impl Reply {
    pub(super) fn new(mut frame: Value) -> Result<Self, Error> {
        if let Value::Object(fields) = &mut frame {
            fields.remove("lens");
        }
        Ok(Self { lens: lens::display_reply(&frame)?, frame, approval: None })
    }

    /// A receipt as it is shown to an agent that has not seen the proposal.
    pub(super) fn with_effects(self) -> Self {
        match &self.frame {
            Value::Object(frame) if self.receipt().is_some() => {
                Self::new(frame.clone().with("auto", true).into()).unwrap_or(self)
            }
            _ => self,
        }
    }

    /// `BRIEF`, `ANSWER`, `PROPOSALS`, `CLARIFY`, `RECEIPT` or `ERROR`.
    pub fn kind(&self) -> &str {
        self.frame.get("kind").and_then(Value::as_str).unwrap_or_default()
    }

    /// What went wrong, if this is an `ERROR`.
    pub fn fault(&self) -> Option<Fault> {
        (self.kind() == "ERROR")
            .then(|| json::from_value(&self.frame).unwrap_or_else(|_| ErrorCode::Internal.because(&self.lens)))
    }

    /// This reply, unless it is an `ERROR`, for use with `?`.
    pub fn require_ok(self) -> Result<Self, FaultError> {
        if self.kind() == "ERROR" { Err(FaultError(Box::new(self))) } else { Ok(self) }
    }

    /// An answer's data, or a receipt's result.
    pub fn data(&self) -> &Value {
        self.frame.get("data").or_else(|| self.frame.get("receipt")?.get("result")).unwrap_or(&Value::Null)
    }

    /// The ids of its proposals, the best first.
    pub fn proposals(&self) -> Vec<&str> {
        self.each("proposals", "id")
    }

    /// The answers to a `CLARIFY`: each one's label, and the merge patch that chooses it.
    pub fn options(&self) -> Vec<(&str, &Object)> {
        let options = self.frame.get("options").and_then(Value::as_array).unwrap_or_default();
        options.iter().filter_map(|one| Some((one.get("label")?.as_str()?, one.get("params")?.as_object()?))).collect()
    }

    /// Its receipt's id.
    pub fn receipt(&self) -> Option<&str> {
        self.frame.get("receipt")?.get("id")?.as_str()
    }

    /// The handles of what was cut.
    pub fn handles(&self) -> Vec<&str> {
        self.each("more", "handle")
    }

    pub(super) fn each(&self, list: &str, field: &str) -> Vec<&str> {
        let items = self.frame.get(list).and_then(Value::as_array).unwrap_or_default();
        items.iter().filter_map(|item| item.get(field)?.as_str()).collect()
    }

    pub(super) fn is_forbidden(&self) -> bool {
        self.fault().is_some_and(|fault| fault.code == ErrorCode::Forbidden)
    }

    /// Whether it is a `forbidden` of the service's own, such as a card that is declined, and not the grant's.
    pub(super) fn is_declined(&self) -> bool {
        self.is_forbidden()
            && self.frame.get("id").and_then(Value::as_str) != Some(LOCAL)
            && self.fault().is_some_and(|fault| fault.need.is_empty())
    }
}

/// The id of a reply that no service sent.
const LOCAL: &str = "local";

impl From<Fault> for Reply {
    fn from(fault: Fault) -> Self {
        let plain = format!("✗ {fault}");
        let frame = Body::from(fault).into_frame(LOCAL, "?");
        Self { lens: lens::display_reply(&frame).unwrap_or(plain), frame, approval: None }
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lens)
    }
}

/// An `ERROR` reply, as an error. It is no [`Fault`], so a handler that passes it on does not promise that nothing happened.
#[derive(Clone, PartialEq)]
pub struct FaultError(Box<Reply>);

impl FaultError {
    /// The reply, with its `fault()` and its `approval`.
    pub fn reply(&self) -> &Reply {
        &self.0
    }
}

impl fmt::Display for FaultError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.lens)
    }
}

/// Its Lens too, since this is what `main` prints.
impl fmt::Debug for FaultError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for FaultError {}
