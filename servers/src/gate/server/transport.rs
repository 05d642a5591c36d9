//! Requests to one URL: the owner's headers, redirects, and what a refusal says.

use std::sync::Mutex;
use std::time::Duration;

use parley_protocol_core::json::{MAX_BYTES, Value};
use parley_protocol_core::{Error, Result};
use parley_protocol_host::{Failure, tls};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue, LOCATION, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url, redirect};

use crate::gate::relay::Lost;
use crate::lock;
use crate::wire::lines::too_long;
use crate::wire::message::text;

/// How long a connection, or the receipt of a notification, may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;
/// The statuses by which a server turns a request away before any tool sees it.
const TURNED_AWAY: [u16; 10] = [301, 307, 308, 401, 403, 404, 405, 413, 415, 429];
/// A shorter value is a setting, and would be found in ordinary words.
const LEAST_SECRET_BYTES: usize = 6;

pub(super) struct Transport {
    client: Client,
    url: Url,
    /// What the owner sends with every request, and the model must not see.
    secrets: Vec<String>,
    /// Where a 302 has sent a request that runs no tool. After a call, any other may mean that it has run.
    found_at: Mutex<Option<Url>>,
}

impl Transport {
    pub(super) fn new(url: &str, headers: &[(String, String)]) -> Result<Self> {
        let url: Url =
            url.parse().map_err(|error| Error::new(format_args!("the server's URL cannot be read: {error}")))?;
        let header = |(name, value): &(String, String)| {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            header.ok_or_else(|| Error::new("is not a valid header").at(name))
        };
        let client = Client::builder()
            .tls_backend_preconfigured(tls::client(None)?)
            .user_agent(concat!("parley/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers.iter().map(header).collect::<Result<HeaderMap>>()?)
            .redirect(redirect::Policy::none())
            .connect_timeout(PATIENCE);
        let tokens = headers.iter().filter_map(|(_, value)| value.split(' ').next_back().map(String::from));
        let secrets = tokens.chain(url.query_pairs().map(|(_, value)| value.into_owned()));
        let secrets = secrets.filter(|secret| secret.len() >= LEAST_SECRET_BYTES).collect();
        Ok(Self { client: client.build().map_err(Error::new)?, url, secrets, found_at: Mutex::default() })
    }

    /// Sends the request that `fill` completes, and again wherever on the same origin it is redirected.
    pub(super) async fn send(
        &self,
        method: Method,
        message: &Value,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> reqwest::Result<Response> {
        let send = |url| fill(self.client.request(method.clone(), url)).send();
        let mut response = send(self.url.clone()).await?;
        for _ in 0..MAX_REDIRECTS {
            let Some(next) = self.redirect(&response, message) else { break };
            response = send(next).await?;
        }
        Ok(response)
    }

    /// Another origin would get the owner's credentials, and a call that was judged for this one.
    fn redirect(&self, response: &Response, message: &Value) -> Option<Url> {
        let mut next = location(response).filter(|next| next.origin() == self.url.origin())?;
        if next.query().is_none() {
            next.set_query(self.url.query());
        }
        let found_at = &mut *lock(&self.found_at);
        match response.status().as_u16() {
            301 | 307 | 308 => Some(next),
            302 if text(message, &["method"]) == Some("tools/call") => found_at.clone().filter(|url| *url == next),
            302 => Some(found_at.insert(next).clone()),
            _ => None,
        }
    }

    /// What the model is told of a response that holds no answer.
    pub(super) fn refusal(&self, head: &Refusal, body: &str) -> Lost {
        let Refusal { status, details, wait } = head;
        let said = format!("the server answered {status}{details}: {}", body.trim());
        let said = self.secrets.iter().fold(said, |said, secret| said.replace(secret, "[secret]"));
        let advice = match status.as_u16() {
            401 => Some("ask the person to check the credentials in the gate's --bearer-env or --header".into()),
            429 => Some(wait.map_or("wait before you try again".into(), |seconds| format!("try again in {seconds} s"))),
            _ => None,
        };
        Lost { why: format!("{said:.700}"), was_sent: !TURNED_AWAY.contains(&status.as_u16()), advice }
    }
}

/// What the head of a response says of why it is no answer.
pub(super) struct Refusal {
    status: StatusCode,
    details: String,
    wait: Option<u32>,
}

impl Refusal {
    pub(super) fn of(response: &Response) -> Self {
        let header = |name| response.headers().get(name)?.to_str().ok();
        let moved = location(response).map(|url| format!(" (to {}{})", url.origin().ascii_serialization(), url.path()));
        let told = [WWW_AUTHENTICATE, RETRY_AFTER].map(|name| Some(format!(" ({name}: {})", header(name.clone())?)));
        Self {
            status: response.status(),
            details: told.into_iter().chain([moved]).flatten().collect(),
            wait: header(RETRY_AFTER).and_then(|seconds| seconds.trim().parse().ok()),
        }
    }
}

fn location(response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    response.url().join(location.to_str().ok()?).ok()
}

pub(super) async fn read_body(mut response: Response) -> Result<String, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend(chunk);
        if body.len() > MAX_BYTES {
            return Err(too_long().into());
        }
    }
    Ok(String::from_utf8_lossy(&body).into())
}
