//! `parley._native`: carries Python values to the Rust crates. The package around it holds the API that users see.

mod convert;
mod direct;
mod engine;
mod fork;
mod machine;
mod openapi;
mod signing;
mod store;

use parley_protocol_core::Error;
use pyo3::prelude::*;

pyo3::import_exception!(parley._errors, BadRequest);

/// A fault in the input, or an exception that the caller's own objects raised.
enum Fault {
    Input(Error),
    Python(PyErr),
}

type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    fn inside(self, step: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Input(error) => Self::Input(step(error)),
            python => python,
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Input(error)
    }
}

impl From<PyErr> for Fault {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Fault> for PyErr {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Input(error) => BadRequest::new_err((error.to_string(), error.field().to_owned())),
            Fault::Python(error) => error,
        }
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::convert::dumps;
    #[pymodule_export]
    use crate::engine::{Engine, Judgement};
    #[pymodule_export]
    use crate::fork::{pause, resume, resume_in_child};
    #[pymodule_export]
    use crate::machine::{Job, Machine, rule, seal};
    #[pymodule_export]
    use crate::openapi::OpenApi;
    #[pymodule_export]
    use crate::signing::{Chain, Key, format_money};
    #[pymodule_export]
    use crate::store::{Database, Memory, home_folder};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const DEFAULT_CAPACITY: usize = parley_protocol_core::Engine::DEFAULT_CAPACITY;
}
