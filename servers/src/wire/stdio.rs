//! The client's end: standard input and output.

use tokio::io::{AsyncRead, AsyncWrite};

type Streams = (Box<dyn AsyncRead + Unpin + Send>, Box<dyn AsyncWrite + Unpin + Send>);

/// tokio's own streams wake another thread for each read and write, so a client's pipes and sockets are polled instead.
pub(crate) fn open() -> std::io::Result<Streams> {
    #[cfg(unix)]
    if let (Some(input), Some(output)) = (unix::pollable(std::io::stdin()), unix::pollable(std::io::stdout())) {
        return unix::poll(input, output);
    }
    Ok((Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())))
}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::fs::FileTypeExt as _;
    use std::os::unix::net::UnixStream;

    use tokio::net::unix::pipe::{Receiver, Sender};

    pub(super) fn pollable(stream: impl AsFd) -> Option<OwnedFd> {
        let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
        let kind = file.metadata().ok()?.file_type();
        (kind.is_fifo() || kind.is_socket()).then(|| file.into())
    }

    /// Unchecked, because Node gives its children sockets, which tokio would refuse as pipes.
    pub(super) fn poll(input: OwnedFd, output: OwnedFd) -> io::Result<super::Streams> {
        let input = Receiver::from_owned_fd_unchecked(nonblocking(input)?)?;
        Ok((Box::new(input), Box::new(Sender::from_owned_fd_unchecked(nonblocking(output)?)?)))
    }

    /// The standard library has this call only on sockets, but it works on a pipe too.
    fn nonblocking(descriptor: OwnedFd) -> io::Result<OwnedFd> {
        let stream = UnixStream::from(descriptor);
        stream.set_nonblocking(true)?;
        Ok(stream.into())
    }
}
