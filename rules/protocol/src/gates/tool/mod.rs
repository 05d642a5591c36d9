//! What a tool's owner says of it, and the facts that follow for each call.

mod call;
mod draft;
mod file;
pub mod names;
mod price;
pub(crate) mod urls;
pub mod usage;

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::{Deed, Effect, Plan, Touches, arguments};
use parley_protocol_core::json::{Value, from_value};
use parley_protocol_core::{Action, Class, Error, Result, Risk, terms};
use serde::Deserialize;

pub use call::ToolCall;
pub use draft::draft;
pub use file::Tools;
use price::Price;
use urls::Reach;

use crate::gates::cost::Cost;

/// The description of an MCP tool, an API's operation or a function. The default says nothing.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Tool(Written);

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    class: Option<Classes>,
    resources: Option<List<String>>,
    trees: Option<List<String>>,
    contacts: Option<List<String>>,
    urls: Option<List<String>>,
    price: Option<Price>,
    risk: Option<Word<Risk>>,
    category: Option<String>,
    country: Option<String>,
    /// That its schema has an argument that may be an amount of money.
    #[serde(skip)]
    takes_an_amount: bool,
}

/// One value stands for a list of one.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value", bound = "T: serde::de::DeserializeOwned")]
struct List<T>(Vec<T>);

impl<T: serde::de::DeserializeOwned> TryFrom<Value> for List<T> {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self> {
        if value.as_array().is_some() { from_value(&value) } else { from_value(&value).map(|one| vec![one]) }.map(Self)
    }
}

/// One of a few words, in any case.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String", bound = "T: FromStr<Err = Error>")]
struct Word<T>(T);

impl<T: FromStr<Err = Error>> TryFrom<String> for Word<T> {
    type Error = Error;

    fn try_from(word: String) -> Result<Self> {
        word.trim().to_lowercase().parse().map(Self)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "List<Word<Class>>")]
struct Classes(Vec<Class>);

impl From<List<Word<Class>>> for Classes {
    fn from(words: List<Word<Class>>) -> Self {
        Self(words.0.into_iter().map(|word| word.0).collect())
    }
}

impl TryFrom<Written> for Tool {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, &'static str> {
        let tool = Self(written);
        let has = |class| tool.classes().contains(&class);
        let Written { contacts, price, .. } = &tool.0;
        if has(Class::Read) && (tool.classes().len() > 1 || price.is_some() || contacts.is_some()) {
            return Err("a tool that only reads has no other class, no price and no contacts");
        }
        if has(Class::Purchase) && price.is_none() {
            return Err(
                "a purchase needs a price; if that cannot be known, write price = \"unknown\", and every call asks",
            );
        }
        // No policy can name it, so it would pass every list of countries to avoid.
        let is_code = |text: &str| text.len() == 2 && text.bytes().all(|byte| byte.is_ascii_alphabetic());
        if tool.0.country.as_deref().is_some_and(|country| !is_code(country) || country.eq_ignore_ascii_case("UK")) {
            return Err("its country must be a two-letter code, like US or GB");
        }
        Ok(tool)
    }
}

/// What one call does, as far as its description tells.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Facts {
    /// The classes that it certainly has. A read has none.
    pub classes: Vec<Class>,
    /// That it may have others too.
    pub is_undescribed: bool,
    /// Its resources and contacts.
    pub touches: Touches,
    cost: Option<Cost>,
}

impl Tool {
    /// The deed of calling it as `name` at `service`. Arguments that cannot be judged are an error.
    pub fn deed(&self, service: &str, name: &str, arguments: Value) -> Result<Deed> {
        let facts = self.facts(&arguments)?;
        let mut deed = Deed::read(service, name).params(arguments);
        if facts.classes.is_empty() && !facts.is_undescribed {
            deed.resources = facts.touches.resources;
            deed.trees = facts.touches.trees;
            return Ok(deed);
        }
        let mut plan = Plan::new(deed.call_in_words());
        plan.effects = facts.effects(&format!("tool:{name}"));
        deed.plan = Some(self.complete(plan, &facts));
        Ok(deed.fraction(facts.cost.map_or(0, |cost| cost.millionths)))
    }

    /// The facts of a call with these arguments.
    pub fn facts(&self, given: &Value) -> Result<Facts> {
        let named = |names: &Option<List<String>>| arguments::texts(given, listed(names));
        let mut resources = named(&self.0.resources)?;
        let mut contacts = named(&self.0.contacts)?;
        for name in listed(&self.0.urls) {
            for url in arguments::texts(given, std::slice::from_ref(name))? {
                match urls::reach(&url).map_err(|error| error.at(name))? {
                    Reach::Host(host) => contacts.push(host),
                    Reach::File(url) => resources.push(url),
                }
            }
        }
        let mut trees = arguments::trees(given, listed(&self.0.trees))?;
        let known: BTreeSet<_> = resources.iter().cloned().collect();
        resources.extend(trees.iter().filter(|tree| !known.contains(*tree)).cloned());

        let mut classes: Vec<_> = self.classes().iter().copied().filter(|&class| class != Class::Read).collect();
        // An attachment leaves by a send, but it is a limit on writing that names files.
        classes.extend((classes == [Class::Send] && !resources.is_empty()).then_some(Class::Write));
        classes.extend((!contacts.is_empty() && !classes.contains(&Class::Send)).then_some(Class::Send));
        if classes.contains(&Class::Delete) {
            trees.clone_from(&resources);
        }

        // What is left out may be filled in by the tool, unless it only narrows a read or is an attachment.
        let may_be_left_out = matches!(self.classes(), [Class::Read | Class::Send]);
        let has_none = self.0.resources.as_ref().is_some_and(|names| names.0.is_empty() || may_be_left_out);
        let may_contact_others = !self.is_described() || classes.contains(&Class::Send);
        let touches = Touches {
            resources: (has_none || !resources.is_empty()).then_some(resources),
            trees,
            contacts: (!may_contact_others || !contacts.is_empty()).then_some(contacts),
        };
        let cost = self.0.price.as_ref().map(|price| price.of(given)).transpose()?;
        let is_unpriced = matches!(cost, Some(None));
        classes.extend((is_unpriced && !classes.contains(&Class::Purchase)).then_some(Class::Purchase));
        Ok(Facts { classes, is_undescribed: !self.is_described() || is_unpriced, touches, cost: cost.flatten() })
    }

    /// `plan`, which has its summary and effects, with all else that is known of it.
    pub fn complete(&self, mut plan: Plan, facts: &Facts) -> Plan {
        plan.undescribed = facts.is_undescribed;
        plan.may_cost = facts.is_undescribed && self.0.takes_an_amount;
        plan.touches = Some(facts.touches.clone());
        plan.risk = self.risk();
        plan.cost = facts.cost.clone().map(|cost| cost.money);
        plan.category = self.0.category.clone();
        plan.country = self.0.country.clone();
        plan
    }

    /// What all its calls have in common.
    pub fn outline(&self, service: &str, name: &str) -> Action {
        let fetches = listed(&self.0.urls).iter().any(|name| !name.ends_with('?'));
        if self.is_read() && !fetches {
            return Action::ask(service, name);
        }
        let own = self.classes().iter().copied().filter(|&class| class != Class::Read);
        let implied = [self.0.price.as_ref().map(|_| Class::Purchase), fetches.then_some(Class::Send)];
        let mut action =
            Action::commit(service, name, "outline", Risk::Low).classes(own.chain(implied.into_iter().flatten()));
        action.undescribed = !self.is_described() || self.0.price == Some(Price::Unknown);
        action
    }

    /// The same with `class`, unless it has one already.
    pub fn or_class(&self, class: Class) -> Result<Self> {
        let class = self.0.class.clone().filter(|_| self.is_described()).unwrap_or(Classes(vec![class]));
        Written { class: Some(class), ..self.0.clone() }.try_into().map_err(Error::new)
    }

    /// The same, knowing the `schema` of its arguments, in which the keys are their names.
    #[must_use]
    pub fn taking(mut self, schema: &Value) -> Self {
        self.0.takes_an_amount = terms::is_an_amount("", schema);
        self
    }

    /// Whether it has a class.
    pub fn is_described(&self) -> bool {
        !self.classes().is_empty()
    }

    /// Whether every call only reads.
    pub fn only_reads(&self) -> bool {
        self.is_read() && listed(&self.0.urls).is_empty()
    }

    /// Its risk, if it states one.
    pub fn risk(&self) -> Option<Risk> {
        self.0.risk.map(|word| word.0)
    }

    /// The arguments that hold its resources, if it says, and those that hold its trees.
    pub fn resource_arguments(&self) -> (Option<Vec<String>>, Option<Vec<String>>) {
        let Written { resources, trees, .. } = self.0.clone();
        (resources.map(|names| names.0).or(trees.as_ref().map(|_| Vec::new())), trees.map(|names| names.0))
    }

    /// Every argument that it names.
    pub fn arguments(&self) -> impl Iterator<Item = &String> {
        let Written { resources, trees, contacts, urls, price, .. } = &self.0;
        [resources, trees, contacts, urls].into_iter().flat_map(listed).chain(price.iter().flat_map(Price::arguments))
    }

    /// Fails if it names an argument that is none of those that its function `takes`.
    pub(crate) fn require_among(&self, takes: &[String]) -> Result<()> {
        let mut named = self.arguments().filter_map(|name| arguments::steps(name).first().copied());
        match named.find(|name| !takes.iter().any(|taken| taken == name)) {
            None => Ok(()),
            Some(name) if takes.is_empty() => Err(Error::new(format_args!("names {name}, but takes no arguments"))),
            Some(name) => Err(Error::new(format_args!("names {name}, but takes only {}", takes.join(", ")))),
        }
        .map_err(|error| error.at("tool"))
    }

    fn classes(&self) -> &[Class] {
        self.0.class.as_ref().map_or(&[], |classes| &classes.0)
    }

    fn is_read(&self) -> bool {
        self.classes() == [Class::Read]
    }
}

impl Facts {
    /// An effect for each class and each of its targets. Where nothing names a target, `itself` stands in.
    fn effects(&self, itself: &str) -> Vec<Effect> {
        let itself = [itself.to_owned()];
        let or_itself =
            |named: &Option<Vec<String>>| named.clone().filter(|all| !all.is_empty()).unwrap_or(itself.to_vec());
        let resources = or_itself(&self.touches.resources);
        let contacts = or_itself(&self.touches.contacts);
        let unknown = self.is_undescribed.then_some(&Class::Write);
        let effects = self.classes.iter().chain(unknown).flat_map(|class| match class {
            Class::Send => contacts.iter().map(Effect::send).collect::<Vec<_>>(),
            Class::Delete => resources.iter().map(Effect::delete).collect(),
            Class::Purchase => resources.iter().map(Effect::charge).collect(),
            Class::Write | Class::Read => resources.iter().map(Effect::other).collect(),
        });
        effects.collect()
    }
}

fn listed(names: &Option<List<String>>) -> &[String] {
    names.as_ref().map_or(&[], |names| &names.0)
}
