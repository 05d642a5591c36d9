//! What judging one grant leaves behind.

use alloc::vec::Vec;

use crate::caveat::{Budget, Compiled, Slot};
use crate::grant::{Chain, MAX_BUDGETS};
use crate::scratch::Scratch;
use crate::{Reason, Request};

/// Enough to decide and to charge, in a few words and with no allocation.
#[derive(Clone, Copy, Default)]
pub(crate) struct Findings {
    pub(crate) first_hard: Option<Reason>,
    pub(crate) first_soft: Option<Reason>,
    /// A bit for each [`Reason`], as has `hard_reasons`.
    soft_reasons: u64,
    hard_reasons: u64,
    /// A bit for each [`Slot`], as has `exceeded`.
    reached: u32,
    exceeded: u32,
}

const _: () = assert!(Reason::ALL.len() <= u64::BITS as usize && MAX_BUDGETS <= u32::BITS as usize);

impl Findings {
    pub(super) fn note_failure(&mut self, reason: Reason, is_soft: bool) {
        if is_soft {
            self.first_soft.get_or_insert(reason);
            self.soft_reasons |= 1 << reason as u32;
        } else {
            self.first_hard.get_or_insert(reason);
            self.hard_reasons |= 1 << reason as u32;
        }
    }

    pub(crate) fn has(&self, reason: Reason, is_soft: bool) -> bool {
        (if is_soft { self.soft_reasons } else { self.hard_reasons }) >> reason as u32 & 1 == 1
    }

    pub(super) fn note_budget(&mut self, slot: Slot, is_exceeded: bool) {
        self.reached |= 1 << slot.0;
        self.exceeded |= u32::from(is_exceeded) << slot.0;
    }

    /// The budgets that applied, and whether each was exceeded.
    pub(crate) fn budgets<'c>(&self, chain: &'c Chain) -> impl Iterator<Item = (&'c Budget, bool)> {
        let reached = chain.budgets.iter().filter(|(slot, _)| self.reached >> slot.0 & 1 == 1);
        reached.map(|(slot, budget)| (budget, self.exceeded >> slot.0 & 1 == 1))
    }

    /// What an approval must list: each soft reason, and for a budget its counter too. Unsorted, and may repeat.
    pub(crate) fn waives(&self, chain: &Chain, request: &Request) -> impl Iterator<Item = Scratch<200>> {
        let reasons = (Reason::ALL.iter())
            .filter(|&&reason| self.has(reason, true))
            .filter(|reason| !matches!(reason, Reason::Meter | Reason::Spend))
            .map(|reason| Scratch::format(format_args!("{reason}")));
        let counters = self.budgets(chain).filter(|&(_, is_exceeded)| is_exceeded).map(move |(budget, _)| {
            let reason = if budget.name.is_some() { Reason::Meter } else { Reason::Spend };
            Scratch::format(format_args!("{reason}:{}", &*budget.counter(request)))
        });
        reasons.chain(counters)
    }
}

/// The detail for a person, collected by judging again only when someone asks for it.
#[derive(Default)]
pub(crate) struct Trace<'a> {
    pub(crate) failures: Vec<Failure<'a>>,
    pub(crate) permissions: Vec<&'a str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Failure<'a> {
    pub(crate) reason: Reason,
    pub(crate) is_soft: bool,
    /// None for a switch of the standing.
    pub(crate) caveat: Option<&'a Compiled>,
    /// The value, fact, class or permission at fault, if there is one.
    pub(crate) subject: &'a str,
    /// The permission among whose limits the caveat stands.
    pub(crate) permission: Option<&'a str>,
}
