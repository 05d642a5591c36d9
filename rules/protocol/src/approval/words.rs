//! What an approval lifts and what a lasting one covers, in words that are not yet safe to print.

use std::collections::BTreeSet;

use parley_protocol_core::{Class, LastingApproval, Liftable, terms};

pub(super) fn limit_in_words(waived: &str) -> String {
    match waived.split_once(':').unwrap_or((waived, "")) {
        ("per", _) => "the limit for one action".into(),
        ("spend", _) => "the grant's total".into(),
        ("meter", counter) => {
            format!("the budget \"{}\"", terms::meter_title(counter.split('/').nth(1).unwrap_or(counter)))
        }
        ("approval", _) => "a rule that always asks".into(),
        ("restricted", _) => "this agent's restriction".into(),
        ("undescribed", _) => "an action that nobody has described".into(),
        ("cost_unknown", _) => "a money limit that needs to know the cost".into(),
        ("in_doubt", _) => "the same action, started before, which may have happened".into(),
        ("contents", _) => "a folder that may hold something excepted".into(),
        ("missing_fact", _) => "a fact that the proposal does not give".into(),
        ("res", _) => "the limit on what it may touch".into(),
        ("args", _) => "the limit on its arguments".into(),
        ("contact", _) => "the limit on whom it may contact".into(),
        ("geo", _) => "the limit on countries".into(),
        ("exp" | "nbf", _) => "the grant's dates".into(),
        _ => format!("the limit on {waived}"),
    }
}

/// All that a lasting approval covers, a line for each bound.
pub fn lasting_in_words(approval: &LastingApproval) -> Vec<String> {
    let LastingApproval { service, capability, kind, classes, risk, cost, waives, contacts, resources, .. } = approval;
    let LastingApproval { files, folders, args, category, country, .. } = approval;
    let listed = |names: &BTreeSet<String>| Vec::from_iter(names.iter().map(|name| format!("\"{name}\""))).join(", ");
    let mut lines = vec![format!("this agent may use {capability} at {service}")];
    lines.extend(
        kind.map(|kind| format!("you say that it is a {kind}, and spends no money; a call with an amount asks")),
    );
    let price = cost.as_ref().map_or("at no cost".into(), |cost| format!("for up to {cost} each time"));
    lines.push(format!("{price}, at up to {risk} risk"));
    match contacts {
        Some(named) if !named.is_empty() => lines.push(format!("contacting only {}", listed(named))),
        None if *kind != Some(Class::Read) && (kind.is_some() || classes.contains(&Class::Send)) => {
            lines.push("contacting anyone, since it does not say whom".into());
        }
        _ => {}
    }
    let touched = resources.iter().flatten().chain(files).map(|name| format!("\"{name}\""));
    let touched = Vec::from_iter(touched.chain(folders.iter().map(|folder| format!("anything in \"{folder}\""))));
    lines.push(match (touched.is_empty(), resources) {
        (false, Some(_)) => format!("touching no other file or address than {}", touched.join(", ")),
        (true, Some(_)) => "touching no file or address".into(),
        (_, None) => "touching anything, since it does not say what".into(),
    });
    lines.extend(args.iter().map(|(name, value)| format!("with {name} = {value}, or within its limit")));
    lines.push("with any other arguments that the grant allows, even if one names another payee or recipient".into());
    lines.extend(category.iter().map(|category| format!("also in the category \"{category}\"")));
    lines.extend(country.iter().map(|country| format!("also in the country \"{country}\"")));
    lines.extend(waives.contains(&Liftable::Hours).then(|| "at any hour".into()));
    let lifted = Vec::from_iter(waives.iter().map(|waived| limit_in_words(waived.as_str())));
    lines.extend((!lifted.is_empty()).then(|| format!("past {}", lifted.join(" and "))));
    lines.push("any number of times, but never past a budget or a stop".into());
    lines
}
