//! The types of parameters: what fits each, and what was probably meant by a value that does not.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::Date;
use parley_protocol_core::Error;
use parley_protocol_core::json::{self, Value};

use super::nearest::nearest;
use super::params::Params;

#[derive(Debug)]
pub(super) enum Shape {
    Scalar(Scalar),
    Any,
    List(Box<Shape>),
    Object(Params),
}

#[derive(Debug)]
pub(super) enum Scalar {
    String,
    Int,
    Number,
    Bool,
    Date,
    DateTime,
    OneOf(Vec<String>),
}

impl Shape {
    pub(super) fn declared(declaration: &Value) -> Result<Self, Error> {
        match (declaration, declaration.as_array()) {
            (Value::String(text), _) => Self::named(text.split(" — ").next().unwrap_or_default().trim()),
            (Value::Object(fields), _) => Params::declared(fields).map(Self::Object),
            (_, Some([element])) => Self::declared(element).map(|element| Self::List(element.into())),
            _ => Err(Error::new("expected a type, an object of types or a list of one type")),
        }
    }

    fn named(name: &str) -> Result<Self, Error> {
        if let Some(element) = name.strip_suffix("[]").filter(|element| !element.ends_with("[]")) {
            return Self::named(element).map(|element| Self::List(element.into()));
        }
        Ok(Self::Scalar(match name {
            "any" => return Ok(Self::Any),
            "string" => Scalar::String,
            "int" => Scalar::Int,
            "number" => Scalar::Number,
            "bool" => Scalar::Bool,
            "date" => Scalar::Date,
            "datetime" => Scalar::DateTime,
            _ if name.contains('|') => {
                Scalar::OneOf(name.split('|').map(str::trim).filter(|word| !word.is_empty()).map(Into::into).collect())
            }
            _ => {
                return Err(Error::new(format_args!(
                    "{name:?} is not string, int, number, bool, date, datetime, any or a|b|c; a description follows \" — \""
                )));
            }
        }))
    }
}

impl Scalar {
    pub(super) fn fits(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::String, Value::String(_)) | (Self::Number, Value::Number(_)) | (Self::Bool, Value::Bool(_)) => true,
            (Self::Int, Value::Number(number)) => number.is_whole(),
            (Self::Date, Value::String(text)) => {
                starts_like(text, "0000-00-00") && text.len() == 10 && text.parse::<Date>().is_ok()
            }
            // The parser also takes zone names and commas, which a handler's own parser may not.
            (Self::DateTime, Value::String(text)) => {
                starts_like(text, "0000-00-00T00:00") && !text.contains(['[', ',']) && text.parse::<Timestamp>().is_ok()
            }
            (Self::OneOf(words), Value::String(text)) => words.iter().any(|word| word == text.as_str()),
            _ => false,
        }
    }

    /// The value that was probably meant.
    pub(super) fn repair(&self, value: &Value) -> Option<Value> {
        let guess = match (self, value) {
            (Self::OneOf(words), Value::String(text)) => nearest(text, words.iter().map(String::as_str))?.into(),
            (Self::String | Self::OneOf(_), Value::Number(_) | Value::Bool(_)) => value.to_compact().into(),
            (Self::Int | Self::Number | Self::Bool, Value::String(text)) => {
                json::parse_exact(&text.to_lowercase()).ok()?
            }
            (Self::Date, Value::String(text)) if Self::DateTime.fits(value) => text.get(..10)?.into(),
            (Self::DateTime, Value::String(text)) => text.replacen(' ', "T", 1).into(),
            _ => return None,
        };
        self.fits(&guess).then_some(guess)
    }
}

/// Whether `text` starts as `pattern` does, in which `0` stands for any digit.
fn starts_like(text: &str, pattern: &str) -> bool {
    let matches = |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
    text.len() >= pattern.len() && text.bytes().zip(pattern.bytes()).all(matches)
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any => "any value",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
            Self::Scalar(Scalar::String) => "a string",
            Self::Scalar(Scalar::Int) => "an integer",
            Self::Scalar(Scalar::Number) => "a number",
            Self::Scalar(Scalar::Bool) => "true or false",
            Self::Scalar(Scalar::Date) => "a date like 2026-09-24",
            Self::Scalar(Scalar::DateTime) => "a time like 2026-09-24T14:30Z",
            Self::Scalar(Scalar::OneOf(words)) => return write!(f, "one of {}", words.join("|")),
        })
    }
}
