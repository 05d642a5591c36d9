//! From a caveat's JSON to a rule that can be judged without parsing or allocating.

use alloc::vec::Vec;

use serde::Deserialize;

use super::set::Patterns;
use super::{Budgets, Limit, Permission, Slot};
use crate::PublicKey;
use crate::error::{Error, Excerpt, Result};
use crate::json::{self, Text, Value, from_value};

/// A caveat as it was written, beside what it means.
pub(crate) struct Compiled {
    /// As JSON text, since its tree would be half of a cached grant's memory, and no verdict needs it.
    written: Text,
    pub(crate) rule: Rule,
}

pub(crate) enum Rule {
    Services(Vec<Text>),
    Verbs(Vec<Text>),
    Capabilities(Patterns),
    Only(Text),
    Spend(Slot),
    Depth(u64),
    Checked(Checked),
    Cleared(Cleared),
    Permit(Vec<Permission>),
    Limit { limit: Limit, is_soft: bool },
    Unknown(Error),
    Malformed(Error),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Checked {
    pub(crate) by: PublicKey,
    pub(crate) max_age: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cleared {
    pub(crate) by: PublicKey,
}

impl Compiled {
    /// Never fails: what cannot be understood becomes a rule that denies. Its budgets, if any, join `budgets`.
    pub(crate) fn new(source: &Value, budgets: &mut Budgets) -> Self {
        let before = budgets.len();
        let rule = compile(source, budgets).unwrap_or_else(|fault| {
            budgets.truncate(before);
            Rule::Malformed(fault)
        });
        Self { written: source.to_text(), rule }
    }

    pub(crate) fn source(&self) -> Value {
        // What was read from a token can be read again.
        json::parse(&self.written).unwrap_or_default()
    }

    /// Whether it is a limit that stands in `or_ask` or `or_deny`.
    pub(crate) fn is_wrapped(&self) -> bool {
        self.written.split('"').nth(1).is_some_and(is_wrapper) && matches!(self.rule, Rule::Limit { .. })
    }

    /// An entry of a permission's `limits`.
    pub(super) fn limit(source: &Value, budgets: &mut Budgets) -> Result<Self> {
        let (name, content) = name_and_content(source)?;
        let rule = compile_limit(name, content, budgets).map_err(|fault| fault.at(name))?;
        Ok(Self { rule: rule.ok_or_else(|| not_a_limit(name))?, written: source.to_text() })
    }
}

fn compile(source: &Value, budgets: &mut Budgets) -> Result<Rule> {
    let (name, content) = name_and_content(source)?;
    let rule = match name {
        "svc" => from_value(content).map(Rule::Services),
        "verbs" => from_value(content).map(Rule::Verbs),
        "can" => from_value(content).map(Rule::Capabilities),
        "only" => from_value(content).map(Rule::Only),
        "spend" => budgets.add_spend(content).map(Rule::Spend),
        "depth" => from_value(content).map(Rule::Depth),
        "checked" => from_value(content).map(Rule::Checked),
        "cleared" => from_value(content).map(Rule::Cleared),
        "permit" => Permission::compile_all(content, budgets).map(Rule::Permit),
        _ => match compile_limit(name, content, budgets).transpose() {
            Some(rule) => rule,
            None => return Ok(Rule::Unknown(Error::new("is not a known caveat").at(name))),
        },
    };
    // Elsewhere a null field is an absent one. Here that would turn a slip into a wider grant.
    rule.and_then(|rule| refuse_null(content).map(|()| rule)).map_err(|fault| fault.at(name))
}

/// A limit, wrapped or not. `None` if `name` is neither a limit nor a wrapper.
fn compile_limit(name: &str, content: &Value, budgets: &mut Budgets) -> Result<Option<Rule>> {
    if !is_wrapper(name) {
        let limit = Limit::compile(name, content, budgets)?;
        return Ok(limit.map(|limit| Rule::Limit { is_soft: limit.is_soft_by_default(), limit }));
    }
    let (inner_name, inner_content) = name_and_content(content)?;
    match Limit::compile(inner_name, inner_content, budgets).map_err(|fault| fault.at(inner_name))? {
        Some(Limit::Approval(_)) => Err(Error::new("cannot wrap approval")),
        Some(limit) => Ok(Some(Rule::Limit { limit, is_soft: name == "or_ask" })),
        None => Err(not_a_limit(inner_name)),
    }
}

fn is_wrapper(name: &str) -> bool {
    matches!(name, "or_ask" | "or_deny")
}

fn name_and_content(caveat: &Value) -> Result<(&str, &Value)> {
    let sole_entry = caveat.as_object().filter(|object| object.len() == 1).and_then(|object| object.iter().next());
    sole_entry.ok_or_else(|| Error::new("expected an object with one key"))
}

fn not_a_limit(name: &str) -> Error {
    Error::new(format_args!("\"{}\" is not a limit", Excerpt(name)))
}

fn refuse_null(value: &Value) -> Result<()> {
    match value {
        Value::Null => Err(Error::new("must not be null")),
        Value::Array(items) => {
            items.iter().enumerate().try_for_each(|(index, item)| refuse_null(item).map_err(|e| e.at_index(index)))
        }
        Value::Object(object) => object.iter().try_for_each(|(key, value)| refuse_null(value).map_err(|e| e.at(key))),
        _ => Ok(()),
    }
}
