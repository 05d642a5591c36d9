//! A request as the person sees it. It all comes from what the answer signs, or from the proposal that its hash covers.

use parley_protocol_core::json::{Object, Value};
use parley_protocol_machines::ApprovalRequest;

pub(crate) fn review(request: &ApprovalRequest) -> Value {
    let consent = request.consent();
    let proposal = request.proposal();
    let part = |name| proposal.as_value().get(name);
    let effects = part("effects").and_then(Value::as_array).unwrap_or_default();
    let context = proposal.context().into_iter().map(|(name, text)| named(name, text));
    let unknown = proposal.unknown_fields();
    let also = unknown.iter().filter_map(Value::as_object).flat_map(Object::iter);
    Object::new()
        .with("agent", consent.holder.map(|holder| holder.to_string()))
        .with("service", &*consent.service)
        .with("capability", proposal.capability())
        .with("summary", proposal.summary())
        .with("effects", effects.iter().map(effect).collect::<Value>())
        .with("cost", proposal.cost().map(ToString::to_string))
        .with("undescribed", proposal.is_undescribed())
        .with("takes_cost", request.takes_cost())
        .with("needs_cost", request.needs_cost())
        .with("risk", part("risk").map(plain))
        .with("undo", proposal.undo_window())
        .with("context", context.collect::<Value>())
        .with("also", also.map(|(path, value)| named(path, value.to_compact())).collect::<Value>())
        .with("expires", consent.expires)
        .with("hash", proposal.hash())
        .with("lifts", request.lifted_limits().into_iter().collect::<Value>())
        .with("v1", request.is_v1())
        .into()
}

fn effect(effect: &Value) -> Value {
    let part = |name| effect.get(name).filter(|part| !part.is_null()).map(plain);
    let side = |name| effect.get(name).map_or_else(|| "null".into(), Value::to_compact);
    let change = effect.get("from").or(effect.get("to")).map(|_| format!("{} → {}", side("from"), side("to")));
    let shown =
        ["op", "target", "field", "detail"].into_iter().fold(Object::new(), |all, name| all.with(name, part(name)));
    shown.with("change", change).into()
}

/// A pair, because JavaScript reorders an object's keys.
fn named(name: &str, text: String) -> Value {
    vec![Value::from(name), text.into()].into()
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_compact(), Into::into)
}
