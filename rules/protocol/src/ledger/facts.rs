//! The facts of an action that an entry's own fields leave out, so that it can be judged again from the log.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::json::{Object, Value, from_value, to_value};
use parley_protocol_core::{Action, Class, Paths, Reason, Risk, Verb};
use serde::{Deserialize, Serialize};

use super::AuditEntry;
use super::audit::{EXCERPT_CHARS, NAMES};
use super::redact::{REDACTED, excerpt};

/// An entry's `detail.facts`.
#[derive(Serialize, Deserialize)]
struct Facts {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    classes: Vec<Class>,
    #[serde(skip_serializing_if = "Option::is_none")]
    risk: Option<Risk>,
    #[serde(skip_serializing_if = "Option::is_none")]
    category: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    country: Option<String>,
    /// Which of `resources` and `contacts` it states to be none, as opposed to not stating them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    empty: Vec<String>,
    /// Where its names may be files: those that stood for other paths.
    #[serde(skip_serializing_if = "Option::is_none")]
    paths: Option<BTreeMap<String, BTreeSet<String>>>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    trees: BTreeSet<String>,
}

pub(super) fn detail(action: &Action) -> Object {
    let short = |text: &String| excerpt(text, EXCERPT_CHARS);
    let lists = [("resources", &action.resources), ("contacts", &action.contacts)];
    let meanings = |paths: &Paths| {
        let moved = paths.meanings.iter().filter(|(name, all)| !all.iter().eq([*name]));
        moved.take(NAMES).map(|(name, all)| (short(name), all.iter().take(NAMES).map(short).collect())).collect()
    };
    let facts = Facts {
        classes: action.classes.iter().copied().collect::<BTreeSet<_>>().into_iter().collect(),
        risk: action.risk,
        category: action.category.as_ref().map(short),
        country: action.country.as_ref().map(short),
        empty: lists.iter().filter(|(_, list)| list.as_deref() == Some(&[])).map(|(name, _)| (*name).into()).collect(),
        paths: action.paths.as_ref().map(meanings),
        trees: action.paths.iter().flat_map(|paths| &paths.trees).take(NAMES).map(short).collect(),
    };
    to_value(&facts).map(|facts| Object::new().with("facts", facts)).unwrap_or_default()
}

impl AuditEntry {
    /// The read or commit that it tells of, as far as the log has kept it. The first release's log kept too little.
    pub fn action(&self) -> Option<Action> {
        let facts: Facts = from_value(self.detail.get("facts")?).ok()?;
        let verb = self.verb.as_ref()?.parse().ok().filter(|verb| matches!(verb, Verb::Ask | Verb::Commit))?;
        let list = |name: &str, names: &[String]| {
            let whole: Vec<_> = names.iter().filter(|name| !name.starts_with("… ")).cloned().collect();
            (!whole.is_empty() || facts.empty.iter().any(|empty| empty == name)).then_some(whole)
        };
        let mut action = Action::new(self.service.as_ref()?, verb, self.capability.as_ref()?);
        action.hash.clone_from(&self.hash);
        action.cost.clone_from(&self.cost);
        action.undescribed = self.undescribed;
        action.in_doubt = self.reason.as_deref() == Some(Reason::InDoubt.as_str());
        action.resources = list("resources", &self.resources);
        action.contacts = list("contacts", &self.contacts);
        action.args = self.arguments.iter().map(|(name, value)| (name.into(), value.clone())).collect();
        action.classes = facts.classes;
        action.risk = facts.risk;
        action.category = facts.category;
        action.country = facts.country;
        action.paths = facts.paths.map(|meanings| {
            let mut paths = Paths::default();
            paths.meanings = meanings;
            paths.trees = facts.trees;
            paths.incomplete = self.reason.as_deref() == Some(Reason::Contents.as_str());
            paths
        });
        Some(action)
    }

    /// Whether the log has cut or hidden something that a limit might judge, such as what a folder held.
    pub fn is_partial(&self) -> bool {
        let arguments = Value::from(self.arguments.clone()).to_compact();
        let is_cut = |text: &String| text.contains('…') || text.contains(REDACTED);
        self.resources.iter().chain(&self.contacts).chain([&arguments]).any(is_cut)
            || self.detail.get("facts").is_some_and(|facts| facts.get("trees").is_some())
    }
}
