//! A preset's choice of the fields that a model sees: `number, author=user.login, labels[].name, items{id, title}`.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Error, Result};
use serde::Deserialize;

use crate::request::plain;
use crate::text::excerpt;

const MAX_DEPTH: usize = 8;

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Projection(Vec<Field>);

#[derive(Clone)]
struct Field {
    name: String,
    /// Keys. One that ends in `[]` holds a list, whose items' values are joined.
    path: Vec<String>,
    is_base64: bool,
    inner: Option<Projection>,
}

impl TryFrom<String> for Projection {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        match Self::parse(&text, 0)? {
            (projection, "") => Ok(projection),
            (_, rest) => Err(Error::new(format_args!("expected a comma before \"{}\"", excerpt(rest)))),
        }
    }
}

impl Projection {
    /// Reads a list of fields, and gives what follows it.
    fn parse(mut text: &str, depth: usize) -> Result<(Self, &str)> {
        let mut fields = Vec::new();
        loop {
            let (head, mut rest) = text.split_at(text.find([',', '{', '}']).unwrap_or(text.len()));
            let mut field = Field::parse(head.trim())?;
            if let Some(inside) = rest.strip_prefix('{').filter(|_| depth < MAX_DEPTH) {
                let (inner, after) = Self::parse(inside, depth + 1)?;
                field.inner = Some(inner);
                rest = after.strip_prefix('}').ok_or_else(|| Error::new("a `{` has no `}`"))?.trim_start();
            }
            if fields.iter().any(|earlier: &Field| earlier.name == field.name) {
                return Err(Error::new(format_args!(
                    "two fields are named \"{}\"; rename one with `=`",
                    excerpt(&field.name)
                )));
            }
            fields.push(field);
            match rest.strip_prefix(',') {
                Some(next) => text = next,
                None => return Ok((Self(fields), rest)),
            }
        }
    }

    /// Of an object, the fields that it has. Of a list, a table: each item has the fields that any item has.
    pub(crate) fn apply(&self, value: &Value) -> Value {
        match value {
            Value::Object(_) => {
                self.0.iter().filter_map(|field| Some((&*field.name, field.of(value)?))).collect::<Object>().into()
            }
            Value::Array(items) => {
                let columns: Vec<_> =
                    self.0.iter().filter(|field| items.iter().any(|item| field.of(item).is_some())).collect();
                let cells = |item| columns.iter().map(move |field| (&*field.name, field.of(item).unwrap_or_default()));
                items
                    .iter()
                    .map(|item| if item.is_scalar() { item.clone() } else { cells(item).collect::<Object>().into() })
                    .collect()
            }
            _ => value.clone(),
        }
    }
}

impl Field {
    fn parse(text: &str) -> Result<Self> {
        let (name, source) = text.split_once('=').map_or((None, text), |(name, source)| (Some(name.trim()), source));
        let (source, filter) =
            source.split_once('|').map_or((source, None), |(source, filter)| (source, Some(filter.trim())));
        let path: Vec<String> = source.trim().split('.').map(Into::into).collect();
        let is_key = |key: &String| !key.is_empty() && !key.trim_end_matches("[]").contains([' ', '[', ']', '=']);
        if !path.iter().all(is_key) || name == Some("") || filter.is_some_and(|filter| filter != "base64") {
            let forms = "title, author=user.login, labels[].name, content|base64 or items{id, title}";
            return Err(Error::new(format_args!("\"{}\" is not a field like {forms}", excerpt(text))));
        }
        let name = name.or(source.trim().split("[]").next()).unwrap_or_default().into();
        Ok(Self { name, path, is_base64: filter.is_some(), inner: None })
    }

    fn of(&self, value: &Value) -> Option<Value> {
        let found = find(value, &self.path)?;
        Some(match (&self.inner, found.as_str()) {
            (Some(inner), _) => inner.apply(&found),
            (None, Some(text)) if self.is_base64 => decoded(text).map_or(found, Value::from),
            _ => found,
        })
    }
}

fn find(value: &Value, path: &[String]) -> Option<Value> {
    let Some((key, rest)) = path.split_first().filter(|_| !value.is_null()) else { return Some(value.clone()) };
    let Some(key) = key.strip_suffix("[]") else { return find(value.get(key)?, rest) };
    // An item may be the value itself: GitHub's labels are objects or plain names.
    let of_item = |item: &Value| if item.is_scalar() { Some(item.clone()) } else { find(item, rest) };
    Some(
        value
            .get(key)?
            .as_array()?
            .iter()
            .filter_map(of_item)
            .map(|found| if plain(&found).contains(',') { found.to_compact() } else { plain(&found) })
            .collect::<Vec<_>>()
            .join(", ")
            .into(),
    )
}

fn decoded(base64: &str) -> Option<String> {
    let bytes = STANDARD.decode(base64.split_ascii_whitespace().collect::<String>()).ok()?;
    Some(
        String::from_utf8(bytes)
            .unwrap_or_else(|error| format!("({} bytes that are not text)", error.as_bytes().len())),
    )
}
