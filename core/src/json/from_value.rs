//! Reading a [`Value`] into a Rust type, with errors that name the field.

use core::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Unexpected, Visitor, value::BorrowedStrDeserializer};

use super::{Object, Value, number::Form};
use crate::error::{Error, Excerpt, Result};

/// Reads `value` as a `T`. A struct comes only from an object, in which a field that is null counts as absent.
///
/// ```
/// use parley_protocol_core::{Money, json};
///
/// let error = json::from_value::<Vec<Money>>(&json::parse(r#"[{"amount": "12"}]"#)?).unwrap_err();
/// assert_eq!(error.to_string(), "[0].amount: expected an integer, found a string");
/// # Ok::<(), parley_protocol_core::Error>(())
/// ```
pub fn from_value<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T> {
    T::deserialize(Reader(value))
}

/// Reads one field of `object`. An absent field reads as null.
pub(crate) fn field<'a, T: Deserialize<'a>>(object: &'a Object, name: &str) -> Result<T> {
    from_value(object.get(name).unwrap_or(&Value::Null)).map_err(|error| error.at(name))
}

struct Reader<'a>(&'a Value);

impl Reader<'_> {
    fn mismatch(&self, expected: &str) -> Error {
        Error::new(format_args!("expected {expected}, found {}", self.0.kind()))
    }
}

macro_rules! only_from {
    ($expected:literal, $pattern:pat => $($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
            if matches!(self.0, $pattern) { self.deserialize_any(visitor) } else { Err(self.mismatch($expected)) }
        }
    )*};
}

impl<'a> de::Deserializer<'a> for Reader<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(truth) => visitor.visit_bool(*truth),
            Value::Number(number) => match number.0 {
                Form::Signed(integer) => visitor.visit_i64(integer),
                Form::Unsigned(integer) => visitor.visit_u64(integer),
                Form::Double(double) => visitor.visit_f64(double),
            },
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Array(items) => visitor.visit_seq(Items(items.iter().enumerate())),
            Value::Object(object) => visitor.visit_map(Entries { rest: object.iter(), current: ("", &Value::Null) }),
        }
    }

    only_from!("true or false", Value::Bool(_) => deserialize_bool);
    only_from!("a string", Value::String(_) => deserialize_str deserialize_string deserialize_char);
    only_from!("a number", Value::Number(_) => deserialize_f32 deserialize_f64);
    only_from!("an integer", Value::Number(_) => deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    only_from!("an integer", Value::Number(_) => deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let items = self.0.as_array().ok_or_else(|| self.mismatch("an array"))?;
        visitor.visit_seq(Items(items.iter().enumerate()))
    }

    fn deserialize_tuple<V: Visitor<'a>>(self, len: usize, visitor: V) -> Result<V::Value> {
        match self.0 {
            Value::Array(items) if items.len() != len => Err(Error::new(format_args!("expected {len} items"))),
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'a>>(self, _: &str, len: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'a>>(self, _: &str, fields: &[&str], visitor: V) -> Result<V::Value> {
        let object = self.0.as_object().ok_or_else(|| self.mismatch("an object"))?;
        let rest = object.iter().filter(|(key, value)| !(value.is_null() && fields.contains(key)));
        visitor.visit_map(Entries { rest, current: ("", &Value::Null) })
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        let sole_entry = self.0.as_object().filter(|object| object.len() == 1).and_then(|object| object.iter().next());
        match (self.0, sole_entry) {
            (Value::String(name), _) => visitor.visit_enum(BorrowedStrDeserializer::new(name)),
            (_, Some((name, content))) => visitor.visit_enum(Variant { name, content }),
            _ => Err(self.mismatch("a name")),
        }
    }

    serde::forward_to_deserialize_any! { <V: Visitor<'a>> bytes byte_buf unit unit_struct identifier ignored_any }
}

struct Items<'a>(core::iter::Enumerate<core::slice::Iter<'a, Value>>);

impl<'a> de::SeqAccess<'a> for Items<'a> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let read = |(index, item)| seed.deserialize(Reader(item)).map_err(|error| error.at_index(index));
        self.0.next().map(read).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

struct Entries<'a, I> {
    rest: I,
    current: (&'a str, &'a Value),
}

impl<'a, I: Iterator<Item = (&'a str, &'a Value)>> de::MapAccess<'a> for Entries<'a, I> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(entry) = self.rest.next() else { return Ok(None) };
        self.current = entry;
        seed.deserialize(BorrowedStrDeserializer::new(entry.0)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        let (key, value) = self.current;
        seed.deserialize(Reader(value)).map_err(|error| error.at(key))
    }
}

/// An enum variant with content, written as `{name: content}`.
struct Variant<'a> {
    name: &'a str,
    content: &'a Value,
}

impl<'a> de::EnumAccess<'a> for Variant<'a> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(BorrowedStrDeserializer::<Error>::new(self.name))?, self))
    }
}

impl<'a> de::VariantAccess<'a> for Variant<'a> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Err(Error::new("expected a string, found an object"))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(Reader(self.content)).map_err(|error| error.at(self.name))
    }

    fn tuple_variant<V: Visitor<'a>>(self, len: usize, visitor: V) -> Result<V::Value> {
        de::Deserializer::deserialize_tuple(Reader(self.content), len, visitor).map_err(|error| error.at(self.name))
    }

    fn struct_variant<V: Visitor<'a>>(self, fields: &'static [&'static str], visitor: V) -> Result<V::Value> {
        let content = Reader(self.content);
        de::Deserializer::deserialize_struct(content, "", fields, visitor).map_err(|error| error.at(self.name))
    }
}

/// The wording is ours, so that it does not change with the version of serde.
impl de::Error for Error {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Self::new(problem)
    }

    fn invalid_type(found: Unexpected<'_>, _: &dyn de::Expected) -> Self {
        match found {
            Unexpected::Float(_) => Self::new("expected an integer within ±(2^53 − 1)"),
            _ => Self::new("has the wrong type"),
        }
    }

    fn invalid_value(_: Unexpected<'_>, _: &dyn de::Expected) -> Self {
        Self::new("is out of range")
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new("is required").at(field)
    }

    fn unknown_field(field: &str, known: &'static [&'static str]) -> Self {
        Self::new(format_args!("is not a known field; the fields are {}", known.join(", "))).at(field)
    }

    fn unknown_variant(variant: &str, known: &'static [&'static str]) -> Self {
        Self::new(format_args!("\"{}\" is not one of {}", Excerpt(variant), known.join(", ")))
    }
}
