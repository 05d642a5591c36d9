//! Messages on a stream, one a line.

use std::io;

use parley_protocol_core::json::{self, MAX_BYTES, Value};
use parley_protocol_machines::Fault;
use tokio::io::{AsyncBufRead, AsyncBufReadExt as _, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _};
use tokio::sync::mpsc;

use super::message::{self, INVALID_REQUEST, PARSE_ERROR};
use super::skim::{self, Head};

pub(crate) enum Line {
    /// It is trimmed, and not blank.
    Whole(Vec<u8>),
    TooLong(Head),
}

/// A client's message that cannot be passed on as it was written, and the error that takes its place.
pub(crate) enum Unreadable {
    /// The error is for the client.
    Request(String),
    /// The error is for whoever waits for this answer.
    Response(Value),
}

impl Line {
    /// The message of a client, if every reader would take it in the same way, to the last digit.
    pub(crate) fn message(self) -> Result<Value, Unreadable> {
        let line = match self {
            Self::Whole(line) => line,
            Self::TooLong(head) => return Err(Unreadable::new(&head, INVALID_REQUEST, &too_long().to_string())),
        };
        let unreadable = |why: &dyn ToString| Unreadable::new(&Head::of(&line), PARSE_ERROR, &why.to_string());
        let text = str::from_utf8(&line).map_err(|error| unreadable(&error))?;
        json::parse_exact(text).map_err(|error| match (json::parse(text), skim::at(text, &["id"])) {
            // Only a number is at fault, which a model can put right.
            (Ok(request), Some(id)) if request.get("method").is_some() => {
                let refusal = message::refusal(&request, &Fault::from(error));
                Unreadable::Request(skim::with(&refusal.to_compact(), &[("id", id)]))
            }
            _ => unreadable(&error),
        })
    }
}

impl Unreadable {
    fn new(head: &Head, code: i64, why: &str) -> Self {
        let is_response = !head.has("method") && (head.has("result") || head.has("error"));
        match head.id().filter(|_| is_response).and_then(|id| json::parse(id).ok()) {
            Some(id) => Self::Response(message::error(&id, code, format!("the client's answer is unreadable: {why}"))),
            None => {
                let error = message::error(&Value::Null, code, why).to_compact();
                Self::Request(skim::with(&error, &[("id", head.id().unwrap_or("null"))]))
            }
        }
    }
}

/// The next line, or `None` at the end.
pub(crate) async fn read(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Line>> {
    loop {
        let mut line = Vec::new();
        match read_part(stream, &mut line).await? {
            0 => return Ok(None),
            length if length > MAX_BYTES => {
                let mut head = Head::of(&line);
                while !line.ends_with(b"\n") && read_part(stream, &mut line).await? > 0 {
                    head.add(&line);
                }
                return Ok(Some(Line::TooLong(head)));
            }
            _ => {}
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if !line.is_empty() {
            return Ok(Some(Line::Whole(line.into())));
        }
    }
}

async fn read_part(stream: &mut (impl AsyncBufRead + Unpin), part: &mut Vec<u8>) -> io::Result<usize> {
    part.clear();
    stream.take(MAX_BYTES as u64 + 1).read_until(b'\n', part).await
}

pub(crate) fn too_long() -> io::Error {
    io::Error::other(format!("a message is longer than {MAX_BYTES} bytes"))
}

/// Writes each message until there can be no more.
pub(crate) async fn write<T>(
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
