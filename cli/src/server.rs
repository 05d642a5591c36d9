//! What the commands that serve have in common.

use std::path::PathBuf;
use std::pin::pin;

use clap::Args;
use futures_util::FutureExt as _;
use futures_util::future::join_all;
use parley_protocol::{Home, Listener, Server};
use parley_protocol_machines::TCP_PORT;
use serde::Serialize;

use crate::exit::{Failure, Outcome, Status};
use crate::home::StoreFlag;
use crate::output::Output;
use crate::terminal;

#[derive(Args)]
pub(crate) struct ServerFlags {
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = TCP_PORT)]
    pub(crate) port: u16,

    /// The address to listen at
    #[arg(long, default_value = "127.0.0.1")]
    pub(crate) host: String,

    /// Serve HTTP rather than lines over TCP
    #[arg(long)]
    pub(crate) http: bool,

    /// Serve on standard input and output, for a stdio: URL
    #[arg(long, conflicts_with_all = ["port", "host", "http", "tls_cert"])]
    pub(crate) stdio: bool,

    /// Serve TLS, with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    #[command(flatten)]
    pub(crate) store: StoreFlag,
}

#[derive(Serialize)]
struct Serving {
    id: String,
    url: String,
}

impl ServerFlags {
    /// Serves each service on the next port, prints where, and on a signal finishes the requests in flight.
    pub(crate) async fn serve(&self, servers: &[Server], output: Output) -> Outcome {
        if self.stdio && servers.len() > 1 {
            return Err(Failure::bad_input("--stdio carries one service; name it"));
        }
        let mut listeners = Vec::new();
        let mut serving = Vec::new();
        for (offset, server) in (0..).zip(servers) {
            let port = if self.port == 0 { Some(0) } else { self.port.checked_add(offset) };
            let listener = self.listen(server, port.ok_or_else(|| Failure::bad_input("--port is too high"))?).await?;
            serving.push(Serving { id: server.id().into(), url: listener.url().into() });
            listeners.push(listener);
        }
        let mut running = pin!(join_all(listeners.into_iter().map(Listener::run)).fuse());
        // The first poll catches the signals, so whoever has read the addresses can send one.
        if running.as_mut().now_or_never().is_some() {
            return Ok(Status::Done);
        }
        if !self.stdio {
            let lines: Vec<_> = serving.iter().map(|Serving { id, url }| format!("{id} {url}")).collect();
            output.print(&serving, terminal::lines(&lines))?;
        }
        running.await;
        Ok(Status::Done)
    }

    async fn listen(&self, server: &Server, port: u16) -> Outcome<Listener> {
        let scheme = if self.http { "http" } else { "parley" };
        let host = self.host.trim_matches(['[', ']']);
        let place = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        let listener = match self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            _ if self.stdio => server.listen("stdio:").await,
            Some((certificate, key)) => server.listen_tls(&format!("{scheme}s://{place}"), certificate, key).await,
            None => server.listen(&format!("{scheme}://{place}")).await,
        };
        listener.map_err(Failure::failed)
    }
}

/// A service that trusts nobody still reads and plans, so the first commit would otherwise be a puzzle.
pub(crate) fn warn_if_nobody_is_trusted() -> Outcome<()> {
    if Home::locate()?.trust()?.is_empty() {
        terminal::warn("nobody is trusted, so nothing can be committed; run `parley init` first, or set PARLEY_TRUST");
    }
    Ok(())
}
