//! Policies that people can write.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod delegation;
mod duration;
mod limit;
mod money;
mod rules;
mod set;
mod text;
mod wording;

pub use delegation::check_delegation;
pub use duration::parse_duration;
pub use money::parse_money;
