//! Listening, and stopping.

use std::io::{self, BufRead as _};
use std::net::SocketAddr;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hyper::Uri;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parley_protocol_core::{Error, Result};
use parley_protocol_machines::Address;
use parley_protocol_machines::limits::MAX_CONNECTIONS;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{HttpService, Server, stream};
use crate::{IDLE, TRANSFER, tls, warn};

/// A service that listens at one address. Dropping it stops the listening.
#[derive(Debug)]
#[must_use = "dropping a listener stops it; call `run`"]
pub struct Listener {
    url: String,
    life: Life,
}

/// What a listener has started, and the word to stop.
#[derive(Clone, Debug, Default)]
pub(super) struct Life {
    pub(super) stop: CancellationToken,
    pub(super) tasks: TaskTracker,
}

impl Listener {
    /// Its URL, with the port that it was given.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves until SIGINT or SIGTERM, or on stdio until the input ends, and then shuts down.
    pub async fn run(self) {
        self.life.stop.run_until_cancelled(stop_signal()).await;
        self.shutdown().await;
    }

    /// Takes no more requests, and waits until those that are running have been answered.
    pub async fn shutdown(self) {
        self.life.stop.cancel();
        self.life.tasks.close();
        self.life.tasks.wait().await;
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.life.stop.cancel();
    }
}

/// Waits for SIGINT or SIGTERM. From its first poll on, neither ends the process by itself.
pub async fn stop_signal() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate()).expect("SIGTERM can be caught");
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = terminate.recv() => {}
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await.expect("Ctrl-C can be caught");
}

impl Server {
    /// Listens at a `parley://` or `http://` URL, or on `stdio:`. Port 0 takes a free port.
    pub async fn listen(&self, url: &str) -> Result<Listener> {
        if url == "stdio:" { Ok(self.listen_on_stdio()) } else { self.listen_on_socket(url, None).await }
    }

    /// Listens at a `parleys://` or `https://` URL, with the PEM files of a certificate chain and its private key.
    pub async fn listen_tls(
        &self,
        url: &str,
        certificate: impl AsRef<Path>,
        key: impl AsRef<Path>,
    ) -> Result<Listener> {
        let config = tls::server(certificate.as_ref(), key.as_ref())?;
        self.listen_on_socket(url, Some(Arc::new(config).into())).await
    }

    fn listen_on_stdio(&self) -> Listener {
        let (server, life) = (self.clone(), Life::default());
        let listener = Listener { url: "stdio:".into(), life: life.clone() };
        listener.life.tasks.spawn(async move {
            stream::serve(&server, &life, stdin(), tokio::io::stdout(), Duration::MAX).await;
            life.stop.cancel();
        });
        listener
    }

    async fn listen_on_socket(&self, url: &str, tls: Option<TlsAcceptor>) -> Result<Listener> {
        let cannot = |why: &dyn std::fmt::Display| Error::new(format_args!("cannot listen at {url}: {why}"));
        let uri: Uri = match url.parse()? {
            Address::Stdio { .. } => return Err(cannot(&"a service's own input and output are just `stdio:`")),
            address => address.to_string().parse().map_err(|error| cannot(&error))?,
        };
        let (scheme, host) = (uri.scheme_str().unwrap_or_default(), uri.host().unwrap_or_default());
        match (scheme.ends_with('s'), &tls) {
            (true, None) => return Err(cannot(&"TLS needs a certificate and its key")),
            (false, Some(_)) => return Err(cannot(&"a certificate needs a parleys:// or https:// URL")),
            _ => {}
        }
        let port = uri.port_u16().unwrap_or(if tls.is_some() { 443 } else { 80 });
        let socket = bind(host.trim_matches(['[', ']']), port).await.map_err(|error| cannot(&error))?;
        let port = socket.local_addr().map_err(|error| cannot(&error))?.port();

        let (life, endpoint) = (Life::default(), scheme.starts_with("http").then(|| uri.path()));
        let http = endpoint.map(|endpoint| HttpService::new(self, endpoint, life.tasks.clone()));
        life.tasks.spawn(Arc::new(Door { server: self.clone(), http, tls, life: life.clone() }).accept(socket));
        Ok(Listener { url: format!("{scheme}://{host}:{port}{}", endpoint.unwrap_or_default()), life })
    }
}

/// Binds with a backlog that has room for every connection allowed, which the default has not.
async fn bind(host: &str, port: u16) -> io::Result<TcpListener> {
    let address = lookup_host((host, port)).await?.min_by_key(SocketAddr::is_ipv6);
    let address = address.ok_or(io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(MAX_CONNECTIONS as u32)
}

/// How the connections to one socket are served.
struct Door {
    server: Server,
    http: Option<HttpService>,
    tls: Option<TlsAcceptor>,
    life: Life,
}

impl Door {
    async fn accept(self: Arc<Self>, socket: TcpListener) {
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Some(accepted) = self.life.stop.run_until_cancelled(socket.accept()).await {
            match (accepted, places.clone().try_acquire_owned()) {
                (Ok((connection, _)), Ok(place)) => {
                    let door = self.clone();
                    self.life.tasks.spawn(async move {
                        door.greet(connection).await;
                        drop(place);
                    });
                }
                (Ok(one_too_many), Err(_)) => drop(one_too_many),
                // Most likely there are no file descriptors left, until a connection closes.
                (Err(error), _) => {
                    warn(format_args!("cannot accept a connection: {error}"));
                    sleep(Duration::from_millis(250)).await;
                }
            }
        }
    }

    async fn greet(&self, connection: TcpStream) {
        let _ = connection.set_nodelay(true);
        let Some(tls) = &self.tls else { return self.serve(connection).await };
        let handshake = self.life.stop.run_until_cancelled(timeout(TRANSFER, tls.accept(connection)));
        if let Some(Ok(Ok(connection))) = handshake.await {
            self.serve(connection).await;
        }
    }

    async fn serve(&self, connection: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let Some(http) = &self.http else {
            let (input, output) = tokio::io::split(connection);
            return stream::serve(&self.server, &self.life, input, output, IDLE).await;
        };
        let mut connection = TimeoutWriter::new(connection);
        connection.set_timeout(Some(TRANSFER));
        let mut settings = http1::Builder::new();
        settings.timer(TokioTimer::new()).header_read_timeout(TRANSFER).half_close(true);
        let (connection, service) = (TokioIo::new(Box::pin(connection)), TowerToHyperService::new(http.clone()));
        let mut serving = pin!(settings.serve_connection(connection, service));
        if self.life.stop.run_until_cancelled(serving.as_mut()).await.is_none() {
            serving.as_mut().graceful_shutdown();
            let _ = serving.await;
        }
    }
}

/// The standard input, read on a thread of its own. With tokio's, the process could not exit until the next line came.
fn stdin() -> impl AsyncRead + Unpin {
    let (sender, mut chunks) = mpsc::channel::<io::Result<Bytes>>(1);
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Ok(chunk @ [_, ..]) = input.fill_buf() {
            let chunk = Bytes::copy_from_slice(chunk);
            input.consume(chunk.len());
            if sender.blocking_send(Ok(chunk)).is_err() {
                break;
            }
        }
    });
    StreamReader::new(futures_util::stream::poll_fn(move |cx| chunks.poll_recv(cx)))
}
