//! The service under test. Each commit appends a line to a file, so effects can be counted across processes.

use std::fs::{self, OpenOptions};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parley_protocol::client::ClientBuilder;
use parley_protocol::{
    Ask, Caveat, Client, Context, Effect, ErrorCode, Failure, Grant, Intent, Listener, Money, Plan, Reply, SecretKey,
    Server, Service, Store,
};
use parley_protocol_host::now;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

pub(crate) const ID: &str = "till.example";
pub(crate) const TCP: &str = "parley://127.0.0.1:0";
pub(crate) const HTTP: &str = "http://127.0.0.1:0";
pub(crate) const HELLO: &str = r#"{"parley":1,"id":"hello","verb":"HELLO"}"#;
/// Only a test that is already failing waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(90);

pub(crate) fn person() -> SecretKey {
    SecretKey::from_seed([1; 32])
}

pub(crate) fn agent() -> SecretKey {
    SecretKey::from_seed([2; 32])
}

/// The same grant, and so the same total, each time.
pub(crate) fn grant(caveats: impl IntoIterator<Item = Caveat>) -> String {
    String::from(&Grant::issue(&person(), agent().public_key(), caveats, 1_700_000_000, "nonce").unwrap())
}

pub(crate) fn cap(cents: i64) -> Caveat {
    Caveat::spend(Money::new(cents, "USD"))
}

pub(crate) fn client(cents: i64) -> ClientBuilder {
    Client::builder().key(agent()).grant(grant([cap(cents)]))
}

#[derive(Deserialize)]
struct Job {
    /// How to go wrong.
    then: Option<String>,
    /// A file to wait for before ending.
    gate: Option<PathBuf>,
    events: Option<u32>,
}

async fn work(job: Job, cx: &Context) -> Result<Value, Failure> {
    for step in 0..job.events.unwrap_or(0) {
        cx.progress(format!("step {step}"), None).await;
    }
    while job.gate.as_ref().is_some_and(|gate| !gate.exists()) {
        sleep(Duration::from_millis(10)).await;
    }
    match job.then.as_deref() {
        Some("panic") => panic!("the secret is 1234"),
        Some("fail") => Err("the secret is 1234".into()),
        Some("refuse") => Err(ErrorCode::Conflict.because("the till is shut").into()),
        Some("ramble") => Ok(json!("x".repeat(900_000))),
        _ => Ok(json!("done")),
    }
}

pub(crate) fn service(store: Store, effects: PathBuf) -> Service {
    let plan =
        |_: Job, _| async { Ok(Plan::new("Pay a cent").effect(Effect::charge("card")).cost(Money::new(1, "USD"))) };
    let commit = move |job: Job, cx: Context| {
        let effects = effects.clone();
        async move {
            let line = format!("{}\n", cx.proposal.as_deref().unwrap());
            OpenOptions::new().create(true).append(true).open(effects)?.write_all(line.as_bytes())?;
            work(job, &cx).await
        }
    };
    let pay = Intent::new("pay", plan, commit).undo(|_: Job, was: String, _| async move { Ok(format!("not {was}")) });
    let read = Ask::new("read", |job, cx| async move { work(job, &cx).await });
    Service::new(ID, "Till")
        .trust([person().public_key()])
        .store(store)
        .ask(read.param("then?", "string").param("gate?", "string").param("events?", "int"))
        .intent(pay.param("then?", "string").param("gate?", "string").param("events?", "int"))
}

/// A test's files.
pub(crate) struct Till(TempDir);

impl Till {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) async fn server(&self) -> Server {
        service(Store::memory(), self.file("effects")).build().await.unwrap()
    }

    pub(crate) async fn listen(&self, url: &str) -> Listener {
        self.server().await.listen(url).await.unwrap()
    }

    /// The proposals whose commits have run.
    pub(crate) fn effects(&self) -> Vec<String> {
        fs::read_to_string(self.file("effects")).unwrap_or_default().lines().map(Into::into).collect()
    }

    pub(crate) async fn has_run(&self, commits: usize) {
        until(async || self.effects().len() >= commits).await;
    }

    /// Parameters with which a handler waits for `open_gate`.
    pub(crate) fn gated(&self) -> Value {
        json!({"gate": self.file("gate")})
    }

    pub(crate) fn open_gate(&self) {
        fs::write(self.file("gate"), "").unwrap();
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }
}

pub(crate) async fn until(mut holds: impl AsyncFnMut() -> bool) {
    let deadline = now() + PATIENCE.as_secs().cast_signed();
    while !holds().await {
        assert!(now() < deadline, "it never came true");
        sleep(Duration::from_millis(10)).await;
    }
}

pub(crate) async fn propose(client: &Client, params: Value) -> String {
    let reply = client.intent("pay", params).await;
    reply.proposals().first().unwrap_or_else(|| panic!("{reply}")).to_string()
}

pub(crate) async fn pay(client: &Client, params: Value) -> Reply {
    client.commit(&propose(client, params).await).await
}

/// Its error's code, or else its kind.
pub(crate) fn outcome(reply: &Reply) -> &str {
    reply.fault().map_or(reply.kind(), |fault| fault.code.as_str())
}

/// A connection with no client library behind it.
pub(crate) struct Raw(pub(crate) BufReader<TcpStream>);

impl Raw {
    pub(crate) async fn open(url: &str) -> Self {
        Self(BufReader::new(TcpStream::connect(url.split('/').nth(2).unwrap()).await.unwrap()))
    }

    pub(crate) async fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.write_all(bytes.as_ref()).await.unwrap();
    }

    /// `None` once it is closed.
    pub(crate) async fn line(&mut self) -> Option<String> {
        timeout(PATIENCE, (&mut self.0).lines().next_line()).await.expect("a line or the end").ok().flatten()
    }

    pub(crate) async fn reply(&mut self) -> Value {
        serde_json::from_str(&self.line().await.expect("a reply")).unwrap()
    }

    pub(crate) async fn call(&mut self, frame: impl std::fmt::Display) -> Value {
        self.send(format!("{frame}\n")).await;
        self.reply().await
    }
}

pub(crate) fn ask(id: impl ToString, params: Value) -> Value {
    json!({"parley": 1, "id": id.to_string(), "verb": "ASK", "capability": "read", "params": params})
}
