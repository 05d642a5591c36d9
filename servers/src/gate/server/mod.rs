//! The server behind the gate, as two channels.

#[cfg(unix)]
mod family;
mod headers;
mod http;
mod program;
mod transport;

use parley_protocol_core::Result;
use parley_protocol_core::json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

pub(crate) use headers::{ANNOTATION, can_be_mirrored};

use super::relay::Lost;
use super::roots::Folders;
use crate::wire::skim::Head;

/// How many messages may wait for a server that is not reading.
const MAX_WAITING: usize = 1024;

/// An MCP server.
#[derive(Clone, Debug)]
pub enum Server {
    /// A program and its arguments, which speaks on its standard input and output. No shell is run.
    Program(Vec<String>),
    /// A streamable HTTP endpoint.
    Http {
        /// Its URL.
        url: String,
        /// Names and values to send with every request.
        headers: Vec<(String, String)>,
    },
}

pub(crate) enum News {
    /// It may be anything, and has no line break.
    Line(String),
    /// A line that is too long to keep.
    TooLong(Head),
    /// The request with this id will get no answer.
    Lost { id: String, lost: Lost },
    /// Nothing more will come.
    Closed(String),
}

/// Dropping `outbox` closes the server, and `closing` then ends.
pub(crate) struct Connection {
    pub(crate) outbox: mpsc::Sender<Value>,
    pub(crate) news: mpsc::Receiver<News>,
    pub(crate) closing: JoinHandle<()>,
}

impl Server {
    pub(crate) fn folders(&self) -> Folders {
        match self {
            Self::Program(words) => Folders::named_in(words.get(1..).unwrap_or_default()),
            Self::Http { .. } => Folders::Unknown,
        }
    }

    pub(crate) fn connect(&self) -> Result<Connection> {
        let (outbox, messages) = mpsc::channel(MAX_WAITING);
        let (tell, news) = mpsc::channel(16);
        let closing = match self {
            Self::Program(words) => tokio::spawn(program::serve(program::start(words)?, messages, tell)),
            Self::Http { url, headers } => tokio::spawn(http::Endpoint::new(url, headers, tell)?.serve(messages)),
        };
        Ok(Connection { outbox, news, closing })
    }
}
