//! Loading GitHub's OpenAPI document, beside serde_json's parse of it.

use std::path::Path;

use anyhow::{Context as _, Result};
use parley_protocol_machines::Service;
use parley_protocol_openapi::http::Response;
use parley_protocol_openapi::{Adapter, Loader, Loading, Options};

use crate::harness::{Case, interleave, print_header, verdict};

const DOCUMENT: &str =
    "../../rules/openapi/tests/documents/node_modules/@octokit/openapi/generated/api.github.com.json";
const MAX_RATIO: f64 = 3.0;

pub fn run() -> Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(DOCUMENT);
    let bytes = std::fs::read(path).context("install the documents: npm ci --prefix rules/openapi/tests/documents")?;
    let timings = interleave(vec![
        Case::new("serde_json, to a `Value`", vec![bytes.clone()], |bytes| {
            serde_json::from_slice::<serde_json::Value>(bytes).is_ok()
        }),
        Case::new("Parley, to a service", vec![bytes], |bytes| load(bytes).is_some_and(|count| count > 1200)),
    ]);
    print_header(&["Job", "ms", "× serde_json", "Peak heap, MB"]);
    for timing in &timings {
        let peak = timing.heap.as_ref().map_or(0, |heap| heap.peak_bytes) as f64 / 1e6;
        println!("| {} | {:.1} | {:.2} | {peak:.0} |", timing.name, timing.micros() / 1e3, timing.over(&timings[0]));
    }
    println!("\nAt most {MAX_RATIO} times: {}", verdict(timings[1].over(&timings[0]) <= MAX_RATIO));
    Ok(())
}

/// All that `parley openapi` does between reading the file and listening. It gives the number of capabilities.
fn load(bytes: &[u8]) -> Option<usize> {
    let Loading::Needs(loader) = Loader::start("file:///github.json".parse().ok(), None).ok()? else { return None };
    let response = Response { status: 200, body: bytes.into(), ..Response::default() };
    let Loading::Done(spec) = loader.resume(Ok(response)).ok()? else { return None };
    let adapter = Adapter::new(&spec, &Options::default()).ok()?;
    Service::new(adapter.config().clone()).ok().map(|_| adapter.config().capabilities.len())
}
