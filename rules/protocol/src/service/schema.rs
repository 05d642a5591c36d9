//! The short notation for parameters, as JSON Schema.

use parley_protocol_core::json::{Object, Value};

use super::shape::{Scalar, Shape};

/// The schema of what a capability declares. A type that is not ours admits anything, and becomes its description.
pub fn json_schema(declared: &Value) -> Object {
    match (declared, declared.as_array()) {
        (Value::String(text), _) => named(text),
        (Value::Object(fields), _) => {
            let property = |(name, field): (&str, &Value)| {
                (name.strip_suffix('?').unwrap_or(name).to_owned(), Value::from(json_schema(field)))
            };
            let schema = typed("object").with("properties", fields.iter().map(property).collect::<Object>());
            let required: Vec<_> = fields.keys().filter(|name| !name.ends_with('?')).collect();
            if required.is_empty() { schema } else { schema.with("required", required) }
        }
        (_, Some([item])) => typed("array").with("items", json_schema(item)),
        _ => Object::new(),
    }
}

fn named(text: &str) -> Object {
    let Ok(shape) = Shape::declared(&text.into()) else { return Object::new().with("description", text) };
    let about = text.split_once(" — ").map(|(_, about)| about.trim());
    // This is how an API's larger objects are declared. Given no type, a model may send one as a string.
    let is_object =
        about.is_some_and(|about| about.split(';').next() == Some("object") || about.starts_with("object with "));
    let schema = of_shape(&shape, is_object);
    about.into_iter().fold(schema, |schema, about| schema.with("description", about))
}

fn of_shape(shape: &Shape, is_object: bool) -> Object {
    match shape {
        Shape::Any if !is_object => Object::new(),
        Shape::Any | Shape::Object(_) => typed("object"),
        Shape::List(item) => typed("array").with("items", of_shape(item, is_object)),
        Shape::Scalar(Scalar::String) => typed("string"),
        Shape::Scalar(Scalar::Int) => typed("integer"),
        Shape::Scalar(Scalar::Number) => typed("number"),
        Shape::Scalar(Scalar::Bool) => typed("boolean"),
        Shape::Scalar(Scalar::Date) => typed("string").with("format", "date"),
        Shape::Scalar(Scalar::DateTime) => typed("string").with("format", "date-time"),
        Shape::Scalar(Scalar::OneOf(words)) => typed("string").with("enum", words.clone()),
    }
}

fn typed(name: &str) -> Object {
    Object::new().with("type", name)
}
