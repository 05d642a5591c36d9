//! Writing a Rust type as a [`Value`].

use alloc::{string::ToString, vec::Vec};
use core::fmt;

use serde::ser::{self, Serialize};

use super::{Number, Object, Text, Value};
use crate::error::{Error, Result};

/// The JSON of `source`, with a struct's fields in the order of their declaration. NaN and infinity are errors.
pub fn to_value<T: Serialize + ?Sized>(source: &T) -> Result<Value> {
    source.serialize(Writer)
}

struct Writer;

macro_rules! widen {
    ($wide:ty: $($method:ident($narrow:ty))*) => {$(
        fn $method(self, scalar: $narrow) -> Result<Value> {
            Ok(<$wide>::from(scalar).into())
        }
    )*};
}

impl ser::Serializer for Writer {
    type Ok = Value;
    type Error = Error;
    type SerializeSeq = Items;
    type SerializeTuple = Items;
    type SerializeTupleStruct = Items;
    type SerializeTupleVariant = Items;
    type SerializeMap = Entries;
    type SerializeStruct = Entries;
    type SerializeStructVariant = Entries;

    widen!(Value: serialize_bool(bool) serialize_str(&str));
    widen!(i64: serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64));
    widen!(u64: serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64));

    fn serialize_f32(self, single: f32) -> Result<Value> {
        // By way of its digits, so that 0.1 does not become 0.10000000149011612.
        self.serialize_f64(ryu_js::Buffer::new().format(single).parse().map_err(Error::new)?)
    }

    fn serialize_f64(self, double: f64) -> Result<Value> {
        Number::from_f64(double).map(Value::Number).ok_or_else(|| Error::new("JSON has no NaN or infinity"))
    }

    fn serialize_char(self, character: char) -> Result<Value> {
        Ok(character.to_string().into())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Value> {
        to_value(bytes)
    }

    fn serialize_none(self) -> Result<Value> {
        Ok(Value::Null)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, content: &T) -> Result<Value> {
        to_value(content)
    }

    fn serialize_unit(self) -> Result<Value> {
        Ok(Value::Null)
    }

    fn serialize_unit_struct(self, _: &str) -> Result<Value> {
        Ok(Value::Null)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<Value> {
        Ok(variant.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, content: &T) -> Result<Value> {
        to_value(content)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &str,
        content: &T,
    ) -> Result<Value> {
        Ok(tagged(Some(name), to_value(content)?))
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Items> {
        Ok(Items { variant: None, items: Vec::with_capacity(len.unwrap_or(0)) })
    }

    fn serialize_tuple(self, len: usize) -> Result<Items> {
        self.serialize_seq(Some(len))
    }

    fn serialize_tuple_struct(self, _: &str, len: usize) -> Result<Items> {
        self.serialize_seq(Some(len))
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &'static str, len: usize) -> Result<Items> {
        Ok(Items { variant: Some(variant), ..self.serialize_seq(Some(len))? })
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Entries> {
        Ok(Entries { variant: None, key: Text::default(), entries: Vec::with_capacity(len.unwrap_or(0)) })
    }

    fn serialize_struct(self, _: &str, len: usize) -> Result<Entries> {
        self.serialize_map(Some(len))
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &'static str, len: usize) -> Result<Entries> {
        Ok(Entries { variant: Some(variant), ..self.serialize_map(Some(len))? })
    }
}

fn tagged(variant: Option<&str>, content: Value) -> Value {
    match variant {
        Some(name) => Object::new().with(name, content).into(),
        None => content,
    }
}

struct Items {
    variant: Option<&'static str>,
    items: Vec<Value>,
}

macro_rules! items_are {
    ($($role:ident::$method:ident)*) => {$(
        impl ser::$role for Items {
            type Ok = Value;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<()> {
                self.items.push(to_value(item).map_err(|error| error.at_index(self.items.len()))?);
                Ok(())
            }

            fn end(self) -> Result<Value> {
                Ok(tagged(self.variant, Value::Array(self.items)))
            }
        }
    )*};
}

items_are!(SerializeSeq::serialize_element SerializeTuple::serialize_element);
items_are!(SerializeTupleStruct::serialize_field SerializeTupleVariant::serialize_field);

struct Entries {
    variant: Option<&'static str>,
    key: Text,
    entries: Vec<(Text, Value)>,
}

impl ser::SerializeMap for Entries {
    type Ok = Value;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.key = match to_value(key)? {
            Value::String(text) => text,
            Value::Number(number) => number.with_text(|text| text.into()),
            other => return Err(Error::new(format_args!("a key must be a string, not {}", other.kind()))),
        };
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let value = to_value(value).map_err(|error| error.at(&self.key))?;
        self.entries.push((core::mem::take(&mut self.key), value));
        Ok(())
    }

    fn end(self) -> Result<Value> {
        Ok(tagged(self.variant, Object::from_entries(self.entries).0.into()))
    }
}

macro_rules! entries_are {
    ($($role:ident)*) => {$(
        impl ser::$role for Entries {
            type Ok = Value;
            type Error = Error;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &'static str, value: &T) -> Result<()> {
                self.key = key.into();
                ser::SerializeMap::serialize_value(self, value)
            }

            fn end(self) -> Result<Value> {
                ser::SerializeMap::end(self)
            }
        }
    )*};
}

entries_are!(SerializeStruct SerializeStructVariant);

impl ser::Error for Error {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Self::new(problem)
    }
}
