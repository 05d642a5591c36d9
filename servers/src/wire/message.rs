//! JSON-RPC messages.

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_machines::Fault;
use parley_protocol_machines::gates::mcp::explain;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::skim::Head;

/// The most pages of a server's tools that are read.
pub(crate) const MAX_PAGES: i64 = 1000;
pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INTERNAL_ERROR: i64 = -32603;

pub(crate) const INITIALIZED: &str = "notifications/initialized";
pub(crate) const CANCELLED: &str = "notifications/cancelled";
pub(crate) const PROGRESS: &str = "notifications/progress";
pub(crate) const LISTEN: &str = "subscriptions/listen";
/// The key in `_meta` by which a request of the stateless revisions names its own.
pub(crate) const REVISION: &str = "io.modelcontextprotocol/protocolVersion";

/// A request, or with no id a notification. Only what was read is sent on, so no server can read it another way.
pub(crate) fn request(id: Option<&Value>, method: &str, params: Option<Value>) -> Value {
    let fields = [("id", id.cloned()), ("method", Some(method.into())), ("params", params)];
    let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
    [("jsonrpc", "2.0".into())].into_iter().chain(fields).collect::<Object>().into()
}

pub(crate) fn response(id: &Value, outcome: &str, body: impl Into<Value>) -> Value {
    Object::new().with("jsonrpc", "2.0").with("id", id.clone()).with(outcome, body).into()
}

pub(crate) fn error(id: &Value, code: i64, message: impl Into<String>) -> Value {
    response(id, "error", Object::new().with("code", code).with("message", message.into()))
}

/// For a tool it is a result, which the model reads. Anything else gets an error, as does a call that asks for a task.
pub(crate) fn refusal(request: &Value, fault: &Fault) -> Value {
    let id = request.get("id").unwrap_or(&Value::Null);
    if text(request, &["method"]) != Some("tools/call") || at(request, &["params", "task"]).is_some() {
        return error(id, INTERNAL_ERROR, explain(fault));
    }
    let content = Object::new().with("type", "text").with("text", explain(fault));
    let mut result = Object::new().with("content", vec![content]).with("isError", true);
    if revision(request).is_some() {
        result.insert("resultType", "complete");
    }
    response(id, "result", result)
}

pub(crate) fn at<'a>(value: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(value, |inner, name| inner.get(name))
}

pub(crate) fn text<'a>(value: &'a Value, path: &[&str]) -> Option<&'a str> {
    at(value, path)?.as_str()
}

/// The revision of a stateless request.
pub(crate) fn revision(request: &Value) -> Option<&str> {
    text(request, &["params", "_meta", REVISION])
}

/// What a line from a server is. An id is in its compact form.
pub(crate) enum Kind {
    /// It names a request's id. One with neither a result nor an error is not `is_valid`.
    Response {
        id: String,
        is_valid: bool,
    },
    /// A notification, or a request of the server's own.
    Other,
    /// It is meant as a message with this id, but is not JSON, or is too long.
    Broken {
        id: String,
        is_request: bool,
    },
    Noise,
}

impl Kind {
    /// Skims the line. Results can be large, and are passed on as they came.
    pub(crate) fn of(line: &str) -> Self {
        #[derive(Deserialize)]
        struct Envelope {
            jsonrpc: String,
            id: Option<serde_json::Value>,
            method: Option<IgnoredAny>,
            result: Option<IgnoredAny>,
            error: Option<IgnoredAny>,
        }
        let envelope = serde_json::from_str::<Envelope>(line).ok();
        match envelope.filter(|envelope| envelope.jsonrpc == "2.0" && line.trim_start().starts_with('{')) {
            Some(Envelope { method: Some(_), .. }) => Self::Other,
            Some(Envelope { id: Some(id), result, error, .. }) => compact(&id.to_string())
                .map_or(Self::Noise, |id| Self::Response { id, is_valid: result.is_some() != error.is_some() }),
            Some(_) => Self::Noise,
            None => Self::broken(&Head::of(line.as_bytes())),
        }
    }

    pub(crate) fn broken(head: &Head) -> Self {
        let id = head.id().filter(|_| head.has("jsonrpc")).and_then(compact);
        id.map_or(Self::Noise, |id| Self::Broken { id, is_request: head.has("method") })
    }
}

/// An id or a token in the one spelling by which it is looked up.
pub(crate) fn compact(written: &str) -> Option<String> {
    json::parse(written).ok().map(|value| value.to_compact())
}
