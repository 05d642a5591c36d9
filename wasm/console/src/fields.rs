//! Arguments and bodies as one field a line.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::terms::is_sum;

use crate::text::{grouped, words_of};

/// A field with a word for a sum or one of these in its name is an amount, even if it is written as text.
const MEASURES: [&str; 2] = ["quantity", "value"];
/// One whose name ends in one of these is a number that counts nothing, and is left as it is written.
#[rustfmt::skip]
const LABELS: [&str; 16] = [
    "id", "ids", "number", "no", "code", "zip", "postcode", "phone", "port", "pin", "account", "date", "time", "timestamp",
    "at", "version",
];
/// How many times longer than their source the labels may come to be. Each repeats the names above it.
const GROWTH: usize = 8;
/// How often a text may seem to pass from its headers to its body.
const TRIES: usize = 8;

#[derive(PartialEq)]
pub(crate) struct Field {
    label: String,
    value: String,
    is_amount: bool,
}

impl Field {
    pub(crate) fn text(label: &str, value: String) -> Self {
        Self { label: label.into(), value, is_amount: false }
    }

    fn leaf(label: &str, name: &str, value: &Value) -> Self {
        let words = words_of(name);
        let is_label = words.last().is_some_and(|word| LABELS.contains(&&**word));
        let is_amount = !is_label && words.iter().any(|word| is_sum(word) || MEASURES.contains(&&**word));
        let written = match value {
            Value::String(text) if !text.trim().is_empty() => String::from(&**text),
            other => other.to_compact(),
        };
        // Four digits may be a year.
        let is_count = matches!(value, Value::Number(_)) && !is_label && written.find('.').unwrap_or(written.len()) > 4;
        let number = (is_amount || is_count).then(|| grouped(&written)).flatten();
        Self { label: label.into(), is_amount: is_amount && number.is_some(), value: number.unwrap_or(written) }
    }
}

/// Pairs of a label and a value. Amounts come first and the items of lists last, so that a fold hides neither the amount
/// nor the payee.
pub(crate) fn listed(mut fields: Vec<Field>) -> Value {
    let is_item = |field: &Field| field.label.split(" › ").any(|step| step.parse::<usize>().is_ok());
    let items: Vec<_> = fields.extract_if(.., |field| is_item(field)).collect();
    let amounts: Vec<_> = fields.extract_if(.., |field| field.is_amount).collect();
    amounts.into_iter().chain(fields).chain(items).map(|field| Value::from(vec![field.label, field.value])).collect()
}

/// Every leaf of `value`, under its path from `label`.
pub(crate) fn of_value(label: &str, value: &Value) -> Vec<Field> {
    let source = value.to_compact();
    let mut fields = Vec::new();
    let mut room = GROWTH * source.len() + 4096;
    match flatten(label, label, value, &mut fields, &mut room) {
        Some(()) => fields,
        None => vec![Field::text(label, source)],
    }
}

fn flatten(label: &str, name: &str, value: &Value, fields: &mut Vec<Field>, room: &mut usize) -> Option<()> {
    *room = room.checked_sub(label.len() + name.len())?;
    let below = |step: &str| if label.is_empty() { step.into() } else { format!("{label} › {step}") };
    match value {
        Value::Object(object) if !object.is_empty() || label.is_empty() => {
            object.iter().try_for_each(|(name, value)| flatten(&below(name), name, value, fields, room))
        }
        Value::Array(items) if !items.is_empty() => (1_usize..)
            .zip(items)
            .try_for_each(|(place, item)| flatten(&below(&place.to_string()), name, item, fields, room)),
        leaf => {
            fields.push(Field::leaf(label, name, leaf));
            Some(())
        }
    }
}

pub(crate) fn of_json(label: &str, text: &str) -> Option<Vec<Field>> {
    json::parse(text).ok().filter(|value| !value.is_scalar()).map(|value| of_value(label, &value))
}

/// The fields of a form or of a URL's query.
pub(crate) fn of_form(text: &str) -> Option<Vec<Field>> {
    let field = |(name, value): (std::borrow::Cow<'_, str>, std::borrow::Cow<'_, str>)| {
        Field::leaf(&name, &name, &Value::from(&*value))
    };
    let is_form = text.contains('=') && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"<{\"".contains(&byte));
    is_form.then(|| form_urlencoded::parse(text.as_bytes()).map(field).collect())
}

/// The fields of an effect's detail, if it is JSON, or an HTTP request's `headers … · body …`.
pub(crate) fn of_detail(detail: &str) -> Option<Vec<Field>> {
    const BODY: &str = " · body ";
    let body = |text| of_json("", text).or_else(|| of_form(text));
    let Some(rest) = detail.strip_prefix("headers ") else {
        return detail.strip_prefix("body ").map_or_else(|| of_json("", detail), body);
    };
    let split = |(place, _)| Some((of_json("header", &rest[..place])?, &rest[place + BODY.len()..]));
    let Some((headers, text)) = rest.match_indices(BODY).take(TRIES).find_map(split) else {
        return of_json("header", rest);
    };
    Some(body(text).unwrap_or_else(|| vec![Field::text("body", text.into())]).into_iter().chain(headers).collect())
}

/// Adds those of `more` that say something new. A request's parameters often repeat its body, in the same order.
pub(crate) fn extend(fields: &mut Vec<Field>, more: Vec<Field>) {
    const COMPARED: usize = 256;
    let said = fields.len().min(COMPARED);
    for field in more {
        let label = field.label.strip_prefix("body › ").unwrap_or(&field.label);
        if !fields[..said].iter().any(|it| it.label == label && it.value == field.value) {
            fields.push(field);
        }
    }
}
