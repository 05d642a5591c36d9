//! The `hours` limit: days of the week and a span of the local day.

use alloc::vec::Vec;

use serde::Deserialize;

use super::offsets::Offsets;
use super::require::require_within;
use crate::calendar::Day;
use crate::error::{Error, Result};
use crate::json::{Value, from_value};

const MINUTES_PER_DAY: i64 = 1440;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hours {
    pub(super) days: Vec<i64>,
    pub(super) from: i64,
    pub(super) to: i64,
    pub(super) offsets: Offsets,
}

impl Hours {
    pub(super) fn compile(content: &Value) -> Result<Self> {
        let hours: Self = from_value(content)?;
        hours.days.iter().try_for_each(|&day| require_within("days", day, 1..=7))?;
        require_within("from", hours.from, 0..=MINUTES_PER_DAY - 1)?;
        require_within("to", hours.to, 1..=MINUTES_PER_DAY)?;
        if hours.from == hours.to {
            return Err(Error::new("must differ from `from`").at("to"));
        }
        hours.offsets.check("offsets").map(|()| hours)
    }

    pub(super) fn contains(&self, now: i64) -> bool {
        let Some(offset) = self.offsets.at(now) else { return false };
        let day = Day::containing(now + offset);
        let minute = (now + offset - day.start()) / 60;
        let has_begun = minute >= self.from;
        let has_ended = minute >= self.to;
        let is_in_span = if self.from < self.to { has_begun && !has_ended } else { has_begun || !has_ended };
        is_in_span && self.days.contains(&day.weekday())
    }
}
