//! One case, and what counts as the right answer to it.

use serde::Deserialize;
use serde_json::Value;

/// A call and its expected answer.
#[derive(Clone, Debug, Deserialize)]
pub struct Case {
    /// The topic and what the case shows.
    pub name: String,
    /// The first argument of `call`.
    pub op: String,
    /// The second argument of `call`: JSON text on one line, not always valid.
    pub input: String,
    #[serde(flatten)]
    pub(crate) expected: Expected,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Expected {
    Ok(Value),
    Error {
        code: String,
        field: Option<String>,
    },
    /// The upstream grant cases state only a decision's code, which is absent on ALLOW.
    #[serde(skip)]
    DecisionCode(Option<String>),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
enum Answer {
    Ok(Value),
    Error { code: String, message: String },
}

impl Case {
    /// The case in the line protocol, without the line's end.
    pub fn line(&self) -> String {
        format!("{} {}", self.op, self.input)
    }

    /// Judges the text that `call` returned. The error says what differs.
    pub fn check(&self, answer: &str) -> Result<(), String> {
        let parsed = serde_json::from_str(answer).map_err(|error| format!("not an answer ({error}): {answer}"))?;
        match (&self.expected, parsed) {
            (Expected::Ok(expected), Answer::Ok(mut value)) => {
                remove_prose(&self.op, &mut value)?;
                same("ok", expected, &value)
            }
            (Expected::DecisionCode(code), Answer::Ok(value)) => {
                let decision = match code.as_deref() {
                    None => "ALLOW",
                    Some("consent_required") => "REQUIRE_APPROVAL",
                    Some(_) => "DENY",
                };
                same("ok.decision", &decision.into(), &value["decision"])?;
                same("ok.code", &code.as_deref().into(), &value["code"])
            }
            (Expected::Error { code: expected, field }, Answer::Error { code, message }) => {
                same("error.code", &expected.as_str().into(), &code.into())?;
                match field {
                    Some(field) if !message.contains(field) => Err(format!("{message:?} does not name {field}")),
                    _ if message.is_empty() => Err("the error has no message".into()),
                    _ => Ok(()),
                }
            }
            (Expected::Error { code, .. }, Answer::Ok(_)) => Err(format!("expected {code}, got {answer}")),
            (_, Answer::Error { .. }) => Err(format!("expected a value, got {answer}")),
        }
    }
}

/// Words for people must be there, but each implementation chooses its own.
fn remove_prose(op: &str, value: &mut Value) -> Result<(), String> {
    let take = |object: &mut Value, key| object.as_object_mut().and_then(|fields| fields.remove(key));
    let is_prose = |text: &Value| text.as_str().is_some_and(|text| !text.is_empty());
    match op {
        "authorize" => {
            take(value, "message").filter(is_prose).ok_or("the decision has no message")?;
        }
        "inspect" => {
            for block in value.get_mut("blocks").and_then(Value::as_array_mut).into_iter().flatten() {
                take(block, "permits")
                    .filter(|permits| permits.as_array().is_some_and(|words| words.iter().all(is_prose)))
                    .ok_or("a block's permits is not a list of words")?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Equality, reported at the first field that differs.
fn same(path: &str, expected: &Value, actual: &Value) -> Result<(), String> {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) if expected.keys().eq(actual.keys()) => {
            expected.iter().try_for_each(|(key, value)| same(&format!("{path}.{key}"), value, &actual[key]))
        }
        _ if expected == actual => Ok(()),
        _ => Err(format!("{path}: expected {expected}, got {actual}")),
    }
}
