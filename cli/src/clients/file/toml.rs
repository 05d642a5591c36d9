//! TOML, with its comments and layout.

use std::fmt;

use parley_protocol_core::json::{Object, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::Tree;

pub(super) struct Toml {
    document: DocumentMut,
    /// The editor prints only line feeds.
    has_returns: bool,
}

pub(super) fn parse(text: &str) -> Result<Toml, String> {
    // The whole error would quote the line, which may hold a key.
    let document = text.parse().map_err(|error: toml_edit::TomlError| {
        let before = text.bytes().take(error.span().unwrap_or_default().start);
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        format!("it is not TOML: {} on line {line}", error.message())
    })?;
    Ok(Toml { document, has_returns: text.contains("\r\n") })
}

impl fmt::Display for Toml {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.document.to_string();
        f.write_str(&if self.has_returns { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text })
    }
}

impl Tree for Toml {
    fn value(&self) -> Value {
        read(self.document.as_item())
    }

    fn set(&mut self, parents: &[&str], key: &str, value: &Value) -> Option<()> {
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for parent in parents {
            if !table.contains_key(parent) {
                table.insert(parent, written(&Object::new().into()));
            }
            table = table.get_mut(parent)?.as_table_like_mut()?;
        }
        match (table.get_mut(key), written(value)) {
            (Some(Item::Value(old)), Item::Value(mut new)) => {
                new.decor_mut().clone_from(old.decor());
                *old = new;
            }
            (_, new) => drop(table.insert(key, new)),
        }
        Some(())
    }

    fn remove(&mut self, parents: &[&str], key: &str) -> Option<()> {
        let parent =
            parents.iter().try_fold(self.document.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key));
        let removed = parent?.as_table_like_mut()?.remove(key)?;
        // Comments above a table go with it, though they may be about what comes before.
        let above = removed.as_table().and_then(|table| table.decor().prefix()?.as_str());
        if let Some(comments) = above.filter(|above| above.contains('#')) {
            let trailing = self.document.trailing().as_str().unwrap_or_default();
            self.document.set_trailing(format!("{comments}{trailing}"));
        }
        Some(())
    }
}

fn read(item: &Item) -> Value {
    if let Some(table) = item.as_table_like() {
        table.iter().map(|(key, item)| (key, read(item))).collect::<Object>().into()
    } else if let Some(tables) = item.as_array_of_tables() {
        tables.iter().map(|table| read(&Item::Table(table.clone()))).collect()
    } else if let Some(list) = item.as_array() {
        list.iter().map(|value| read(&Item::Value(value.clone()))).collect()
    } else {
        item.as_bool().map_or_else(|| item.as_str().into(), Value::from)
    }
}

fn written(value: &Value) -> Item {
    match value {
        Value::Object(fields) => {
            let mut table: Table = fields.iter().map(|(key, value)| (key, written(value))).collect();
            table.set_implicit(true);
            Item::Table(table)
        }
        Value::Array(items) => Item::Value(items.iter().filter_map(|item| written(item).into_value().ok()).collect()),
        text => toml_edit::value(text.as_str().unwrap_or_default()),
    }
}
