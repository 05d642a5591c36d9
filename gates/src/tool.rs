//! What a tool's owner says of it, and the deed that follows for each call.

use std::str::FromStr;

use parley_protocol_core::json::{Value, from_value};
use parley_protocol_core::{Action, Class, Error, Result, Risk};
use parley_protocol_machines::{Deed, Effect, Plan};
use serde::Deserialize;

use crate::arguments::texts;
use crate::price::Price;

/// A tool of an MCP server, or a function. The default is one that nobody has classified.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Tool(Written);

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    class: Option<Classes>,
    resources: Option<List<String>>,
    contacts: Option<List<String>>,
    price: Option<Price>,
    risk: Option<Word<Risk>>,
    category: Option<String>,
    country: Option<String>,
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
        let (has, Written { contacts, price, .. }) = (|class| tool.classes().contains(&class), &tool.0);
        if has(Class::Read) && (tool.classes().len() > 1 || price.is_some() || contacts.is_some()) {
            return Err("a tool that only reads has no other class, no price and no contacts");
        }
        if has(Class::Purchase) && price.is_none() {
            return Err("a purchase needs a price; if that cannot be known, leave the class out, and every call asks");
        }
        Ok(tool)
    }
}

impl Tool {
    /// The deed of calling it as `name` at `service`. Arguments that cannot be judged are an error.
    pub fn deed(&self, service: &str, name: &str, arguments: Value) -> Result<Deed> {
        let Written { resources, contacts, price, category, country, .. } = &self.0;
        let named = |names: &Option<List<String>>| names.as_ref().map(|names| texts(&arguments, &names.0)).transpose();
        let (resources, contacts) = (named(resources)?, named(contacts)?.unwrap_or_default());
        if self.is_read() {
            let mut deed = Deed::read(service, name).params(arguments);
            deed.resources = resources;
            return Ok(deed);
        }
        let cost = price.as_ref().map(|price| price.of(&arguments)).transpose()?;
        let warning = if self.is_classified() { "" } else { ", which is not classified and might do anything" };
        let mut plan = Plan::new(format!("Call {name} at {service}{warning}")).risk(self.risk());
        plan.effects = self.effects(name, resources.as_deref(), &contacts);
        (plan.category, plan.country) = (category.clone(), country.clone());
        let mut deed = Deed::act(service, name, plan).params(arguments);
        if let Some(cost) = cost {
            deed = cost.charge(deed);
        }
        Ok(if self.is_classified() { deed } else { deed.unclassified() })
    }

    /// What all its calls have in common.
    pub fn outline(&self, service: &str, name: &str) -> Action {
        if self.is_read() {
            return Action::ask(service, name);
        }
        let classes = if self.is_classified() { self.classes() } else { &[Class::Write] };
        let purchase = self.0.price.as_ref().map(|_| Class::Purchase);
        Action::commit(service, name, "outline", self.risk()).classes(classes.iter().copied().chain(purchase))
    }

    /// Where nothing names a target, the tool itself stands in, which no list of permitted resources or contacts holds.
    fn effects(&self, name: &str, resources: Option<&[String]>, contacts: &[String]) -> Vec<Effect> {
        let itself = [format!("tool:{name}")];
        let targets = resources.filter(|named| !named.is_empty()).unwrap_or(&itself);
        let mut effects: Vec<_> = contacts.iter().map(Effect::send).collect();
        for class in if self.is_classified() { self.classes() } else { &[Class::Write] } {
            match class {
                Class::Send if contacts.is_empty() => effects.extend(itself.iter().map(Effect::send)),
                Class::Write if self.classes() == [Class::Write] && resources == Some(&[]) && contacts.is_empty() => {}
                Class::Write => effects.extend(targets.iter().map(Effect::other)),
                Class::Delete => effects.extend(targets.iter().map(Effect::delete)),
                Class::Purchase => effects.extend(targets.iter().map(Effect::charge)),
                Class::Send | Class::Read => {}
            }
        }
        // An attachment must be judged too, and only an effect can name it.
        if self.classes().iter().all(|class| *class == Class::Send) && self.is_classified() {
            effects.extend(resources.into_iter().flatten().map(Effect::other));
        }
        effects
    }

    fn classes(&self) -> &[Class] {
        self.0.class.as_ref().map_or(&[], |classes| &classes.0)
    }

    fn is_classified(&self) -> bool {
        !self.classes().is_empty()
    }

    fn is_read(&self) -> bool {
        self.classes() == [Class::Read]
    }

    fn risk(&self) -> Risk {
        self.0.risk.map_or(if self.is_classified() { Risk::Low } else { Risk::High }, |word| word.0)
    }
}
