//! Quotas on what is held for a while, so that nobody can fill the store.

use super::{Write, key};
use crate::{ErrorCode, Fault};

/// Quotas are counted in windows of this many seconds.
const WINDOW: i64 = 600;

/// The write that counts `amount` against the quota of `owner`, and refuses its batch if that passes `max` in this window.
pub fn charge_quota(owner: &[&str], amount: usize, max: usize, now: i64) -> Write {
    let window = now.div_euclid(WINDOW);
    let key = key(&[&["quota"], owner, &[&window.to_string()]].concat());
    Write::Add { key, amount: amount as i64, max: Some(max as i64), until: Some((window + 1) * WINDOW) }
}

/// The fault of a batch that its quota refused.
pub fn over_quota(what: &str, now: i64) -> Fault {
    ErrorCode::Limit
        .because(format_args!("too many {what} are held for you"))
        .retry_in((WINDOW - now.rem_euclid(WINDOW)) as u32)
}
