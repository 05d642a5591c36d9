//! How badly things go. Each seed leaves some troubles out and turns others up, so that none hides the rest.

use fastrand::Rng;

/// The chance of each trouble, in thousandths, and the bounds of delay and skew. The default is calm.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weather {
    /// For each message.
    pub(crate) loss: u32,
    pub(crate) repeat: u32,
    pub(crate) delay: u32,
    /// For each step of a task.
    pub(crate) crash: u32,
    pub(crate) stall: u32,
    /// For each use of a store.
    pub(crate) store_failure: u32,
    pub(crate) outage: u32,
    /// For each commit or undo handler.
    pub(crate) mishap: u32,
    /// The longest that a store takes to answer, each way.
    pub(crate) store_ms: i64,
    /// No clock is further than this from the true time.
    pub(crate) skew_ms: i64,
}

impl Weather {
    pub(crate) fn draw(random: &mut Rng) -> Self {
        let mut up_to = |most: u32| [0, most / 4, most][random.usize(..3)];
        Self {
            loss: up_to(160),
            repeat: up_to(240),
            delay: up_to(160),
            crash: up_to(8),
            stall: up_to(16),
            store_failure: up_to(60),
            outage: up_to(8),
            mishap: 100 + up_to(400),
            store_ms: 2 + i64::from(up_to(60)),
            skew_ms: up_to(20_000).into(),
        }
    }
}
