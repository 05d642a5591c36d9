//! A request's parameters, as they are typed.

use std::path::Path;

use parley_protocol_core::json::{self, Object, Value};

use crate::exit::{Failure, Outcome};
use crate::input;

/// Merges `name=value` pairs, JSON objects and `-`, a JSON object on standard input.
pub(crate) fn parse(arguments: &[String]) -> Outcome<Value> {
    let mut params = Object::new();
    for argument in arguments {
        let given = match argument.as_str() {
            "-" => object(&input::text(Path::new("-"))?)?,
            text if text.trim_start().starts_with(['{', '[']) => object(text)?,
            text => {
                let (name, value) = pair(text).map_err(|hint| Failure::bad_input(format_args!("{text:?}: {hint}")))?;
                Object::new().with(&name, value)
            }
        };
        for (name, value) in given.iter() {
            if params.get(name).is_some() {
                return Err(Failure::bad_input(format_args!("{name} is given twice; write a list like [1,2]")));
            }
            params.insert(name, value.clone());
        }
    }
    Ok(params.into())
}

/// The value is JSON if it reads as JSON, and otherwise text.
pub(crate) fn pair(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it like qty=2")?;
    match json::parse_exact(value) {
        Ok(value) => Ok((name.into(), value)),
        Err(_) if json::parse(value).is_ok() => Err("a number would lose digits; for text, write it like id='\"123\"'"),
        Err(_) => Ok((name.into(), value.into())),
    }
}

fn object(text: &str) -> Outcome<Object> {
    match json::parse_exact(text).map_err(|error| error.at("params"))? {
        Value::Object(fields) => Ok(fields),
        _ => Err(Failure::bad_input("params must be a JSON object")),
    }
}
