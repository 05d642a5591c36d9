//! Cedar judges policies and checks no signature. One policy holds the limits of all three blocks: its quickest form.

use anyhow::{Result, ensure};
use cedar_policy::{Authorizer, Context, Decision, Entities, PolicySet, Request};
use serde_json::json;

use crate::harness::Case;
use crate::job::{CAPABILITY, CHAIN, Limits, NOW, PRICE, SERVICE, TOO_DEAR};

pub fn case() -> Result<Case> {
    let conditions = CHAIN.each_ref().map(condition).join(" && ");
    let policies: PolicySet = format!("permit(principal, action, resource) when {{ {conditions} }};").parse()?;
    let authorizer = Authorizer::new();
    let entities = Entities::empty();
    let allows =
        move |request: &Request| authorizer.is_authorized(request, &policies, &entities).decision() == Decision::Allow;
    ensure!(!allows(&purchase(TOO_DEAR)?));
    Ok(Case::new(super::CEDAR, vec![purchase(PRICE)?], allows))
}

fn condition(limits: &Limits) -> String {
    [
        format!("{:?}.contains(context.service)", limits.services),
        format!("context.capability like \"{}*\"", limits.capability_prefix),
        format!("context.now < {}", NOW + limits.lifetime),
        format!("context.cents <= {}", limits.max_cents),
    ]
    .join(" && ")
}

fn purchase(cents: i64) -> Result<Request> {
    let facts = json!({"service": SERVICE, "capability": CAPABILITY, "now": NOW, "cents": cents});
    let agent = r#"Agent::"worker""#.parse()?;
    let commit = r#"Action::"commit""#.parse()?;
    let shop = r#"Shop::"a""#.parse()?;
    Ok(Request::new(agent, commit, shop, Context::from_json_value(facts, None)?, None)?)
}
