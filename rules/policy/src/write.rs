//! From limits and permissions to caveats.

use parley_protocol_core::json::{Object, Value, to_value};
use parley_protocol_core::{Caveat, Money, Result};

use crate::limit::{Budget, Fact, Limit, Test};
use crate::rules::Permission;

pub(crate) fn caveats(limits: &[Limit], permissions: &[Permission]) -> Result<Vec<Caveat>> {
    let permit = named("permit", permissions.iter().map(permission).collect::<Result<Value>>()?);
    limits.iter().map(limit).chain([Ok(permit)]).map(|caveat| caveat?.try_into()).collect()
}

fn permission(permission: &Permission) -> Result<Value> {
    let mut written = Object::new().with("id", &*permission.name).with("class", to_value(&permission.classes)?);
    for (key, list) in [("svc", &permission.services), ("can", &permission.capabilities)] {
        if let Some(list) = list {
            written.insert(key, list.clone());
        }
    }
    if !permission.limits.is_empty() {
        written.insert("limits", permission.limits.iter().map(limit).collect::<Result<Value>>()?);
    }
    Ok(written.into())
}

fn limit(Limit { test, asks }: &Limit) -> Result<Value> {
    let plain = match test {
        Test::Services(ids) => Caveat::services(ids).into(),
        Test::Capabilities(patterns) => Caveat::capabilities(patterns).into(),
        Test::Verbs(verbs) => named("verbs", verbs.clone()),
        Test::Expires(time) => Caveat::expires(*time).into(),
        Test::Starts(time) => Caveat::not_before(*time).into(),
        Test::Per(max) => Caveat::per(max.clone()).into(),
        Test::Risk(highest) => Caveat::risk(*highest).into(),
        Test::Among(Fact::Resource, set) => named("res", to_value(set)?),
        Test::Among(Fact::Contact, set) => named("contact", to_value(set)?),
        Test::Among(Fact::Category, set) => named("category", to_value(set)?),
        Test::Among(Fact::Country, set) => named("geo", to_value(set)?),
        Test::Among(Fact::Argument(name), set) => named("args", named(name, to_value(set)?)),
        Test::Range(name, range) => named("args", named(name, to_value(range)?)),
        Test::Hours(hours) => named("hours", to_value(hours)?),
        Test::Budget(Budget { name: None, max, unit, .. }) => Caveat::spend(Money::new(*max, unit)).into(),
        Test::Budget(budget) => named("meter", to_value(budget)?),
        Test::AlwaysAsk => named("approval", "always"),
        Test::Blocked => named("approval", "blocked"),
        Test::Depth(levels) => named("depth", *levels),
        Test::Checked(by, max_age) => Caveat::checked(*by, *max_age).into(),
        Test::Cleared(by) => Caveat::cleared(*by).into(),
    };
    Ok(match (asks, test.asks_by_default()) {
        (true, false) => named("or_ask", plain),
        (false, true) => named("or_deny", plain),
        _ => plain,
    })
}

fn named(name: &str, content: impl Into<Value>) -> Value {
    Object::new().with(name, content).into()
}
