//! The Rust side of `decisions.py`: for each line of requests, prints the nanoseconds that deciding took.

use std::error::Error;
use std::io;
use std::time::Instant;

use parley_protocol_core::{Engine, Request, json};

fn main() -> Result<(), Box<dyn Error>> {
    let engine = Engine::new();
    for line in io::stdin().lines() {
        let requests: Vec<Request> = json::from_value(&json::parse(&line?)?)?;
        let start = Instant::now();
        for request in &requests {
            assert!(engine.authorize(request)?.is_allowed());
        }
        println!("{}", start.elapsed().as_nanos());
    }
    Ok(())
}
