//! The caveats of one block as limits and permissions, and back.

use parley_protocol_core::json::{Object, Value, from_value};
use parley_protocol_core::{Caveat, Class, Money, Result};
use serde::Deserialize;

use crate::limit::{Budget, Fact, Limit, Period, Test};

#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    /// These hold for every action.
    pub(crate) limits: Vec<Limit>,
    /// Each `permit` caveat.
    pub(crate) permits: Vec<Vec<Permission>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Permission {
    pub(crate) name: String,
    pub(crate) classes: Vec<Class>,
    pub(crate) services: Option<Vec<String>>,
    pub(crate) capabilities: Option<Vec<String>>,
    pub(crate) limits: Vec<Limit>,
}

impl Rules {
    /// Leaves out what cannot be compared with anything, such as `only` or an unknown caveat.
    pub(crate) fn read<'a>(caveats: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut rules = Self::default();
        for caveat in caveats.into_iter().filter(|&caveat| Caveat::try_from(caveat.clone()).is_ok()) {
            match caveat.get("permit").and_then(Value::as_array) {
                Some(list) => rules.permits.push(list.iter().flat_map(Permission::read).collect()),
                None => rules.limits.extend(read_limits(caveat).unwrap_or_default()),
            }
        }
        rules
    }
}

impl Permission {
    fn read(written: &Value) -> Result<Self> {
        #[derive(Deserialize)]
        struct Written {
            id: String,
            svc: Option<Vec<String>>,
            can: Option<Vec<String>>,
            class: Option<Vec<Class>>,
            #[serde(default)]
            limits: Vec<Value>,
        }
        let Written { id, svc, can, class, limits } = from_value(written)?;
        let limits = limits.iter().flat_map(read_limits).flatten().collect();
        let classes = class.unwrap_or_else(|| Class::ALL.into());
        Ok(Self { name: id, classes, services: svc, capabilities: can, limits })
    }

    pub(crate) fn has(&self, test: &Test) -> bool {
        self.limits.iter().any(|limit| limit.test == *test)
    }

    /// Its services and capabilities, as tests.
    pub(crate) fn selectors(&self) -> impl Iterator<Item = Test> + use<> {
        self.services.clone().map(Test::Services).into_iter().chain(self.capabilities.clone().map(Test::Capabilities))
    }
}

/// One limit, or for `args` one for each argument.
fn read_limits(caveat: &Value) -> Result<Vec<Limit>> {
    let Some((name, content)) = caveat.as_object().and_then(|object| object.iter().next()) else { return Ok(vec![]) };
    let field = |name| content.get(name).unwrap_or(&Value::Null);
    let cap =
        || from_value::<String>(field("currency")).and_then(|code| Ok(Money::new(from_value(field("max"))?, code)));
    let test = match name {
        "or_ask" | "or_deny" => {
            let asks = name == "or_ask";
            return Ok(read_limits(content)?.into_iter().map(|limit| Limit { asks, ..limit }).collect());
        }
        "args" => return from_value::<Object>(content)?.iter().map(read_argument).collect(),
        "svc" => Test::Services(from_value(content)?),
        "can" => Test::Capabilities(from_value(content)?),
        "verbs" => Test::Verbs(from_value(content)?),
        "exp" => Test::Expires(from_value(content)?),
        "nbf" => Test::Starts(from_value(content)?),
        "per" => Test::Per(cap()?),
        "spend" => {
            let Money { amount: max, currency: unit } = cap()?;
            Test::Budget(Budget::new(unit, max, Period::Ever))
        }
        "risk" => Test::Risk(from_value(content)?),
        "res" => Test::Among(Fact::Resource, from_value(content)?),
        "contact" => Test::Among(Fact::Contact, from_value(content)?),
        "category" => Test::Among(Fact::Category, from_value(content)?),
        "geo" => Test::Among(Fact::Country, from_value(content)?),
        "hours" => Test::Hours(from_value(content)?),
        "meter" => Test::Budget(from_value(content)?),
        "approval" if content.as_str() == Some("always") => Test::AlwaysAsk,
        "approval" => Test::Blocked,
        "depth" => Test::Depth(from_value(content)?),
        "checked" => Test::Checked(from_value(field("by"))?, from_value(field("max_age"))?),
        "cleared" => Test::Cleared(from_value(field("by"))?),
        _ => return Ok(vec![]),
    };
    Ok(vec![test.into()])
}

fn read_argument((name, bound): (&str, &Value)) -> Result<Limit> {
    let test = match bound.get("min").or(bound.get("max")) {
        Some(_) => Test::Range(name.into(), from_value(bound)?),
        None => Test::Among(Fact::Argument(name.into()), from_value(bound)?),
    };
    Ok(test.into())
}
