//! The example services. They use only the public SDK, and keep their own data in memory.

pub(crate) mod calendar;
pub(crate) mod shop;
