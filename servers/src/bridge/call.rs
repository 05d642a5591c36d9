//! Reading what a model passed to a tool.

use std::num::NonZeroU32;

use parley_protocol::json::{self, Object, Value};
use parley_protocol::{ErrorCode, Fault, Kind};
use parley_protocol_core::json::parse_exact;
use parley_protocol_machines::{Act, ClientRequest};
use serde::Deserialize;

use super::tools::{self, DEFAULT_BUDGET};
use super::typed::Typed;

#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) service: Option<String>,
    pub(crate) budget: u32,
    pub(crate) work: Work,
}

#[derive(Clone)]
pub(crate) enum Work {
    Search(String),
    Request(ClientRequest),
    Act(Act),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    query: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ask {
    capability: Option<String>,
    params: Option<Value>,
    handle: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Intent {
    capability: String,
    params: Option<Value>,
    goal: Option<String>,
    auto: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Commit {
    proposal: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Undo {
    receipt: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FollowUp {
    commit: Option<String>,
    undo: Option<String>,
    expand: Option<String>,
}

impl Call {
    /// A call to one of the bridge's own tools.
    pub(crate) fn own(tool: &str, arguments: &Object) -> Result<Self, Fault> {
        // Some models fill in every field, with an empty string for those that they do not mean.
        let meant = arguments.iter().filter(|(_, value)| !value.is_null() && value.as_str() != Some(""));
        let mut rest: Object = meant.map(|(name, value)| (name, value.clone())).collect();
        let service = json::from_value(&rest.remove("service").unwrap_or_default());
        let budget = json::from_value::<Option<NonZeroU32>>(&rest.remove("budget").unwrap_or_default());
        let rest = &rest.into();
        let work = match tool {
            tools::SEARCH => Work::Search(json::from_value::<Search>(rest)?.query),
            _ => Work::Request(request(tool, rest)?),
        };
        Ok(Self {
            service: service.map_err(|error| error.at("service"))?,
            budget: budget.map_err(|error| error.at("budget"))?.map_or(DEFAULT_BUDGET, NonZeroU32::get),
            work,
        })
    }

    pub(crate) fn params_mut(&mut self) -> Option<&mut Value> {
        match &mut self.work {
            Work::Act(Act { params, .. })
            | Work::Request(ClientRequest::Ask { params, .. } | ClientRequest::Intent { params, .. }) => Some(params),
            _ => None,
        }
    }

    pub(crate) fn typed(tool: &Typed, arguments: &Object) -> Self {
        let capability = tool.offer.name.clone();
        let params = tool.params(arguments);
        let work = match tool.offer.kind {
            Kind::Ask => Work::Request(ClientRequest::Ask { capability, params }),
            Kind::Intent => Work::Act(Act { capability, params, is_literal: tool.offer.literal }),
        };
        Self { service: Some(tool.service.id.clone()), budget: DEFAULT_BUDGET, work }
    }
}

fn request(tool: &str, arguments: &Value) -> Result<ClientRequest, Fault> {
    let commit = |proposal| ClientRequest::Commit { proposal, hash: None, wait: 0 };
    Ok(match tool {
        tools::ASK => match json::from_value(arguments)? {
            Ask { handle: Some(handle), .. } => ClientRequest::Expand { handle },
            Ask { capability: Some(capability), params, .. } => {
                ClientRequest::Ask { capability, params: object(params)? }
            }
            Ask { .. } => ClientRequest::Hello {},
        },
        tools::INTENT => {
            let Intent { capability, params, goal, auto } = json::from_value(arguments)?;
            ClientRequest::Intent { capability, params: object(params)?, goal, auto: auto == Some(true) }
        }
        tools::COMMIT => commit(json::from_value::<Commit>(arguments)?.proposal),
        tools::UNDO => ClientRequest::Undo { receipt: json::from_value::<Undo>(arguments)?.receipt },
        _ => match json::from_value(arguments)? {
            FollowUp { commit: Some(proposal), undo: None, expand: None } => commit(proposal),
            FollowUp { commit: None, undo: Some(receipt), expand: None } => ClientRequest::Undo { receipt },
            FollowUp { commit: None, undo: None, expand: Some(handle) } => ClientRequest::Expand { handle },
            _ => return Err(ErrorCode::InvalidParams.because("give one of commit, undo and expand")),
        },
    })
}

/// Models often send an object as a string of JSON, which can mean nothing else here.
fn object(params: Option<Value>) -> Result<Value, Fault> {
    let params = match params {
        None => Object::new().into(),
        Some(Value::String(text)) => parse_exact(&text).map_err(|error| error.at("params"))?,
        Some(value) => value,
    };
    match params {
        Value::Object(_) => Ok(params),
        _ => Err(ErrorCode::InvalidParams.because("params must be an object")),
    }
}
