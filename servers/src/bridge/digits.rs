//! Integers beyond 2^53. A JavaScript client rounds them before we see them, so a model must be able to give them as text.

use parley_protocol::{ErrorCode, Fault, Fix};
use parley_protocol_core::json::{self, MAX_SAFE_INTEGER, Object, Value};
use parley_protocol_machines::patched;

/// Refuses a long integer that is what a rounded one would look like.
pub(super) fn require_unrounded(value: &Value) -> Result<(), Fault> {
    match value {
        Value::Array(items) => items.iter().try_for_each(require_unrounded),
        Value::Object(fields) => fields.iter().try_for_each(|(_, field)| require_unrounded(field)),
        Value::Number(number) if is_long(value) && number.as_f64().to_string() == value.to_compact() => {
            let why = format_args!("{value} may have been rounded on its way here, so nothing was done");
            Err(ErrorCode::InvalidParams.because(why).fix(Fix::new("give the number's digits as a string, in quotes")))
        }
        _ => Ok(()),
    }
}

/// `params` as the `refusal` would have them, if all that it wants is long integers in place of their digits.
pub(super) fn unquoted(params: &Value, refusal: &Value) -> Option<Value> {
    let fault: Fault = json::from_value(refusal).ok().filter(|fault: &Fault| fault.code == ErrorCode::InvalidParams)?;
    let patch: &Object = fault.fix.first()?.params.as_ref()?.as_object()?;
    let wanted = patched(params.as_object()?, patch).into();
    (wanted != *params && is_same_but_for_quotes(params, &wanted)).then_some(wanted)
}

fn is_same_but_for_quotes(given: &Value, wanted: &Value) -> bool {
    match (given, wanted) {
        (Value::String(digits), Value::Number(_)) => is_long(wanted) && **digits == *wanted.to_compact(),
        (Value::Array(given), Value::Array(wanted)) => {
            given.len() == wanted.len() && given.iter().zip(wanted).all(|(a, b)| is_same_but_for_quotes(a, b))
        }
        (Value::Object(given), Value::Object(wanted)) => {
            let is_kept = |(name, a)| wanted.get(name).is_some_and(|b| is_same_but_for_quotes(a, b));
            given.len() == wanted.len() && given.iter().all(is_kept)
        }
        _ => given == wanted,
    }
}

fn is_long(number: &Value) -> bool {
    number.to_compact().parse::<i128>().is_ok_and(|integer| integer.abs() > MAX_SAFE_INTEGER.into())
}
