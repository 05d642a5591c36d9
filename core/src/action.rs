//! What an agent wants to do, as facts that caveats can judge.

use alloc::{collections::BTreeMap, string::String, vec::Vec};

use serde::{Deserialize, Serialize};

use crate::json::Value;
use crate::words::words;
use crate::{Money, Paths};

words! {
    /// What kind of request is made.
    pub enum Verb {
        /// Reads.
        Ask = "ASK",
        /// Plans, and changes nothing.
        Intent = "INTENT",
        /// Carries out a proposal.
        Commit = "COMMIT",
        /// Reverses a commit.
        Undo = "UNDO",
        /// Reads more of a reply that was cut.
        Expand = "EXPAND",
    }
}

words! {
    /// How much harm a commit could do, lowest first.
    pub enum Risk {
        /// Little.
        Low = "low",
        /// Some.
        Medium = "medium",
        /// Much.
        High = "high",
    }
}

words! {
    /// What sort of thing an action does. Permissions are chosen by it.
    pub enum Class {
        /// Every `ASK` and `EXPAND`, and no `COMMIT`.
        Read = "read",
        /// Creates or changes something.
        Write = "write",
        /// Contacts someone.
        Send = "send",
        /// Removes something.
        Delete = "delete",
        /// Spends money.
        Purchase = "purchase",
    }
}

/// The facts of one action. A caveat on a fact that is absent fails; an empty list is present.
///
/// ```
/// use parley_protocol_core::{Action, Money, Risk};
///
/// let order = Action::commit("shop.example", "shop.order", "PROPOSAL_HASH", Risk::Low)
///     .cost(Money::new(1250, "USD"))
///     .category("groceries")
///     .arg("qty", 2);
/// assert!(order.is_purchase());
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Action {
    /// The id of the service that would act.
    pub service: String,
    /// The kind of request.
    pub verb: Verb,
    /// The capability's name.
    pub capability: String,
    /// The proposal's hash. A `COMMIT` needs it.
    pub hash: Option<String>,
    /// What the proof covers on verbs other than `COMMIT`, if not the capability.
    pub target: Option<String>,
    /// The price. Zero is a price too.
    pub cost: Option<Money>,
    /// The proposal's risk. A `COMMIT` needs it.
    pub risk: Option<Risk>,
    /// A `COMMIT`'s classes: `write` if there are none, and `purchase` too if its cost is above zero.
    #[serde(default)]
    pub classes: Vec<Class>,
    /// The things that it touches.
    pub resources: Option<Vec<String>>,
    /// Whom it contacts, one address each.
    pub contacts: Option<Vec<String>>,
    /// The category of a purchase.
    pub category: Option<String>,
    /// The country in which it takes place.
    pub country: Option<String>,
    /// The request's parameters.
    #[serde(default)]
    pub args: BTreeMap<String, Value>,
    /// Nobody has said what this `COMMIT` does. It could be of any class besides its `classes`, at high risk and at any
    /// cost. Its `cost`, if it has one, must be the one that its approval names.
    #[serde(default, skip_serializing_if = "is_false")]
    pub undescribed: bool,
    /// The same `COMMIT` was started before, and nobody knows whether it happened. It needs approval.
    #[serde(default, skip_serializing_if = "is_false")]
    pub in_doubt: bool,
    /// That its resources may be files, and what the host's disk says of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paths: Option<Paths>,
    /// A digest of all that it would do, which a new proposal for the same call shares. An approval may name it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
}

fn is_false(flag: &bool) -> bool {
    !flag
}

impl Action {
    /// An action with no further facts. For a `COMMIT`, use [`Action::commit`].
    pub fn new(service: impl Into<String>, verb: Verb, capability: impl Into<String>) -> Self {
        Self {
            service: service.into(),
            verb,
            capability: capability.into(),
            hash: None,
            target: None,
            cost: None,
            risk: None,
            classes: Vec::new(),
            resources: None,
            contacts: None,
            category: None,
            country: None,
            args: BTreeMap::new(),
            undescribed: false,
            in_doubt: false,
            paths: None,
            call: None,
        }
    }

    /// A read.
    pub fn ask(service: impl Into<String>, capability: impl Into<String>) -> Self {
        Self::new(service, Verb::Ask, capability)
    }

    /// The commit of the proposal with this hash.
    pub fn commit(
        service: impl Into<String>,
        capability: impl Into<String>,
        hash: impl Into<String>,
        risk: Risk,
    ) -> Self {
        Self { hash: Some(hash.into()), risk: Some(risk), ..Self::new(service, Verb::Commit, capability) }
    }

    /// Sets what the proof covers.
    #[must_use]
    pub fn target(self, target: impl Into<String>) -> Self {
        Self { target: Some(target.into()), ..self }
    }

    /// Sets the price.
    #[must_use]
    pub fn cost(self, cost: Money) -> Self {
        Self { cost: Some(cost), ..self }
    }

    /// Sets the classes.
    #[must_use]
    pub fn classes(self, classes: impl IntoIterator<Item = Class>) -> Self {
        Self { classes: classes.into_iter().collect(), ..self }
    }

    /// Sets the resources.
    #[must_use]
    pub fn resources(self, resources: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { resources: Some(resources.into_iter().map(Into::into).collect()), ..self }
    }

    /// Sets the contacts.
    #[must_use]
    pub fn contacts(self, contacts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { contacts: Some(contacts.into_iter().map(Into::into).collect()), ..self }
    }

    /// Sets the category.
    #[must_use]
    pub fn category(self, category: impl Into<String>) -> Self {
        Self { category: Some(category.into()), ..self }
    }

    /// Sets the country.
    #[must_use]
    pub fn country(self, country: impl Into<String>) -> Self {
        Self { country: Some(country.into()), ..self }
    }

    /// Adds a parameter.
    #[must_use]
    pub fn arg(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.args.insert(name.into(), value.into());
        self
    }

    /// Whether this is a `COMMIT` that costs more than nothing, is declared a purchase, or could be one.
    pub fn is_purchase(&self) -> bool {
        self.undescribed || self.has_class(Class::Purchase)
    }

    /// Whether it is certainly of this class.
    pub(crate) fn has_class(&self, class: Class) -> bool {
        match (self.verb, class) {
            (Verb::Ask | Verb::Expand, _) => class == Class::Read,
            (Verb::Intent | Verb::Undo, _) => false,
            (Verb::Commit, Class::Write) if self.classes.is_empty() => !self.undescribed,
            (Verb::Commit, Class::Purchase) if self.cost.as_ref().is_some_and(|cost| cost.amount > 0) => true,
            (Verb::Commit, _) => self.classes.contains(&class),
        }
    }

    pub(crate) fn is_commit(&self) -> bool {
        self.verb == Verb::Commit
    }

    /// The hash of a `COMMIT`, which has one once its request is valid.
    pub(crate) fn commit_hash(&self) -> &str {
        self.hash.as_deref().unwrap_or_default()
    }

    pub(crate) fn proof_target(&self) -> &str {
        if self.is_commit() { self.commit_hash() } else { self.target.as_deref().unwrap_or(&self.capability) }
    }
}
