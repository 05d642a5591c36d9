//! A tool call: reading what a model passed, and sending it to a service.

use std::num::NonZeroU32;

use parley_protocol::json::{self, Object, Value};
use parley_protocol::{Client, ErrorCode, Event, Fault, Reply};
use rmcp::model::JsonObject;
use serde::Deserialize;

use crate::bridge::tools::DEFAULT_BUDGET;

/// A tool's arguments, apart from `service`.
pub(crate) enum Call {
    Ask(Ask),
    Intent(Intent),
    Commit(Commit),
    Undo(Undo),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ask {
    capability: Option<String>,
    params: Option<Value>,
    budget: Option<NonZeroU32>,
    handle: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Intent {
    capability: String,
    params: Option<Value>,
    goal: Option<String>,
    auto: Option<bool>,
    budget: Option<NonZeroU32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Commit {
    proposal: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Undo {
    receipt: String,
}

impl Call {
    /// The service that is named and the call to it, or `None` if there is no such tool.
    pub(crate) fn read(tool: &str, mut arguments: JsonObject) -> Option<Result<(Option<String>, Self), Fault>> {
        let call: fn(&Value) -> _ = match tool {
            "parley_ask" => |rest| json::from_value(rest).map(Self::Ask),
            "parley_intent" => |rest| json::from_value(rest).map(Self::Intent),
            "parley_commit" => |rest| json::from_value(rest).map(Self::Commit),
            "parley_undo" => |rest| json::from_value(rest).map(Self::Undo),
            _ => return None,
        };
        // Some models fill in every field, with an empty string for those that they do not mean.
        arguments.retain(|_, value| !value.is_null() && *value != "");
        let mut read = || {
            let service = json::from_value(&json::to_value(&arguments.remove("service"))?);
            Ok((service.map_err(|error| error.at("service"))?, call(&json::to_value(&arguments)?)?))
        };
        Some(read())
    }

    /// Whether it asks only what there is.
    pub(crate) fn is_hello(&self) -> bool {
        matches!(self, Self::Ask(Ask { capability: None, handle: None, .. }))
    }

    pub(crate) async fn send(self, client: &Client, tell: impl FnMut(Event) + Send) -> Result<Reply, Fault> {
        let tokens = |budget: Option<NonZeroU32>| budget.map_or(DEFAULT_BUDGET, NonZeroU32::get);
        Ok(match self {
            Self::Ask(Ask { handle: Some(handle), budget, .. }) => client.expand(&handle).budget(tokens(budget)).await,
            Self::Ask(Ask { capability: Some(capability), params, budget, .. }) => {
                client.ask(&capability, object(params)?).budget(tokens(budget)).on_event(tell).await
            }
            Self::Ask(Ask { budget, .. }) => client.hello().budget(tokens(budget)).await,
            Self::Intent(Intent { capability, params, goal, auto, budget }) => {
                let request = client.intent(&capability, object(params)?).budget(tokens(budget)).on_event(tell);
                let request = goal.into_iter().fold(request, |request, goal| request.goal(goal));
                if auto == Some(true) { request.auto().await } else { request.await }
            }
            Self::Commit(Commit { proposal }) => client.commit(&proposal).budget(DEFAULT_BUDGET).on_event(tell).await,
            Self::Undo(Undo { receipt }) => client.undo(&receipt).budget(DEFAULT_BUDGET).on_event(tell).await,
        })
    }
}

/// Models often send an object as a string of JSON, which can mean nothing else here.
fn object(params: Option<Value>) -> Result<Object, Fault> {
    let params = match params {
        None => return Ok(Object::new()),
        Some(Value::String(text)) => {
            parley_protocol_core::json::parse_exact(&text).map_err(|error| error.at("params"))?
        }
        Some(value) => value,
    };
    match params {
        Value::Object(fields) => Ok(fields),
        _ => Err(ErrorCode::InvalidParams.because("params must be an object")),
    }
}
