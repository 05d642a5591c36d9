//! The quick share of the simulation, and that it can be trusted.

use std::path::Path;
use std::process::Command;

use parley_protocol_simulation::{Event, Tally, simulate};

const QUICK_SEEDS: u64 = 60;

#[test]
fn the_first_seeds_meet_every_trouble_and_break_no_promise() {
    let mut tally = Tally::default();
    for seed in 0..QUICK_SEEDS {
        let run = simulate(seed);
        if let Some(failure) = run.failure() {
            panic!("{failure} (seed {seed})");
        }
        tally.add(run.trace.tally());
    }
    let unseen: Vec<_> = Event::ALL.iter().filter(|&&event| tally.of(event) == 0).collect();
    assert!(unseen.is_empty(), "{unseen:?} never happened:\n{tally}");
}

#[test]
fn a_seed_replays_exactly_in_another_process() {
    let digests = [1, 2].map(|seed| {
        let digest = simulate(seed).digest;
        let mut again = Command::new(env!("CARGO_BIN_EXE_simulate"));
        let printed = String::from_utf8(again.arg(seed.to_string()).output().unwrap().stdout).unwrap();
        assert_eq!(printed.lines().last(), Some(&*format!("digest {digest}")));
        digest
    });
    assert_ne!(digests[0], digests[1]);
}

#[test]
fn the_planted_bugs_still_apply() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let patches: Vec<_> = here.join("bugs").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(patches.len() >= 3);
    for patch in patches {
        let checked =
            Command::new("git").current_dir(here.join("../..")).args(["apply", "--check"]).arg(&patch).status();
        assert!(checked.unwrap().success(), "{} must be brought up to date", patch.display());
    }
}
