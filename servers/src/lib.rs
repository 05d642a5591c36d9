//! What the `parley` program serves. Each module carries messages to the rules.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod authority;
pub mod bridge;
pub mod console;
pub mod gate;
