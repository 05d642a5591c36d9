//! What the operator chooses.

use std::collections::BTreeMap;
use std::sync::Arc;

use parley_protocol_core::{PublicKey, Risk};

type Rule<T> = Arc<dyn Fn(&str, &str) -> T + Send + Sync>;

/// How an API is served. What is not set here comes from the preset, and then from the spec.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Where the API is, in place of the spec's servers. A query on it is sent with every request, as a credential.
    pub base_url: Option<String>,
    /// Sent with every request. The model can neither see nor replace them.
    pub headers: Vec<(String, String)>,
    /// The service's id, if not the API's host.
    pub id: Option<String>,
    /// What the capabilities' names start with, if not the first two words of the title.
    pub prefix: Option<String>,
    /// The principals whose grants count.
    pub trust: Vec<PublicKey>,
    /// How many seconds the API may take over a request, if not 30.
    pub timeout: Option<u32>,
    /// The values of [`Spec::variables`](crate::Spec::variables).
    pub variables: BTreeMap<String, String>,
    pub(crate) include: Option<Rule<bool>>,
    pub(crate) risk: Option<Rule<Option<Risk>>>,
}

impl Options {
    /// Sets where the API is.
    #[must_use]
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Adds a header to every request.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a principal whose grants count.
    #[must_use]
    pub fn trust(mut self, principal: PublicKey) -> Self {
        self.trust.push(principal);
        self
    }

    /// Offers only the operations whose method, in upper case, and path template pass.
    #[must_use]
    pub fn include(self, rule: impl Fn(&str, &str) -> bool + Send + Sync + 'static) -> Self {
        Self { include: Some(Arc::new(rule)), ..self }
    }

    /// Gives a write's risk from its method and path template. `None` leaves it as it was.
    #[must_use]
    pub fn risk(self, rule: impl Fn(&str, &str) -> Option<Risk> + Send + Sync + 'static) -> Self {
        Self { risk: Some(Arc::new(rule)), ..self }
    }
}
