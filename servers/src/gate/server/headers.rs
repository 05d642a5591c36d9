//! The HTTP headers that mirror a message. A client on standard input sends none, so the gate makes them.

use std::collections::{HashMap, HashSet};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use parley_protocol_core::json::{Object, Value};
use parley_protocol_host::warn;
use reqwest::header::HeaderName;

use crate::gate::listing;
use crate::wire::message::{at, revision, text};
use crate::wire::skim;

pub(super) const SESSION: &str = "mcp-session-id";
pub(crate) const ANNOTATION: &str = "x-mcp-header";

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
    pub(super) fn learn(&mut self, answer: &str) {
        if let Some(revision) = skim::at(answer, &["result", "protocolVersion"]) {
            self.revision = serde_json::from_str(revision).ok();
        }
        for tool in listing::tools(answer).iter().flatten().map(|listed| &listed.tool) {
            let (Some(name), Some(schema)) = (text(tool, &["name"]), tool.get("inputSchema")) else { continue };
            self.schemas.remove(name);
            if schema.to_compact().contains(ANNOTATION) {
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
            (SESSION, self.session.as_deref()),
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

/// Whether each header that a tool asks for can be made. MCP has an HTTP client leave any other tool out of its lists.
pub(crate) fn can_be_mirrored(tool: &Value) -> bool {
    let is_valid = tool.get("inputSchema").is_none_or(|schema| annotates_well(schema, true, &mut HashSet::new()));
    if !is_valid {
        warn(format_args!(
            "the tool {:.100} is hidden: its {ANNOTATION} is invalid",
            text(tool, &["name"]).unwrap_or("")
        ));
    }
    is_valid
}

/// An annotation names a header once, on a scalar that is reached through `properties` alone.
fn annotates_well(schema: &Value, is_reached: bool, seen: &mut HashSet<HeaderName>) -> bool {
    if let Some(schemas) = schema.as_array() {
        return schemas.iter().all(|inner| annotates_well(inner, false, seen));
    }
    let is_scalar = matches!(text(schema, &["type"]), Some("string" | "integer" | "number" | "boolean"));
    schema.as_object().into_iter().flat_map(Object::iter).all(|(keyword, value)| match keyword {
        ANNOTATION => {
            let name = value.as_str().and_then(|name| name.parse().ok());
            is_reached && is_scalar && name.is_some_and(|name| seen.insert(name))
        }
        "properties" => (value.as_object().into_iter().flat_map(Object::iter))
            .all(|(_, inner)| annotates_well(inner, is_reached, seen)),
        "const" | "default" | "enum" | "examples" => true,
        _ => annotates_well(value, false, seen),
    })
}

fn add_parameters(schema: &Value, value: &Value, headers: &mut Vec<(String, String)>) {
    if let Some(name) = text(schema, &[ANNOTATION]).filter(|_| value.is_scalar() && !value.is_null()) {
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

#[cfg(test)]
mod tests {
    use parley_protocol_core::json;

    use super::can_be_mirrored;

    #[test]
    fn a_tool_whose_headers_cannot_be_made_is_left_out() {
        let cases = [
            (r#""a":{"type":"string","x-mcp-header":"Region"}"#, true),
            (r#""a":{"properties":{"b":{"type":"integer","x-mcp-header":"B"}}}"#, true),
            (r#""x-mcp-header":{"type":"object","default":{"x-mcp-header":""}}"#, true),
            (r#""a":{"type":"string","x-mcp-header":""}"#, false),
            (r#""a":{"type":"string","x-mcp-header":"A\r\nB: c"}"#, false),
            (r#""a":{"type":"object","x-mcp-header":"A"}"#, false),
            (r#""a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}"#, false),
            (r#""a":{"items":{"type":"string","x-mcp-header":"A"}}"#, false),
            (r#""a":{"oneOf":[{"properties":{"b":{"type":"string","x-mcp-header":"B"}}}]}"#, false),
        ];
        for (properties, is_kept) in cases {
            let tool = json::parse(&format!(r#"{{"name":"t","inputSchema":{{"properties":{{{properties}}}}}}}"#));
            assert_eq!(can_be_mirrored(&tool.unwrap()), is_kept, "{properties}");
        }
    }
}
