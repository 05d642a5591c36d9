//! [`Value`] in serde's formats: as itself in JSON, and behind a [`Tag`] in postcard, which does not describe itself.

use alloc::vec::Vec;
use core::fmt;

use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{MAX_DEPTH, Number, Object, Text, Value, number::Form, too_deep};

#[derive(Serialize, Deserialize)]
enum Tag {
    Null,
    Bool,
    Signed,
    Unsigned,
    Double,
    String,
    Array,
    Object,
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        fn write<S: Serializer>(out: S, tag: Tag, content: impl Serialize) -> Result<S::Ok, S::Error> {
            if out.is_human_readable() {
                content.serialize(out)
            } else {
                out.serialize_newtype_variant("Value", tag as u32, "", &content)
            }
        }
        match self {
            Self::Null => write(out, Tag::Null, ()),
            Self::Bool(truth) => write(out, Tag::Bool, truth),
            Self::Number(Number(Form::Signed(integer))) => write(out, Tag::Signed, integer),
            Self::Number(Number(Form::Unsigned(integer))) => write(out, Tag::Unsigned, integer),
            Self::Number(Number(Form::Double(double))) => write(out, Tag::Double, double),
            Self::String(text) => write(out, Tag::String, text),
            Self::Array(items) => write(out, Tag::Array, items),
            Self::Object(object) => write(out, Tag::Object, object),
        }
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.iter())
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        AtDepth(0).deserialize(input)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match input.deserialize_map(AtDepth(0))? {
            Value::Object(object) => Ok(object),
            _ => Err(de::Error::custom("expected an object")),
        }
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match input.deserialize_str(AtDepth(0))? {
            Value::String(text) => Ok(text),
            _ => Err(de::Error::custom("expected a string")),
        }
    }
}

/// Reads a value that lies inside this many arrays and objects.
#[derive(Clone, Copy)]
struct AtDepth(usize);

impl AtDepth {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        if self.0 < MAX_DEPTH { Ok(Self(self.0 + 1)) } else { Err(E::custom(too_deep())) }
    }
}

impl<'de> DeserializeSeed<'de> for AtDepth {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        if input.is_human_readable() { input.deserialize_any(self) } else { input.deserialize_enum("Value", &[], self) }
    }
}

impl<'de> Visitor<'de> for AtDepth {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Value, E> {
        Ok(integer.into())
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Value, E> {
        Ok(integer.into())
    }

    /// Past 64 bits an integer is the nearest double, as it is in JSON text.
    fn visit_i128<E: de::Error>(self, integer: i128) -> Result<Value, E> {
        self.visit_f64(integer as f64)
    }

    fn visit_u128<E: de::Error>(self, integer: u128) -> Result<Value, E> {
        self.visit_f64(integer as f64)
    }

    fn visit_f64<E: de::Error>(self, double: f64) -> Result<Value, E> {
        super::to_value(&double).map_err(E::custom)
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let inside = self.deeper()?;
        let mut items = Vec::new();
        while let Some(item) = input.next_element_seed(inside)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let inside = self.deeper()?;
        let mut entries = Vec::new();
        while let Some(key) = input.next_key()? {
            entries.push((key, input.next_value_seed(inside)?));
        }
        match Object::from_entries(entries) {
            (object, None) => Ok(object.into()),
            (_, Some(_)) => Err(de::Error::custom("a key is repeated")),
        }
    }

    fn visit_enum<A: EnumAccess<'de>>(self, input: A) -> Result<Value, A::Error> {
        let (tag, content) = input.variant()?;
        content.newtype_variant_seed(Tagged(tag, self))
    }
}

struct Tagged(Tag, AtDepth);

impl<'de> DeserializeSeed<'de> for Tagged {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        let Self(tag, visitor) = self;
        match tag {
            Tag::Null => input.deserialize_unit(visitor),
            Tag::Bool => input.deserialize_bool(visitor),
            Tag::Signed => input.deserialize_i64(visitor),
            Tag::Unsigned => input.deserialize_u64(visitor),
            Tag::Double => input.deserialize_f64(visitor),
            Tag::String => input.deserialize_str(visitor),
            Tag::Array => input.deserialize_seq(visitor),
            Tag::Object => input.deserialize_map(visitor),
        }
    }
}
