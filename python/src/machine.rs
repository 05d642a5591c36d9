//! The service, the client and the guard, as jobs that Python resumes.

use std::sync::{Mutex, PoisonError};

use parley_protocol_core::{Error, json};
use parley_protocol_host::push;
use parley_protocol_machines::boundary;
use parley_protocol_machines::notify::Post;
use pyo3::prelude::*;

use crate::convert::to_value;
use crate::{Result, fork};

#[pyclass(frozen, module = "parley._native")]
pub(crate) struct Machine(boundary::Machine);

#[pymethods]
impl Machine {
    #[new]
    fn new(kind: &str, config: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self(boundary::Machine::new(kind, &to_value(config)?.to_compact())?))
    }

    fn start(&self, op: &str, input: &[u8], seed: [u8; 32]) -> Result<Job> {
        Ok(Job(Mutex::new(Some(parley_protocol_machines::gates::boundary::start(&self.0, op, input, seed)?))))
    }
}

#[pyclass(frozen, module = "parley._native")]
pub(crate) struct Job(Mutex<Option<boundary::Job>>);

#[pymethods]
impl Job {
    fn resume(&self, py: Python<'_>, now: i64, answer: &str) -> Result<String> {
        Ok(fork::detach(py, || {
            let mut job = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            job.as_mut().ok_or_else(|| Error::new("this job is closed"))?.resume(now, answer.as_bytes())
        })?)
    }

    /// Frees its place among the requests in flight now, and not when the garbage collector comes to it.
    fn close(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

type Headers = Vec<(String, String)>;

/// The headers and the body of a post, as they are sent.
#[pyfunction]
pub(crate) fn seal(post: &str) -> Result<(Headers, Vec<u8>)> {
    let mut post: Post = json::from_value(&json::parse(post)?)?;
    let body = push::seal(&mut post)?;
    Ok((post.headers, body))
}

/// One of the protocol's or the policies' rules that need no job. The result is JSON text.
#[pyfunction]
pub(crate) fn rule(op: &str, input: &Bound<'_, PyAny>) -> Result<String> {
    let input = to_value(input)?;
    Ok(match parley_protocol_policy::call(op, &input) {
        Some(result) => result?.to_compact(),
        None => parley_protocol_machines::gates::boundary::rule(op, &input.to_compact())?,
    })
}
