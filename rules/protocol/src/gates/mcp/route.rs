//! What becomes of each message from an MCP client. Whatever is not listed here never reaches the server.

use std::collections::BTreeSet;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result};

use crate::Deed;
use crate::arguments::{folded, texts};
use crate::gates::Tools;

const CALL_PARAMS: [&str; 6] = ["name", "arguments", "_meta", "task", "inputResponses", "requestState"];

/// What to do with a request.
#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    /// It neither reads nor changes anything of the person's: forward it.
    Pass,
    /// Forward it, and hide the tools that no permission covers.
    ListTools,
    /// Forward it if the guard allows this deed.
    Judge(Box<Deed>),
    /// The gate cannot judge this method.
    Unknown,
}

impl Tools {
    /// Routes a request. An error means that its parameters cannot be judged.
    pub fn route(&self, service: &str, method: &str, params: &Value) -> Result<Route> {
        let empty = Value::from(Object::new());
        let params = if params.is_null() { &empty } else { params };
        let fields = params.as_object().ok_or_else(|| Error::new("params must be an object"))?;
        let named = |name: &str| texts(params, &[name.into()]);
        let resources = match method {
            "initialize" | "server/discover" | "ping" | "logging/setLevel" => return Ok(Route::Pass),
            "resources/unsubscribe" | "tasks/cancel" => return Ok(Route::Pass),
            "tools/list" => return Ok(Route::ListTools),
            "tools/call" => return self.call(service, fields).map(|deed| Route::Judge(deed.into())),
            "resources/read" | "resources/subscribe" | "resources/directory/read" | "skills/get" => named("uri")?,
            "subscriptions/listen" => match named("/notifications/resourceSubscriptions?")? {
                uris if uris.is_empty() => return Ok(Route::Pass),
                uris => uris,
            },
            "prompts/get" => prompts(named("name")?),
            "completion/complete" => [named("/ref/uri?")?, prompts(named("/ref/name?")?)].concat(),
            "resources/list" | "resources/templates/list" | "prompts/list" | "skills/list" => Vec::new(),
            // These are reads of their own, unless the guard knows the call that made the task.
            "tasks/get" | "tasks/list" | "tasks/result" | "tasks/update" => Vec::new(),
            _ => return Ok(Route::Unknown),
        };
        let mut deed = Deed::read(service, method).params(arguments(fields)?);
        deed.resources = Some(resources);
        Ok(Route::Judge(deed.into()))
    }

    fn call(&self, service: &str, params: &Object) -> Result<Deed> {
        if let Some(other) = params.keys().find(|key| !CALL_PARAMS.contains(key)) {
            return Err(Error::new("is no parameter of tools/call").at(other));
        }
        let name = params.get("name").and_then(Value::as_str);
        self.deed(service, name.ok_or_else(|| Error::new("must be a string").at("name"))?, arguments(params)?)
    }
}

/// Whether a client's notification is forwarded. A `tools/call` with no id is a notification too.
pub fn passes_notification(method: &str) -> bool {
    matches!(
        method.strip_prefix("notifications/"),
        Some("initialized" | "cancelled" | "progress" | "roots/list_changed")
    )
}

fn prompts(names: Vec<String>) -> Vec<String> {
    names.into_iter().map(|name| format!("prompt:{name}")).collect()
}

fn arguments(params: &Object) -> Result<Value> {
    let arguments = match params.get("arguments") {
        None | Some(Value::Null) => return Ok(Object::new().into()),
        Some(Value::Object(arguments)) => arguments,
        Some(_) => return Err(Error::new("must be an object").at("arguments")),
    };
    // A server that matches keys in any case would take the one that the policy's `args` did not judge.
    let mut seen = BTreeSet::new();
    match arguments.keys().find(|key| !seen.insert(folded(key).collect::<String>())) {
        Some(twice) => Err(Error::new("is given twice, in different capitals").at(twice)),
        None => Ok(arguments.clone().into()),
    }
}
