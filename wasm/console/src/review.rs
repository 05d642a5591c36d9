//! A request as the person sees it. It all comes from what the answer signs, or from the proposal that its hash covers.

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Class, LastingApproval};
use parley_protocol_machines::{ApprovalRequest, Proposal};

use crate::fields::{self, Field};
use crate::text::{with_amounts, words_of};

/// A change whose sides are no longer than this is shown as one line.
const SIDE_BYTES: usize = 48;

pub(crate) fn review(request: &ApprovalRequest) -> Value {
    let consent = request.consent();
    let proposal = request.proposal();
    let part = |name| proposal.as_value().get(name);
    let mut fields = Vec::new();
    let effects = part("effects").and_then(Value::as_array).unwrap_or_default();
    let effects: Value = effects.iter().map(|it| effect(it, &mut fields)).collect();
    let (title, subtitle) = heading(proposal);
    let query = subtitle.and_then(|line| line.split_once(" /")?.1.split_once('?'));
    fields.extend(query.and_then(|(_, query)| fields::of_form(query)).into_iter().flatten());
    for (name, text) in proposal.context().into_iter().filter(|&(name, _)| name != "title") {
        let parsed = (name == "params").then(|| fields::of_json("", &text)).flatten();
        fields::extend(&mut fields, parsed.unwrap_or_else(|| vec![Field::text(name, text)]));
    }
    let is_cost_unknown = proposal.is_undescribed() && proposal.cost().is_none();
    let lifts = consent.waives.iter().flatten().zip(request.lifted_limits());
    Object::new()
        .with("agent", consent.holder.map(|holder| holder.to_string()))
        .with("service", &*consent.service)
        .with("capability", proposal.capability())
        .with("title", title)
        .with("subtitle", subtitle)
        .with("effects", effects)
        .with("fields", fields::listed(fields))
        .with("also", fields::listed(proposal.unknown_fields().map(|it| fields::of_value("", &it)).unwrap_or_default()))
        .with("cost", proposal.cost().map(|cost| with_amounts(&cost.to_string())))
        .with("undescribed", proposal.is_undescribed())
        .with("in_doubt", consent.waives.iter().flatten().any(|waived| waived.starts_with("in_doubt")))
        .with("takes_cost", request.takes_cost())
        .with("needs_cost", request.needs_cost())
        .with("risk", part("risk").map(plain))
        .with("undo", proposal.undo_window())
        .with("expires", consent.expires)
        .with("hash", proposal.hash())
        .with("lifts", lifts.map(|(waived, limit)| lift(waived, &limit, is_cost_unknown)).collect::<Value>())
        .with("v1", request.is_v1())
        .with("group", request.likeness())
        .with("always", (!request.offers().is_empty()).then(|| choices(request.offers())))
        .into()
}

/// The kinds that the person may say it is, and the folders that hold all its files, the nearest first.
fn choices(offers: &[LastingApproval]) -> Value {
    let kinds: Value = offers.iter().filter_map(|offer| offer.kind.map(Class::as_str)).collect();
    let files = offers.iter().take(1).flat_map(|offer| &offer.files);
    let above = files.clone().take(1).flat_map(|path| path.rmatch_indices('/').map(|(end, _)| &path[..=end]));
    let holds_all = |folder: &&str| *folder != "/" && files.clone().all(|path| path.starts_with(folder));
    Object::new().with("kinds", kinds).with("folders", above.filter(holds_all).collect::<Value>()).into()
}

/// What will happen in the operation's own words, and then the call itself.
fn heading(proposal: &Proposal) -> (String, Option<&str>) {
    let summary = proposal.summary();
    let capability = proposal.capability();
    let is_bare = proposal.is_bare_call();
    let call = if is_bare { capability } else { summary };
    match proposal.context().into_iter().find(|&(name, _)| name == "title") {
        Some((_, title)) => (title, Some(call)),
        None if is_bare => (words_of(capability.rsplit('.').next().unwrap_or(capability)).join(" "), Some(call)),
        None => (summary.into(), None),
    }
}

/// Why it asks: a heading, and if that needs no figures and no word from the agent, a note.
fn lift(waived: &str, limit: &str, is_cost_unknown: bool) -> Value {
    let (heading, note) = match waived.split(':').next().unwrap_or_default() {
        "per" | "spend" | "meter" if is_cost_unknown => (format!("May be over {limit}"), Some("")),
        "per" | "spend" | "meter" => (format!("Over {limit}"), None),
        "undescribed" => ("Nobody has described this action".into(), Some("It could do anything, at any cost.")),
        "cost_unknown" => ("A money limit needs its cost".into(), Some("Say what it costs, even if that is 0.")),
        "in_doubt" => (
            "This may have happened already".into(),
            Some("The same action was started before, and nobody knows how it ended. This could do it twice."),
        ),
        "contents" => ("A folder may hold something that you excepted".into(), None),
        "restricted" => ("This agent was restricted when it asked".into(), Some("")),
        "risk" => ("Riskier than it may be alone".into(), Some("")),
        "approval" => ("Your policy always asks for this".into(), Some("")),
        _ => (format!("Because of {limit}"), None),
    };
    Object::new().with("heading", heading).with("note", note).into()
}

/// What is long or structured in it goes to `fields`.
fn effect(effect: &Value, fields: &mut Vec<Field>) -> Value {
    let part = |name| effect.get(name).filter(|part| !part.is_null()).map(plain);
    let op = part("op").unwrap_or_default();
    let target = [part("target"), part("field")].into_iter().flatten().collect::<Vec<_>>().join(".");
    let mut notes = Vec::new();
    if effect.get("from").or(effect.get("to")).is_some() {
        let [from, to] = ["from", "to"].map(|name| effect.get(name).unwrap_or(&Value::Null));
        if [from, to].iter().all(|side| side.is_scalar() && side.to_compact().len() <= SIDE_BYTES) {
            notes.push(format!("{from} → {to}"));
        } else {
            fields.extend(fields::of_value(&format!("{target} before"), from));
            fields.extend(fields::of_value(&format!("{target} after"), to));
        }
    }
    if let Some(detail) = part("detail") {
        match fields::of_detail(&detail) {
            Some(found) => fields.extend(found),
            None => notes.push(detail),
        }
    }
    let (verb, target) = match (&*op, target.strip_prefix("tool:")) {
        ("other", Some(tool)) => ("use the tool", tool),
        ("other", None) => ("act on", &*target),
        (op, _) => (op, &*target),
    };
    Object::new().with("op", &*op).with("verb", verb).with("target", target).with("notes", notes).into()
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_compact(), Into::into)
}
