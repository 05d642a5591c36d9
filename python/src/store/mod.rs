//! The Rust stores. They belong to no event loop: one thread does their I/O, and calls back when an answer is ready.

mod process;
#[cfg(target_os = "linux")]
mod sharing;

use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use parley_protocol_core::Error;
use parley_protocol_core::json::{self, from_value};
use parley_protocol_host::{Place, Store, System};
use parley_protocol_machines::home;
use parley_protocol_machines::store::{self, Batch, Read};
use pyo3::prelude::*;

use self::process::Process;
pub(crate) use self::process::close_all;
use crate::Result;
use crate::convert::to_value;
use crate::fork::Work;

/// The folder that `path` means, or with none the agent's home.
#[pyfunction]
pub(crate) fn home_folder(path: Option<PathBuf>) -> Result<PathBuf> {
    Ok(path.map_or_else(|| home::folder(&System), |path| home::path(path.as_os_str(), &System))?)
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

/// A SQLite file or a PostgreSQL server. Each method calls `done(text, has_failed)` later, on another thread.
#[pyclass(frozen, module = "parley._native")]
pub(crate) struct Database {
    id: u64,
    place: Arc<Place>,
}

#[pymethods]
impl Database {
    /// Reads a store's name, and opens nothing yet. Gives None for the store in memory.
    #[staticmethod]
    fn named(name: OsString) -> Result<Option<Self>> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let place = match Place::parse(&name, &System).map_err(|problem| Error::new(problem).at("store"))? {
            Place::Memory => return Ok(None),
            // The process may change its folder before the file is opened.
            Place::Sqlite { path } => Place::Sqlite { path: path::absolute(path).map_err(PyErr::from)? },
            server => server,
        };
        Ok(Some(Self { id: MADE.fetch_add(1, Ordering::Relaxed), place: place.into() }))
    }

    #[getter]
    fn path(&self) -> Option<&PathBuf> {
        if let Place::Sqlite { path } = &*self.place { Some(path) } else { None }
    }

    fn read(&self, read: &Bound<'_, PyAny>, done: Bound<'_, PyAny>) -> Result<()> {
        let read: Read = from_value(&to_value(read)?)?;
        self.ask(done, async move |store| json::to_value(&store.read(&read).await.map_err(Error::new)?))
    }

    fn apply(&self, batch: &Bound<'_, PyAny>, done: Bound<'_, PyAny>) -> Result<()> {
        let batch: Batch = from_value(&to_value(batch)?)?;
        self.ask(done, async move |store| Ok(store.apply(&batch).await.map_err(Error::new)?.into()))
    }

    fn close(&self, done: Bound<'_, PyAny>) -> Result<()> {
        let work = Work::begin(done.py());
        let slot = Process::remove(self.id);
        let done = done.unbind();
        Process::runtime()?.spawn(async move {
            if let Some(slot) = slot {
                slot.close().await;
            }
            answer(done, Ok(json::Value::Null), work);
        });
        Ok(())
    }
}

impl Database {
    fn ask<F>(&self, done: Bound<'_, PyAny>, job: impl FnOnce(Store) -> F + Send + 'static) -> Result<()>
    where
        F: Future<Output = parley_protocol_core::Result<json::Value>> + Send,
    {
        let work = Work::begin(done.py());
        let slot = Process::slot(self.id, &self.place)?;
        let done = done.unbind();
        Process::runtime()?.spawn(async move {
            let outcome = slot.with(job).await;
            drop(slot);
            answer(done, outcome, work);
        });
        Ok(())
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // A fork that is under way closes it anyway.
        let Some(work) = Work::try_begin() else { return };
        if let Some(slot) = Process::remove(self.id)
            && let Ok(runtime) = Process::runtime()
        {
            runtime.spawn(async move {
                slot.close().await;
                drop(work);
            });
        }
    }
}

fn answer(done: Py<PyAny>, outcome: parley_protocol_core::Result<json::Value>, _work: Work) {
    let answer = outcome.map_or_else(|problem| (problem.to_string(), true), |value| (value.to_compact(), false));
    Python::try_attach(move |py| {
        if let Err(error) = done.into_bound(py).call1(answer) {
            error.write_unraisable(py, None);
        }
    });
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
