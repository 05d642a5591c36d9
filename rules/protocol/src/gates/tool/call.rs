//! One call of a function in the host's own program.

use std::collections::BTreeMap;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result};
use serde::Deserialize;

use super::Tool;
use crate::guard::or_none;
use crate::{Deed, Disk, digest, in_key_order};

/// A function's description, and what it is called with.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    service: String,
    capability: String,
    tool: Tool,
    /// The JSON Schema of its arguments.
    schema: Option<Value>,
    arguments: Object,
    /// What the person is shown in place of the call itself.
    summary: Option<String>,
    #[serde(default, deserialize_with = "or_none")]
    labels: BTreeMap<String, String>,
    idempotency_key: Option<String>,
    /// A framework's name for the call, which stands in for a key.
    call_id: Option<String>,
    /// What the model wrote, if that is known. A default may be new each time, and must not disguise a replay.
    sent: Option<Value>,
    disk: Option<Disk>,
    #[serde(default)]
    wait: u32,
}

impl ToolCall {
    /// Its deed.
    pub fn deed(self) -> Result<Deed> {
        let Self { service, capability, tool, schema, arguments, summary, labels, idempotency_key, call_id, .. } = self;
        if call_id.as_deref() == Some("") {
            return Err(Error::new("must not be empty").at("call_id"));
        }
        let arguments = Value::from(arguments);
        // Some providers number the calls of each reply afresh, so an id alone does not name one.
        let key_of = |id: String| {
            let written = in_key_order(self.sent.as_ref().unwrap_or(&arguments));
            let call = vec![id.into(), (*service).into(), (*capability).into(), written];
            format!("call {}", digest(&Value::from(call).to_compact()))
        };
        let is_key_derived = idempotency_key.is_none();
        let idempotency_key = idempotency_key.or(call_id.map(key_of));
        let mut deed = schema.iter().fold(tool, Tool::taking).deed(&service, &capability, arguments)?.wait(self.wait);
        if let Some((plan, summary)) = deed.plan.as_mut().zip(summary) {
            plan.summary = summary;
        }
        (deed.labels, deed.idempotency_key, deed.disk) = (labels, idempotency_key, self.disk);
        deed.is_key_derived = is_key_derived;
        Ok(deed)
    }
}
