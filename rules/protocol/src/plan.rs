//! What a handler offers to do, before it becomes a proposal.

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Error, Money, Risk};
use serde::{Deserialize, Serialize};

use crate::{Proposal, Touches};

const DEFAULT_LIFETIME: u32 = 600;
const DEFAULT_UNDO_WINDOW: u32 = 86_400;

/// One thing that a commit would do.
///
/// ```
/// use parley_protocol_machines::Effect;
///
/// let moved = Effect::update("event/e1").field("start").change("09:00", "14:00");
/// let told = Effect::send("ana@example.com").detail("the new time");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Effect(Object);

impl Effect {
    /// Makes `target`.
    pub fn create(target: impl Into<String>) -> Self {
        Self::new("create", target)
    }

    /// Changes `target`.
    pub fn update(target: impl Into<String>) -> Self {
        Self::new("update", target)
    }

    /// Removes `target`.
    pub fn delete(target: impl Into<String>) -> Self {
        Self::new("delete", target)
    }

    /// Contacts the one address `target`.
    pub fn send(target: impl Into<String>) -> Self {
        Self::new("send", target)
    }

    /// Takes money from `target`. The plan must have a cost.
    pub fn charge(target: impl Into<String>) -> Self {
        Self::new("charge", target)
    }

    /// Does something else to `target`.
    pub fn other(target: impl Into<String>) -> Self {
        Self::new("other", target)
    }

    /// Names the part of the target that is affected.
    #[must_use]
    pub fn field(self, name: impl Into<String>) -> Self {
        Self(self.0.with("field", name.into()))
    }

    /// Gives the value before and after: a string, an integer, a boolean or null.
    #[must_use]
    pub fn change(self, from: impl Into<Value>, to: impl Into<Value>) -> Self {
        Self(self.0.with("from", from).with("to", to))
    }

    /// Adds words for the person.
    #[must_use]
    pub fn detail(self, text: impl Into<String>) -> Self {
        Self(self.0.with("detail", text.into()))
    }

    fn new(op: &str, target: impl Into<String>) -> Self {
        Self(Object::new().with("op", op).with("target", target.into()))
    }

    /// A misspelled op would be judged as a write, and so slip past the limits on sending, deleting and buying.
    fn check(&self) -> Result<(), Error> {
        const OPS: [&str; 6] = ["create", "update", "delete", "send", "charge", "other"];
        match self.0.get("op").and_then(Value::as_str) {
            Some(op) if OPS.contains(&op) => Ok(()),
            _ => Err(Error::new(format_args!("must be one of {}", OPS.join(", "))).at("op")),
        }
    }
}

/// One way to do what an agent wants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Plan {
    /// What it does, in a line.
    pub summary: String,
    /// Everything that it does.
    pub effects: Vec<Effect>,
    /// Its price.
    pub cost: Option<Money>,
    /// Its risk, if not the capability's.
    pub risk: Option<Risk>,
    /// That it cannot be undone, although the capability has an undo.
    #[serde(default)]
    pub irreversible: bool,
    /// For how many seconds it can be undone, if not a day.
    pub undo_window: Option<u32>,
    /// For how many seconds it can be committed, if not ten minutes.
    pub expires_in: Option<u32>,
    /// The category of a purchase, for the `category` caveat.
    pub category: Option<String>,
    /// The country, for the `geo` caveat.
    pub country: Option<String>,
    /// More for the agent to read. The hash does not cover it, and the person is not shown it.
    pub data: Option<Value>,
    /// What the commit and undo handlers need. It never leaves the service.
    #[serde(default)]
    pub payload: Value,
    /// That nobody has said what it does, so that its effects may not be all.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undescribed: bool,
    /// What a tool's description says that it touches, where its effects' targets are only for the reader.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub touches: Option<Touches>,
    /// The operation in its own words, for a person, where the summary spells out a call.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// That it is undescribed, and its tool can take an amount of money.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_cost: bool,
}

impl Plan {
    /// A plan with no effects yet.
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    /// Adds an effect.
    #[must_use]
    pub fn effect(mut self, effect: Effect) -> Self {
        self.effects.push(effect);
        self
    }

    /// Sets the price.
    #[must_use]
    pub fn cost(self, cost: Money) -> Self {
        Self { cost: Some(cost), ..self }
    }

    /// Sets the risk.
    #[must_use]
    pub fn risk(self, risk: Risk) -> Self {
        Self { risk: Some(risk), ..self }
    }

    /// Says that this plan cannot be undone.
    #[must_use]
    pub fn irreversible(self) -> Self {
        Self { irreversible: true, ..self }
    }

    /// Sets for how many seconds it can be undone.
    #[must_use]
    pub fn undo_window(self, seconds: u32) -> Self {
        Self { undo_window: Some(seconds), ..self }
    }

    /// Sets for how many seconds it can be committed.
    #[must_use]
    pub fn expires_in(self, seconds: u32) -> Self {
        Self { expires_in: Some(seconds), ..self }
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

    /// Sets what the agent may read beside the proposal.
    #[must_use]
    pub fn data(self, data: impl Into<Value>) -> Self {
        Self { data: Some(data.into()), ..self }
    }

    /// Sets what the commit and undo handlers receive. For a serde type, pass `json::to_value(&it)?`.
    #[must_use]
    pub fn payload(self, payload: impl Into<Value>) -> Self {
        Self { payload: payload.into(), ..self }
    }

    pub(crate) fn propose(&self, id: String, terms: &Terms<'_>) -> Result<Proposal, Error> {
        for (index, effect) in self.effects.iter().enumerate() {
            effect.check().map_err(|error| error.at_index(index).at("effects"))?;
        }
        // Lens knows only capitals, and would show the person 5000 jpy as 50.00.
        if self.cost.as_ref().is_some_and(|cost| cost.currency.contains(char::is_lowercase)) {
            return Err(Error::new("must be in capitals, such as USD").at("currency").at("cost"));
        }
        let window = self.undo_window.unwrap_or(DEFAULT_UNDO_WINDOW);
        let undo = (terms.can_undo && !self.irreversible).then(|| Object::new().with("window", i64::from(window)));
        let expires = terms.now + i64::from(self.expires_in.unwrap_or(DEFAULT_LIFETIME));
        // A peer that does not know the field `undescribed` must still be wary.
        let risk = if self.undescribed { Risk::High } else { self.risk.or(terms.risk).unwrap_or(Risk::Low) };
        let mut fields = Object::new()
            .with("id", id)
            .with("capability", terms.capability)
            .with("summary", &*self.summary)
            .with("effects", json::to_value(&self.effects)?)
            .with("cost", json::to_value(&self.cost)?)
            .with("risk", risk.as_str())
            .with("undo", undo)
            .with("expires", (expires + 59).div_euclid(60) * 60);
        let params = terms.params.map(Value::to_compact);
        let context =
            [("title", &self.title), ("category", &self.category), ("country", &self.country), ("params", &params)];
        let mut context: Object =
            context.into_iter().filter_map(|(name, text)| Some((name, text.clone()?.into()))).collect();
        if let Some(touches) = &self.touches {
            context.insert("touches", json::to_value(touches)?);
        }
        if self.may_cost {
            context.insert("may_cost", true);
        }
        if self.undescribed {
            fields.insert("undescribed", true);
        }
        if !context.is_empty() {
            fields.insert("context", context);
        }
        Proposal::seal(fields)
    }
}

/// What a proposal takes from its request and its capability.
pub(crate) struct Terms<'a> {
    pub(crate) capability: &'a str,
    pub(crate) risk: Option<Risk>,
    pub(crate) can_undo: bool,
    /// The parameters, when the hash must cover them.
    pub(crate) params: Option<&'a Value>,
    pub(crate) now: i64,
}

/// A question to the agent, whose intent could mean several things.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clarify {
    question: String,
    options: Vec<Choice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Choice {
    label: String,
    params: Object,
}

impl Clarify {
    /// A question with no options yet.
    pub fn new(question: impl Into<String>) -> Self {
        Self { question: question.into(), options: Vec::new() }
    }

    /// Adds an answer, and the merge patch on the request's parameters that chooses it.
    #[must_use]
    pub fn option(mut self, label: impl Into<String>, params: Object) -> Self {
        self.options.push(Choice { label: label.into(), params });
        self
    }
}

/// What a `plan` handler returns. In JSON it is a plan, a list of plans, or an object with a `question`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Planned {
    /// The ways to do it, the best first.
    Plans(Vec<Plan>),
    /// What the agent must settle first.
    Clarify(Clarify),
}

impl Planned {
    pub(crate) fn read(returned: &Value) -> Result<Self, Error> {
        match returned {
            Value::Array(_) => json::from_value(returned).map(Self::Plans),
            _ if returned.get("question").is_some() => json::from_value(returned).map(Self::Clarify),
            _ => json::from_value::<Plan>(returned).map(Self::from),
        }
    }
}

impl From<Plan> for Planned {
    fn from(plan: Plan) -> Self {
        Self::Plans(vec![plan])
    }
}

impl From<Vec<Plan>> for Planned {
    fn from(plans: Vec<Plan>) -> Self {
        Self::Plans(plans)
    }
}

impl From<Clarify> for Planned {
    fn from(clarify: Clarify) -> Self {
        Self::Clarify(clarify)
    }
}
