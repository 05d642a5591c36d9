//! A policy as an application gives it.

use parley_protocol_core::json::{Object, Value};
use serde::{Deserialize, Serialize};

/// A policy, and the values for its placeholders. A value stands only for itself, whatever characters it holds.
///
/// ```
/// use parley_protocol_policy::{Options, Policy, Source};
///
/// let mail = Source::new("send.contacts = { value = 'customer' }");
/// let compile = |to| Policy::from_source(&mail.clone().value("customer", to), Options::at(1_790_000_000));
/// assert!(compile("ana@example.com")?.to_string().contains("only ana@example.com"));
/// assert!(compile("*@example.com").is_err());
/// # Ok::<(), parley_protocol_policy::Fault>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Source {
    /// TOML, a preset's name, or an object with the structure that the TOML would have.
    pub policy: Value,
    /// Each is text, a whole number, a boolean, an amount as `{amount, currency}`, or a list of those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Object>,
}

impl Source {
    /// With no values.
    pub fn new(policy: impl Into<Value>) -> Self {
        Self { policy: policy.into(), values: None }
    }

    /// Adds the value for which `{ value = "NAME" }` stands.
    #[must_use]
    pub fn value(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.values.get_or_insert_default().insert(name, value);
        self
    }
}
