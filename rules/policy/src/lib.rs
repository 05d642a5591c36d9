//! Policies that people can write: a TOML file or the same as data goes in, and the caveats of one grant come out. There is no clock or I/O
//! here, and the time zones are bundled, so a policy compiles to the same bytes everywhere.
//!
//! ```
//! use parley_protocol_core::{Grant, SecretKey};
//! use parley_protocol_policy::{Options, Policy};
//!
//! let now = 1_790_000_000;
//! let policy = Policy::compile("read = 'allow'\npurchase.per_action = '40 USD'", Options::at(now))?;
//! assert!(policy.to_string().contains("up to 40.00 USD per action (otherwise ask)"));
//!
//! let [person, agent] = [1, 2].map(|byte| SecretKey::from_seed([byte; 32]));
//! let grant = Grant::issue(&person, agent.public_key(), policy.caveats()?, now, "random text")?;
//! # Ok::<(), parley_protocol_core::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod amendment;
mod call;
mod currency;
mod delegation;
mod diff;
mod draft;
mod duration;
mod fault;
mod hindsight;
mod limit;
mod money;
mod notation;
mod policy;
mod read;
mod rules;
mod set;
mod source;
mod succession;
mod text;
mod toml_fix;
mod trial;
mod wording;
mod worst;
mod write;

pub use amendment::Amendment;
pub use call::{answer, call, ops};
pub use currency::check_currencies;
pub use delegation::check_delegation;
pub use diff::Diff;
pub use draft::Draft;
pub use duration::parse_duration;
pub use fault::Fault;
pub use hindsight::{Change, Edit, Past, Remedy, Replay, remedy, suggest};
pub use money::{parse_cost, parse_money};
pub use policy::{GRANT_SECONDS, Options, PRESETS, Policy, preset};
pub use source::Source;
pub use succession::{Handover, diff_grants, handovers};
pub use toml_fix::toml_fix;
pub use trial::Trial;
pub use worst::{always_warning, worst_in_words};

/// The longest policy, in bytes.
pub const MAX_POLICY_BYTES: usize = 64 << 10;
