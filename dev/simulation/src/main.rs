//! `simulate SEED` prints one seed's whole trace. `simulate FROM..TO` plays many, and stops at the first that fails.

use std::ops::Range;
use std::process::ExitCode;

use parley_protocol_simulation::{Tally, simulate};

fn main() -> ExitCode {
    let argument = std::env::args().nth(1).unwrap_or_default();
    let range = argument.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    match (argument.parse(), range) {
        (Ok(seed), _) => show(seed),
        (_, Some(seeds)) => search(seeds),
        _ => {
            eprintln!("usage: simulate SEED | FROM..TO");
            ExitCode::from(2)
        }
    }
}

fn show(seed: u64) -> ExitCode {
    let run = simulate(seed);
    println!("{}digest {}", run.trace.about(None), run.digest);
    let Some(violation) = run.violation else { return ExitCode::SUCCESS };
    println!("seed {seed}: {violation}");
    ExitCode::FAILURE
}

fn search(seeds: Range<u64>) -> ExitCode {
    let mut tally = Tally::default();
    for seed in seeds.clone() {
        let run = simulate(seed);
        if let Some(failure) = run.failure() {
            println!("{failure} (seed {seed})");
            return ExitCode::FAILURE;
        }
        tally.add(run.trace.tally());
    }
    println!("{tally}{} seeds broke no promise", seeds.count());
    ExitCode::SUCCESS
}
