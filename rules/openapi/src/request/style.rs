//! How a value is spelled in a path, a query, a header or a form: OpenAPI's styles, which follow RFC 6570.

use parley_protocol_core::json::Value;
use parley_protocol_core::{Error, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// For `allowReserved`. What could end the value or start another (`&`, `#`, `;`, `=`), or mean a space, is still encoded.
const ALL_BUT_RESERVED: &AsciiSet = &ALL_BUT_UNRESERVED
    .remove(b':')
    .remove(b'/')
    .remove(b'?')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',');

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

impl Place {
    pub(crate) fn beside_path(word: &str) -> Option<Self> {
        [Self::Query, Self::Header, Self::Cookie].into_iter().find(|place| place.word() == word)
    }

    /// Servers that pass headers on as CGI variables cannot tell `_` from `-`.
    pub(crate) fn is_same_name(self, one: &str, other: &str) -> bool {
        one == other || self == Self::Header && one.replace('_', "-").eq_ignore_ascii_case(&other.replace('_', "-"))
    }

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// `simple` and `form`, and their kin with another delimiter.
    Delimited(char),
    Label,
    Matrix,
    DeepObject,
    Json,
}

#[derive(Clone, Copy)]
pub(crate) struct Style {
    kind: Kind,
    explode: bool,
    keeps_reserved: bool,
}

impl Style {
    pub(crate) fn default_in(place: Place) -> Self {
        Self {
            kind: Kind::Delimited(','),
            explode: matches!(place, Place::Query | Place::Cookie),
            keeps_reserved: false,
        }
    }

    pub(crate) fn json() -> Self {
        Self { kind: Kind::Json, explode: false, keeps_reserved: false }
    }

    pub(crate) fn named(name: Option<&str>, explode: Option<bool>, keeps_reserved: bool, place: Place) -> Result<Self> {
        let kind = match (name, place) {
            (None | Some("form" | "simple" | "cookie"), _) => Kind::Delimited(','),
            (Some("spaceDelimited"), _) => Kind::Delimited(' '),
            (Some("pipeDelimited"), _) => Kind::Delimited('|'),
            (Some("label"), Place::Path) => Kind::Label,
            (Some("matrix"), Place::Path) => Kind::Matrix,
            (Some("deepObject"), Place::Query) => Kind::DeepObject,
            _ => return Err(Error::new(format_args!("there is no such style in a {}", place.word())).at("style")),
        };
        let explode =
            explode.unwrap_or(matches!(name, None | Some("form" | "cookie")) && Self::default_in(place).explode);
        Ok(Self { kind, explode, keeps_reserved: keeps_reserved && place == Place::Query })
    }

    pub(crate) fn swagger(collection_format: &str, place: Place) -> Result<Self> {
        let delimiter = match collection_format {
            "multi" => return Ok(Self::default_in(place)),
            "csv" => ',',
            "ssv" => ' ',
            "tsv" => '\t',
            "pipes" => '|',
            _ => return Err(Error::new("expected csv, ssv, tsv, pipes or multi").at("collectionFormat")),
        };
        Ok(Self { kind: Kind::Delimited(delimiter), explode: false, keeps_reserved: false })
    }

    /// Encoded names and values, for a query, a form or a cookie.
    pub(super) fn pairs(self, name: &str, value: &Value) -> Result<Vec<(String, String)>> {
        let set = if self.keeps_reserved { ALL_BUT_RESERVED } else { ALL_BUT_UNRESERVED };
        let escape = |text: &str| utf8_percent_encode(text, set).to_string();
        let pair = |name: &str, value: &Value| (encode(name), escape(&plain(value)));
        Ok(match (self.kind, value) {
            (Kind::Json, _) => vec![(encode(name), escape(&value.to_compact()))],
            (Kind::DeepObject, _) => leaves(name.into(), value)?.iter().map(|(name, leaf)| pair(name, leaf)).collect(),
            (_, Value::Array(items)) if self.explode || items.is_empty() => {
                items.iter().map(|item| pair(name, item)).collect()
            }
            (_, Value::Object(fields)) if self.explode => {
                let given = fields.iter().filter(|(_, field)| !field.is_null());
                given.flat_map(|(name, field)| each(field).iter().map(move |item| pair(name, item))).collect()
            }
            _ => vec![(encode(name), self.joined(value, escape)?)],
        })
    }

    /// The names and values of a `deepObject`.
    pub(super) fn leaves<'v>(self, name: &str, value: &'v Value) -> Option<Result<Vec<(String, &'v Value)>>> {
        (self.kind == Kind::DeepObject).then(|| leaves(name.into(), value))
    }

    /// The encoded text that takes a variable's place in a path.
    pub(super) fn in_path(self, name: &str, value: &Value) -> Result<String> {
        Ok(match (self.kind, self.explode) {
            (Kind::Label, true) => format!(".{}", self.pieces(value, encode).join(".")),
            (Kind::Label, false) => format!(".{}", self.joined(value, encode)?),
            (Kind::Matrix, _) => {
                self.pairs(name, value)?.iter().map(|(name, text)| format!(";{name}={text}")).collect()
            }
            _ => self.joined(value, encode)?,
        })
    }

    pub(super) fn in_header(self, value: &Value) -> Result<String> {
        self.joined(value, str::to_owned)
    }

    fn joined(self, value: &Value, escape: impl Fn(&str) -> String) -> Result<String> {
        let pieces = self.pieces(value, &escape);
        let delimiter = match self.kind {
            Kind::Json => return Ok(escape(&value.to_compact())),
            Kind::Delimited(delimiter @ (' ' | '\t' | '|')) => escape(&delimiter.to_string()),
            _ => return Ok(pieces.join(",")),
        };
        if !value.is_scalar() && pieces.iter().any(|piece| piece.contains(&delimiter)) {
            return Err(Error::new("an item holds the character that separates the items"));
        }
        Ok(pieces.join(&delimiter))
    }

    fn pieces(self, value: &Value, escape: impl Fn(&str) -> String) -> Vec<String> {
        let text = |value: &Value| escape(&plain(value));
        match value {
            Value::Object(fields) if self.explode => {
                fields.iter().map(|(name, field)| format!("{}={}", escape(name), text(field))).collect()
            }
            Value::Object(fields) => fields.iter().flat_map(|(name, field)| [escape(name), text(field)]).collect(),
            _ => each(value).iter().map(text).collect(),
        }
    }
}

/// Each scalar inside `value`, named like `filter[tags][0]`.
fn leaves(name: String, value: &Value) -> Result<Vec<(String, &Value)>> {
    // Every leaf repeats the keys above it.
    const MAX_NAME_BYTES: usize = 512;
    let inner: Result<Vec<_>> = match value {
        _ if name.len() > MAX_NAME_BYTES => return Err(Error::new("its keys are too long for a query or a form")),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| leaves(format!("{name}[{index}]"), item)).collect()
        }
        Value::Object(fields) => fields.iter().map(|(key, field)| leaves(format!("{name}[{key}]"), field)).collect(),
        _ => return Ok(vec![(name, value)]),
    };
    Ok(inner?.into_iter().flatten().collect())
}

/// A list's items, or the value alone.
pub(super) fn each(value: &Value) -> &[Value] {
    value.as_array().unwrap_or(std::slice::from_ref(value))
}

/// A string as it is, null as nothing, and anything else as JSON.
pub(crate) fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.to_string(),
        _ => value.to_compact(),
    }
}

pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, ALL_BUT_UNRESERVED).to_string()
}
