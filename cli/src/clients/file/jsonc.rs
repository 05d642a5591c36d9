//! JSON that may have comments and trailing commas.

use std::collections::HashSet;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use parley_protocol_core::json::{self, Object, Value};

use super::Tree;

/// No client reads more than this, so an entry in such a file would never be seen.
const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn parse(text: &str) -> Result<CstRootNode, String> {
    let root = CstRootNode::parse(text, &OPTIONS).map_err(|error| format!("it is not JSON: {error}"))?;
    let Some(value) = root.value() else { return Ok(root) };
    let object = value.as_object().ok_or("it must hold a JSON object")?;
    // Clients take the last of a repeated key, and the editor would change the first.
    match repeated_key(&object, 3) {
        Some(key) => Err(format!("it has the key {key:?} twice in one object")),
        None => Ok(root),
    }
}

impl Tree for CstRootNode {
    fn value(&self) -> Value {
        CstRootNode::value(self).map_or_else(|| Object::new().into(), |node| read(&node))
    }

    fn set(&mut self, parents: &[&str], key: &str, value: &Value) -> Option<()> {
        let root = self.object_value_or_create()?;
        let object = parents.iter().try_fold(root, |object, key| object.object_value_or_create(key))?;
        match object.get(key) {
            Some(property) => property.set_value(written(value)),
            None => drop(object.append(key, written(value))),
        }
        Some(())
    }

    fn remove(&mut self, parents: &[&str], key: &str) -> Option<()> {
        let object = parents.iter().try_fold(self.object_value()?, |object, key| object.object_value(key))?;
        object.get(key).map(CstObjectProp::remove)
    }

    fn push(&mut self, parents: &[&str], key: &str, item: &Value) -> Option<()> {
        let root = self.object_value_or_create()?;
        let object = parents.iter().try_fold(root, |object, key| object.object_value_or_create(key))?;
        object.array_value_or_create(key)?.append(written(item));
        Some(())
    }

    fn remove_items(&mut self, parents: &[&str], key: &str, is_unwanted: &dyn Fn(&Value) -> bool) -> bool {
        let object = self.object_value().and_then(|root| parents.iter().try_fold(root, |it, key| it.object_value(key)));
        object.and_then(|object| object.get(key)?.value()).is_some_and(|list| weed(&list, is_unwanted) > 0)
    }
}

/// Removes the unwanted items of every list in `node`, and counts them.
fn weed(node: &CstNode, is_unwanted: &dyn Fn(&Value) -> bool) -> usize {
    if let Some(object) = node.as_object() {
        return entries(&object).map(|(_, value)| weed(&value, is_unwanted)).sum();
    }
    let items = node.as_array().map(|list| list.elements()).unwrap_or_default();
    let (unwanted, kept): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| is_unwanted(&read(item)));
    let count = unwanted.len();
    unwanted.into_iter().for_each(CstNode::remove);
    count + kept.iter().map(|item| weed(item, is_unwanted)).sum::<usize>()
}

fn entries(object: &CstObject) -> impl Iterator<Item = (String, CstNode)> {
    object.properties().into_iter().filter_map(|entry| Some((entry.name()?.decoded_value().ok()?, entry.value()?)))
}

fn repeated_key(object: &CstObject, levels: u8) -> Option<String> {
    let mut seen = HashSet::new();
    entries(object).find_map(|(key, value)| {
        let within = || repeated_key(&value.as_object().filter(|_| levels > 1)?, levels - 1);
        seen.replace(key).or_else(within)
    })
}

fn read(node: &CstNode) -> Value {
    if let Some(object) = node.as_object() {
        entries(&object).map(|(key, value)| (key, read(&value))).collect::<Object>().into()
    } else if let Some(list) = node.as_array() {
        list.elements().iter().map(read).collect()
    } else if let Some(text) = node.as_string_lit() {
        text.decoded_value().ok().into()
    } else {
        json::parse(&node.to_string()).unwrap_or_default()
    }
}

fn written(value: &Value) -> CstInputValue {
    match value {
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.into(), written(value))).collect())
        }
        Value::Array(items) => CstInputValue::Array(items.iter().map(written).collect()),
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(_) => CstInputValue::Number(value.to_compact()),
        text => text.as_str().unwrap_or_default().into(),
    }
}
