//! What a context is bound to.

use parley_protocol_core::json::{Number, Object, Value};
use serde::Deserialize;

use crate::{digest, in_key_order};

/// How much of a message the person is shown, in characters.
const EXCERPT_CHARS: usize = 2000;

/// A message in A2A's JSON form. Its other fields are ignored.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    #[serde(default)]
    message_id: String,
    #[serde(default)]
    parts: Vec<Object>,
}

impl Message {
    pub(super) fn id(&self) -> &str {
        &self.message_id
    }

    /// Its parts, the same after a trip through protobuf, which reorders keys, drops empty fields and makes every number a
    /// double. Whatever is judged or signed comes from these.
    fn settled_parts(&self) -> impl Iterator<Item = Value> {
        let is_unset = |name: &str, value: &Value| match name {
            "filename" | "mediaType" | "metadata" => {
                value.is_null() || value.as_str() == Some("") || value.as_object().is_some_and(Object::is_empty)
            }
            // The TypeScript SDK reads a part whose data is null as one with no content.
            "data" => value.is_null(),
            _ => false,
        };
        self.parts.iter().map(move |part| {
            let fields = part.iter().filter(|(name, value)| !is_unset(name, value));
            in_key_order(&fields.map(|(name, value)| (name, with_doubles(value))).collect::<Object>().into())
        })
    }

    pub(super) fn parts_digest(&self) -> String {
        digest(&self.settled_parts().collect::<Value>().to_compact())
    }

    /// What it says, for the person who approves it.
    pub(super) fn excerpt(&self) -> String {
        let shown =
            self.settled_parts().map(|part| match ["text", "url", "data"].iter().find_map(|name| part.get(name)) {
                Some(Value::String(text)) => text.as_str().into(),
                Some(data) => data.to_compact(),
                None => format!("(file {})", part.get("filename").and_then(Value::as_str).unwrap_or_default()),
            });
        let mut all = shown.collect::<Vec<String>>().join("\n");
        if let Some((end, _)) = all.char_indices().nth(EXCERPT_CHARS) {
            all.replace_range(end.., "… (and more)");
        }
        all
    }
}

fn with_doubles(value: &Value) -> Value {
    match value {
        Value::Number(number) => Number::from_f64(number.as_f64()).into(),
        Value::Array(items) => items.iter().map(with_doubles).collect(),
        Value::Object(object) => {
            object.iter().map(|(name, inner)| (name, with_doubles(inner))).collect::<Object>().into()
        }
        other => other.clone(),
    }
}
