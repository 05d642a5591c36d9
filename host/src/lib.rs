//! Runs Parley's machines on tokio. It carries bytes between them and stores, handlers and sockets, and decides nothing.
//!
//! This crate is for the `parley` program and the adapters. Programs use the `parley-protocol` crate.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod connections;
pub mod courier;
mod disk;
mod driver;
mod guarding;
mod handler;
mod home;
mod lines;
pub mod outbound;
pub mod push;
mod server;
mod store;
pub mod tls;

use std::fmt::Display;
use std::io::{self, Write as _};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use connections::Connections;
pub use disk::local_disk;
pub use driver::{Clock, Driver, drive, now, random_seed};
pub use guarding::{Attendance, Guarding};
pub use handler::{Context, Failure};
pub use home::Home;
use parley_protocol_core::lens::printable;
use parley_protocol_machines::limits;
pub use server::{HttpService, Listener, Server, stop_signal};
pub use store::{Error, Place, Store, System};

const TRANSFER: Duration = Duration::from_secs(limits::TRANSFER_SECONDS as u64);
const IDLE: Duration = Duration::from_secs(limits::IDLE_SECONDS as u64);

/// Tells the operator, on stderr, what an agent must not be told.
pub fn warn(problem: impl Display) {
    let _ = writeln!(io::stderr(), "parley: {}", printable(&problem.to_string()));
}

/// An error and all its causes, in one line.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
