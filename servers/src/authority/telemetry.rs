//! Metrics, and a line of JSON on standard error for each call. Neither holds anything that a caller wrote.

use std::io::{self, Write as _};
use std::net::IpAddr;
use std::time::Duration;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_host::now;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(crate) struct Telemetry {
    registry: Registry,
    calls: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
}

impl Telemetry {
    pub(crate) fn new() -> Self {
        let calls = Family::default();
        let seconds: Family<_, _, fn() -> Histogram> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.0005, 4.0, 8)));
        let mut registry = Registry::with_prefix("parley_authority");
        registry.register("calls", "Calls, by op and outcome", calls.clone());
        registry.register("call_seconds", "How long calls took", seconds.clone());
        Self { registry, calls, seconds }
    }

    pub(crate) fn record(&self, op: &'static str, outcome: &'static str, address: IpAddr, took: Duration) {
        self.calls.get_or_create(&[("op", op), ("outcome", outcome)]).inc();
        self.seconds.get_or_create(&[("op", op)]).observe(took.as_secs_f64());
        // A flood shows in the metrics, and must not fill the disk.
        if outcome != "limit" {
            let level = if matches!(outcome, "internal" | "unavailable") { "error" } else { "info" };
            let micros = u64::try_from(took.as_micros()).unwrap_or(u64::MAX);
            log(
                level,
                op,
                [("outcome", outcome.into()), ("peer", address.to_string().into()), ("micros", micros.into())],
            );
        }
    }

    pub(crate) fn exposition(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("writing to a string cannot fail");
        text
    }
}

pub(crate) fn log<const N: usize>(level: &str, op: &str, fields: [(&str, Value); N]) {
    let start = Object::new().with("at", now()).with("level", level).with("op", op);
    let line = Value::from(fields.into_iter().fold(start, |line, (name, value)| line.with(name, value))).to_compact();
    let _ = io::stderr().write_all((line + "\n").as_bytes());
}
