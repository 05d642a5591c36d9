//! What happened, in lines for a person and in counts.

use std::fmt::{self, Write as _};

macro_rules! events {
    ($($event:ident $words:literal,)+) => {
        /// Something that a run must come across now and then, or it proves little.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Event {
            $($event,)+
        }

        impl Event {
            pub const ALL: &[Self] = &[$(Self::$event,)+];

            pub fn words(self) -> &'static str {
                match self {
                    $(Self::$event => $words,)+
                }
            }
        }
    };
}

events! {
    Ordered "order placed",
    OrderedAgain "order placed again after a doubt",
    Committed "commit took effect",
    Undone "undo took effect",
    Declined "handler declined",
    HandlerFailed "handler failed",
    AutoReceipt "receipt for an auto intent",
    Replayed "receipt replayed",
    Recovered "receipt fetched after the storm",
    AskedForApproval "agent told to get approval",
    Forbidden "agent forbidden",
    Approved "person approved",
    Refused "person refused",
    CommittedWithApproval "approved commit took effect",
    CommittedAlways "commit took effect under a lasting approval",
    CommittedUndescribed "undescribed commit took effect",
    Stopped "stop returned",
    StoppedMidOrder "stop returned during a request",
    Lifted "stop lifted",
    CommittedOutOfReach "commit that a stop had not reached",
    ClearanceReleased "clearance released",
    SettledAsDone "doubt settled as done",
    SettledAsNotDone "doubt settled as not done",
    Regranted "grant replaced",
    BudgetMet "household agent met its budget",
    Lost "message lost",
    Repeated "message repeated",
    Overtaken "message overtaken",
    Crashed "process crashed",
    Stalled "task stalled",
    ClockJumped "clock jumped",
    StoreFailed "store failed",
    AppliedButFailed "batch applied but reported failed",
    AppliedLate "batch applied after it was reported failed",
    LostRace "batch lost a race",
}

/// How often each event happened.
pub struct Tally([u64; Event::ALL.len()]);

impl Default for Tally {
    fn default() -> Self {
        Self([0; Event::ALL.len()])
    }
}

impl Tally {
    pub fn of(&self, event: Event) -> u64 {
        self.0[event as usize]
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(total, count)| *total += count);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Event::ALL.iter().try_for_each(|&event| writeln!(f, "{:>9}  {}", self.of(event), event.words()))
    }
}

/// The story of one seed.
#[derive(Default)]
pub struct Trace {
    lines: Vec<Line>,
    tally: Tally,
}

struct Line {
    ms: i64,
    order: Option<usize>,
    text: String,
}

impl Trace {
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// The lines about one order and those about none, or else all of them.
    pub fn about(&self, wanted: Option<usize>) -> String {
        let mut story = String::new();
        for Line { ms, order, text } in &self.lines {
            if wanted.is_none() || order.is_none() || *order == wanted {
                let order = order.map(|order| format!("order {order}")).unwrap_or_default();
                let _ = writeln!(story, "{:>4}.{:03}  {order:<8}  {text}", ms / 1000, ms % 1000);
            }
        }
        story
    }

    pub(crate) fn say(&mut self, ms: i64, order: Option<usize>, text: String) {
        self.lines.push(Line { ms, order, text });
    }

    pub(crate) fn count(&mut self, event: Event) {
        self.tally.0[event as usize] += 1;
    }
}
