//! Python values as JSON values. What JSON cannot hold exactly is refused, never coerced.

use parley_protocol_core::Error;
use parley_protocol_core::json::{MAX_BYTES, MAX_DEPTH, Number, Object, Text, Value};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::{Fault, Result};

/// The compact JSON of `object`.
#[pyfunction]
pub(crate) fn dumps(object: &Bound<'_, PyAny>) -> Result<String> {
    Ok(to_value(object)?.to_compact())
}

pub(crate) fn to_value(object: &Bound<'_, PyAny>) -> Result<Value> {
    Reader { bytes_left: MAX_BYTES }.read(object, 0)
}

/// Reads one argument, and names it in any error.
pub(crate) fn argument<T>(
    name: &str,
    object: &Bound<'_, PyAny>,
    read: impl FnOnce(&Value) -> parley_protocol_core::Result<T>,
) -> Result<T> {
    to_value(object).and_then(|value| Ok(read(&value)?)).map_err(|fault| fault.inside(|error| error.at(name)))
}

/// A value of a built-in type that stands for `object`, if there is one.
pub(crate) fn simplify<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    static SIMPLIFY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    SIMPLIFY.import(object.py(), "parley._json", "simplify")?.call1((object,))
}

struct Reader {
    /// A few lists that share each other can stand for terabytes, so the size is counted as it is read.
    bytes_left: usize,
}

impl Reader {
    fn read(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> Result<Value> {
        if let Some(value) = self.read_builtin(object, depth)? {
            return Ok(value);
        }
        match self.read_builtin(&simplify(object)?, depth)? {
            Some(value) => Ok(value),
            None => Err(refuse(format_args!("a {} has no JSON form", object.get_type().name()?))),
        }
    }

    fn read_builtin(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> Result<Option<Value>> {
        self.spend(2)?;
        Ok(Some(if object.is_none() {
            Value::Null
        } else if let Ok(text) = object.cast::<PyString>() {
            self.read_text(text)?.into()
        } else if let Ok(truth) = object.cast::<PyBool>() {
            truth.is_true().into()
        } else if object.is_instance_of::<PyInt>() {
            let exact = object.extract::<i64>().map(Value::from).or_else(|_| object.extract::<u64>().map(Value::from));
            exact.map_err(|_| refuse("the integer does not fit in 64 bits"))?
        } else if let Ok(entries) = object.cast::<PyDict>() {
            self.read_entries(entries, deeper(depth)?)?.into()
        } else if let Ok(items) = object.cast::<PyList>() {
            self.read_items(items.iter(), deeper(depth)?)?
        } else if let Ok(items) = object.cast::<PyTuple>() {
            self.read_items(items.iter(), deeper(depth)?)?
        } else if let Ok(double) = object.cast::<PyFloat>() {
            Number::from_f64(double.value()).ok_or_else(|| refuse("NaN and infinity have no JSON form"))?.into()
        } else {
            return Ok(None);
        }))
    }

    fn read_text(&mut self, text: &Bound<'_, PyString>) -> Result<Text> {
        let text = text.to_str().map_err(|_| refuse("the string has a lone surrogate"))?;
        self.spend(text.len())?;
        Ok(text.into())
    }

    fn read_items<'py>(&mut self, items: impl Iterator<Item = Bound<'py, PyAny>>, depth: usize) -> Result<Value> {
        let read = |(index, item)| self.read(&item, depth).map_err(|fault| fault.inside(|error| error.at_index(index)));
        items.enumerate().map(read).collect()
    }

    fn read_entries(&mut self, dict: &Bound<'_, PyDict>, depth: usize) -> Result<Object> {
        let mut entries = Vec::with_capacity(dict.len());
        // Reading a value can run Python code, during which another thread may change the dict.
        for (key, value) in dict.iter().collect::<Vec<_>>() {
            let key = self.read_text(key.cast().map_err(|_| refuse("a key is not a string"))?)?;
            let value = self.read(&value, depth).map_err(|fault| fault.inside(|error| error.at(&key)))?;
            entries.push((key, value));
        }
        Ok(entries.into_iter().collect())
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        let too_large = || refuse(format_args!("the JSON would be over {} MiB", MAX_BYTES >> 20));
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }
}

fn deeper(depth: usize) -> Result<usize> {
    if depth == MAX_DEPTH {
        return Err(refuse(format_args!("lists and dicts nest more than {MAX_DEPTH} deep, or hold themselves")));
    }
    Ok(depth + 1)
}

fn refuse(problem: impl std::fmt::Display) -> Fault {
    Error::new(problem).into()
}
