//! The threads and connections that this process's stores have, none of which may cross a fork.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{mem, process};

use parley_protocol_core::{Error, Result};
use parley_protocol_host::{Place, Store};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::RwLock;
use tokio::task::spawn_blocking;

use super::lock;
#[cfg(target_os = "linux")]
use super::sharing::OpenStore;

static PROCESS: Mutex<Option<Process>> = Mutex::new(None);

pub(super) struct Process {
    id: u32,
    slots: HashMap<u64, Arc<Slot>>,
    runtime: Option<Runtime>,
    /// SQLite then believes that this process holds locks that only its parent has.
    has_inherited_sqlite: bool,
}

impl Process {
    fn with<T>(job: impl FnOnce(&mut Self) -> T) -> T {
        let id = process::id();
        let mut current = lock(&PROCESS);
        let mut has_inherited_sqlite = false;
        if let Some(parent) = current.take_if(|process| process.id != id) {
            has_inherited_sqlite = parent.has_inherited_sqlite || parent.slots.values().any(|slot| slot.is_file());
            // To drop them would wait for threads that do not exist here, and end the parent's sessions.
            mem::forget(parent);
        }
        job(current.get_or_insert_with(|| Self { id, slots: HashMap::new(), runtime: None, has_inherited_sqlite }))
    }

    pub(super) fn runtime() -> Result<Handle> {
        Self::with(|process| {
            let start = || Builder::new_multi_thread().worker_threads(1).thread_name("parley-io").enable_all().build();
            let runtime = process.runtime.take().map_or_else(start, Ok).map_err(Error::new)?;
            Ok(process.runtime.insert(runtime).handle().clone())
        })
    }

    pub(super) fn slot(id: u64, place: &Arc<Place>) -> Result<Arc<Slot>> {
        Self::with(|process| {
            let new = || Arc::new(Slot { place: Arc::clone(place), state: RwLock::default() });
            let slot = Arc::clone(process.slots.entry(id).or_insert_with(new));
            if process.has_inherited_sqlite && slot.is_file() {
                return Err(Error::new(
                    "this process was forked without Python's fork hooks while a SQLite store was open, so it could \
                     corrupt the file; use the store only after the fork (in uWSGI, set lazy-apps)",
                ));
            }
            Ok(slot)
        })
    }

    pub(super) fn remove(id: u64) -> Option<Arc<Slot>> {
        Self::with(|process| process.slots.remove(&id))
    }
}

/// Closes every connection and ends every thread. Nothing may be at work. Each store opens again when it is next used.
pub(crate) fn close_all() {
    // Two threads may fork at once, and the second must not go on while the first is closing.
    static CLOSING: Mutex<()> = Mutex::new(());
    let _closing = lock(&CLOSING);
    drop(Process::with(|process| (mem::take(&mut process.slots), process.runtime.take())));
}

/// One store's connections.
pub(super) struct Slot {
    place: Arc<Place>,
    state: RwLock<State>,
}

#[derive(Default)]
enum State {
    #[default]
    Closed,
    Open(OpenStore),
    Failed(Instant, Error),
}

impl Slot {
    fn is_file(&self) -> bool {
        matches!(*self.place, Place::Sqlite { .. })
    }

    pub(super) async fn with<T, F: Future<Output = Result<T>>>(&self, job: impl FnOnce(Store) -> F) -> Result<T> {
        let asked = Instant::now();
        loop {
            match &*self.state.read().await {
                State::Open(open) => return job(open.store()).await,
                // Those who waited for one attempt share its failure, rather than each waiting for their own in turn.
                State::Failed(when, error) if *when >= asked => return Err(error.clone()),
                _ => {}
            }
            let mut state = self.state.write().await;
            if matches!(*state, State::Closed) || matches!(*state, State::Failed(when, _) if when < asked) {
                let opened = OpenStore::at(Arc::clone(&self.place)).await;
                *state = opened.map_or_else(|error| State::Failed(Instant::now(), error), State::Open);
            }
        }
    }

    /// Waits for the reads and batches that have begun.
    pub(super) async fn close(&self) {
        let state = mem::take(&mut *self.state.write().await);
        let _ = spawn_blocking(|| drop(state)).await;
    }
}

#[cfg(not(target_os = "linux"))]
struct OpenStore(Store);

#[cfg(not(target_os = "linux"))]
impl OpenStore {
    async fn at(place: Arc<Place>) -> Result<Self> {
        Store::at(&place).await.map(Self).map_err(Error::new)
    }

    fn store(&self) -> Store {
        self.0.clone()
    }
}
