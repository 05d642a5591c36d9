//! The authority's routes and their schemas: each leaf of its OpenAPI document but the prose.

use anyhow::Result;
use serde_json::Value;

use crate::context::Context;

pub(super) fn describe(cx: &Context) -> Result<String> {
    let document: Value = cx.sh.read_file("servers/src/authority/openapi.json")?.parse()?;
    let mut lines = [leaves("", &document["paths"]), leaves("", &document["components"])].concat();
    lines.sort();
    Ok(lines.join("\n"))
}

fn leaves(path: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) if !fields.is_empty() => (fields.iter())
            .filter(|(name, value)| !(matches!(name.as_str(), "description" | "summary") && value.is_string()))
            .flat_map(|(name, value)| leaves(format!("{path} {name}").trim_start(), value))
            .collect(),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().enumerate().flat_map(|(index, item)| leaves(&format!("{path} {index}"), item)).collect()
        }
        leaf => vec![format!("{path} = {leaf}")],
    }
}
