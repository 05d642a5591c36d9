//! The fake clock, and the queue of what happens next.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use fastrand::Rng;
use parley_protocol_machines::link::Link;
use parley_protocol_machines::store::Memory;

use crate::cast::{Cast, Process, START, Store};
use crate::history::History;
use crate::host::Tasks;
use crate::network::Network;
use crate::trace::{Event, Trace};
use crate::weather::Weather;

/// Many times more than any seed takes.
const MAX_TICKS: u64 = 1_000_000;

/// A point in true time. No two things happen in one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment {
    pub(crate) ms: i64,
    tick: u64,
}

type Happening = Box<dyn FnOnce(&mut World)>;

pub(crate) struct World {
    pub(crate) random: Rng,
    pub(crate) cast: Arc<Cast>,
    /// The seed's weather.
    pub(crate) storm: Weather,
    /// The present weather. It is calm before the storm and after it.
    pub(crate) weather: Weather,
    pub(crate) now: Moment,
    pub(crate) stores: BTreeMap<Store, Memory>,
    /// Until when each store is down.
    pub(crate) outages: BTreeMap<Store, i64>,
    pub(crate) tasks: Tasks,
    pub(crate) network: Network,
    /// The person's link to the authority, if that is on its own machine.
    pub(crate) link: Option<Link>,
    pub(crate) history: History,
    pub(crate) trace: Trace,
    skews: BTreeMap<Process, i64>,
    /// By time, and then in the order of arrival.
    queue: BTreeMap<(i64, u64), Happening>,
    queued: u64,
}

impl World {
    pub(crate) fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let cast = Cast::draw(&mut random);
        Self {
            storm: Weather::draw(&mut random),
            weather: Weather::default(),
            now: Moment::default(),
            stores: cast.stores().into_iter().map(|store| (store, Memory::default())).collect(),
            outages: BTreeMap::new(),
            tasks: Tasks::default(),
            network: Network::default(),
            link: None,
            history: History::default(),
            trace: Trace::default(),
            skews: BTreeMap::new(),
            queue: BTreeMap::new(),
            queued: 0,
            cast: Arc::new(cast),
            random,
        }
    }

    pub(crate) fn after(&mut self, ms: i64, happening: impl FnOnce(&mut Self) + 'static) {
        self.queued += 1;
        self.queue.insert((self.now.ms + ms, self.queued), Box::new(happening));
    }

    /// At a random time in the next `ms`.
    pub(crate) fn within(&mut self, ms: i64, happening: impl FnOnce(&mut Self) + 'static) {
        let ms = self.random.i64(0..=ms);
        self.after(ms, happening);
    }

    pub(crate) fn run_until_quiet(&mut self) {
        while let Some(((ms, _), happening)) = self.queue.pop_first() {
            self.now = Moment { ms, tick: self.now.tick + 1 };
            assert!(self.now.tick < MAX_TICKS, "some task never ends");
            happening(self);
        }
    }

    pub(crate) fn chance(&mut self, thousandths: u32) -> bool {
        self.random.u32(..1000) < thousandths
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// The time as a process has it, in unix seconds.
    pub(crate) fn clock(&mut self, process: Process) -> i64 {
        let most = self.weather.skew_ms;
        let skew = *self.skews.entry(process).or_insert_with(|| self.random.i64(-most..=most));
        START + (self.now.ms + skew).div_euclid(1000)
    }

    /// Each clock jumps to a new skew, forwards or back.
    pub(crate) fn reset_clocks(&mut self) {
        self.skews.clear();
    }

    pub(crate) fn say(&mut self, order: Option<usize>, text: impl Display) {
        self.trace.say(self.now.ms, order, text.to_string());
    }

    pub(crate) fn note(&mut self, event: Event, order: Option<usize>, detail: impl Display) {
        self.trace.count(event);
        self.say(order, format_args!("{detail}: {}", event.words()));
    }
}
