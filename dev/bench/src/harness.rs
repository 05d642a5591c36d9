//! Timing cases against each other. They take turns in short rounds, so that a change in load falls on all alike.

use std::hint::black_box;
use std::time::Duration;

use crate::clock::CpuClock;
use crate::heap::{self, HeapUse};

const ROUNDS: usize = 101;
const TURN: Duration = Duration::from_millis(10);

pub struct Case {
    name: String,
    /// Does the job so many times, and gives the CPU time that it took.
    run: Box<dyn FnMut(usize) -> Duration>,
    is_in_process: bool,
    warm_up: usize,
}

impl Case {
    /// Runs `job` on each of `inputs` in turn. It returns whether its answer was right; a wrong one ends the run.
    pub fn new<T: 'static>(name: &str, inputs: Vec<T>, mut job: impl FnMut(&T) -> bool + 'static) -> Self {
        let label = name.to_owned();
        let warm_up = inputs.len();
        let mut places = (0..inputs.len()).cycle();
        let run = move |times| {
            CpuClock::THIS_THREAD.time(|| {
                for place in places.by_ref().take(times) {
                    assert!(job(black_box(&inputs[place])), "wrong answer in {label:?}");
                }
            })
        };
        Self { name: name.into(), run: Box::new(run), is_in_process: true, warm_up }
    }

    /// A job that another process does, and that `run` times.
    pub fn external(name: &str, warm_up: usize, run: impl FnMut(usize) -> Duration + 'static) -> Self {
        Self { name: name.into(), run: Box::new(run), is_in_process: false, warm_up }
    }

    /// Warms up, and finds how many jobs fill a turn.
    fn calibrate(&mut self) -> usize {
        (self.run)(self.warm_up);
        let mut times = 1;
        loop {
            let spent = (self.run)(times);
            if spent >= TURN / 4 {
                return (TURN.div_duration_f64(spent) * times as f64).ceil() as usize;
            }
            times *= 2;
        }
    }
}

pub struct Timing {
    pub name: String,
    /// Of one job, if it ran in this process.
    pub heap: Option<HeapUse>,
    /// Seconds a job, in each round.
    rounds: Vec<f64>,
}

impl Timing {
    pub fn micros(&self) -> f64 {
        median(self.rounds.clone()) * 1e6
    }

    /// The median, over the rounds, of this time divided by `other`'s in the same round.
    pub fn over(&self, other: &Self) -> f64 {
        median(self.rounds.iter().zip(&other.rounds).map(|(this, other)| this / other).collect())
    }

    pub fn allocations(&self) -> String {
        self.heap.as_ref().map(|heap| heap.allocations.to_string()).unwrap_or_default()
    }
}

pub fn interleave(mut cases: Vec<Case>) -> Vec<Timing> {
    let turns: Vec<usize> = cases.iter_mut().map(Case::calibrate).collect();
    let mut rounds = vec![Vec::new(); cases.len()];
    for round in 0..ROUNDS {
        // Each round starts one case later, so that no case always runs first.
        for place in (0..cases.len()).map(|step| (round + step) % turns.len()) {
            let spent = deeper(round, &mut || (cases[place].run)(turns[place]));
            rounds[place].push(spent.as_secs_f64() / turns[place] as f64);
        }
    }
    let finish = |(mut case, rounds): (Case, _)| {
        let heap = case.is_in_process.then(|| heap::measure(|| _ = (case.run)(1)));
        Timing { name: case.name, heap, rounds }
    };
    cases.into_iter().zip(rounds).map(finish).collect()
}

/// Runs `work` so many frames down the stack. The curve code's speed depends on where its stack lies, so a run that
/// stayed at one depth would keep its luck, good or bad, in every round.
#[inline(never)]
fn deeper(frames: usize, work: &mut dyn FnMut() -> Duration) -> Duration {
    black_box(if frames == 0 { work() } else { deeper(frames - 1, work) })
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn print_header(columns: &[&str]) {
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}
