//! Presets: which of an API's operations to offer, what each does, and which fields of their replies.

use std::collections::BTreeMap;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Class, Error, Result};
use parley_protocol_machines::gates::Tool;
use serde::Deserialize;
use url::Url;

use crate::Options;
use crate::mapping::{Route, find};
use crate::reply::Projection;
use crate::spec::parse;
use crate::text::excerpt;

/// The names of the shipped presets.
pub const PRESETS: [&str; 4] = ["github", "petstore", "slack", "stripe"];

/// A shipped preset, and the part of its API's description that lets it start with no network.
pub(crate) fn shipped(name: &str) -> Option<(&'static str, &'static str)> {
    match name {
        "github" => Some((include_str!("../presets/github.yaml"), include_str!("../presets/github.openapi.yaml"))),
        "petstore" => {
            Some((include_str!("../presets/petstore.yaml"), include_str!("../presets/petstore.openapi.yaml")))
        }
        "slack" => Some((include_str!("../presets/slack.yaml"), include_str!("../presets/slack.openapi.yaml"))),
        "stripe" => Some((include_str!("../presets/stripe.yaml"), include_str!("../presets/stripe.openapi.yaml"))),
        _ => None,
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Preset {
    spec: Option<String>,
    pub(crate) base: Option<String>,
    pub(crate) id: Option<String>,
    pub(crate) prefix: Option<String>,
    #[serde(default)]
    variables: BTreeMap<String, Need>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// By `operationId`, or by method and path. If absent, all are offered.
    operations: Option<BTreeMap<String, Option<Entry>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Need {
    Required,
    Optional,
}

/// The keys of a tools file, and two more.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Object")]
pub(crate) struct Entry {
    pub(crate) tool: Tool,
    pub(crate) fields: Option<Projection>,
    /// The path parameters that may hold slashes.
    pub(crate) slashes: Vec<String>,
}

impl TryFrom<Object> for Entry {
    type Error = Error;

    fn try_from(mut written: Object) -> Result<Self> {
        let [fields, slashes] = ["fields", "slashes"].map(|name| written.remove(name).unwrap_or_default());
        Ok(Self {
            tool: json::from_value(&written.into())?,
            fields: json::from_value(&fields).map_err(|error| error.at("fields"))?,
            slashes: json::from_value::<Option<_>>(&slashes).map_err(|error| error.at("slashes"))?.unwrap_or_default(),
        })
    }
}

impl Preset {
    pub(crate) fn read(name: &str, bytes: &[u8]) -> Result<Self> {
        Self::from_value(&parse(name, bytes)?)
    }

    pub(crate) fn from_value(value: &Value) -> Result<Self> {
        if value.get("openapi").or(value.get("swagger")).is_some() {
            return Err(Error::new("it is a spec, not a preset"));
        }
        // Read as absent, a list that was emptied would offer everything.
        if value.get("operations").is_some_and(Value::is_null) {
            return Err(Error::new("list some, or remove the key to offer all").at("operations"));
        }
        json::from_value(value)
    }

    pub(crate) fn spec_url(&self, own: &Url) -> Result<Url> {
        let spec = self.spec.as_ref().ok_or_else(|| Error::new("it names no spec, and none was given"))?;
        own.join(spec).map_err(|error| Error::new(error).at("spec"))
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(String::as_str)
    }

    /// Its headers, less those that the operator replaces and those whose optional variable is unset.
    pub(crate) fn headers(&self, options: &Options) -> Result<Vec<(String, String)>> {
        let is_replaced = |name: &str| options.headers.iter().any(|(own, _)| own.trim().eq_ignore_ascii_case(name));
        let mut headers = Vec::new();
        for (name, template) in self.headers.iter().filter(|(name, _)| !is_replaced(name)) {
            let value = self.filled(template, options).map_err(|error| error.at(name).at("headers").at("preset"))?;
            headers.extend(value.map(|value| (name.clone(), value)));
        }
        Ok(headers)
    }

    fn filled(&self, template: &str, options: &Options) -> Result<Option<String>> {
        let mut pieces = template.split("${");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, after) = piece.split_once('}').ok_or_else(|| Error::new("a `${` has no `}`"))?;
            let value = options.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
            match (self.variables.get(name), value) {
                (None, _) => return Err(Error::new(format_args!("{} is not listed under `variables`", excerpt(name)))),
                (Some(Need::Required), None) => {
                    return Err(Error::new(format_args!("the variable {} is not set", excerpt(name))));
                }
                (Some(Need::Optional), None) => return Ok(None),
                (Some(_), Some(value)) => text.extend([value, after]),
            }
        }
        Ok(Some(text))
    }

    /// For each route, its entry if it is offered. Every entry must name exactly one.
    pub(crate) fn select(&self, routes: &[Route<'_>]) -> Result<Vec<Option<Entry>>> {
        let Some(operations) = &self.operations else { return Ok(vec![Some(Entry::default()); routes.len()]) };
        let mut entries = vec![None; routes.len()];
        for (key, entry) in operations {
            let in_preset = |error: Error| error.at(key).at("operations").at("preset");
            let place = find(routes, key).map_err(in_preset)?;
            let mut entry = entry.clone().unwrap_or_default();
            // In a preset, a risk alone says that the operation does what its method says.
            if entry.tool.risk().is_some() && !entry.tool.is_described() {
                let class = match routes[place].method {
                    "GET" => {
                        return Err(in_preset(Error::new("a GET only reads, and has no risk, unless it has a class")));
                    }
                    "DELETE" => Class::Delete,
                    _ => Class::Write,
                };
                entry.tool = entry.tool.or_class(class).map_err(in_preset)?;
            }
            if entries[place].replace(entry).is_some() {
                return Err(in_preset(Error::new("the operation is listed twice")));
            }
        }
        Ok(entries)
    }
}
