//! Parley's benchmarks. Each suite prints Markdown tables; docs/project/performance.md has the method.
//! The unit F is the time of one signature check.
//!
//! `cargo run --release [--features peers,service] -- [SUITE…]`

mod clock;
mod coprocess;
mod harness;
mod heap;
mod job;
#[cfg(feature = "peers")]
mod peers;
mod suites;

use anyhow::{Result, bail};
use suites::SUITES;

fn main() -> Result<()> {
    #[cfg(feature = "service")]
    if let Ok(store) = std::env::var(suites::service::SERVE) {
        return suites::service::serve(store);
    }
    let names: Vec<_> = SUITES.iter().map(|&(name, _)| name).collect();
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("there is no suite {unknown:?}; the suites are {}", names.join(", "));
    }
    if cfg!(debug_assertions) {
        bail!("a debug build measures nothing useful; add --release");
    }
    for &(name, run) in SUITES {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            println!("\n## {name}\n");
            run()?;
        }
    }
    Ok(())
}
