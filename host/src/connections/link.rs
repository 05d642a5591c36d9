//! One stream of lines, shared by all the requests to its address.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use parley_protocol_core::json::{self, Value};
use parley_protocol_machines::limits::MAX_IN_FLIGHT_PER_CONNECTION;
use parley_protocol_machines::{Address, Answer};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt as _, BufReader, BufWriter};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::sync::{SetOnce, mpsc};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::{next_reply, unreachable};
use crate::driver::News;
use crate::{TRANSFER, lines, lock};

/// The stream closes when this is dropped.
#[derive(Debug)]
pub(super) struct Link {
    frames: mpsc::Sender<String>,
    shared: Arc<Shared>,
    is_socket: bool,
    /// A request gave up on it. The peer may have vanished without a word, so new requests use a new socket.
    is_suspect: AtomicBool,
}

#[derive(Debug, Default)]
struct Shared {
    /// Where the replies to each unanswered request go.
    waiting: Mutex<HashMap<String, News>>,
    /// Why no more replies will come.
    ended: SetOnce<Answer>,
}

impl Link {
    pub(super) fn open(address: Address, tls: Option<Arc<ClientConfig>>) -> Self {
        let (frames, queue) = mpsc::channel(MAX_IN_FLIGHT_PER_CONNECTION);
        let shared = Arc::<Shared>::default();
        let is_socket = matches!(address, Address::Tcp { .. });
        let link = Self { frames, shared: shared.clone(), is_socket, is_suspect: AtomicBool::new(false) };
        tokio::spawn(async move {
            let opened = match &address {
                Address::Tcp { host, port, .. } => shared.over_socket(host, *port, tls, queue).await,
                Address::Stdio { command } => shared.over_child(command, queue).await,
                Address::Http { .. } | Address::Hosted => Err(io::ErrorKind::Unsupported.into()),
            };
            if let Err(error) = opened {
                let _ = shared.ended.set(unreachable(&address, error));
            }
        });
        link
    }

    pub(super) fn is_usable(&self) -> bool {
        !(self.frames.is_closed() || self.shared.ended.initialized() || self.is_suspect.load(Ordering::Relaxed))
    }

    pub(super) async fn exchange(&self, id: String, frame: String, news: News) -> Answer {
        lock(&self.shared.waiting).insert(id.clone(), news);
        let _waiting = Waiting { link: self, id };
        let _ = self.frames.send(frame).await;
        self.shared.ended.wait().await.clone()
    }
}

/// A request's place among those that wait.
struct Waiting<'a> {
    link: &'a Link,
    id: String,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if lock(&self.link.shared.waiting).remove(&self.id).is_some() && self.link.is_socket {
            self.link.is_suspect.store(true, Ordering::Relaxed);
        }
    }
}

/// The `over_` functions fail only if the stream could not be opened, and so nothing was sent.
impl Shared {
    async fn over_socket(
        &self,
        host: &str,
        port: u16,
        tls: Option<Arc<ClientConfig>>,
        queue: mpsc::Receiver<String>,
    ) -> io::Result<()> {
        let socket = timeout(TRANSFER, TcpStream::connect((host, port))).await??;
        socket.set_nodelay(true)?;
        if let Some(tls) = tls {
            let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
            let socket = timeout(TRANSFER, TlsConnector::from(tls).connect(name, socket)).await??;
            let (input, output) = tokio::io::split(socket);
            self.carry(input, output, queue).await;
        } else {
            let (input, output) = socket.into_split();
            self.carry(input, output, queue).await;
        }
        Ok(())
    }

    async fn over_child(&self, command: &[String], queue: mpsc::Receiver<String>) -> io::Result<()> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut child = Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdout.take().zip(child.stdin.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        self.carry(input, output, queue).await;
        // The end of its input tells it to stop, but it may be finishing a commit.
        if timeout(TRANSFER, child.wait()).await.is_err() {
            let _ = child.kill().await;
        }
        Ok(())
    }

    async fn carry(
        &self,
        input: impl AsyncRead + Unpin,
        output: impl AsyncWrite + Unpin,
        queue: mpsc::Receiver<String>,
    ) {
        let why = tokio::select! {
            biased;
            Err(error) = self.route(input) => error.to_string(),
            written = write(output, queue) => written.map_or_else(|error| error.to_string(), |()| "closed".into()),
        };
        let _ = self.ended.set(Answer::Failed(why));
    }

    async fn route(&self, input: impl AsyncRead + Unpin) -> io::Result<Infallible> {
        let mut input = BufReader::new(input);
        loop {
            let reply = next_reply(&mut input).await?;
            let frame = json::parse(&reply)
                .map_err(|_| io::Error::other(format!("what it sent is not a frame: {reply:.60}")))?;
            let field = |name| frame.get(name).and_then(Value::as_str).unwrap_or_default();
            let news = match field("kind") {
                "EVENT" => lock(&self.waiting).get(field("re")).cloned(),
                _ => lock(&self.waiting).remove(field("re")),
            };
            if let Some(news) = news {
                let _ = news.send(Answer::Frame(reply).into()).await;
            }
        }
    }
}

async fn write(output: impl AsyncWrite + Unpin, mut queue: mpsc::Receiver<String>) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    while let Some(frame) = queue.recv().await {
        lines::write(&mut output, &frame, queue.is_empty()).await?;
    }
    output.shutdown().await
}
