//! What the operator chooses.

use std::collections::BTreeMap;
use std::sync::Arc;

use parley_protocol_core::Risk;
use parley_protocol_machines::gates::{Tool, Tools};

type Rule<T> = Arc<dyn Fn(&str, &str) -> T + Send + Sync>;

/// How an API is served. What is not set here comes from the preset, and then from the spec.
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    pub(crate) base_url: Option<String>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) id: Option<String>,
    pub(crate) prefix: Option<String>,
    pub(crate) timeout: Option<u32>,
    /// From the host's environment: [`Spec::variables`](crate::Spec::variables), and those whose names start with
    /// [`VARIABLE_PREFIX`](crate::VARIABLE_PREFIX).
    #[doc(hidden)]
    pub variables: BTreeMap<String, String>,
    pub(crate) include: Option<Rule<bool>>,
    pub(crate) risk: Option<Rule<Option<Risk>>>,
    pub(crate) tools: BTreeMap<String, Tool>,
}

impl Options {
    /// Sets where the API is, in place of the spec's servers. A query on it goes with every request, as a credential.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Adds a header to every request. The model can neither see nor replace it.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the service's id, if not the API's host.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Sets what the capabilities' names start with, if not the first two words of the title.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: Some(prefix.into()), ..self }
    }

    /// Sets how many seconds the API may take over a request, if not 30.
    pub fn timeout(self, seconds: u32) -> Self {
        Self { timeout: Some(seconds), ..self }
    }

    /// Offers only the operations whose method, in upper case, and path template pass.
    pub fn include(self, rule: impl Fn(&str, &str) -> bool + Send + Sync + 'static) -> Self {
        Self { include: Some(Arc::new(rule)), ..self }
    }

    /// Says what operations do, by their ids. A write that nothing describes asks, and its cost is unknown.
    pub fn tools(mut self, tools: &Tools) -> Self {
        self.tools.extend(tools.iter().map(|(id, tool)| (id.into(), tool.clone())));
        self
    }

    /// Gives a described write's risk from its method and path template. `None` leaves it as it was.
    pub fn risk(self, rule: impl Fn(&str, &str) -> Option<Risk> + Send + Sync + 'static) -> Self {
        Self { risk: Some(Arc::new(rule)), ..self }
    }
}
