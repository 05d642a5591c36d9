//! A server at a streamable HTTP endpoint, with a session or without.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use parley_protocol_core::json::{self, MAX_BYTES, Object, Value};
use parley_protocol_core::{Error, Result};
use parley_protocol_host::{Failure, tls, warn, with_causes};
use parley_protocol_machines::gates::mcp::{is_dead_session, proves_nothing_ran};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url, redirect};
use sse_stream::SseByteStream;
use tokio::sync::{Notify, mpsc};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::sleep;

use super::News;
use super::headers::Mirror;
use crate::gate::lock;
use crate::gate::message::{self, CANCELLED, INITIALIZED, Kind, MAX_PAGES, at, revision, text, too_long};

const EVENTS: &str = "text/event-stream";
/// How long a connection, or the receipt of a notification, may take.
const PATIENCE: Duration = Duration::from_secs(10);
/// The pause before a stream is resumed, unless the server names another.
const RECONNECT: Duration = Duration::from_secs(1);
const LEAST_RECONNECT: Duration = Duration::from_millis(50);
/// The statuses by which a server turns a request away before any tool sees it.
const TURNED_AWAY: [u16; 9] = [307, 308, 401, 403, 404, 405, 413, 415, 429];
/// The error by which it turns away a request whose headers do not mirror its body.
const HEADER_MISMATCH: i64 = -32020;
/// The id of the gate's own requests.
const OWN_ID: &str = "parley-gate";

pub(super) struct Endpoint {
    client: Client,
    url: Url,
    mirror: Mutex<Mirror>,
    /// Held while a session that the server has ended is begun again.
    renewing: tokio::sync::Mutex<()>,
    renewed: Notify,
    news: mpsc::Sender<News>,
}

/// Why a request has no answer.
struct Unanswered {
    why: String,
    may_have_run: bool,
    lacks_headers: bool,
}

impl From<Failure> for Unanswered {
    fn from(failure: Failure) -> Self {
        Self { why: with_causes(&*failure), may_have_run: true, lacks_headers: false }
    }
}

impl From<reqwest::Error> for Unanswered {
    fn from(error: reqwest::Error) -> Self {
        let may_have_run = !error.is_connect() && !error.is_builder();
        // The URL may hold a secret, and this text reaches the model.
        Self { why: with_causes(&error.without_url()), may_have_run, lacks_headers: false }
    }
}

/// How far one stream of events has got.
#[derive(Default)]
struct Progress {
    last_event: Option<String>,
    pause: Option<Duration>,
    answer: Option<Value>,
}

impl Progress {
    async fn pause(&self) {
        sleep(self.pause.unwrap_or(RECONNECT).max(LEAST_RECONNECT)).await;
    }
}

impl Endpoint {
    pub(super) fn new(url: &str, headers: &[(String, String)], news: mpsc::Sender<News>) -> Result<Self> {
        let url = url.parse().map_err(|error| Error::new(format_args!("the server's URL cannot be read: {error}")))?;
        let header = |(name, value): &(String, String)| {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            header.ok_or_else(|| Error::new("is not a valid header").at(name))
        };
        let client = Client::builder()
            .tls_backend_preconfigured(tls::client(None)?)
            .default_headers(headers.iter().map(header).collect::<Result<HeaderMap>>()?)
            // A redirect would take the owner's credentials, and a judged call, somewhere else.
            .redirect(redirect::Policy::none())
            .connect_timeout(PATIENCE);
        let client = client.build().map_err(Error::new)?;
        Ok(Self {
            client,
            url,
            mirror: Mutex::default(),
            renewing: tokio::sync::Mutex::new(()),
            renewed: Notify::new(),
            news,
        })
    }

    pub(super) async fn serve(self, mut messages: mpsc::Receiver<Value>) {
        let this = Arc::new(self);
        let mut tasks = JoinSet::new();
        let mut requests = HashMap::<String, AbortHandle>::new();
        while let Some(message) = messages.recv().await {
            while tasks.try_join_next().is_some() {}
            requests.retain(|_, task| !task.is_finished());
            match (text(&message, &["method"]), message.get("id").map(Value::to_compact)) {
                (Some(_), Some(id)) => drop(requests.insert(id.clone(), tasks.spawn(this.clone().ask(id, message)))),
                (method, _) => {
                    // Without a session, closing its stream is what cancels a request.
                    if method != Some(CANCELLED) || lock(&this.mirror).is_initialized() {
                        this.tell(&message).await;
                    }
                    let cancelled = at(&message, &["params", "requestId"]).filter(|_| method == Some(CANCELLED));
                    cancelled.and_then(|id| requests.remove(&id.to_compact())).inspect(|task| task.abort());
                    if method == Some(INITIALIZED) {
                        tasks.spawn(this.clone().listen());
                    }
                }
            }
        }
        if lock(&this.mirror).session.is_some() {
            let _ = this.request(Method::DELETE, &Value::Null).timeout(RECONNECT).send().await;
        }
    }

    /// Sends a notification or a response, and waits for its receipt so that later messages do not overtake it.
    async fn tell(&self, message: &Value) {
        if let Err(error) = self.post(message).timeout(PATIENCE).send().await.and_then(Response::error_for_status) {
            warn(format_args!("the server did not take a message: {}", error.without_url()));
        }
    }

    async fn ask(self: Arc<Self>, id: String, request: Value) {
        let mut outcome = self.exchange(&request).await;
        // The client would list and retry by itself, but that would be a second action, with an approval of its own.
        if outcome.as_ref().is_err_and(|failed| failed.lacks_headers) && self.list_tools(&request).await.is_ok() {
            outcome = self.exchange(&request).await;
        }
        if let Err(Unanswered { why, may_have_run, .. }) = outcome {
            let _ = self.news.send(News::Lost { id, why, was_sent: may_have_run }).await;
        }
    }

    /// Lists the tools as the client that made `call` would, so that the mirror learns their headers.
    async fn list_tools(&self, call: &Value) -> Result<(), Unanswered> {
        let mut meta = at(call, &["params", "_meta"]).and_then(Value::as_object).cloned().unwrap_or_default();
        meta.remove("progressToken");
        let mut params = Object::new().with("_meta", meta);
        for _ in 0..MAX_PAGES {
            let request = message::request(Some(&OWN_ID.into()), "tools/list", Some(params.clone().into()));
            let page = self.exchange(&request).await?;
            let Some(cursor) = text(&page, &["result", "nextCursor"]) else { break };
            params.insert("cursor", cursor);
        }
        Ok(())
    }

    async fn exchange(&self, request: &Value) -> Result<Value, Unanswered> {
        drop(self.renewing.lock().await);
        let session = lock(&self.mirror).session.clone();
        let mut response = self.post(request).send().await?;
        if response.status() == StatusCode::NOT_FOUND && session.is_some() {
            self.renew(session).await.map_err(|failed| Unanswered {
                why: format!("the server has ended the session, and begins no other: {}", failed.why),
                may_have_run: false,
                lacks_headers: false,
            })?;
            response = self.post(request).send().await?;
        }
        self.hear(response, request).await
    }

    /// Begins a session in place of `ended`, as MCP asks of a client. One on standard input cannot know that it should.
    async fn renew(&self, ended: Option<String>) -> Result<(), Unanswered> {
        let _alone = self.renewing.lock().await;
        let greeting = match &*lock(&self.mirror) {
            mirror if mirror.session == ended => mirror.greeting.clone(),
            _ => return Ok(()),
        };
        warn("the server has ended the session, so the gate begins another");
        let request = message::request(Some(&OWN_ID.into()), "initialize", greeting);
        self.hear(self.post(&request).send().await?, &request).await?;
        self.tell(&message::request(None, INITIALIZED, None)).await;
        self.renewed.notify_one();
        Ok(())
    }

    /// Passes on all that the server says in answer to `request`, and returns what `deliver` made of the answer.
    async fn hear(&self, response: Response, request: &Value) -> Result<Value, Unanswered> {
        let status = response.status();
        if text(request, &["method"]) == Some("initialize") && status.is_success() {
            let session = response.headers().get("mcp-session-id").and_then(|id| id.to_str().ok());
            let mirror = &mut *lock(&self.mirror);
            mirror.session = session.map(Into::into);
            mirror.greeting = request.get("params").cloned();
        }
        if is_events(&response) {
            return Ok(self.follow_to_answer(response, request).await?);
        }
        let body = read_body(response).await?;
        let lacks_headers = status == StatusCode::BAD_REQUEST && is_header_mismatch(request, &body);
        let answer = if lacks_headers { None } else { self.deliver(&body, request).await };
        let is_turned_away = TURNED_AWAY.contains(&status.as_u16()) || status.is_client_error() && turns_away(&body);
        answer.ok_or_else(|| Unanswered {
            why: format!("the server answered {status}: {body:.200}"),
            may_have_run: !lacks_headers && !is_turned_away,
            lacks_headers,
        })
    }

    async fn follow_to_answer(&self, mut response: Response, request: &Value) -> Result<Value, Failure> {
        let mut progress = Progress::default();
        loop {
            let ended = self.follow(response, request, &mut progress).await;
            if let Some(answer) = progress.answer.take() {
                return Ok(answer);
            }
            if progress.last_event.is_none() || !lock(&self.mirror).is_initialized() {
                return Err(ended.err().unwrap_or_else(|| "the server ended its stream with no answer".into()));
            }
            progress.pause().await;
            response = self.resume(&progress).await?;
        }
    }

    /// Holds the stream on which a session's server speaks unasked, if it offers one.
    async fn listen(self: Arc<Self>) {
        let mut progress = Progress::default();
        loop {
            match self.resume(&progress).await {
                Ok(response) => drop(self.follow(response, &Value::Null, &mut progress).await),
                Err(failure) if failure.is::<io::Error>() => {}
                Err(_) => {
                    self.renewed.notified().await;
                    progress = Progress::default();
                    continue;
                }
            }
            progress.pause().await;
        }
    }

    async fn resume(&self, progress: &Progress) -> Result<Response, Failure> {
        let mut request = self.request(Method::GET, &Value::Null).header(ACCEPT, EVENTS);
        if let Some(id) = &progress.last_event {
            request = request.header("last-event-id", id);
        }
        let response = request.send().await.map_err(|error| io::Error::other(error.without_url()))?;
        is_events(&response).then_some(response).ok_or_else(|| "the server ended its stream with no answer".into())
    }

    async fn follow(&self, response: Response, request: &Value, progress: &mut Progress) -> Result<(), Failure> {
        let unfinished = &AtomicUsize::new(0);
        let chunks = stream::try_unfold(response, |mut response| async move {
            let chunk = response.chunk().await.map_err(|error| io::Error::other(error.without_url()))?;
            match chunk {
                Some(chunk) if unfinished.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_BYTES => Err(too_long()),
                chunk => Ok(chunk.map(|chunk| (chunk, response))),
            }
        });
        let mut events = SseByteStream::new(chunks).boxed();
        while let Some(event) = events.try_next().await? {
            unfinished.store(0, Ordering::Relaxed);
            progress.last_event = event.id.or(progress.last_event.take()).filter(|id| !id.is_empty());
            progress.pause = event.retry.map(Duration::from_millis).or(progress.pause);
            let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
            if is_message && let Some(answer) = self.deliver(&event.data.unwrap_or_default(), request).await {
                progress.answer = Some(answer);
                break;
            }
        }
        Ok(())
    }

    /// Passes a message on, and returns it if it answers `request`. One that the mirror has no use for is not parsed,
    /// and comes back as null.
    async fn deliver(&self, message: &str, request: &Value) -> Option<Value> {
        let line = message.trim().replace(['\n', '\r'], " ");
        let asked = request.get("id").map(Value::to_compact);
        let is_answer = matches!(Kind::of(&line), Kind::Response { id, .. } if Some(&id) == asked.as_ref());
        let mut answer = Value::Null;
        if is_answer && matches!(text(request, &["method"]), Some("initialize" | "tools/list")) {
            answer = json::parse(&line).unwrap_or_default();
            lock(&self.mirror).learn(&answer);
        }
        if !line.is_empty() {
            let _ = self.news.send(News::Line(line)).await;
        }
        is_answer.then_some(answer)
    }

    fn post(&self, message: &Value) -> RequestBuilder {
        let request = self.request(Method::POST, message).header(ACCEPT, "application/json, text/event-stream");
        request.header(CONTENT_TYPE, "application/json").body(message.to_compact())
    }

    fn request(&self, method: Method, message: &Value) -> RequestBuilder {
        let headers = lock(&self.mirror).headers(message).into_iter();
        headers
            .fold(self.client.request(method, self.url.clone()), |request, (name, value)| request.header(name, value))
    }
}

async fn read_body(mut response: Response) -> Result<String, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend(chunk);
        if body.len() > MAX_BYTES {
            return Err(too_long().into());
        }
    }
    Ok(String::from_utf8_lossy(&body).into())
}

/// A server that has restarted says that it has no such session, in an answer to no request in particular.
fn turns_away(body: &str) -> bool {
    is_dead_session(body) || json::parse(body).is_ok_and(|answer| proves_nothing_ran(&answer))
}

fn is_header_mismatch(request: &Value, body: &str) -> bool {
    text(request, &["method"]) == Some("tools/call")
        && revision(request).is_some()
        && json::parse(body).is_ok_and(|answer| at(&answer, &["error", "code"]) == Some(&HEADER_MISMATCH.into()))
}

fn is_events(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    response.status().is_success()
        && kind.is_some_and(|kind| kind.as_bytes().to_ascii_lowercase().starts_with(EVENTS.as_bytes()))
}
