//! Requests to other people's HTTP servers, and the guard on those whose URL the operator did not choose.

use std::fs::File;
use std::io::{self, Read as _};
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parley_protocol_machines::limits::API_CONNECT_SECONDS;
use parley_protocol_openapi::http::{Failure, NOT_PUBLIC, Request, Response, Url, is_plainly_private, is_public};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Method, redirect, retry};

use crate::{tls, with_causes};

const CONNECT: Duration = Duration::from_secs(API_CONNECT_SECONDS as u64);

/// Sends requests over connections that it keeps. Its clones share them.
#[derive(Clone, Default)]
pub struct Outbound {
    /// Apart, so that a guarded request never gets a connection that was not judged.
    open: Arc<LazyClient>,
    guarded: Arc<LazyClient>,
}

type LazyClient = OnceLock<Result<Client, Failure>>;

impl Outbound {
    /// Sends one request once, and follows no redirect.
    pub async fn send(&self, request: &Request) -> Result<Response, Failure> {
        // An address in the URL never reaches the resolver.
        if request.public_only && is_plainly_private(&request.url) {
            return Err(Failure::NotSent(NOT_PUBLIC.into()));
        }
        let client = if request.public_only { &self.guarded } else { &self.open };
        let client = client.get_or_init(|| new_client(request.public_only)).as_ref().map_err(Failure::clone)?;
        let method = Method::from_bytes(request.method.as_bytes()).map_err(not_sent)?;
        let mut sending =
            client.request(method, request.url.clone()).timeout(Duration::from_secs(request.timeout.into()));
        for (name, value) in &request.headers {
            sending = sending.header(name, value);
        }
        sending = match request.body.clone().filter(|body| !body.is_empty()) {
            Some(body) => sending.body(body),
            None if request.method == "GET" => sending,
            // Many servers answer 411 to a write with no length.
            None => sending.header("Content-Length", "0"),
        };

        let mut answer = sending.send().await.map_err(failure)?;
        let headers = answer
            .headers()
            .iter()
            .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
        let status = answer.status().as_u16();
        let headers = headers.collect();
        let peer = answer.remote_addr().map(|peer| peer.ip());
        let mut body = Vec::new();
        while body.len() <= request.max_bytes
            && let Some(chunk) = answer.chunk().await.map_err(failure)?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(Response { status, headers, body, peer })
    }
}

/// Answers a request for a `file:` URL.
pub async fn read_file(url: &Url, max_bytes: usize) -> Result<Response, Failure> {
    let path = url.to_file_path().map_err(|()| not_sent("it is not a local path"))?;
    let read = move || {
        let mut body = Vec::new();
        File::open(path)?.take(max_bytes as u64 + 1).read_to_end(&mut body)?;
        io::Result::Ok(Response { status: 200, body, ..Response::default() })
    };
    tokio::task::spawn_blocking(read).await.map_err(not_sent)?.map_err(not_sent)
}

fn new_client(public_only: bool) -> Result<Client, Failure> {
    let builder = Client::builder().redirect(redirect::Policy::none()).retry(retry::never()).connect_timeout(CONNECT);
    // A proxy would resolve the name where it cannot be judged.
    let builder = if public_only { builder.no_proxy().dns_resolver(PublicOnly) } else { builder };
    builder.tls_backend_preconfigured(tls::client(None).map_err(not_sent)?).build().map_err(failure)
}

/// The addresses that are judged are the ones that are connected to, so a name cannot change in between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !addresses.iter().all(|address| is_public(address.ip())) {
                return Err(NOT_PUBLIC.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

fn not_sent(why: impl ToString) -> Failure {
    Failure::NotSent(why.to_string())
}

/// The URL is left out, since its query may be a credential.
fn failure(error: reqwest::Error) -> Failure {
    let is_unsent = error.is_connect() || error.is_builder();
    let why = with_causes(&error.without_url());
    if is_unsent { Failure::NotSent(why) } else { Failure::Interrupted(why) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `localhost` is the one name that surely resolves to this machine, and `send` refuses it before the resolver.
    #[tokio::test]
    async fn the_guarded_client_judges_what_a_name_resolves_to() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://localhost:{}/", listener.local_addr().unwrap().port());
        let refused = failure(new_client(true).unwrap().get(url).send().await.unwrap_err());
        assert!(matches!(&refused, Failure::NotSent(why) if why.contains(NOT_PUBLIC)), "{refused}");
        assert_eq!(listener.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
    }
}
