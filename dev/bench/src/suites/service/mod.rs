//! A whole service over TCP: what a request costs it, its rate on each store and in each language, and its memory.
//!
//! Node needs the built npm package, and `npm rebuild better-sqlite3`, which the tests compile unoptimised. Python needs a
//! release build in `python3` or `$PYTHON`. `PARLEY_BENCH_POSTGRES` is the URL of an empty database.
//! `PARLEY_BENCH_HOSTS`, such as `rust,node`, leaves the other languages out.

mod load;
mod till;

use std::env;
use std::time::{Duration, Instant};

use anyhow::Result;
use load::{Agent, Clients, PRINCIPALS};
use tempfile::TempDir;
use till::{Host, Till};
pub use till::{SERVE, serve};

use crate::harness::{Case, interleave, print_header, verdict};
use crate::job;

const CLIENTS: usize = 64;
const ROUNDS: usize = 5;
/// How many commits each of the clients sends in a round.
const COMMITS_EACH: usize = 10;
const MEMORY: &str = ":memory:";

pub fn cost() -> Result<()> {
    let agent = Agent::of(0)?;
    let folder = folder()?;
    let mut cases = vec![job::floor()];
    for (name, store) in [("memory", MEMORY.into()), ("SQLite", sqlite(&folder, Host::Rust))] {
        for count in [1, CLIENTS] {
            let till = Till::start(Host::Rust, &store)?;
            let asks = agent.asks()?;
            let mut clients = Clients::connect(&till, count)?;
            cases.push(Case::external(&format!("`ASK`, {name}, {count} at once"), 2000, move |times| {
                // A turn is short, so it is stretched until every client has several requests in it.
                let ask = || drop(clients.send(&asks, times * 4, "ANSWER", |_| {}).expect("answers"));
                till.cpu_time(ask) / 4
            }));
        }
    }
    let timings = interleave(cases);
    print_header(&["Case", "Service's CPU, µs", "F", "Target 1.4 F"]);
    println!("| {} | {:.1} | 1 | |", timings[0].name, timings[0].micros());
    for timing in &timings[1..] {
        let ratio = timing.over(&timings[0]);
        println!("| {} | {:.1} | {ratio:.2} | {} |", timing.name, timing.micros(), verdict(ratio <= 1.4));
    }
    Ok(())
}

pub fn rates() -> Result<()> {
    let agents = (0..PRINCIPALS).map(Agent::of).collect::<Result<Vec<_>>>()?;
    let agent = &agents[0];
    let folder = folder()?;
    let postgres = env::var("PARLEY_BENCH_POSTGRES").ok();
    let mut rows = Vec::new();
    for host in hosts() {
        let stores = [
            ("memory", Some(MEMORY.into())),
            ("SQLite", Some(sqlite(&folder, host))),
            ("PostgreSQL", postgres.clone()),
        ];
        for (name, store) in stores {
            if let Some(store) = store {
                rows.push((
                    format!("{host:?} | {name}"),
                    Till::start(host, &store)?,
                    [(); 4].map(|()| Tally::default()),
                ));
            }
        }
    }
    // The services take turns, so that a change in load falls on all alike. The first round warms them up.
    for round in 0..=ROUNDS {
        for (_, till, tallies) in &mut rows {
            let mut one = Clients::connect(till, 1)?;
            let mut many = Clients::connect(till, CLIENTS)?;
            let asks = agent.asks()?;
            let commits = agent.commits(&mut many, 100 + CLIENTS * COMMITS_EACH)?;
            let each = agents.iter().map(|agent| agent.commits(&mut many, COMMITS_EACH)).collect::<Result<Vec<_>>>()?;
            let in_turn =
                Vec::from_iter((0..COMMITS_EACH).flat_map(|turn| each.iter().map(move |own| own[turn].clone())));
            tallies[0].add(till, &mut many, &asks, 2000, "ANSWER")?;
            tallies[1].add(till, &mut one, &commits[..100], 100, "RECEIPT")?;
            tallies[2].add(till, &mut many, &commits[100..], CLIENTS * COMMITS_EACH, "RECEIPT")?;
            tallies[3].add(till, &mut many, &in_turn, in_turn.len(), "RECEIPT")?;
            if round == 0 {
                *tallies = Default::default();
            }
        }
    }
    let commits = ["`COMMIT`, 1 client", "64 clients", "64 clients of 64 principals", "Each over 1 client"];
    print_header(&[&["Service", "Store", "`ASK`, 64 clients"][..], &commits].concat());
    for (name, _, tallies) in &mut rows {
        let [_, alone, together, apart] = tallies.each_mut().map(Tally::rate);
        let cells = tallies.each_mut().map(Tally::cell).join(" | ");
        println!("| {name} | {cells} | {:.1}, {:.1} |", together / alone, apart / alone);
    }
    Ok(())
}

/// One request in twenty is an `INTENT` and one a `COMMIT`. The rest are `ASK`s.
pub fn memory() -> Result<()> {
    let agent = Agent::of(0)?;
    let folder = folder()?;
    print_header(&["Service", "MiB after 100,000", "Most after any 100,000", "After a million"]);
    for host in hosts() {
        let till = Till::start(host, &sqlite(&folder, host))?;
        let resident = (0..10).map(|_| resident_after_100_000_more(&agent, &till)).collect::<Result<Vec<_>>>()?;
        let most = resident.iter().copied().fold(0.0, f64::max);
        println!("| {host:?} | {:.1} | {most:.1} | {:.1} |", resident[0], resident[9]);
    }
    Ok(())
}

fn resident_after_100_000_more(agent: &Agent, till: &Till) -> Result<f64> {
    for _ in 0..5 {
        let mut clients = Clients::connect(till, CLIENTS)?;
        let commits = agent.commits(&mut clients, 1000)?;
        clients.send(&commits, commits.len(), "RECEIPT", |_| {})?;
        clients.send(&agent.asks()?, 18_000, "ANSWER", |_| {})?;
    }
    till.resident_mebibytes()
}

#[derive(Default)]
struct Tally {
    rates: Vec<f64>,
    delays: Vec<Duration>,
    cpu: Duration,
}

impl Tally {
    fn add(&mut self, till: &Till, clients: &mut Clients, frames: &[String], count: usize, kind: &str) -> Result<()> {
        let start = Instant::now();
        let mut delays = Ok(Vec::new());
        self.cpu += till.cpu_time(|| delays = clients.send(frames, count, kind, |_| {}));
        self.delays.extend(delays?);
        self.rates.push(count as f64 / start.elapsed().as_secs_f64());
        Ok(())
    }

    fn rate(&mut self) -> f64 {
        self.rates.sort_by(f64::total_cmp);
        self.rates[self.rates.len() / 2]
    }

    /// The median round's requests a second, and the p99 and the service's mean CPU time of all rounds.
    fn cell(&mut self) -> String {
        self.delays.sort();
        let p99 = self.delays[self.delays.len() * 99 / 100];
        let cpu = self.cpu.as_micros() / self.delays.len() as u128;
        format!("{:.0}/s, {:.1} ms, {cpu} µs", self.rate(), p99.as_secs_f64() * 1e3)
    }
}

fn hosts() -> impl Iterator<Item = Host> {
    let chosen = env::var("PARLEY_BENCH_HOSTS").ok();
    let is_chosen =
        move |host: &Host| chosen.as_ref().is_none_or(|names| names.contains(&format!("{host:?}").to_lowercase()));
    [Host::Rust, Host::Node, Host::Python].into_iter().filter(is_chosen)
}

/// Beside the program, because the system's temporary folder may be in memory, where a sync is free.
fn folder() -> Result<TempDir> {
    Ok(TempDir::new_in(env::current_exe()?.with_file_name(""))?)
}

fn sqlite(folder: &TempDir, host: Host) -> String {
    folder.path().join(format!("{host:?}.db")).display().to_string()
}
