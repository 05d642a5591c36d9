//! Request frames.

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::lens::DEFAULT_BUDGET;
use parley_protocol_core::{Error, Verb};
use serde::Deserialize;

use crate::ledger::{Credentials, MAX_ATTACHMENTS};
use crate::limits::{MAX_FRAME_BYTES, MAX_ID_BYTES};
use crate::{ErrorCode, Fault, digest};

/// What a reply names as its request when that had no usable id.
pub(super) const NO_ID: &str = "?";

pub(super) struct Request {
    pub(super) id: String,
    pub(super) budget: usize,
    pub(super) shown: Credentials,
    pub(super) asked: ServiceRequest,
}

pub(super) enum ServiceRequest {
    Hello,
    Ask(Invocation),
    Intent(Invocation),
    Commit(Commit),
    Undo(Undo),
    Expand(Expand),
}

#[derive(Deserialize)]
pub(super) struct Invocation {
    pub(super) capability: String,
    #[serde(default = "no_params")]
    pub(super) params: Value,
    pub(super) goal: Option<String>,
    #[serde(default)]
    pub(super) auto: bool,
    /// That the proof covers `params` and `goal` too.
    #[serde(default)]
    pub(super) bound: bool,
}

impl Invocation {
    pub(super) fn proof_target(&self, frame_id: &str) -> String {
        let target = if self.auto { auto_target(&self.capability, frame_id) } else { self.capability.clone() };
        if self.bound { bound_target(&target, &self.params, self.goal.as_deref()) } else { target }
    }
}

#[derive(Deserialize)]
pub(super) struct Commit {
    pub(super) proposal: String,
    pub(super) hash: String,
}

#[derive(Deserialize)]
pub(super) struct Undo {
    pub(super) receipt: String,
}

#[derive(Deserialize)]
pub(super) struct Expand {
    pub(super) handle: String,
}

pub(crate) fn no_params() -> Value {
    Object::new().into()
}

/// What an agent's proof covers when it asks for an `INTENT` to be committed at once.
pub(crate) fn auto_target(capability: &str, frame_id: &str) -> String {
    format!("auto:{capability}:{frame_id}")
}

/// What a proof covers in place of `target`, so that whoever sees it cannot use it with other parameters.
pub(crate) fn bound_target(target: &str, params: &Value, goal: Option<&str>) -> String {
    format!("bound:{target}:{}", digest(&Value::from(vec![params.clone(), goal.into()]).to_compact()))
}

pub(super) fn oversized() -> Fault {
    ErrorCode::BadFrame.because(format_args!("a frame is at most {MAX_FRAME_BYTES} bytes"))
}

impl Request {
    /// Reads a frame. An error comes with the id to answer it under.
    pub(super) fn read(bytes: &[u8]) -> Result<Self, (String, Box<Fault>)> {
        let refuse = |re: &str, error: Error| (re.to_owned(), ErrorCode::BadFrame.because(error).into());
        if bytes.len() > MAX_FRAME_BYTES {
            return Err((NO_ID.into(), oversized().into()));
        }
        let text = str::from_utf8(bytes).map_err(|_| refuse(NO_ID, Error::new("the frame is not valid UTF-8")))?;
        let (frame, rounding) = match json::parse_exact(text) {
            Ok(frame) => (frame, None),
            Err(rounding) => (json::parse(text).map_err(|error| refuse(NO_ID, error))?, Some(rounding)),
        };
        match frame.get("id").and_then(Value::as_str).filter(|id| id.len() <= MAX_ID_BYTES) {
            Some(id) => match rounding {
                Some(error) => Err((id.into(), ErrorCode::InvalidParams.because(error).into())),
                None => Self::from_frame(id, &frame).map_err(|error| refuse(id, error)),
            },
            None => Err(refuse(
                NO_ID,
                Error::new(format_args!("a frame is an object with a string id of at most {MAX_ID_BYTES} bytes")),
            )),
        }
    }

    fn from_frame(id: &str, frame: &Value) -> Result<Self, Error> {
        if frame.get("parley").and_then(Value::as_integer) != Some(1) {
            return Err(Error::new("must be 1").at("parley"));
        }
        let verb = frame.get("verb").and_then(Value::as_str).unwrap_or_default();
        let asked = match verb.parse() {
            Ok(Verb::Ask) => ServiceRequest::Ask(Invocation { auto: false, ..json::from_value(frame)? }),
            Ok(Verb::Intent) => ServiceRequest::Intent(json::from_value(frame)?),
            Ok(Verb::Commit) => ServiceRequest::Commit(json::from_value(frame)?),
            Ok(Verb::Undo) => ServiceRequest::Undo(json::from_value(frame)?),
            Ok(Verb::Expand) => ServiceRequest::Expand(json::from_value(frame)?),
            Err(_) if verb == "HELLO" => ServiceRequest::Hello,
            Err(_) => return Err(Error::new("must be HELLO, ASK, INTENT, COMMIT, UNDO or EXPAND").at("verb")),
        };
        let shown: Credentials = json::from_value(frame)?;
        if shown.grants.len().max(shown.statements.len()) > MAX_ATTACHMENTS {
            return Err(Error::new(format_args!(
                "a frame has at most {MAX_ATTACHMENTS} grants and as many statements"
            )));
        }
        Ok(Self { id: id.into(), budget: budget(frame.get("budget").and_then(Value::as_integer)), shown, asked })
    }
}

pub(super) fn budget(asked: Option<i64>) -> usize {
    asked.filter(|&tokens| tokens > 0).map_or(DEFAULT_BUDGET, |tokens| usize::try_from(tokens).unwrap_or(usize::MAX))
}
