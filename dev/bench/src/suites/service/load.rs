//! Clients that cost little: frames are signed beforehand, and one thread sends them all.

use std::cell::RefCell;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use parley_protocol::{Caveat, Grant, Money, Proof, SecretKey};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};

use super::till::Till;

pub const SERVICE: &str = "till.example";
/// How many the service trusts.
pub const PRINCIPALS: u8 = 64;

pub fn person(number: u8) -> SecretKey {
    SecretKey::from_seed([number; 32])
}

/// One agent with a one-block grant, all of whose commits count against one total.
pub struct Agent {
    key: SecretKey,
    grant: String,
}

impl Agent {
    pub fn of(principal: u8) -> Result<Self> {
        let key = SecretKey::from_seed([PRINCIPALS + principal; 32]);
        let caveats =
            [Caveat::services([SERVICE]), Caveat::expires(now() + 86_400), Caveat::spend(Money::new(1 << 40, "USD"))];
        Ok(Self {
            grant: String::from(&Grant::issue(&person(principal), key.public_key(), caveats, now(), "bench")?),
            key,
        })
    }

    /// Each has another signature, and is good for some minutes.
    pub fn asks(&self) -> Result<Vec<String>> {
        (0..200).map(|lead| self.frame("ASK", "price", lead, json!({"capability": "price"}))).collect()
    }

    /// The commits of `count` new proposals. Each is for another order, since a purchase waits for an identical one.
    pub fn commits(&self, clients: &mut Clients, count: usize) -> Result<Vec<String>> {
        let intent = |_| {
            self.frame("INTENT", "pay", 0, json!({"capability": "pay", "params": {"order": fastrand::u64(..1 << 50)}}))
        };
        let intents = (0..count).map(intent).collect::<Result<Vec<_>>>()?;
        let mut offers = Vec::new();
        clients.send(&intents, count, "PROPOSALS", |reply| offers.push(reply.to_owned()))?;
        let commit = |offer: &String| {
            let proposal = &serde_json::from_str::<Value>(offer)?["proposals"][0];
            let hash = proposal["hash"].as_str().context("a proposal has no hash")?;
            self.frame("COMMIT", hash, 0, json!({"proposal": proposal["id"], "hash": hash}))
        };
        offers.iter().map(commit).collect()
    }

    fn frame(&self, verb: &str, target: &str, lead: i64, mut frame: Value) -> Result<String> {
        let proof = Proof::sign(&self.key, SERVICE, verb, target, now() + lead)?;
        frame["parley"] = json!(1);
        frame["id"] = json!(format!("c_{lead:016}"));
        frame["verb"] = json!(verb);
        frame["grants"] = json!([self.grant]);
        frame["proof"] = json!(proof);
        Ok(format!("{frame}\n"))
    }
}

fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed())
}

/// Each client has a connection, and one request in flight.
pub struct Clients {
    connections: Vec<BufReader<TcpStream>>,
    runtime: Runtime,
}

impl Clients {
    pub fn connect(till: &Till, count: usize) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_io().build()?;
        let connections = runtime.block_on(try_join_all((0..count).map(|_| TcpStream::connect(&till.address))))?;
        Ok(Self { connections: connections.into_iter().map(BufReader::new).collect(), runtime })
    }

    /// Sends `count` of `frames` in turn, and gives how long each took. A reply that is not of `kind` ends the run.
    pub fn send(
        &mut self,
        frames: &[String],
        count: usize,
        kind: &str,
        read: impl FnMut(&str),
    ) -> Result<Vec<Duration>> {
        let unsent = RefCell::new(frames.iter().cycle().take(count));
        let read = RefCell::new(read);
        let next = || unsent.borrow_mut().next();
        let kind = format!("\"kind\":\"{kind}\"");
        let client = async |connection: &mut BufReader<TcpStream>| {
            let mut delays = Vec::new();
            let mut reply = String::new();
            while let Some(frame) = next() {
                let start = Instant::now();
                connection.write_all(frame.as_bytes()).await?;
                reply.clear();
                connection.read_line(&mut reply).await?;
                delays.push(start.elapsed());
                ensure!(reply.contains(&kind) && !reply.contains("replay"), "wrong reply: {reply}");
                read.borrow_mut()(&reply);
            }
            Ok(delays)
        };
        Ok(self.runtime.block_on(try_join_all(self.connections.iter_mut().map(client)))?.concat())
    }
}
