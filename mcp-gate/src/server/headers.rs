//! The HTTP headers that mirror a message. A client on standard input sends none, so the gate makes them.

use std::collections::HashMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use parley_protocol_core::json::{Object, Value};

use crate::message::{at, revision, text};

/// What the server's answers have said about the headers that it wants.
#[derive(Default)]
pub(super) struct Mirror {
    pub(super) session: Option<String>,
    /// The parameters of the client's `initialize`, with which a session can begin again.
    pub(super) greeting: Option<Value>,
    /// The revision that `initialize` settled on.
    revision: Option<String>,
    /// The input schemas that ask for headers, by tool.
    schemas: HashMap<String, Value>,
}

impl Mirror {
    /// Notes the answer to `initialize` or `tools/list`.
    pub(super) fn learn(&mut self, response: &Value) {
        if let Some(revision) = text(response, &["result", "protocolVersion"]) {
            self.revision = Some(revision.into());
        }
        for tool in at(response, &["result", "tools"]).and_then(Value::as_array).unwrap_or_default() {
            let (Some(name), Some(schema)) = (text(tool, &["name"]), tool.get("inputSchema")) else { continue };
            self.schemas.remove(name);
            if schema.to_compact().contains("x-mcp-header") {
                self.schemas.insert(name.into(), schema.clone());
            }
        }
    }

    /// Whether the session began with `initialize`.
    pub(super) fn is_initialized(&self) -> bool {
        self.revision.is_some()
    }

    pub(super) fn headers(&self, message: &Value) -> Vec<(String, String)> {
        if text(message, &["method"]) == Some("initialize") {
            return Vec::new();
        }
        let method = text(message, &["method"]).filter(|_| revision(message).is_some());
        let name = match method {
            Some("tools/call" | "prompts/get") => text(message, &["params", "name"]),
            Some("resources/read") => text(message, &["params", "uri"]),
            _ => text(message, &["params", "taskId"]).filter(|_| method.is_some()),
        };
        let fixed = [
            ("mcp-session-id", self.session.as_deref()),
            ("mcp-protocol-version", revision(message).or(self.revision.as_deref())),
            ("mcp-method", method),
            ("mcp-name", name),
        ];
        let mut headers = fixed.into_iter().filter_map(|(name, value)| Some((name.into(), encoded(value?)))).collect();
        let schema = name.filter(|_| method == Some("tools/call")).and_then(|name| self.schemas.get(name));
        if let (Some(schema), Some(arguments)) = (schema, at(message, &["params", "arguments"])) {
            add_parameters(schema, arguments, &mut headers);
        }
        headers
    }
}

fn add_parameters(schema: &Value, value: &Value, headers: &mut Vec<(String, String)>) {
    if let Some(name) = text(schema, &["x-mcp-header"]).filter(|_| value.is_scalar() && !value.is_null()) {
        headers.push((format!("mcp-param-{name}"), value.as_str().map_or_else(|| value.to_compact(), encoded)));
    }
    for (name, schema) in schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Object::iter) {
        if let Some(inner) = value.get(name) {
            add_parameters(schema, inner, headers);
        }
    }
}

fn encoded(value: &str) -> String {
    let looks_encoded = value.starts_with("=?base64?") && value.ends_with("?=");
    let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~')) && value.trim() == value && !looks_encoded;
    if is_plain && !value.is_empty() { value.into() } else { format!("=?base64?{}?=", STANDARD.encode(value)) }
}
