//! Listening, and stopping.

use std::convert::Infallible;
use std::io::{self, BufRead as _};
use std::net::SocketAddr;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper::{Request, Response, Uri};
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
use tower_service::Service;

use super::{HttpService, Server, stream};
use crate::{Failure, IDLE, TRANSFER, tls, warn};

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
        let server = self.clone();
        let life = Life::default();
        let listener = Listener { url: "stdio:".into(), life: life.clone() };
        listener.life.tasks.spawn(async move {
            stream::serve(&server, &life, stdin(), tokio::io::stdout(), Duration::MAX).await;
            life.stop.cancel();
        });
        listener
    }

    async fn listen_on_socket(&self, url: &str, tls: Option<TlsAcceptor>) -> Result<Listener> {
        let (socket, origin, endpoint) = open(url, tls.is_some()).await?;
        let life = Life::default();
        match &endpoint {
            Some(endpoint) => {
                Door::open(Site(HttpService::new(self, endpoint, life.tasks.clone())), socket, tls, &life)
            }
            None => Door::open(self.clone(), socket, tls, &life),
        }
        Ok(Listener { url: origin + &endpoint.unwrap_or_default(), life })
    }
}

impl Listener {
    /// Serves any tower service at an `http://` or `https://` origin, under the same limits as a Parley service. `tls` is
    /// the PEM files of a certificate chain and its key. Each request has its peer's `SocketAddr` as an extension.
    #[doc(hidden)]
    pub async fn http<S, B>(origin: &str, tls: Option<(&Path, &Path)>, service: S) -> Result<Self>
    where
        S: Service<Request<Incoming>, Response = Response<B>, Error = Infallible, Future: Send>
            + Clone
            + Send
            + Sync
            + 'static,
        B: Body<Data: Send, Error: Into<Failure>> + Send + 'static,
    {
        let tls = tls.map(|(certificate, key)| tls::server(certificate, key)).transpose()?;
        let (socket, url, _) = open(origin, tls.is_some()).await?;
        let life = Life::default();
        Door::open(Site(service), socket, tls.map(|config| Arc::new(config).into()), &life);
        Ok(Self { url, life })
    }
}

/// The socket for a URL, its origin with the port that it was given, and its path if it is HTTP.
async fn open(url: &str, has_tls: bool) -> Result<(TcpListener, String, Option<String>)> {
    let cannot = |why: &dyn std::fmt::Display| Error::new(format_args!("cannot listen at {url}: {why}"));
    let uri: Uri = match url.parse()? {
        Address::Stdio { .. } => return Err(cannot(&"a service's own input and output are just `stdio:`")),
        address => address.to_string().parse().map_err(|error| cannot(&error))?,
    };
    let scheme = uri.scheme_str().unwrap_or_default();
    let host = uri.host().unwrap_or_default();
    match (scheme.ends_with('s'), has_tls) {
        (true, false) => return Err(cannot(&"TLS needs a certificate and its key")),
        (false, true) => return Err(cannot(&"a certificate needs a parleys:// or https:// URL")),
        _ => {}
    }
    let port = uri.port_u16().unwrap_or(if has_tls { 443 } else { 80 });
    let socket = bind(host.trim_matches(['[', ']']), port).await.map_err(|error| cannot(&error))?;
    let port = socket.local_addr().map_err(|error| cannot(&error))?.port();
    Ok((socket, format!("{scheme}://{host}:{port}"), scheme.starts_with("http").then(|| uri.path().into())))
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
struct Door<S> {
    speaker: S,
    tls: Option<TlsAcceptor>,
    life: Life,
}

impl<S: Speaker> Door<S> {
    fn open(speaker: S, socket: TcpListener, tls: Option<TlsAcceptor>, life: &Life) {
        life.tasks.spawn(Arc::new(Self { speaker, tls, life: life.clone() }).accept(socket));
    }

    async fn accept(self: Arc<Self>, socket: TcpListener) {
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Some(accepted) = self.life.stop.run_until_cancelled(socket.accept()).await {
            match (accepted, places.clone().try_acquire_owned()) {
                (Ok((connection, peer)), Ok(place)) => {
                    let door = self.clone();
                    self.life.tasks.spawn(async move {
                        door.greet(connection, peer).await;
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

    async fn greet(&self, connection: TcpStream, peer: SocketAddr) {
        let _ = connection.set_nodelay(true);
        let Some(tls) = &self.tls else { return self.speaker.serve(&self.life, connection, peer).await };
        let handshake = self.life.stop.run_until_cancelled(timeout(TRANSFER, tls.accept(connection)));
        if let Some(Ok(Ok(connection))) = handshake.await {
            self.speaker.serve(&self.life, connection, peer).await;
        }
    }
}

trait Connection: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<C: AsyncRead + AsyncWrite + Unpin + Send + 'static> Connection for C {}

/// What is spoken on a connection.
trait Speaker: Send + Sync + 'static {
    fn serve(&self, life: &Life, connection: impl Connection, peer: SocketAddr) -> impl Future<Output = ()> + Send;
}

impl Speaker for Server {
    async fn serve(&self, life: &Life, connection: impl Connection, _: SocketAddr) {
        let (input, output) = tokio::io::split(connection);
        stream::serve(self, life, input, output, IDLE).await;
    }
}

/// HTTP, answered by a tower service.
struct Site<S>(S);

impl<S, B> Speaker for Site<S>
where
    S: Service<Request<Incoming>, Response = Response<B>, Error = Infallible, Future: Send>
        + Clone
        + Send
        + Sync
        + 'static,
    B: Body<Data: Send, Error: Into<Failure>> + Send + 'static,
{
    async fn serve(&self, life: &Life, connection: impl Connection, peer: SocketAddr) {
        let mut connection = TimeoutWriter::new(connection);
        connection.set_timeout(Some(TRANSFER));
        let mut settings = http1::Builder::new();
        settings.timer(TokioTimer::new()).header_read_timeout(TRANSFER).half_close(true);
        let inner = TowerToHyperService::new(self.0.clone());
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(peer);
            inner.call(request)
        });
        let connection = TokioIo::new(Box::pin(connection));
        let mut serving = pin!(settings.serve_connection(connection, service));
        if life.stop.run_until_cancelled(serving.as_mut()).await.is_none() {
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
