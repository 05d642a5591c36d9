//! One operation that is offered: what it is said to do, and the plan of each call.

use std::sync::OnceLock;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Class, Error, Result, Risk};
use parley_protocol_machines::gates::{Tool, names};
use parley_protocol_machines::{Capability, Effect, Kind, Plan, arguments};
use sha2::{Digest as _, Sha256};

use crate::Options;
use crate::credentials::Access;
use crate::mapping::Route;
use crate::preset::Entry;
use crate::reply::{Declared, Projection};
use crate::request::{Draft, Place, Template};
use crate::text::hex;

pub(crate) struct Operation {
    /// Its place among the spec's routes.
    pub(crate) route: usize,
    /// What it does, in the document's words.
    title: String,
    pub(crate) template: Template,
    pub(crate) fields: Option<Projection>,
    pub(crate) tool: Tool,
    pub(crate) access: Access,
    /// Read when the first reply comes.
    pub(crate) replies: OnceLock<Declared>,
    /// The parameters by which the API runs a repeated request once. We fill them in, and the model never sees them.
    idempotency_keys: Vec<String>,
}

/// What takes the place of the parameters that the model never sees.
#[derive(Clone, Copy)]
pub(crate) enum Filling<'k> {
    /// Words that stand for them, in a proposal.
    Shown,
    /// Their values, with the idempotency key of a commit.
    Sent { key: Option<&'k str> },
}

impl Operation {
    /// The operation, and its capability under the name `name`, with the parameters that `template` takes.
    pub(crate) fn new(
        (place, route): (usize, &Route<'_>),
        name: String,
        (mut params, mut template, access): (Object, Template, Access),
        Entry { tool, fields, slashes }: Entry,
        options: &Options,
    ) -> Result<(Self, Capability)> {
        for name in &slashes {
            let param = template.params.iter_mut().find(|param| param.place == Place::Path && param.wire == *name);
            param.ok_or_else(|| Error::new("is not a path parameter").at(name).at("slashes"))?.spans_segments = true;
        }
        let tool = by_method(tool, route)?.taking(&params.clone().into());
        let is_parameter = |name: &str| params.get(name).or(params.get(&format!("{name}?"))).is_some();
        if let Some(name) =
            tool.arguments().find(|name| !arguments::steps(name).first().is_some_and(|first| is_parameter(first)))
        {
            return Err(Error::new("is not one of its parameters").at(name));
        }

        let mut capability = Capability::new(name, if tool.only_reads() { Kind::Ask } else { Kind::Intent });
        let mut idempotency_keys = Vec::new();
        if tool.only_reads() {
            (capability.resources, capability.trees) = tool.resource_arguments();
        } else {
            let chosen = options.risk.as_ref().and_then(|risk| risk(route.method, route.path)).or(tool.risk());
            let usual = if route.method == "DELETE" { Risk::Medium } else { Risk::Low };
            capability.risk = Some(if tool.is_described() { chosen.unwrap_or(usual) } else { Risk::High });
            capability.classes = if tool.is_described() { classes(&tool, route) } else { Vec::new() };
            capability.literal = true;
            for key in params.keys().filter(|name| is_idempotency_key(name)).map(String::from).collect::<Vec<_>>() {
                params.remove(&key);
                idempotency_keys.push(key.trim_end_matches('?').into());
            }
        }
        capability.summary = Some(route.summary());
        capability.params = params;
        let title = route.summary();
        Ok((
            Self { route: place, title, template, fields, tool, access, replies: OnceLock::new(), idempotency_keys },
            capability,
        ))
    }

    pub(crate) fn is_filled_in(&self, parameter: &str) -> bool {
        self.idempotency_keys.iter().any(|name| name == parameter)
    }

    /// `params` with the idempotency key and the credentials.
    pub(crate) fn filled(&self, params: &Value, filling: Filling<'_>) -> Value {
        let Some(mut all) = params.as_object().cloned() else { return params.clone() };
        let key = if let Filling::Sent { key: Some(key) } = filling { as_uuid(key) } else { "KEY".into() };
        self.idempotency_keys.iter().for_each(|name| all.insert(name, &*key));
        for (name, value) in &self.access.arguments {
            all.insert(name, if let Filling::Shown = filling { "CREDENTIAL" } else { value });
        }
        all.into()
    }

    /// The summary and the first effect, which the proposal's hash covers, spell out the whole request.
    pub(crate) fn plan(&self, draft: &Draft, params: &Value) -> Result<Plan> {
        let mut facts = self.tool.facts(params)?;
        let target = draft.target();
        if draft.method == "DELETE" && !facts.classes.contains(&Class::Delete) {
            facts.classes.insert(0, Class::Delete);
        }
        if self.tool.resource_arguments().0.is_none() {
            facts.touches.resources.get_or_insert_default().push(target.clone());
        }
        let effect = |class: &Class| match (class, draft.method) {
            (Class::Send, _) => Effect::send(&target),
            (Class::Delete, _) => Effect::delete(&target),
            (Class::Purchase, _) => Effect::charge(&target),
            (_, "POST") => Effect::create(&target),
            (_, "PUT" | "PATCH") => Effect::update(&target),
            _ => Effect::other(&target),
        };
        let mut effects = facts.classes.iter().map(effect);
        let first = effects.next().unwrap_or_else(|| effect(&Class::Write));
        let plan = Plan::new(draft.line()).effect(draft.details().into_iter().fold(first, Effect::detail));
        let mut plan = self.tool.complete(effects.fold(plan, Plan::effect), &facts);
        // The capability's risk has taken the operator's own choice into account.
        plan.risk = None;
        plan.title = Some(self.title.clone());
        Ok(plan.payload(draft.fingerprint()))
    }
}

/// A GET with no class reads, unless its name or its description says otherwise.
fn by_method(tool: Tool, route: &Route<'_>) -> Result<Tool> {
    let says_it_changes = route.id().is_some_and(names::says_it_changes) || names::path_says_it_changes(route.path);
    match route.method {
        "GET" if !says_it_changes => Ok(tool.or_class(Class::Read).unwrap_or(tool)),
        "DELETE" if tool.only_reads() => Err(Error::new("a DELETE is at least a delete").at("class")),
        _ => Ok(tool),
    }
}

/// The classes of every call of a tool that is described.
fn classes(tool: &Tool, route: &Route<'_>) -> Vec<Class> {
    let mut classes = tool.outline("", "").classes;
    classes.extend((route.method == "DELETE").then_some(Class::Delete));
    classes.into_iter().collect()
}

fn is_idempotency_key(name: &str) -> bool {
    let letters = name.replace(|c: char| !c.is_ascii_alphabetic(), "").to_ascii_lowercase();
    letters == "paypalrequestid"
        || ["idempotencykey", "idempotencytoken"].iter().any(|ending| letters.ends_with(ending))
}

/// APIs that restrict the form of a key all take this one.
fn as_uuid(key: &str) -> String {
    let hex = hex(&Sha256::digest(key));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}
