//! A server at a streamable HTTP endpoint, with a session or without.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt as _, TryStreamExt as _, stream};
use parley_protocol_core::Result;
use parley_protocol_core::json::{self, MAX_BYTES, Object, Value};
use parley_protocol_host::{Failure, warn, with_causes};
use parley_protocol_machines::gates::mcp::{is_dead_session, proves_nothing_ran};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use sse_stream::SseByteStream;
use tokio::sync::{Notify, mpsc};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::News;
use super::headers::{Mirror, SESSION};
use super::transport::{PATIENCE, Refusal, Transport, read_body};
use crate::gate::listing::next_cursor;
use crate::gate::relay::Lost;
use crate::lock;
use crate::wire::lines::too_long;
use crate::wire::message::{self, CANCELLED, INITIALIZED, Kind, MAX_PAGES, at, revision, text};

const EVENTS: &str = "text/event-stream";
/// The pause before a stream is resumed, unless the server names another.
const RECONNECT: Duration = Duration::from_secs(1);
const LEAST_RECONNECT: Duration = Duration::from_millis(50);
/// The error by which it turns away a request whose headers do not mirror its body.
const HEADER_MISMATCH: i64 = -32020;
/// The id of the gate's own requests.
const OWN_ID: &str = "parley-gate";

pub(super) struct Endpoint {
    transport: Transport,
    mirror: Mutex<Mirror>,
    /// Held while a session that the server has ended is begun again.
    renewing: tokio::sync::Mutex<()>,
    renewed: Notify,
    news: mpsc::Sender<News>,
}

/// Why a request has no answer.
struct Unanswered {
    lost: Lost,
    cause: Cause,
}

/// What the gate can put right by itself.
#[derive(PartialEq)]
enum Cause {
    LacksHeaders,
    DeadSession,
    /// A 400, with this body, that may be about the session.
    BadRequest(String),
    Other,
}

impl From<Lost> for Unanswered {
    fn from(lost: Lost) -> Self {
        Self { lost, cause: Cause::Other }
    }
}

impl From<Failure> for Unanswered {
    fn from(failure: Failure) -> Self {
        Lost::sent(with_causes(&*failure)).into()
    }
}

impl From<reqwest::Error> for Unanswered {
    fn from(error: reqwest::Error) -> Self {
        let was_sent = !error.is_connect() && !error.is_builder();
        // The URL may hold a secret, and this text reaches the model.
        Lost { was_sent, ..Lost::sent(with_causes(&error.without_url())) }.into()
    }
}

/// How far one stream of events has got.
#[derive(Default)]
struct Progress {
    last_event: Option<String>,
    pause: Option<Duration>,
    answer: Option<String>,
}

impl Progress {
    async fn pause(&self) {
        sleep(self.pause.unwrap_or(RECONNECT).max(LEAST_RECONNECT)).await;
    }
}

impl Endpoint {
    pub(super) fn new(url: &str, headers: &[(String, String)], news: mpsc::Sender<News>) -> Result<Self> {
        Ok(Self {
            transport: Transport::new(url, headers)?,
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
            let _ = this.send(Method::DELETE, |request| request.timeout(RECONNECT)).await;
        }
    }

    /// Sends a notification or a response, and waits for its receipt so that later messages do not overtake it.
    async fn tell(&self, message: &Value) {
        match timeout(PATIENCE, self.post(message)).await.map(|sent| sent?.error_for_status()) {
            Ok(Ok(_)) => {}
            Ok(Err(error)) => warn(format_args!("the server did not take a message: {}", error.without_url())),
            Err(_) => warn("the server did not take a message in time"),
        }
    }

    async fn ask(self: Arc<Self>, id: String, request: Value) {
        let mut outcome = self.exchange(&request).await;
        // The client would list and retry by itself, but that would be a second action, with an approval of its own.
        if outcome.as_ref().is_err_and(|failed| failed.cause == Cause::LacksHeaders)
            && self.list_tools(&request).await.is_ok()
        {
            outcome = self.exchange(&request).await;
        }
        if let Err(Unanswered { lost, .. }) = outcome {
            let _ = self.news.send(News::Lost { id, lost }).await;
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
            let Some(cursor) = next_cursor(&page) else { break };
            params.insert("cursor", cursor);
        }
        Ok(())
    }

    async fn exchange(&self, request: &Value) -> Result<String, Unanswered> {
        drop(self.renewing.lock().await);
        let session = lock(&self.mirror).session.clone();
        let outcome = self.once(request).await;
        match &outcome {
            Err(failed)
                if text(request, &["method"]) != Some("initialize") && self.has_died(failed, &session).await => {}
            _ => return outcome,
        }
        self.renew(session).await.map_err(|Unanswered { lost, .. }| Lost {
            why: format!("the server has ended the session, and begins no other: {}", lost.why),
            was_sent: false,
            ..lost
        })?;
        self.once(request).await
    }

    /// Whether a request failed only because its session has ended. Servers say so in words of their own, so a 400 is
    /// taken to mean it if a ping gets the same.
    async fn has_died(&self, failed: &Unanswered, session: &Option<String>) -> bool {
        let body = match &failed.cause {
            _ if !lock(&self.mirror).is_initialized() => return false,
            Cause::DeadSession => return true,
            Cause::BadRequest(body) => body,
            Cause::LacksHeaders | Cause::Other => return false,
        };
        let ping = message::request(Some(&OWN_ID.into()), "ping", None);
        // It must go in the session that failed, which another request may have renewed by now.
        let mut headers = lock(&self.mirror).headers(&ping);
        headers.retain(|(name, _)| name != SESSION);
        headers.extend(session.clone().map(|id| (SESSION.into(), id)));
        match timeout(PATIENCE, self.post_with(&ping, &headers)).await {
            Ok(Ok(pong)) if pong.status() == StatusCode::BAD_REQUEST => {
                read_body(pong).await.is_ok_and(|said| said == *body || names_a_session(&said))
            }
            _ => false,
        }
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
        self.once(&request).await?;
        self.tell(&message::request(None, INITIALIZED, None)).await;
        self.renewed.notify_one();
        Ok(())
    }

    /// Sends a request, passes on all that the server says to it, and returns what `deliver` made of the answer.
    async fn once(&self, request: &Value) -> Result<String, Unanswered> {
        let has_session = lock(&self.mirror).session.is_some();
        let response = self.post(request).await?;
        let status = response.status();
        if text(request, &["method"]) == Some("initialize") && status.is_success() {
            let session = response.headers().get(SESSION).and_then(|id| id.to_str().ok());
            let mirror = &mut *lock(&self.mirror);
            mirror.session = session.map(Into::into);
            mirror.greeting = request.get("params").cloned();
        }
        if is_events(&response) {
            return Ok(self.follow_to_answer(response, request).await?);
        }
        let head = Refusal::of(&response);
        let body = read_body(response).await?;
        let cause = match status {
            StatusCode::BAD_REQUEST if is_header_mismatch(request, &body) => Cause::LacksHeaders,
            StatusCode::BAD_REQUEST if is_dead_session(&body) => Cause::DeadSession,
            StatusCode::BAD_REQUEST if !answers(&body, request) || names_a_session(&body) => {
                Cause::BadRequest(body.clone())
            }
            StatusCode::NOT_FOUND if has_session => Cause::DeadSession,
            _ => Cause::Other,
        };
        // A login or a wait is asked for in headers, which a client on standard input would never see.
        let is_answer = cause == Cause::Other && !matches!(status.as_u16(), 401 | 403 | 429);
        if is_answer
            && (status.is_success() || answers(&body, request))
            && let Some(answer) = self.deliver(&body, request).await
        {
            return Ok(answer);
        }
        let mut lost = self.transport.refusal(&head, &body);
        let never_ran = matches!(cause, Cause::LacksHeaders | Cause::DeadSession)
            || status.is_client_error() && json::parse(&body).is_ok_and(|answer| proves_nothing_ran(&answer));
        lost.was_sent &= !never_ran;
        Err(Unanswered { lost, cause })
    }

    async fn follow_to_answer(&self, mut response: Response, request: &Value) -> Result<String, Failure> {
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
        let fill = |request: RequestBuilder| {
            let request = request.header(ACCEPT, EVENTS);
            progress.last_event.iter().fold(request, |request, id| request.header("last-event-id", id))
        };
        let response = self.send(Method::GET, fill).await;
        let response = response.map_err(|error| io::Error::other(error.without_url()))?;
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
        loop {
            let event = events.try_next().await;
            // To resume would be to fetch the same event again.
            if unfinished.load(Ordering::Relaxed) > MAX_BYTES {
                progress.last_event = None;
                return Err(too_long().into());
            }
            let Some(event) = event? else { break };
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

    /// Passes a message on, and returns it if it answers `request`. One that the mirror has no use for comes back empty.
    async fn deliver(&self, message: &str, request: &Value) -> Option<String> {
        let line = message.trim().replace(['\n', '\r'], " ");
        let is_answer = answers(&line, request);
        let mut answer = String::new();
        if is_answer && matches!(text(request, &["method"]), Some("initialize" | "tools/list")) {
            lock(&self.mirror).learn(&line);
            answer.clone_from(&line);
        }
        if !line.is_empty() {
            let _ = self.news.send(News::Line(line)).await;
        }
        is_answer.then_some(answer)
    }

    async fn post(&self, message: &Value) -> reqwest::Result<Response> {
        let headers = lock(&self.mirror).headers(message);
        self.post_with(message, &headers).await
    }

    async fn post_with(&self, message: &Value, headers: &[(String, String)]) -> reqwest::Result<Response> {
        let fill = |request| {
            let request = with_headers(request, headers).header(ACCEPT, "application/json, text/event-stream");
            request.header(CONTENT_TYPE, "application/json").body(message.to_compact())
        };
        self.transport.send(Method::POST, message, fill).await
    }

    /// Sends a request that carries no message.
    async fn send(&self, method: Method, fill: impl Fn(RequestBuilder) -> RequestBuilder) -> reqwest::Result<Response> {
        let headers = lock(&self.mirror).headers(&Value::Null);
        self.transport.send(method, &Value::Null, |request| fill(with_headers(request, &headers))).await
    }
}

fn with_headers(request: RequestBuilder, headers: &[(String, String)]) -> RequestBuilder {
    headers.iter().fold(request, |request, (name, value)| request.header(name, value))
}

fn answers(message: &str, request: &Value) -> bool {
    let (Kind::Response { id, .. } | Kind::Broken { id, is_request: false }) = Kind::of(message) else { return false };
    Some(id) == request.get("id").map(Value::to_compact)
}

fn names_a_session(said: &str) -> bool {
    said.to_lowercase().contains("session")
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
