//! The server behind the gate, as two channels.

mod headers;
mod http;
mod program;

use parley_protocol_core::Result;
use parley_protocol_core::json::Value;
use parley_protocol_host::local_disk;
use parley_protocol_machines::Disk;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

pub(crate) use headers::can_be_mirrored;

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
    /// The request with this id will get no answer.
    Lost { id: String, why: String, was_sent: bool },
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
    /// Where its paths lie, if that is here. It may take a relative one from any folder that its command names.
    pub(crate) fn disk(&self) -> Option<Disk> {
        let Self::Program(words) = self else { return None };
        let values =
            words.iter().skip(1).flat_map(|word| [&**word, word.split_once('=').map_or("", |(_, value)| value)]);
        let in_home =
            |value: &str| Some(std::env::home_dir()?.join(value.strip_prefix("~/").or((value == "~").then_some(""))?));
        let folders = values.filter_map(|value| in_home(value).or_else(|| std::path::absolute(value).ok()));
        Some(local_disk(folders.filter(|folder| folder.is_dir())))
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
