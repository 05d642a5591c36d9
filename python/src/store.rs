//! The memory store, and the statements that the other stores run.

use parley_protocol_core::Error;
use parley_protocol_core::json::{self, from_value};
use parley_protocol_machines::store;
use pyo3::prelude::*;

use crate::Result;
use crate::convert::to_value;

#[pyfunction]
pub(crate) fn sql(op: &str, json: &str) -> String {
    parley_protocol_sql::call(op, json)
}

#[pyclass(module = "parley._native")]
pub(crate) struct Memory(store::Memory);

#[pymethods]
impl Memory {
    #[new]
    fn new() -> Self {
        Self(store::Memory::default())
    }

    fn read(&self, read: &Bound<'_, PyAny>) -> Result<String> {
        Ok(json::to_value(&self.0.read(&from_value(&to_value(read)?)?))?.to_compact())
    }

    fn apply(&mut self, batch: &Bound<'_, PyAny>) -> Result<bool> {
        Ok(self.0.apply(&from_value(&to_value(batch)?)?).map_err(Error::new)?)
    }
}
