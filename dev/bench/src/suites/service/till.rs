//! The service that is measured, as a process of its own. Its handlers do nothing.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use parley_protocol::json::Value;
use parley_protocol::{Ask, Effect, Intent, Money, Plan, Service, Store};

use super::load::{PRINCIPALS, SERVICE, person};
use crate::clock::CpuClock;

/// With this variable set to a store, the benchmark program is the Rust service.
pub const SERVE: &str = "PARLEY_BENCH_SERVE";

#[tokio::main]
pub async fn serve(store: String) -> Result<()> {
    let plan = |_: Value, _| async { Ok(Plan::new("Pay").effect(Effect::charge("card")).cost(Money::new(1, "USD"))) };
    let service = Service::new(SERVICE, "Till")
        .store(Store::open(store).await?)
        .ask(Ask::new("price", |_: Value, _| async { Ok(1) }))
        .intent(Intent::new("pay", plan, |_: Value, _| async { Ok(()) }).param("order", "int"));
    let listener = service.listen("parley://127.0.0.1:0").await?;
    println!("{}", listener.url());
    listener.run().await;
    Ok(())
}

#[derive(Clone, Copy, Debug)]
pub enum Host {
    Rust,
    Node,
    Python,
}

/// Is killed when it is dropped.
pub struct Till {
    child: Child,
    pub address: String,
    clock: CpuClock,
}

impl Till {
    pub fn start(host: Host, store: &str) -> Result<Self> {
        let mut command = Command::new(match host {
            Host::Rust => env::current_exe()?,
            Host::Node => "node".into(),
            Host::Python => env::var_os("PYTHON").unwrap_or("python3".into()).into(),
        });
        match host {
            Host::Rust => command.env(SERVE, store),
            Host::Node => command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/services/till.mjs"), store]),
            Host::Python => command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/services/till.py"), store]),
        };
        let trust = Vec::from_iter((0..PRINCIPALS).map(|number| person(number).public_key().to_string()));
        let child = command.env("PARLEY_TRUST", trust.join(",")).stdout(Stdio::piped()).spawn()?;
        let mut till = Self { clock: CpuClock::of(&child)?, child, address: String::new() };
        let mut url = String::new();
        BufReader::new(till.child.stdout.as_mut().context("no pipe from the service")?).read_line(&mut url)?;
        let address = url.trim().strip_prefix("parley://");
        till.address = address.with_context(|| format!("the {host:?} service did not start"))?.into();
        Ok(till)
    }

    /// What all its threads spend during `work`.
    pub fn cpu_time(&self, work: impl FnOnce()) -> Duration {
        self.clock.time(work)
    }

    pub fn resident_mebibytes(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Till {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
