//! What an engine's cache holds, and what that costs in memory.

use anyhow::{Result, ensure};
use parley_protocol_core::{Engine, Request};

use crate::harness::print_header;
use crate::{heap, job};

pub fn run() -> Result<()> {
    let requests = job::requests(5000)?;
    let token_bytes = requests[0].grants[0].len();
    let engine = Engine::new();
    let decide = |request: &Request| heap::measure(|| assert!(engine.authorize(request).is_ok_and(|d| d.is_allowed())));

    let kept: isize = requests.iter().map(|request| decide(request).kept_bytes).sum();
    // A decision allocates only when something is not in the cache. The newest entries are the ones that are left.
    let held = requests.iter().rev().take_while(|request| decide(request).allocations == 0).count();
    ensure!(held < requests.len(), "the cache did not fill");

    print_header(&["Token bytes", "Grants in a full default engine", "Its heap, MiB", "Heap per byte of token"]);
    let mebibytes = kept as f64 / f64::from(1 << 20);
    let factor = kept as f64 / (held * token_bytes) as f64;
    println!("| {token_bytes} | {held} | {mebibytes:.1} | {factor:.1} |");
    Ok(())
}
