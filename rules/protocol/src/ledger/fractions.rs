//! Costs that are not whole minor units. Each is judged rounded up, and later ones use what earlier ones left over.
//!
//! Beside a budget's counter stand two totals, in millionths of a minor unit: what was left over, and what has been
//! taken from that. The first never falls, so "take unless that passes the total that I read" cannot take too much.

use crate::store::{Write, key};
use crate::{Fault, Io};

/// The millionths in one minor unit.
pub(crate) const MILLIONTHS: u32 = 1_000_000;

/// The fraction of one action's last minor unit, in one counter.
#[derive(Clone, Debug)]
pub(super) struct Fraction {
    millionths: i64,
    left_key: String,
    taken_key: String,
    left: i64,
    taken: i64,
}

impl Fraction {
    pub(super) async fn load(io: &Io, ledger: &str, counter: &str, millionths: u32) -> Result<Self, Fault> {
        let [left_key, taken_key] = ["left", "taken"].map(|table| key(&[table, ledger, counter]));
        let totals = io.get([&left_key, &taken_key]).await?;
        let [left, taken] = totals.map(|total| total.as_deref().map_or(Ok(0), crate::store::decode));
        Ok(Self { millionths: millionths.into(), left_key, taken_key, left: left?, taken: taken? })
    }

    /// Whether what is left over pays for it, so that the counter takes one unit less.
    pub(super) fn is_paid(&self) -> bool {
        self.taken + self.millionths <= self.left
    }

    pub(super) fn write(&self, until: Option<i64>) -> Write {
        if self.is_paid() {
            Write::Add { key: self.taken_key.clone(), amount: self.millionths, max: Some(self.left), until }
        } else {
            Write::Add { key: self.left_key.clone(), amount: i64::from(MILLIONTHS) - self.millionths, max: None, until }
        }
    }

    /// What a release subtracts. Others may have used the rest of a unit that it paid for, so that unit stays counted,
    /// and its own share is left over too.
    pub(super) fn refund(&self) -> (String, i64) {
        match self.is_paid() {
            true => (self.taken_key.clone(), self.millionths),
            false => (self.left_key.clone(), -self.millionths),
        }
    }
}
