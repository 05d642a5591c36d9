//! Python values read straight into a Rust type, which is quicker than by way of JSON values.
//!
//! What it reads, it reads as [`crate::convert`] and `json::from_value` would. It words no errors: on anything wrong or
//! rare it gives up, and they judge.

use std::cell::Cell;
use std::{fmt, vec};

use parley_protocol_core::json::MAX_BYTES;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use crate::convert;

/// Well within JSON's limit, so that the limit itself is judged in one place.
const MAX_DEPTH: usize = 32;

/// Reads a struct from its `fields`. `None` if it gives up. An error is one that the caller's own objects raised.
pub(crate) fn read<'py, T: DeserializeOwned>(
    fields: impl Iterator<Item = (&'static str, Bound<'py, PyAny>)>,
) -> PyResult<Option<T>> {
    let bytes_left = &Cell::new(MAX_BYTES / 2);
    let given = fields.filter(|(_, object)| !object.is_none());
    let given = given.map(|(name, object)| (name, Reader { object, depth: 1, bytes_left }));
    match T::deserialize(MapDeserializer::new(given)) {
        Ok(read) => Ok(Some(read)),
        Err(Stop(raised)) => raised.map_or(Ok(None), |raised| Err(*raised)),
    }
}

#[derive(Debug)]
struct Stop(Option<Box<PyErr>>);

const GIVE_UP: Stop = Stop(None);

type Result<T> = std::result::Result<T, Stop>;

struct Reader<'a, 'py> {
    object: Bound<'py, PyAny>,
    depth: usize,
    bytes_left: &'a Cell<usize>,
}

impl<'a, 'py> Reader<'a, 'py> {
    fn inner(&self, object: Bound<'py, PyAny>) -> Self {
        Self { object, depth: self.depth + 1, bytes_left: self.bytes_left }
    }

    fn spend(&self, bytes: usize) -> Result<()> {
        let left = self.bytes_left.get().checked_sub(bytes).filter(|_| self.depth < MAX_DEPTH);
        left.map(|left| self.bytes_left.set(left)).ok_or(GIVE_UP)
    }

    fn text<'t>(&self, text: &'t Bound<'_, PyAny>) -> Result<&'t str> {
        let text = text.cast::<PyString>().map_err(|_| GIVE_UP)?.to_str().map_err(|_| GIVE_UP)?;
        self.spend(text.len() + 2).map(|()| text)
    }

    /// `fields` are those of the struct that is wanted, if one is. A struct comes only from a dict.
    fn visit<'de, V: Visitor<'de>>(&self, fields: Option<&[&str]>, visitor: V) -> Result<V::Value> {
        self.spend(2)?;
        let object = &self.object;
        if object.is_instance_of::<PyString>() {
            visitor.visit_str(self.text(object)?)
        } else if let Ok(dict) = object.cast::<PyDict>() {
            visitor.visit_map(self.entries(dict, |key| Ok(fields.unwrap_or_default().contains(&self.text(key)?)))?)
        } else if object.is_none() {
            visitor.visit_unit()
        } else if let Ok(truth) = object.cast::<PyBool>() {
            visitor.visit_bool(truth.is_true())
        } else if object.is_instance_of::<PyInt>() {
            visitor.visit_i64(object.extract().map_err(|_| GIVE_UP)?)
        } else if let (Ok(items), None) = (object.cast::<PyList>(), fields) {
            visitor.visit_seq(SeqDeserializer::new(items.iter().map(|item| self.inner(item))))
        } else if let (Ok(items), None) = (object.cast::<PyTuple>(), fields) {
            visitor.visit_seq(SeqDeserializer::new(items.iter().map(|item| self.inner(item))))
        } else if let Some((_, attributes)) = record(object)? {
            self.inner(attributes.into_any()).visit(fields, visitor)
        } else if fields.is_none() && !object.is_instance_of::<PyFloat>() {
            // Such as a Grant.
            visitor.visit_str(self.text(&convert::simplify(object)?)?)
        } else {
            Err(GIVE_UP)
        }
    }

    /// A copy, because reading a value can run Python code, during which another thread may change the dict.
    fn entries(
        &self,
        dict: &Bound<'py, PyDict>,
        is_field: impl Fn(&Bound<'py, PyAny>) -> Result<bool>,
    ) -> Result<Entries<'_, 'a, 'py>> {
        let mut entries = Vec::with_capacity(dict.len());
        for (key, value) in dict {
            // A field that is None is absent.
            if !(value.is_none() && is_field(&key)?) {
                entries.push((key, value));
            }
        }
        Ok(Entries { owner: self, rest: entries.into_iter(), value: None })
    }
}

/// The name and the JSON of one of our own records. A subclass may have another.
fn record<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<(&'static str, Bound<'py, PyDict>)>> {
    static RECORDS: PyOnceLock<Vec<(String, Py<PyAny>)>> = PyOnceLock::new();
    let (py, kind) = (object.py(), object.get_type());
    let records = RECORDS.get_or_try_init(py, || py.import("parley._action")?.getattr("RECORDS")?.extract())?;
    let Some((name, _)) = records.iter().find(|(_, record)| record.is(&kind)) else { return Ok(None) };
    Ok(Some((name, object.getattr(intern!(py, "__dict__"))?.cast_into()?)))
}

impl<'de> de::Deserializer<'de> for Reader<'_, '_> {
    type Error = Stop;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.visit(None, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, name: &str, fields: &[&str], visitor: V) -> Result<V::Value> {
        match record(&self.object)? {
            Some((own, attributes)) if own == name => visitor.visit_map(self.entries(&attributes, |_| Ok(true))?),
            _ => self.visit(Some(fields), visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.visit(Some(&[]), visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.object.is_none() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_enum(StrDeserializer::new(self.text(&self.object)?))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct seq
        tuple tuple_struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Stop> for Reader<'_, '_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Entries<'r, 'a, 'py> {
    owner: &'r Reader<'a, 'py>,
    rest: vec::IntoIter<(Bound<'py, PyAny>, Bound<'py, PyAny>)>,
    value: Option<Bound<'py, PyAny>>,
}

impl<'de> de::MapAccess<'de> for Entries<'_, '_, '_> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some((key, value)) = self.rest.next() else { return Ok(None) };
        self.value = Some(value);
        seed.deserialize(StrDeserializer::new(self.owner.text(&key)?)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.owner.inner(self.value.take().ok_or(GIVE_UP)?))
    }
}

impl From<PyErr> for Stop {
    fn from(raised: PyErr) -> Self {
        Self(Some(raised.into()))
    }
}

impl de::Error for Stop {
    fn custom<T>(_: T) -> Self {
        GIVE_UP
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Stop {}
