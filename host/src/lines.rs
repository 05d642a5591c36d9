//! Frames on a stream, one a line.

use std::io;

use parley_protocol_machines::limits::MAX_FRAME_BYTES;
use tokio::io::{AsyncBufRead, AsyncBufReadExt as _, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _};

/// The longest frame and a CRLF.
pub(crate) const MAX_LINE_BYTES: usize = MAX_FRAME_BYTES + 2;

pub(crate) enum Line {
    Frame(Vec<u8>),
    Blank,
    /// `is_whole` says whether its end has been read.
    Oversized {
        is_whole: bool,
    },
    End,
}

impl Line {
    pub(crate) fn new(mut bytes: Vec<u8>) -> Self {
        let is_whole = bytes.pop_if(|last| *last == b'\n').is_some();
        bytes.pop_if(|last| *last == b'\r');
        match bytes {
            _ if bytes.len() > MAX_FRAME_BYTES => Self::Oversized { is_whole },
            _ if bytes.trim_ascii().is_empty() => Self::Blank,
            _ => Self::Frame(bytes),
        }
    }
}

/// Reads a line, and never more of it than a frame may hold. The last line needs no line end.
pub(crate) async fn read(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Line> {
    let mut bytes = Vec::new();
    match stream.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes).await? {
        0 => Ok(Line::End),
        _ => Ok(Line::new(bytes)),
    }
}

/// Throws away the rest of a line.
pub(crate) async fn skip(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<()> {
    while let Line::Oversized { is_whole: false } = read(stream).await? {}
    Ok(())
}

/// Writes a frame. While more are waiting it is not flushed, so that they share a system call.
pub(crate) async fn write(stream: &mut (impl AsyncWrite + Unpin), frame: &str, is_last: bool) -> io::Result<()> {
    stream.write_all(frame.as_bytes()).await?;
    stream.write_all(b"\n").await?;
    if is_last { stream.flush().await } else { Ok(()) }
}
