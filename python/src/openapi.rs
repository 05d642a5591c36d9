//! The OpenAPI mapping.

use std::sync::{Mutex, MutexGuard, PoisonError};

use parley_protocol_openapi::Session;
use pyo3::prelude::*;

use crate::convert::to_value;
use crate::{Result, fork};

#[pyclass(frozen, module = "parley._native")]
pub(crate) struct OpenApi(Mutex<Session>);

#[pymethods]
impl OpenApi {
    #[new]
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn call(&self, py: Python<'_>, op: &str, input: &Bound<'_, PyAny>, body: &[u8]) -> Result<String> {
        let input = to_value(input)?.to_compact();
        Ok(fork::detach(py, || self.session().call(op, &input, body.into())))
    }

    fn fork(&self) -> Self {
        Self(self.session().fork().into())
    }
}

impl OpenApi {
    fn session(&self) -> MutexGuard<'_, Session> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
