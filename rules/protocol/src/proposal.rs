//! A proposal whose hash has been checked, and the facts that follow from it.

use std::collections::BTreeSet;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Action, Class, Error, Money, Paths, Risk, lens, proposal_hash};
use serde::{Deserialize, Serialize, Serializer};

use crate::ids::{digest, in_key_order};
use crate::ledger::redact;

const SUMMARY_CHARS: usize = 200;

/// Everything that a proposal's hash covers, and that hash. It has no `data`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Proposal {
    /// As it came, with any fields that we do not know.
    value: Value,
    known: Known,
    lens: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Known {
    id: String,
    capability: String,
    summary: String,
    effects: Vec<Outline>,
    cost: Option<Money>,
    risk: Risk,
    undo: Option<Undo>,
    expires: i64,
    hash: String,
    #[serde(default)]
    undescribed: bool,
    #[serde(default)]
    context: Context,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Outline {
    op: String,
    target: String,
}

/// The resources and contacts of an action. What is `None` is unknown, and fails every limit on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Touches {
    /// The things that it touches.
    pub resources: Option<Vec<String>>,
    /// Those of them whose contents it reads or removes, if they are folders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trees: Vec<String>,
    /// Whom it contacts.
    pub contacts: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
struct Undo {
    window: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
struct Context {
    title: Option<String>,
    category: Option<String>,
    country: Option<String>,
    params: Option<String>,
    touches: Option<Touches>,
    #[serde(default)]
    may_cost: bool,
}

impl Proposal {
    pub(crate) fn seal(fields: Object) -> Result<Self, Error> {
        let hash = proposal_hash(&fields.clone().into())?;
        Value::from(fields.with("hash", hash)).try_into()
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.known.id
    }

    /// The capability that made it.
    pub fn capability(&self) -> &str {
        &self.known.capability
    }

    /// What it does, in a line of someone else's text.
    pub fn summary(&self) -> &str {
        &self.known.summary
    }

    /// Whether its summary says only which capability is called, and with what of its [`params`](Self::params).
    pub fn is_bare_call(&self) -> bool {
        let params = json::parse(self.params().unwrap_or("{}"));
        params.is_ok_and(|params| call_in_words(self.capability(), &params) == self.summary())
    }

    /// Its price.
    pub fn cost(&self) -> Option<&Money> {
        self.known.cost.as_ref()
    }

    /// Whether nobody has said what it does.
    pub fn is_undescribed(&self) -> bool {
        self.known.undescribed
    }

    /// Its price in words, which are not yet safe to print.
    pub fn cost_in_words(&self) -> String {
        cost_in_words(self.cost(), self.is_undescribed())
    }

    /// For how many seconds its commit can be undone.
    pub fn undo_window(&self) -> Option<i64> {
        self.known.undo.map(|undo| undo.window)
    }

    pub(crate) fn can_be_undone(&self) -> bool {
        self.undo_window().is_some_and(|window| window > 0)
    }

    /// The first second at which it can no longer be committed.
    pub fn expires(&self) -> i64 {
        self.known.expires
    }

    /// Its hash.
    pub fn hash(&self) -> &str {
        &self.known.hash
    }

    /// The `compact` text of its request's parameters, if the hash covers them.
    pub fn params(&self) -> Option<&str> {
        self.known.context.params.as_deref()
    }

    /// Its JSON.
    pub fn as_value(&self) -> &Value {
        &self.value
    }

    /// All that its hash covers, in lines that are safe to print: its summary, every effect, its cost, risk, undo window
    /// and expiry, its context, and any fields that we do not know.
    pub fn display(&self) -> String {
        let also = self.unknown_fields().map(|fields| ("also", fields.to_compact()));
        let lines = self.context().into_iter().chain(also);
        let lines = lines.map(|(name, text)| format!("\n  {name}: {}", lens::printable(&text)));
        [self.lens.clone()].into_iter().chain(lines).collect()
    }

    /// What it says besides its summary and effects, by name, in text that is not yet safe to print.
    pub fn context(&self) -> Vec<(&'static str, String)> {
        let Context { title, category, country, params, touches, .. } = self.known.context.clone();
        let Touches { resources, trees, contacts } = touches.unwrap_or_default();
        let shown: BTreeSet<_> = self.targets().collect();
        let unshown = |names: Vec<String>| names.iter().any(|name| !shown.contains(&**name)).then(|| names.join(", "));
        let context = [
            ("title", title),
            ("category", category),
            ("country", country),
            ("resources", resources.and_then(unshown)),
            ("with all inside", (!trees.is_empty()).then(|| trees.join(", "))),
            ("contacts", contacts.and_then(unshown)),
            ("params", params),
        ];
        context.into_iter().filter_map(|(name, text)| Some((name, text?))).collect()
    }

    /// The fields that are hashed but mean nothing to us, by their dotted paths, if there are any. They may mean something
    /// to the service, so whoever signs must see them.
    pub fn unknown_fields(&self) -> Option<Value> {
        const TOP: &[&str] = &[
            "id",
            "capability",
            "summary",
            "effects",
            "cost",
            "risk",
            "undo",
            "expires",
            "hash",
            "undescribed",
            "context",
        ];
        const EFFECT: &[&str] = &["op", "target", "field", "from", "to", "detail"];
        const PARTS: [(&str, &[&str]); 3] = [
            ("cost", &["amount", "currency"]),
            ("undo", &["window"]),
            ("context", &["title", "category", "country", "params", "touches", "may_cost"]),
        ];
        let effects = self.value.get("effects").and_then(Value::as_array).unwrap_or_default().iter().enumerate();
        let parts = [(String::new(), Some(&self.value), TOP)]
            .into_iter()
            .chain(effects.map(|(index, effect)| (format!("effects.{index}."), Some(effect), EFFECT)))
            .chain(PARTS.map(|(name, known)| (format!("{name}."), self.value.get(name), known)));
        let mut unknown = Vec::new();
        for (path, part, known) in parts {
            let fields = part.and_then(Value::as_object).into_iter().flat_map(Object::iter);
            for (name, value) in fields.filter(|(name, _)| !known.contains(name)) {
                // Without this, a field called "undo.fee" could hide the `fee` in `undo`.
                unknown.push((format!("{path}{}", name.replace('.', "\\.")), value.clone()));
            }
        }
        (!unknown.is_empty()).then(|| unknown.into_iter().collect::<Object>().into())
    }

    /// The facts of committing it at `service`, for a request that had these parameters.
    pub fn action(&self, service: &str, params: &Value) -> Action {
        let Known { capability, effects, cost, risk, hash, undescribed, context, .. } = &self.known;
        let contacts = effects.iter().filter(|effect| effect.class() == Class::Send).map(|effect| &effect.target);
        // An undescribed action is shown as a write for want of a better word.
        let classes = effects.iter().map(Outline::class).filter(|&class| !undescribed || class != Class::Write);
        let mut action = Action::commit(service, capability, hash, *risk)
            .classes(classes)
            .resources(self.targets())
            .contacts(contacts);
        action.cost = cost.clone();
        action.undescribed = *undescribed;
        action.category = context.category.clone();
        action.country = context.country.clone();
        if let Some(Touches { resources, trees, contacts }) = context.touches.clone() {
            action.resources = resources;
            action.contacts = contacts;
            action.paths = Some(unsearched(trees));
        }
        action.call = Some(self.call(params));
        with_args(action, params)
    }

    /// What every proposal for the same call has in common: a digest of all that the person is shown, which they can
    /// check, and one of the parameters.
    pub(crate) fn call(&self, params: &Value) -> String {
        let params = params.as_object().map_or("{}".into(), |_| in_key_order(params).to_compact());
        format!("{}.{}", self.shown(), digest(&params))
    }

    /// Whether `call` is this proposal's, for some parameters.
    pub(crate) fn could_be_for(&self, call: &str) -> bool {
        call.split_once('.').is_some_and(|(shown, params)| shown == self.shown() && params.len() == shown.len())
    }

    fn shown(&self) -> String {
        let mut fields = self.value.as_object().cloned().unwrap_or_default();
        for name in ["id", "expires", "hash"] {
            fields.remove(name);
        }
        if let (Some(Ok(params)), Some(Value::Object(context))) =
            (self.params().map(json::parse), fields.remove("context"))
        {
            fields.insert("context", context.with("params", in_key_order(&params).to_compact()));
        } else {
            fields.insert("context", self.value.get("context").cloned());
        }
        digest(&in_key_order(&fields.into()).to_compact())
    }

    /// Whether its tool can take an amount of money, whether or not this call gives one.
    pub(crate) fn may_cost(&self) -> bool {
        self.known.context.may_cost
    }

    /// Its summary and the detail of its first effect, such as a request's body. It is not yet safe to print.
    #[doc(hidden)]
    pub fn in_a_line(&self) -> String {
        let detail = self.value.get("effects").and_then(|effects| effects.as_array()?.first()?.get("detail")?.as_str());
        let detail = detail.filter(|detail| !self.summary().contains(detail));
        let detail = detail.map(|detail| format!(" — {}", redact::excerpt(detail, 100))).unwrap_or_default();
        format!("{:.200}{detail}", self.summary())
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = &str> {
        self.known.effects.iter().map(|effect| &*effect.target)
    }
}

/// A line that tells a call from others of its capability, such as `Call pay with amount=20 invoice=i-7`.
pub(crate) fn call_in_words(capability: &str, params: &Value) -> String {
    let params = in_key_order(params);
    let arguments = params.as_object().map(|given| redact::in_a_line(&redact::arguments(given.iter())));
    match arguments.filter(|line| !line.is_empty()) {
        Some(line) => redact::excerpt(&format!("Call {capability} with {line}"), SUMMARY_CHARS),
        None => format!("Call {capability}"),
    }
}

pub(crate) fn cost_in_words(cost: Option<&Money>, is_undescribed: bool) -> String {
    match cost {
        Some(cost) => cost.to_string(),
        None if is_undescribed => "an unknown cost".into(),
        None => "no cost".into(),
    }
}

/// The facts of paths on a disk that nobody here can look at.
pub(crate) fn unsearched(trees: Vec<String>) -> Paths {
    let mut paths = Paths::default();
    paths.incomplete = !trees.is_empty();
    paths.trees = trees.into_iter().collect();
    paths
}

pub(crate) fn with_args(mut action: Action, params: &Value) -> Action {
    action.args =
        params.as_object().into_iter().flat_map(Object::iter).map(|(name, arg)| (name.into(), arg.clone())).collect();
    action
}

impl Outline {
    fn class(&self) -> Class {
        match &*self.op {
            "send" => Class::Send,
            "delete" => Class::Delete,
            "charge" => Class::Purchase,
            _ => Class::Write,
        }
    }
}

impl TryFrom<Value> for Proposal {
    type Error = Error;

    fn try_from(mut value: Value) -> Result<Self, Error> {
        if let Value::Object(fields) = &mut value {
            fields.remove("data");
        }
        let known: Known = json::from_value(&value)?;
        if proposal_hash(&value)? != known.hash {
            return Err(Error::new("is not the hash of this proposal").at("hash"));
        }
        match &known.cost {
            Some(cost) if cost.amount < 0 => return Err(Error::new("must not be negative").at("cost")),
            // With no cost it would be shown as free, unless it is undescribed.
            None if !known.undescribed && known.effects.iter().any(|effect| effect.class() == Class::Purchase) => {
                return Err(Error::new("is required, because an effect is a charge").at("cost"));
            }
            _ => {}
        }
        let alone = Object::new().with("kind", "PROPOSALS").with("proposals", vec![value.clone()]);
        let lens = lens::display_reply(&alone.into())?
            .split_once('\n')
            .map(|(_heading, rest)| rest.into())
            .unwrap_or_default();
        Ok(Self { value, known, lens })
    }
}

impl Serialize for Proposal {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(out)
    }
}
