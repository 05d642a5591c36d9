//! Serving one stream of lines: TCP, TLS or stdio.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parley_protocol_machines::limits::MAX_IN_FLIGHT_PER_CONNECTION;
use tokio::io::{AsyncBufRead, AsyncBufReadExt as _, AsyncRead, AsyncWrite, AsyncWriteExt as _, BufReader, BufWriter};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{sleep, timeout};

use super::Server;
use super::listener::Life;
use super::outbox::{Outbox, Outgoing};
use crate::TRANSFER;
use crate::lines::{self, Line};

/// Answers requests until the peer stops sending, is silent for `idle`, or the listener stops. What has been read is still
/// answered.
pub(super) async fn serve(
    server: &Server,
    life: &Life,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
    idle: Duration,
) {
    let (outbox, outgoing) = Outbox::new();
    let reading = async {
        life.stop.run_until_cancelled(read(server, life, BufReader::new(input), outbox, idle)).await;
        std::future::pending().await
    };
    // The writer ends when the reader and every request have let go of the outbox, or when the peer does not read.
    tokio::select! {
        biased;
        () = reading => {}
        _ = write(BufWriter::new(output), outgoing) => {}
    }
}

async fn read(
    server: &Server,
    life: &Life,
    mut input: impl AsyncBufRead + Unpin,
    outbox: Outbox,
    idle: Duration,
) -> io::Result<()> {
    let places = Arc::new(Semaphore::new(MAX_IN_FLIGHT_PER_CONNECTION));
    while let Ok(place) = places.clone().acquire_owned().await {
        let is_at_rest = || places.available_permits() + 1 == MAX_IN_FLIGHT_PER_CONNECTION;
        tokio::select! {
            biased;
            begun = input.fill_buf() => begun?,
            () = sleep(idle) => if is_at_rest() { break } else { continue },
        };
        match timeout(TRANSFER, lines::read(&mut input)).await?? {
            Line::Frame(frame) => drop(life.tasks.spawn(outbox.clone().answer(server.clone(), frame, Some(place)))),
            Line::Blank => {}
            Line::Oversized { is_whole } => {
                outbox.reply(server.oversized().await, Some(place));
                if !is_whole {
                    timeout(TRANSFER, lines::skip(&mut input)).await??;
                }
            }
            Line::End => break,
        }
    }
    Ok(())
}

async fn write(mut output: impl AsyncWrite + Unpin, mut outgoing: mpsc::UnboundedReceiver<Outgoing>) -> io::Result<()> {
    while let Some(next) = outgoing.recv().await {
        timeout(TRANSFER, lines::write(&mut output, &next.frame, outgoing.is_empty())).await??;
    }
    timeout(TRANSFER, output.shutdown()).await?
}

#[cfg(test)]
mod tests {
    use parley_protocol_machines::{Capability, Kind, ServiceConfig};
    use tokio::io::AsyncReadExt as _;

    use super::*;
    use crate::Store;

    #[tokio::test]
    async fn a_silent_connection_is_closed_but_not_while_a_request_runs() {
        let mut config = ServiceConfig::new("slow.example", "Slow");
        config.capabilities.push(Capability::new("wait", Kind::Ask));
        let wait = |_| async {
            sleep(Duration::from_millis(300)).await;
            Ok("done".into())
        };
        let server = Server::new(config, Store::memory(), wait).unwrap();
        let (mut peer, ours) = tokio::io::duplex(4096);
        let (input, output) = tokio::io::split(ours);
        let talk = async {
            peer.write_all(b"{\"parley\":1,\"id\":\"a\",\"verb\":\"ASK\",\"capability\":\"wait\"}\n").await.unwrap();
            sleep(Duration::from_millis(150)).await;
            peer.write_all(b"{\"parley\":1,\"id\":\"b\",\"verb\":\"HELLO\"}\n").await.unwrap();
            let mut replies = String::new();
            peer.read_to_string(&mut replies).await.unwrap();
            replies
        };
        let life = Life::default();
        let both = async { tokio::join!(talk, serve(&server, &life, input, output, Duration::from_millis(50))) };
        let (replies, ()) = timeout(TRANSFER, both).await.expect("the connection is closed");
        assert!(replies.contains("BRIEF") && replies.contains("done"), "{replies}");
    }
}
