//! A deterministic simulation. It hosts the real client, guard, service and authority, and holds none of their rules.
//!
//! A seed chooses the `cast` and the `weather`. The `actors` then make requests, the `host` serves them badly, the
//! `history` notes what really happened, and the `checks` hold that against what was promised.

#![forbid(unsafe_code)]

mod actors;
mod cast;
mod checks;
mod handlers;
mod history;
mod host;
mod network;
mod storage;
mod trace;
mod weather;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use checks::{Promise, Violation};
pub use trace::{Event, Tally, Trace};
use world::World;

/// How one seed went.
pub struct Run {
    pub trace: Trace,
    /// Of the trace, and of every row and log entry that was left in the stores.
    pub digest: String,
    pub violation: Option<Violation>,
}

/// Plays one seed to its end.
pub fn simulate(seed: u64) -> Run {
    let mut world = World::new(seed);
    let played = catch_unwind(AssertUnwindSafe(|| {
        actors::play(&mut world);
        checks::all(&world)
    }));
    let violation = played.unwrap_or_else(|_| Err(Promise::Runs.broken(None, "it panicked"))).err();
    let digest = parley_protocol_machines::digest(&format!("{}{:?}", world.trace.about(None), world.stores));
    Run { trace: world.trace, digest, violation }
}

impl Run {
    /// The broken promise, after the part of the trace that bears on it.
    pub fn failure(&self) -> Option<String> {
        self.violation.as_ref().map(|violation| format!("{}\n{violation}", self.trace.about(violation.order)))
    }
}
