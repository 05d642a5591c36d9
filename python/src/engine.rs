//! The engine. It works with the GIL released.

use parley_protocol_core::{self as core, Decision, Request, json};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict as _, PyTuple};

use crate::{Result, convert, direct, fork};

const FIELDS: [&str; 9] = ["now", "trust", "grants", "proof", "holder", "action", "usage", "standing", "statements"];

#[pyclass(frozen, module = "parley._native")]
pub(crate) struct Engine(core::Engine);

#[pymethods]
impl Engine {
    #[new]
    fn new(capacity: usize) -> Self {
        Self(core::Engine::with_capacity(capacity))
    }

    fn call(&self, py: Python<'_>, op: &[u8], json: &[u8]) -> String {
        fork::detach(py, || self.0.call(op, json))
    }

    /// Takes the values of [`FIELDS`].
    fn authorize(&self, request: &Bound<'_, PyTuple>) -> Result<Judgement> {
        let fields = || FIELDS.into_iter().zip(request);
        let read = match direct::read(fields())? {
            Some(read) => read,
            None => json::from_value(&convert::to_value(fields().into_py_dict(request.py())?.as_any())?)?,
        };
        let decide = || Decided::try_new(read, |request| self.0.authorize(request));
        Ok(Judgement(fork::detach(request.py(), decide)?))
    }
}

self_cell::self_cell!(
    struct Decided {
        owner: Request,
        #[covariant]
        dependent: Decision,
    }
);

/// A decision and the request that it borrows, so that its details cost nothing until they are read.
#[pyclass(frozen, module = "parley._native")]
pub(crate) struct Judgement(Decided);

#[pymethods]
impl Judgement {
    #[getter]
    fn verdict(&self) -> &'static str {
        self.0.borrow_dependent().verdict().as_str()
    }

    #[getter]
    fn is_allowed(&self) -> bool {
        self.0.borrow_dependent().is_allowed()
    }

    #[getter]
    fn reason(&self) -> &'static str {
        self.0.borrow_dependent().reason().as_str()
    }

    fn report(&self) -> Result<String> {
        Ok(json::to_value(&self.0.borrow_dependent().report())?.to_compact())
    }
}
