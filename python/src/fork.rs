//! `fork()` copies one thread, and every lock as it stands. So it waits here until no thread is at work in this module.
//!
//! These are counters, not locks, because a lock could itself be copied while held.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;

use crate::store;

static FORKS: AtomicUsize = AtomicUsize::new(0);
static AT_WORK: AtomicUsize = AtomicUsize::new(0);

/// No fork happens while one exists.
pub(crate) struct Work(());

impl Work {
    /// Waits for any fork to end, which needs the GIL to be free.
    pub(crate) fn begin(py: Python<'_>) -> Self {
        Self::try_begin().unwrap_or_else(|| py.detach(Self::begin_detached))
    }

    fn begin_detached() -> Self {
        loop {
            match Self::try_begin() {
                Some(work) => return work,
                None => wait_for_zero(&FORKS),
            }
        }
    }

    /// Nothing if a fork is under way.
    pub(crate) fn try_begin() -> Option<Self> {
        AT_WORK.fetch_add(1, SeqCst);
        let work = Self(());
        (FORKS.load(SeqCst) == 0).then_some(work)
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        AT_WORK.fetch_sub(1, SeqCst);
    }
}

/// Releases the GIL for work that takes a lock which threads share.
pub(crate) fn detach<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    py.detach(|| {
        let _work = Work::begin_detached();
        work()
    })
}

/// Holds back new work, waits for what has begun, and closes every store's connections.
#[pyfunction]
pub(crate) fn pause(py: Python<'_>) {
    FORKS.fetch_add(1, SeqCst);
    py.detach(|| {
        wait_for_zero(&AT_WORK);
        store::close_all();
    });
}

/// Ends a `pause`.
#[pyfunction]
pub(crate) fn resume() {
    FORKS.fetch_sub(1, SeqCst);
}

/// In a child, the other threads that were counted do not exist.
#[pyfunction]
pub(crate) fn resume_in_child() {
    FORKS.store(0, SeqCst);
    AT_WORK.store(0, SeqCst);
}

fn wait_for_zero(count: &AtomicUsize) {
    while count.load(SeqCst) > 0 {
        thread::sleep(Duration::from_millis(1));
    }
}
