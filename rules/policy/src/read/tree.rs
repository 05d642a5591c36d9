//! A policy's structure, whether it came as TOML or as data.

use parley_protocol_core::Error;
use parley_protocol_core::json::{MAX_SAFE_INTEGER, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::fault::Problem;
use crate::toml_fix;

#[derive(Clone)]
pub(crate) struct Tree {
    pub(super) content: Content,
    /// Its first byte in TOML, and its number in data.
    pub(super) at: usize,
    /// The name of the value that it is, if it is one.
    pub(super) given_as: Option<String>,
}

#[derive(Clone)]
pub(super) enum Content {
    Text(String),
    Date(String),
    /// `None` if it is too large.
    Integer(Option<i64>),
    Flag(bool),
    List(Vec<Tree>),
    /// In the order written.
    Table(Vec<(String, Tree)>),
    /// Of a kind that no key takes.
    Other(&'static str),
}

impl Tree {
    pub(crate) fn of_toml(text: &str) -> Result<Self, Problem> {
        let document = DeTable::parse(text).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            let fix = toml_fix(text, &error);
            Problem::new(at, format_args!("this is not valid TOML ({}){fix}", error.message().trim()))
        })?;
        Ok(Self { content: toml_table(document.get_ref()), at: 0, given_as: None })
    }

    pub(crate) fn of_data(data: &Value) -> Self {
        Self::numbered(data, &mut 0)
    }

    fn numbered(data: &Value, next: &mut usize) -> Self {
        let at = std::mem::replace(next, *next + 1);
        let content = match data {
            Value::Null => Content::Other("null"),
            Value::Bool(truth) => Content::Flag(*truth),
            Value::Number(number) if number.is_whole() => Content::Integer(number.as_integer()),
            Value::Number(_) => Content::Other("float"),
            Value::String(text) => Content::Text(String::from(&**text)),
            Value::Array(items) => Content::List(items.iter().map(|item| Self::numbered(item, next)).collect()),
            Value::Object(fields) => {
                Content::Table(fields.iter().map(|(key, field)| (key.into(), Self::numbered(field, next))).collect())
            }
        };
        Self { content, at, given_as: None }
    }

    /// `error`, under the keys that lead to the part of some data with this number.
    pub(crate) fn trace(&self, at: usize, error: Error) -> Error {
        match &self.content {
            Content::List(items) => match items.iter().rposition(|item| item.at <= at) {
                Some(index) => items[index].trace(at, error).at_index(index),
                None => error,
            },
            Content::Table(fields) => match fields.iter().rfind(|(_, field)| field.at <= at) {
                Some((key, field)) => field.trace(at, error).at(key),
                None => error,
            },
            _ => error,
        }
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    pub(super) fn as_list(&self) -> Option<&[Self]> {
        if let Content::List(items) = &self.content { Some(items) } else { None }
    }

    pub(super) fn as_table(&self) -> Option<&[(String, Self)]> {
        if let Content::Table(fields) = &self.content { Some(fields) } else { None }
    }

    pub(super) fn is_table(&self) -> bool {
        self.as_table().is_some()
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.as_table().is_some_and(|fields| fields.iter().any(|(name, _)| name == key))
    }

    pub(super) fn kind(&self) -> &'static str {
        match self.content {
            Content::Text(_) => "string",
            Content::Date(_) => "datetime",
            Content::Integer(_) => "integer",
            Content::Flag(_) => "boolean",
            Content::List(_) => "array",
            Content::Table(_) => "table",
            Content::Other(kind) => kind,
        }
    }
}

fn toml_table(table: &DeTable<'_>) -> Content {
    let mut fields: Vec<_> = table.iter().map(|(key, value)| (key.get_ref().to_string(), toml_value(value))).collect();
    fields.sort_by_key(|(_, field)| field.at);
    Content::Table(fields)
}

fn toml_value(value: &Spanned<DeValue<'_>>) -> Tree {
    let content = match value.get_ref() {
        DeValue::String(text) => Content::Text(text.to_string()),
        DeValue::Datetime(written) => Content::Date(written.to_string()),
        DeValue::Integer(digits) => {
            let number = i64::from_str_radix(digits.as_str(), digits.radix()).ok();
            Content::Integer(number.filter(|number| (-MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER).contains(number)))
        }
        DeValue::Float(_) => Content::Other("float"),
        DeValue::Boolean(truth) => Content::Flag(*truth),
        DeValue::Array(items) => Content::List(items.iter().map(toml_value).collect()),
        DeValue::Table(table) => toml_table(table),
    };
    Tree { content, at: value.span().start, given_as: None }
}
