//! JSON-RPC messages, one a line.

use std::io;

use parley_protocol_core::json::{self, MAX_BYTES, Object, Value};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufRead, AsyncBufReadExt as _, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _};
use tokio::sync::mpsc;

/// The most pages of a server's tools that are read.
pub(crate) const MAX_PAGES: i64 = 1000;
pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INTERNAL_ERROR: i64 = -32603;

pub(crate) const INITIALIZED: &str = "notifications/initialized";
pub(crate) const CANCELLED: &str = "notifications/cancelled";
pub(crate) const LISTEN: &str = "subscriptions/listen";
/// The key in `_meta` by which a request of the stateless revisions names its own.
pub(crate) const REVISION: &str = "io.modelcontextprotocol/protocolVersion";

/// A request, or with no id a notification. Only what was read is sent on, so no server can read it another way.
pub(crate) fn request(id: Option<&Value>, method: &str, params: Option<Value>) -> Value {
    let fields = [("id", id.cloned()), ("method", Some(method.into())), ("params", params)];
    let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
    [("jsonrpc", "2.0".into())].into_iter().chain(fields).collect::<Object>().into()
}

pub(crate) fn response(id: &Value, outcome: &str, body: impl Into<Value>) -> Value {
    Object::new().with("jsonrpc", "2.0").with("id", id.clone()).with(outcome, body).into()
}

pub(crate) fn error(id: &Value, code: i64, message: impl Into<String>) -> Value {
    response(id, "error", Object::new().with("code", code).with("message", message.into()))
}

pub(crate) fn at<'a>(value: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(value, |inner, name| inner.get(name))
}

pub(crate) fn text<'a>(value: &'a Value, path: &[&str]) -> Option<&'a str> {
    at(value, path)?.as_str()
}

/// The revision of a stateless request.
pub(crate) fn revision(request: &Value) -> Option<&str> {
    text(request, &["params", "_meta", REVISION])
}

/// What a line from a server is.
pub(crate) enum Kind {
    /// It names a request's id. One with neither a result nor an error is not `is_valid`.
    Response {
        id: String,
        is_valid: bool,
    },
    /// A notification, or a request of the server's own.
    Other,
    Noise,
}

impl Kind {
    /// Skims the line. Results can be large, and are passed on as they came.
    pub(crate) fn of(line: &str) -> Self {
        #[derive(Deserialize)]
        struct Head {
            jsonrpc: String,
            id: Option<serde_json::Value>,
            method: Option<IgnoredAny>,
            result: Option<IgnoredAny>,
            error: Option<IgnoredAny>,
        }
        let head = serde_json::from_str::<Head>(line).ok();
        match head.filter(|head| head.jsonrpc == "2.0" && line.trim_start().starts_with('{')) {
            Some(Head { method: Some(_), .. }) => Self::Other,
            Some(Head { id: Some(id), result, error, .. }) => json::parse(&id.to_string()).map_or(Self::Noise, |id| {
                Self::Response { id: id.to_compact(), is_valid: result.is_some() != error.is_some() }
            }),
            _ => Self::Noise,
        }
    }
}

/// The next line that is not blank, trimmed.
pub(crate) async fn read_line(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Vec<u8>>> {
    loop {
        let mut line = Vec::new();
        match stream.take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut line).await? {
            0 => return Ok(None),
            length if length > MAX_BYTES => return Err(too_long()),
            _ => {}
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if !line.is_empty() {
            return Ok(Some(line.into()));
        }
    }
}

pub(crate) fn too_long() -> io::Error {
    io::Error::other(format!("a message is longer than {MAX_BYTES} bytes"))
}

/// Writes each message until there can be no more.
pub(crate) async fn write_lines<T>(
    mut stream: impl AsyncWrite + Unpin,
    mut messages: mpsc::Receiver<T>,
    to_line: fn(T) -> String,
) -> io::Result<()> {
    while let Some(message) = messages.recv().await {
        stream.write_all((to_line(message) + "\n").as_bytes()).await?;
        stream.flush().await?;
    }
    Ok(())
}
