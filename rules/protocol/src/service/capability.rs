//! What a service declares that it can do.

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Action, Class, Error, Risk};
use serde::{Deserialize, Serialize};

use super::params::Params;
use crate::arguments;
use crate::proposal::{unsearched, with_args};

/// Whether a capability reads or acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It answers `ASK`.
    Ask,
    /// It answers `INTENT` with proposals.
    Intent,
}

/// One thing that agents can ask for or intend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Capability {
    /// Its name, such as `shop.order`. Grants match it by prefix.
    pub name: String,
    /// Whether it reads or acts.
    pub kind: Kind,
    /// What it does, in a line for the agent.
    pub summary: Option<String>,
    /// Its parameters' names and types, such as `{"qty?": "int — how many"}`.
    #[serde(default)]
    pub params: Object,
    /// The risk of its proposals, unless a plan gives its own. Low if absent.
    pub risk: Option<Risk>,
    /// Which parameters name the things that an `ASK` reads. If this is absent, no grant with a `res` caveat allows it.
    pub resources: Option<Vec<String>>,
    /// Which parameters name a folder whose contents an `ASK` reads.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trees: Option<Vec<String>>,
    /// Whether it has an undo handler.
    #[serde(default)]
    pub undo: bool,
    /// The classes that each of its proposals has, if they are known beforehand.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<Class>,
    /// That its proposal says no more than its parameters do, as that of an API's operation.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub literal: bool,
}

impl Capability {
    /// A capability with no parameters yet.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
            summary: None,
            params: Object::new(),
            risk: None,
            resources: None,
            trees: None,
            undo: false,
            classes: Vec::new(),
            literal: false,
        }
    }
}

/// A capability whose declaration has been checked.
#[derive(Debug)]
pub(super) struct Declared {
    pub(super) capability: Capability,
    pub(super) params: Params,
}

impl Declared {
    pub(super) fn new(capability: Capability) -> Result<Self, Error> {
        let params = Params::declared(&capability.params).map_err(|error| error.at("params"))?;
        let is_unknown = |name: &&String| !arguments::steps(name).first().is_some_and(|first| params.has(first));
        match capability.resources.iter().chain(&capability.trees).flatten().find(is_unknown) {
            Some(name) => Err(Error::new(format_args!("{name:?} is not one of the parameters")).at("resources")),
            None => Ok(Self { capability, params }),
        }
    }

    /// Its entry in a `BRIEF`.
    pub(super) fn brief(&self) -> Value {
        let Capability { name, kind, summary, params, risk, classes, literal, .. } = &self.capability;
        let fields = [
            ("name", Some(name.as_str().into())),
            ("kind", Some(if *kind == Kind::Ask { "ask" } else { "intent" }.into())),
            ("summary", summary.clone().map(Value::from)),
            ("params", (!params.is_empty()).then(|| params.clone().into())),
            ("risk", risk.map(|risk| risk.as_str().into())),
            ("classes", (!classes.is_empty()).then(|| classes.iter().map(|class| class.as_str()).collect())),
            ("literal", literal.then_some(true.into())),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect::<Object>().into()
    }

    /// Adds the facts of a request with these parameters.
    pub(super) fn facts(&self, action: Action, params: &Value) -> Action {
        let mut action = with_args(action, params);
        let Capability { resources, trees, .. } = &self.capability;
        // A filter that is left out reads everything, so then the resources are unknown.
        let named = |name| {
            arguments::texts(params, std::slice::from_ref(name))
                .ok()
                .filter(|all| !all.is_empty() || name.ends_with('?'))
        };
        let lists = resources.as_ref().and_then(|names| names.iter().map(named).collect::<Option<Vec<_>>>());
        action.resources = lists.map(|lists| lists.concat());
        if let Some(names) = trees {
            let trees = arguments::trees(params, names).ok();
            action.resources =
                action.resources.zip(trees.clone()).map(|(resources, trees)| [resources, trees].concat());
            action.paths = trees.map(unsearched);
        }
        action
    }
}
