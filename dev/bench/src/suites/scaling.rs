//! Ten times the input may cost at most twelve times the time and the memory.

use std::hint::black_box;

use anyhow::{Context, Result};
use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::lens;

use crate::harness::{Case, interleave, print_header, verdict};
use crate::job;

const SIZES: [usize; 2] = [4000, 40_000];
const MOST_GROWTH: f64 = 12.0;

type Shape = (&'static str, fn(usize) -> Value);
type Stage = (&'static str, fn(Value) -> Case);

const SHAPES: [Shape; 4] = [("table", job::products), ("nested list", orders), ("wide object", index), ("text", prose)];
const STAGES: [Stage; 3] = [("parse", parsing), ("Lens", rendering), ("parse and fit", fitting)];

pub fn run() -> Result<()> {
    print_header(&["Stage", "Input", "µs at 4,000", "µs at 40,000", "Time grows", "Peak memory grows", "At most 12"]);
    for (stage, case) in STAGES {
        for (shape, input) in SHAPES {
            let timings = interleave(SIZES.map(input).map(case).into());
            let small = &timings[0];
            let large = &timings[1];
            let peaks = small.heap.as_ref().zip(large.heap.as_ref()).context("the heap was not measured")?;
            let time = large.over(small);
            let memory = peaks.1.peak_bytes as f64 / peaks.0.peak_bytes as f64;
            let micros = [small.micros(), large.micros()];
            let is_met = verdict(time.max(memory) <= MOST_GROWTH);
            println!(
                "| {stage} | {shape} | {:.0} | {:.0} | {time:.1} | {memory:.1} | {is_met} |",
                micros[0], micros[1]
            );
        }
    }
    Ok(())
}

fn parsing(value: Value) -> Case {
    Case::new("parse", vec![value.to_string()], |text| black_box(json::parse(text)).is_ok())
}

fn rendering(value: Value) -> Case {
    Case::new("Lens", vec![value], |value| black_box(lens::display(value)).is_ok())
}

/// Fitting consumes its reply, so each job reads a new one.
fn fitting(value: Value) -> Case {
    // Only lists and strings are cut.
    let can_be_cut = value.as_object().is_none_or(|object| object.values().any(|inner| inner.as_str().is_some()));
    let reply = Value::from(Object::new().with("kind", "ANSWER").with("data", value));
    Case::new("fit", vec![reply.to_string()], move |text| {
        let mut handles = (0..).map(|count| format!("h_{count:012}"));
        let mut handle = || handles.next().unwrap_or_default();
        let fitted = json::parse(text).and_then(|reply| lens::fit(reply, lens::DEFAULT_BUDGET, &mut handle));
        black_box(fitted).is_ok_and(|fitted| fitted.cuts.is_empty() != can_be_cut)
    })
}

fn orders(count: usize) -> Value {
    let order = |id: usize| {
        let address = Object::new().with("city", "Leeds").with("floor", id % 9);
        Object::new().with("id", 100_000 + id).with("tags", vec!["gift", "paid"]).with("to", address)
    };
    (0..count).map(order).collect()
}

fn index(count: usize) -> Value {
    (0..count).map(|id| (format!("sku-{:06}", id * 7919 % 1_000_000), Value::from(id % 10))).collect::<Object>().into()
}

fn prose(lines: usize) -> Value {
    Object::new().with("body", "She said \"déjà vu\", and left the café.\n".repeat(lines)).into()
}
