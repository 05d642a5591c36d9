//! What the `parley` program serves. Each module carries messages to the rules.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod authority;
pub mod bridge;
pub mod commands;
pub mod console;
pub mod gate;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
