//! A time zone, spelled out so that the core needs no zone database.

use alloc::vec::Vec;

use serde::Deserialize;

use super::require::require_within;
use crate::calendar::SECONDS_PER_DAY;
use crate::error::{Error, Result};

/// `(since, seconds east of UTC)`, for each change of the clocks.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Offsets(pub(super) Vec<(i64, i64)>);

impl Offsets {
    pub(super) fn fixed(offset: i64) -> Self {
        Self([(i64::MIN, offset)].into())
    }

    /// Refuses the field `name` unless it is a table that can be used.
    pub(super) fn check(&self, name: &str) -> Result<()> {
        if self.0.is_empty() || !self.0.is_sorted_by(|(earlier, _), (later, _)| earlier < later) {
            return Err(Error::new("expected one or more, in strictly ascending order").at(name));
        }
        self.0.iter().try_for_each(|&(_, offset)| require_within(name, offset, -SECONDS_PER_DAY..=SECONDS_PER_DAY))
    }

    /// The latest that has begun.
    pub(super) fn at(&self, now: i64) -> Option<i64> {
        self.0.iter().rfind(|&&(since, _)| since <= now).map(|&(_, offset)| offset)
    }

    /// What the clocks show at `now`. Before the table begins, its first offset holds.
    pub(super) fn local(&self, now: i64) -> i64 {
        now + self.at(now).or(self.0.first().map(|&(_, offset)| offset)).unwrap_or_default()
    }

    /// The first moment after `now` at which the clocks show `local` or later.
    pub(super) fn reaches(&self, local: i64, now: i64) -> i64 {
        let mut moment = local - (self.local(now) - now);
        for &(since, offset) in self.0.iter().filter(|&&(since, _)| since > now) {
            if since <= moment {
                moment = (local - offset).max(since);
            }
        }
        moment
    }
}
