//! The loader and the adapter, for hosts that speak JSON.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::IpAddr;

use parley_protocol_core::json::{self, Object, Value, from_value, to_value};
use parley_protocol_core::{Error, Result, Risk};
use parley_protocol_machines::gates::Tool;
use parley_protocol_machines::{Answer, Handler};
use serde::Deserialize;
use url::Url;

use crate::http::{Failure, NOT_PUBLIC, Response, is_public};
use crate::{Adapter, Loader, Loading, Options, PRESETS, Spec, Turn, VARIABLE_PREFIX};

/// A spec on its way to being loaded, and then an adapter over it.
///
/// | Op | Input | `ok` |
/// |---|---|---|
/// | `presets` | `null` | the shipped presets' names |
/// | `check_addresses` | IP addresses | `null`, or why a `public_only` request may not go to them |
/// | `load` | `{spec?, preset?}`, as for [`Loader::start`] | `{send: request}`, or at last `{routes, variables, variable_prefix}` |
/// | `loaded` | `{outcome}`, and the body as bytes | the same |
/// | `parse` | `null`, and one document as bytes | the same |
/// | `adapt` | [`Options`], with `exclude: [[method, path]]` and `risks: [[method, path, risk]]` | `{config, skipped, lacking}` |
/// | `begin` | the service's call, with `now` | `{send: request, state}`, or at last `{answer}` |
/// | `resume` | `{state, outcome, now}`, and the body as bytes | the same |
///
/// An outcome is `{response: {status, headers, peer}}` or `{failure: {not_sent | interrupted: why}}`. An `answer` is JSON
/// text, so that a host need not read its 64-bit numbers.
#[derive(Default)]
pub struct Session {
    loader: Option<Box<Loader>>,
    spec: Option<Spec>,
    adapter: Option<Adapter>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Load {
    spec: Option<Url>,
    preset: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Adapt {
    base_url: Option<String>,
    headers: Vec<(String, String)>,
    id: Option<String>,
    prefix: Option<String>,
    timeout: Option<u32>,
    variables: BTreeMap<String, String>,
    exclude: HashSet<(String, String)>,
    risks: Vec<(String, String, Risk)>,
    tools: BTreeMap<String, Tool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Response(Response),
    Failure(Failure),
}

impl Session {
    /// Runs `op`. The answer is `{"ok": value}` or `{"error": {"code", "message"}}`.
    pub fn call(&mut self, op: &str, input: &str, bytes: Vec<u8>) -> String {
        match json::parse(input).and_then(|input| self.run(op, &input, bytes)) {
            Ok(value) => Value::from(Object::new().with("ok", value)).to_compact(),
            Err(error) => error.to_answer(),
        }
    }

    /// Another session with the same spec, to adapt in another way.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self { spec: self.spec.clone(), ..Self::default() }
    }

    fn run(&mut self, op: &str, input: &Value, bytes: Vec<u8>) -> Result<Value> {
        let too_soon = || Error::new(format_args!("{op} is out of turn"));
        let part = |name| input.get(name).unwrap_or(&Value::Null);
        let text = |name| part(name).as_str().ok_or_else(|| Error::new("expected a string").at(name));
        match op {
            "presets" => Ok(PRESETS.into_iter().collect()),
            "check_addresses" => {
                Ok((!from_value::<Vec<IpAddr>>(input)?.into_iter().all(is_public)).then_some(NOT_PUBLIC).into())
            }
            "load" => from_value(input)
                .and_then(|Load { spec, preset }| self.loading(Loader::start(spec, preset.as_deref())?)),
            "loaded" => {
                let loading = self.loader.take().ok_or_else(too_soon)?.resume(outcome(part("outcome"), bytes)?)?;
                self.loading(loading)
            }
            "parse" => self.loading(Loading::Done(Spec::parse(&bytes)?)),
            "adapt" => {
                let adapter =
                    Adapter::new(self.spec.as_ref().ok_or_else(too_soon)?, &from_value::<Adapt>(input)?.options())?;
                let adapter = self.adapter.insert(adapter);
                Ok(Object::new()
                    .with("config", to_value(adapter.config())?)
                    .with("skipped", to_value(&adapter.skipped())?)
                    .with("lacking", adapter.lacking())
                    .into())
            }
            "begin" => {
                let handler = match text("handler")? {
                    "ask" => Handler::Ask,
                    "plan" => Handler::Plan,
                    "commit" => Handler::Commit,
                    _ => Handler::Undo,
                };
                turn(self.adapter.as_ref().ok_or_else(too_soon)?.begin(
                    handler,
                    text("capability")?,
                    part("params"),
                    part("payload"),
                    part("idempotency_key").as_str(),
                    from_value(part("now"))?,
                ))
            }
            "resume" => {
                let sent = from_value(part("state"))?;
                let now = from_value(part("now"))?;
                turn(self.adapter.as_ref().ok_or_else(too_soon)?.resume(sent, outcome(part("outcome"), bytes)?, now))
            }
            _ => Err(Error::new("there is no such op")),
        }
    }

    fn loading(&mut self, loading: Loading) -> Result<Value> {
        let answer = match loading {
            Loading::Needs(loader) => Object::new().with("send", to_value(self.loader.insert(loader).request())?),
            Loading::Done(spec) => {
                let spec = self.spec.insert(spec);
                Object::new()
                    .with("routes", to_value(&spec.routes())?)
                    .with("variables", spec.variables().collect::<Value>())
                    .with("variable_prefix", VARIABLE_PREFIX)
            }
        };
        Ok(answer.into())
    }
}

fn outcome(value: &Value, body: Vec<u8>) -> Result<Result<Response, Failure>> {
    Ok(match from_value(value).map_err(|error| error.at("outcome"))? {
        Outcome::Response(response) => Ok(Response { body, ..response }),
        Outcome::Failure(failure) => Err(failure),
    })
}

fn turn(turn: Turn) -> Result<Value> {
    let (kind, content) = match turn {
        Turn::Send(sent) => {
            return Ok(Object::new().with("send", to_value(sent.request())?).with("state", to_value(&sent)?).into());
        }
        Turn::Done(Answer::Returned(value)) => ("returned", value),
        Turn::Done(Answer::Refused(fault)) => ("refused", to_value(&fault)?),
        Turn::Done(Answer::Failed(why)) => ("failed", why.into()),
        Turn::Done(_) => return Err(Error::new("the handler has not ended")),
    };
    Ok(Object::new().with("answer", Value::from(Object::new().with(kind, content)).to_compact()).into())
}

impl Adapt {
    fn options(self) -> Options {
        let Self { base_url, headers, id, prefix, timeout, variables, exclude, risks, tools } = self;
        let risks: HashMap<_, _> = risks.into_iter().map(|(method, path, risk)| ((method, path), risk)).collect();
        Options { base_url, headers, id, prefix, timeout, variables, include: None, risk: None, tools }
            .include(move |method, path| !exclude.contains(&(method.into(), path.into())))
            .risk(move |method, path| risks.get(&(method.into(), path.into())).copied())
    }
}
