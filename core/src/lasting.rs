//! Lasting approvals: the person's "always" for the actions that are like one that they were asked about.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use crate::authorize::{Failure, Trace};
use crate::caveat::{Limit, Rule, has_dot_segment};
use crate::error::{Error, Result};
use crate::grant::{Block, Chain};
use crate::json::{Object, Value, field};
use crate::words::words;
use crate::{Action, Class, Money, PublicKey, Reason, Risk, Verb, base64url, money};

/// A person's approval of every action that stays within these bounds. It never lifts a budget or a stop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LastingApproval {
    /// The agent that may act.
    pub agent: PublicKey,
    /// The digest of its grant's terms, which only a renewal leaves as it is.
    pub terms: String,
    /// The service.
    pub service: String,
    /// The capability.
    pub capability: String,
    /// For an undescribed action, what the person says that it is. It then spends no money.
    pub kind: Option<Class>,
    /// The classes that the action may have.
    pub classes: Vec<Class>,
    /// The highest risk.
    pub risk: Risk,
    /// The most for one action. With none, it must be free.
    pub cost: Option<Money>,
    /// The soft limits that it lifts.
    pub waives: Vec<Liftable>,
    /// Whom it may contact, in lower case. `None` covers only an action that does not say either.
    pub contacts: Option<BTreeSet<String>>,
    /// What it may touch, besides `files`. `None` is as for `contacts`.
    pub resources: Option<BTreeSet<String>>,
    /// The absolute paths that it may touch.
    pub files: BTreeSet<String>,
    /// The folders in which it may touch any file.
    pub folders: BTreeSet<String>,
    /// The arguments that may pass a limit, each with its one value as compact JSON.
    pub args: BTreeMap<String, String>,
    /// The one category that may pass a limit.
    pub category: Option<String>,
    /// The one country that may.
    pub country: Option<String>,
}

words! {
    /// The soft limits that a lasting approval can lift, each by its [`Reason`]'s word.
    pub enum Liftable {
        /// The limit for one action.
        Per = "per",
        /// The limit on risk.
        Risk = "risk",
        /// A limit on resources.
        Resource = "res",
        /// A limit on arguments.
        Args = "args",
        /// A limit on contacts.
        Contact = "contact",
        /// A limit on categories.
        Category = "category",
        /// A limit on countries.
        Geo = "geo",
        /// The grant's hours.
        Hours = "hours",
        /// A rule that always asks.
        Approval = "approval",
    }
}

/// The soft failures that say nothing about the action itself. No lasting approval lifts one.
pub(crate) const CIRCUMSTANCES: [Reason; 4] = [Reason::Spend, Reason::Meter, Reason::Restricted, Reason::InDoubt];

impl LastingApproval {
    /// Reads a statement's body, from which no key may be left out. The derived reader is twice the size in firmware.
    pub(crate) fn read(body: &Value) -> Result<Self> {
        const KEYS: &str = "agent terms service capability kind classes risk cost waives contacts resources files \
                            folders args category country";
        let is_whole = |body: &&Object| {
            body.len() == KEYS.split(' ').count() && KEYS.split(' ').all(|key| body.get(key).is_some())
        };
        let body = body
            .as_object()
            .filter(is_whole)
            .ok_or_else(|| Error::new(format_args!("expected exactly the keys {KEYS}")))?;
        Ok(Self {
            agent: field(body, "agent")?,
            terms: field(body, "terms")?,
            service: field(body, "service")?,
            capability: field(body, "capability")?,
            kind: field(body, "kind")?,
            classes: field(body, "classes")?,
            risk: field(body, "risk")?,
            cost: field(body, "cost")?,
            waives: field(body, "waives")?,
            contacts: field(body, "contacts")?,
            resources: field(body, "resources")?,
            files: field(body, "files")?,
            folders: field(body, "folders")?,
            args: field(body, "args")?,
            category: field(body, "category")?,
            country: field(body, "country")?,
        })
    }

    /// The narrowest one that covers `action`, whose judging left `trace`. There is none if a fact is unknown.
    pub(crate) fn narrowest(chain: &Chain, action: &Action, kind: Option<Class>, trace: &Trace<'_>) -> Option<Self> {
        if action.is_purchase() && action.cost.is_none() {
            return None;
        }
        let failures = trace.failures.iter().filter(|it| it.is_soft && !CIRCUMSTANCES.contains(&it.reason));
        let is_about = |failure: &Failure<'_>, limit: &Liftable| failure.reason.as_str() == limit.as_str();
        if !failures.clone().all(|failure| Liftable::ALL.iter().any(|limit| is_about(failure, limit))) {
            return None;
        }
        let has_failed = |limit: &Liftable| failures.clone().any(|failure| is_about(failure, limit));
        let waives: Vec<_> = Liftable::ALL.iter().copied().filter(has_failed).collect();
        let mut lasting = Self {
            agent: chain.last().holder,
            terms: fingerprint(chain.blocks()),
            service: action.service.clone(),
            capability: action.capability.clone(),
            kind,
            classes: Class::ALL.iter().copied().filter(|&class| action.has_class(class)).collect(),
            risk: action.risk?,
            cost: action.cost.clone().filter(|cost| cost.amount > 0),
            contacts: action.contacts.as_ref().map(|_| BTreeSet::new()),
            resources: action.resources.as_ref().map(|_| BTreeSet::new()),
            files: BTreeSet::new(),
            folders: BTreeSet::new(),
            args: BTreeMap::new(),
            category: action.category.clone().filter(|_| waives.contains(&Liftable::Category)),
            country: action.country.clone().filter(|_| waives.contains(&Liftable::Geo)),
            waives,
        };
        for contact in action.contacts.iter().flatten() {
            lasting.contacts.get_or_insert_default().insert(contact.to_ascii_lowercase());
        }
        lasting.pin_resources(action);
        failures.into_iter().try_for_each(|failure| lasting.pin_arguments(action, failure)).map(|()| lasting)
    }

    /// A service's own names, such as `order/17`, differ every time, so they are pinned only if they failed a limit.
    fn pin_resources(&mut self, action: &Action) {
        let pins_all = action.paths.is_some() || self.waives.contains(&Liftable::Resource);
        for name in action.resources.iter().flatten() {
            if let Some(paths) = meanings(action, name) {
                self.files.extend(paths.iter().cloned());
            } else if pins_all || name.starts_with(['/', '~']) || name.contains("://") {
                self.resources.get_or_insert_default().insert(name.clone());
            }
        }
    }

    fn pin_arguments(&mut self, action: &Action, failure: &Failure<'_>) -> Option<()> {
        let Some(Rule::Limit { limit: Limit::Args(args), .. }) = failure.caveat.map(|caveat| &caveat.rule) else {
            return Some(());
        };
        for name in args.failing(action) {
            let value = action.args.get(name)?;
            let texts = value.as_array().unwrap_or(core::slice::from_ref(value)).iter().filter_map(Value::as_str);
            self.files.extend(texts.filter_map(|text| meanings(action, text)).flatten().cloned());
            self.args.insert(name.into(), value.to_compact());
        }
        Some(())
    }

    /// Whether it covers all that `other` does.
    #[doc(hidden)]
    pub fn covers(&self, other: &Self) -> bool {
        let is_subset = |theirs: &Option<BTreeSet<String>>, ours: &Option<BTreeSet<String>>| match (theirs, ours) {
            (Some(theirs), Some(ours)) => theirs.iter().all(|name| ours.contains(name)),
            (theirs, ours) => theirs.is_none() && ours.is_none(),
        };
        let is_in_a_folder = |path: &String| self.folders.iter().any(|folder| is_inside(path, folder));
        let is_affordable = |cost: &Money| {
            self.cost.as_ref().is_some_and(|most| most.currency == cost.currency && cost.amount <= most.amount)
        };
        (self.agent, &self.terms, self.kind) == (other.agent, &other.terms, other.kind)
            && (&self.service, &self.capability) == (&other.service, &other.capability)
            && other.classes.iter().all(|class| self.classes.contains(class))
            && other.risk <= self.risk
            && other.cost.as_ref().is_none_or(is_affordable)
            && other.waives.iter().all(|limit| self.waives.contains(limit))
            && is_subset(&other.contacts, &self.contacts)
            && is_subset(&other.resources, &self.resources)
            && other.files.iter().all(|path| self.files.contains(path) || is_in_a_folder(path))
            && other.folders.iter().all(|path| self.folders.contains(path) || is_in_a_folder(path))
            && other.args.iter().all(|(name, value)| self.args.get(name) == Some(value))
            && (other.category.is_none() || other.category == self.category)
            && (other.country.is_none() || other.country == self.country)
    }

    /// The same for every file in `folder`, which must hold one of its files.
    #[must_use]
    pub fn within(mut self, folder: &str) -> Option<Self> {
        let holds_one = !folder.is_empty() && self.files.iter().any(|path| is_inside(path, folder));
        self.files.retain(|path| !is_inside(path, folder));
        self.folders.insert(folder.into());
        holds_one.then_some(self)
    }
}

fn meanings<'a>(action: &'a Action, name: &str) -> Option<&'a BTreeSet<String>> {
    action.paths.as_ref()?.meanings.get(name).filter(|paths| !paths.is_empty())
}

fn is_inside(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')) && !has_dot_segment(path)
}

/// The undescribed `action` as it would be if the person is right that it is a `kind` and free. There is none if its
/// name, its arguments or its known classes say otherwise.
pub(crate) fn described_as(action: &Action, kind: Class) -> Option<Action> {
    let may_spend = kind == Class::Purchase
        || action.has_class(Class::Purchase)
        || money::is_a_payment(&action.capability)
        || action.args.iter().any(|(name, value)| money::is_an_amount(name, value));
    if !action.undescribed || may_spend || kind == Class::Read && !action.classes.is_empty() {
        return None;
    }
    let mut described = Action { undescribed: false, cost: None, ..action.clone() };
    match kind {
        Class::Read => described.verb = Verb::Ask,
        _ => described.classes.push(kind),
    }
    Some(described)
}

/// The digest of what blocks say, without what a renewal changes: their dates, and their tables of time offsets.
pub fn fingerprint<'a>(blocks: impl Iterator<Item = &'a Block>) -> String {
    let is_date = |caveat: &Value| caveat.get("exp").or(caveat.get("nbf")).is_some();
    let terms = |block: &Block| {
        let caveats: Value = block.caveats().filter(|caveat| !is_date(caveat)).map(without_offsets).collect();
        Value::from(Vec::from([Value::from(alloc::format!("{}", block.signer)), (*block.holder_text).into(), caveats]))
    };
    base64url::sha256(&blocks.map(terms).collect::<Value>().to_compact())
}

fn without_offsets(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_offsets).collect(),
        Value::Object(fields) => {
            // An argument of that name has an object for its bound.
            let kept = fields.iter().filter(|&(name, inner)| name != "offsets" || inner.as_array().is_none());
            kept.map(|(name, inner)| (name, without_offsets(inner))).collect::<Object>().into()
        }
        scalar => scalar.clone(),
    }
}
