//! Finding the arguments that a tool's owner has named.

use parley_protocol_core::json::Value;
use parley_protocol_core::{Error, Result};

/// The values at `name`: an argument's name, or a path such as `/order/items/sku`. Lists are flattened on the way. Each
/// step must be present, unless the name ends with `?`.
fn find<'a>(arguments: &'a Value, name: &str) -> Result<Vec<&'a Value>> {
    let (path, is_optional) = name.strip_suffix('?').map_or((name, false), |path| (path, true));
    let mut found = vec![arguments];
    for step in steps(name) {
        let mut inner = Vec::new();
        for value in found {
            match member(value, step).map_err(|error| error.at(path))? {
                Some(Value::Array(items)) => inner.extend(items),
                None | Some(Value::Null) if is_optional => {}
                None | Some(Value::Null) => return Err(Error::new("is required, so that it can be judged").at(path)),
                Some(value) => inner.push(value),
            }
        }
        found = inner;
    }
    Ok(found)
}

/// The argument in which `name` starts, and the fields that it then leads through.
pub fn steps(name: &str) -> Vec<&str> {
    let path = name.strip_suffix('?').unwrap_or(name);
    path.strip_prefix('/').map_or_else(|| vec![path], |steps| steps.split('/').collect())
}

/// The folders at all of `names`. One that is left out is the working folder, where a search begins unless told.
pub fn trees(arguments: &Value, names: &[String]) -> Result<Vec<String>> {
    let mut trees = Vec::new();
    for name in names {
        let named = texts(arguments, std::slice::from_ref(name))?;
        trees.extend(if named.is_empty() { vec![".".into()] } else { named });
    }
    Ok(trees)
}

/// The texts at all of `names`.
pub fn texts(arguments: &Value, names: &[String]) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for name in names {
        for value in find(arguments, name)? {
            texts.push(text(value).map_err(|error| error.at(name))?);
        }
    }
    Ok(texts)
}

/// The text of the only value at `name`.
pub(crate) fn only_text(arguments: &Value, name: &str) -> Result<String> {
    match find(arguments, name)?[..] {
        [value] => text(value),
        _ => Err(Error::new("must be one value")),
    }
    .map_err(|error| error.at(name))
}

fn text(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.as_str().into()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(Error::new(format_args!("must be a string or a number, not {}", value.kind()))),
    }
}

/// Some servers match keys in any case, and would act on a `Path` that was never judged as `path`.
fn member<'a>(value: &'a Value, name: &str) -> Result<Option<&'a Value>> {
    let object =
        value.as_object().ok_or_else(|| Error::new(format_args!("lies in {}, not an object", value.kind())))?;
    match object.keys().any(|key| key != name && folded(key).eq(folded(name))) {
        true => Err(Error::new("is given in other capitals")),
        false => Ok(object.get(name)),
    }
}

/// A name with its capitals ignored.
pub(crate) fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().flat_map(char::to_lowercase).flat_map(char::to_uppercase)
}
