//! A client's connections.

mod hosted;
mod http;
mod link;

use std::collections::HashMap;
use std::fmt::Display;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use link::Link;
use parley_protocol_core::Result;
use parley_protocol_machines::limits::MAX_FRAME_BYTES;
use parley_protocol_machines::{Address, Answer, ErrorCode, Exchange};
use rustls::ClientConfig;
use tokio::io::AsyncBufRead;

use crate::driver::News;
use crate::lines::{self, Line};
use crate::{Server, lock, tls};

/// A client's connections to any number of services. Requests to one address share a connection, which is opened when it
/// is first needed and again after it breaks.
#[derive(Debug, Default)]
pub struct Connections {
    links: Mutex<HashMap<Address, Arc<Link>>>,
    tls: OnceLock<Result<Arc<ClientConfig>>>,
    http: OnceLock<Result<reqwest::Client>>,
    https: OnceLock<Result<reqwest::Client>>,
    hosted: Option<Server>,
}

impl Connections {
    /// Connections that trust the system's root certificates.
    pub fn new() -> Self {
        Self::default()
    }

    /// Connections that trust only the root certificates in this PEM file.
    pub fn with_ca_file(file: impl AsRef<Path>) -> Result<Self> {
        let config = tls::client(Some(file.as_ref()))?;
        Ok(Self { tls: Ok(Arc::new(config)).into(), ..Self::default() })
    }

    /// The same, with `server` at [`Address::Hosted`].
    #[must_use]
    pub fn hosting(self, server: Server) -> Self {
        Self { hosted: Some(server), ..self }
    }

    /// Sends a frame and passes its replies to `news`. It only ends, with the reason, when no more can come.
    pub(crate) async fn exchange(&self, exchange: Exchange, news: News) -> Answer {
        let Exchange { address, id, frame } = exchange;
        if let (Address::Hosted, Some(server)) = (&address, &self.hosted) {
            return hosted::exchange(server.clone(), frame, news).await;
        }
        let ended = match &address {
            Address::Http { url } => async { Ok(http::post(&self.http_client(url)?, url, frame, news).await) }.await,
            _ => async { Ok(self.link(&address)?.exchange(id, frame, news).await) }.await,
        };
        ended.unwrap_or_else(|error: parley_protocol_core::Error| unreachable(&address, error))
    }

    fn link(&self, address: &Address) -> Result<Arc<Link>> {
        let tls = matches!(address, Address::Tcp { tls: true, .. }).then(|| self.tls()).transpose()?;
        let mut links = lock(&self.links);
        if let Some(link) = links.get(address).filter(|link| link.is_usable()) {
            return Ok(link.clone());
        }
        links.retain(|_, link| link.is_usable());
        Ok(links.entry(address.clone()).or_insert(Arc::new(Link::open(address.clone(), tls))).clone())
    }

    /// Reading the system's roots is slow, so plain HTTP has a client of its own, with none.
    fn http_client(&self, url: &str) -> Result<reqwest::Client> {
        if url.starts_with("https:") {
            self.https.get_or_init(|| http::client(ClientConfig::clone(&*self.tls()?))).clone()
        } else {
            self.http.get_or_init(|| http::client(tls::trusting(Vec::new())?)).clone()
        }
    }

    fn tls(&self) -> Result<Arc<ClientConfig>> {
        self.tls.get_or_init(|| tls::client(None).map(Arc::new)).clone()
    }
}

/// The news that a frame certainly was not sent.
fn unreachable(address: impl Display, why: impl Display) -> Answer {
    Answer::Refused(ErrorCode::Unavailable.because(format_args!("cannot reach {address}: {why}")))
}

async fn next_reply(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<String> {
    loop {
        return match lines::read(input).await? {
            Line::Frame(frame) => String::from_utf8(frame).map_err(|_| io::Error::other("its reply is not UTF-8")),
            Line::Blank => continue,
            Line::Oversized { .. } => Err(io::Error::other(format!("its reply is over {MAX_FRAME_BYTES} bytes"))),
            Line::End => Err(io::Error::other("it closed the connection")),
        };
    }
}
