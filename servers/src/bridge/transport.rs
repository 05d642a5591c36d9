//! The client's messages. They are read as the gate reads them, since rmcp would round a long number without a word.

use std::io;

use futures_util::FutureExt as _;
use parley_protocol_core::json::Value;
use rmcp::RoleServer;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::{AsyncRead, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::wire::lines::{self, Unreadable};
use crate::wire::message::{self, INVALID_REQUEST};
use crate::wire::stdio;

type Incoming = RxJsonRpcMessage<RoleServer>;

pub(crate) struct Stdio {
    incoming: mpsc::Receiver<Incoming>,
    outgoing: mpsc::Sender<String>,
    reading: JoinHandle<io::Result<()>>,
}

impl Stdio {
    /// The transport, and its writing, which ends when it has been dropped and all is written.
    pub(crate) fn open(ended: CancellationToken) -> io::Result<(Self, JoinHandle<io::Result<()>>)> {
        let (input, output) = stdio::open()?;
        let (outgoing, replies) = mpsc::channel(16);
        let (heard, incoming) = mpsc::channel(16);
        let reading = read(input, heard, outgoing.clone());
        let reading = tokio::spawn(reading.inspect(move |_| ended.cancel()));
        Ok((Self { incoming, outgoing, reading }, tokio::spawn(lines::write(output, replies, |line| line))))
    }
}

impl Drop for Stdio {
    fn drop(&mut self) {
        self.reading.abort();
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: TxJsonRpcMessage<RoleServer>) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let outgoing = self.outgoing.clone();
        async move { outgoing.send(serde_json::to_string(&message)?).await.map_err(io::Error::other) }
    }

    async fn receive(&mut self) -> Option<Incoming> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

async fn read(
    input: impl AsyncRead + Unpin,
    heard: mpsc::Sender<Incoming>,
    outgoing: mpsc::Sender<String>,
) -> io::Result<()> {
    let mut input = BufReader::new(input);
    while let Some(line) = lines::read(&mut input).await? {
        let refusal = match line.message() {
            Err(Unreadable::Request(error)) => Some(error),
            Ok(message) | Err(Unreadable::Response(message)) => match serde_json::from_str(&message.to_compact()) {
                Ok(message) => heard.send(message).await.map(|()| None).map_err(|_| io::ErrorKind::BrokenPipe)?,
                // A notification gets no answer.
                Err(_) if message.get("method").is_some() && message.get("id").is_none() => None,
                Err(_) => {
                    let id = message.get("id").unwrap_or(&Value::Null);
                    Some(message::error(id, INVALID_REQUEST, "expected one MCP message").to_compact())
                }
            },
        };
        if let Some(refusal) = refusal {
            outgoing.send(refusal).await.map_err(io::Error::other)?;
        }
    }
    Ok(())
}
