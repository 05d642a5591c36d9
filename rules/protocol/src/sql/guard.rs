//! What a write asks of its row.

use crate::store::{Expect, MAX_NUMBER, Write};

pub(crate) enum Guard<'a> {
    Absent,
    Equals(&'a str),
    /// The counter's total is at most this.
    Room(i64),
}

impl<'a> Guard<'a> {
    pub(crate) fn of(write: &'a Write) -> Option<Self> {
        match write {
            Write::Check { expect, .. } | Write::Put { expect, .. } | Write::Delete { expect, .. } => match expect {
                Expect::Any => None,
                Expect::Absent => Some(Self::Absent),
                Expect::Equals(value) => Some(Self::Equals(value)),
            },
            Write::Add { amount, max, .. } => {
                (*amount >= 0).then(|| Self::Room((max.unwrap_or(MAX_NUMBER).clamp(-1, MAX_NUMBER) - amount).max(-1)))
            }
            Write::Sweep { .. } => None,
        }
    }
}
