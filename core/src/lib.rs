//! The core.

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::unreachable),
    deny(clippy::indexing_slicing, clippy::string_slice)
)]

extern crate alloc;

mod calendar;
mod error;
pub mod json;
pub mod lens;
mod money;

pub use error::{Error, Result};
pub use money::Money;
