//! A service as a tower service.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::{Buf as _, BufMut as _, Bytes};
use futures_util::future::BoxFuture;
use futures_util::{StreamExt as _, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt as _, Full, StreamBody};
use hyper::body::{Body, Frame};
use hyper::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::{Request, Response, StatusCode};
use parley_protocol_machines::http::{Head, Route};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use super::Server;
use super::outbox::Outbox;
use crate::TRANSFER;
use crate::lines::{Line, MAX_LINE_BYTES};

const NDJSON: &str = "application/x-ndjson";
const TEXT: &str = "text/plain; charset=utf-8";
/// How much of an oversized body is read and thrown away. Most clients cannot see a 413 until they have sent it all.
const MAX_DRAINED_BYTES: usize = 8 * MAX_LINE_BYTES;

type Replies = UnsyncBoxBody<Bytes, Infallible>;

/// A tower service that takes frames at its endpoint, and answers discovery there and at `/.well-known/parley`.
#[derive(Clone, Debug)]
pub struct HttpService {
    server: Server,
    endpoint: Arc<str>,
    tasks: TaskTracker,
}

impl Server {
    /// The service for a router of yours to mount. `endpoint` is the path that the router passes on, such as `/parley`.
    pub fn http(&self, endpoint: &str) -> HttpService {
        HttpService::new(self, endpoint, TaskTracker::new())
    }
}

impl HttpService {
    pub(super) fn new(server: &Server, endpoint: &str, tasks: TaskTracker) -> Self {
        Self { server: server.clone(), endpoint: endpoint.into(), tasks }
    }

    /// Waits until no request is running. Call it after your server has stopped: a commit outlives its connection.
    pub async fn finished(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn route<B>(&self, request: &Request<B>) -> Route {
        let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
        let content_type = request.headers().get(CONTENT_TYPE).and_then(|header| header.to_str().ok());
        Head { method: request.method().as_str(), target, content_type, endpoint: &self.endpoint }.route()
    }

    async fn respond(self, route: Route, body: impl Body) -> Response<Replies> {
        match route {
            Route::Frame => match timeout(TRANSFER, read(body)).await {
                Ok(Some(Line::Frame(frame))) => self.answer(frame).await,
                Ok(Some(Line::Blank | Line::End)) => self.answer(Vec::new()).await,
                Ok(Some(Line::Oversized { .. })) => whole(413, NDJSON, self.server.oversized().await),
                Ok(None) => whole(400, TEXT, "the body was cut short".into()),
                Err(_) => whole(408, TEXT, "the body took too long".into()),
            },
            Route::Discover { budget } => {
                whole(200, "application/json", self.server.discover(budget, &self.endpoint).await)
            }
            Route::Refuse { status, text, allow } => {
                let mut response = whole(status, TEXT, text.into());
                response.headers_mut().extend(allow.map(|methods| (ALLOW, HeaderValue::from_static(methods))));
                response
            }
        }
    }

    async fn answer(self, frame: Vec<u8>) -> Response<Replies> {
        let (outbox, mut outgoing) = Outbox::new();
        self.tasks.spawn(outbox.answer(self.server, frame, None));
        match outgoing.recv().await {
            Some(only) if only.is_final => whole(200, NDJSON, only.frame),
            first => {
                let replies = stream::iter(first).chain(stream::poll_fn(move |cx| outgoing.poll_recv(cx)));
                let lines = replies.map(|reply| Ok(Frame::data(Bytes::from(reply.frame + "\n"))));
                response(200, NDJSON, StreamBody::new(lines).boxed_unsync())
            }
        }
    }
}

impl<B: Body<Data: Send> + Send + 'static> tower_service::Service<Request<B>> for HttpService {
    type Response = Response<Replies>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let responding = self.clone().respond(self.route(&request), request.into_body());
        Box::pin(async move { Ok(responding.await) })
    }
}

/// The frame in a body, unless the body broke off.
async fn read(body: impl Body) -> Option<Line> {
    let oversized = Some(Line::Oversized { is_whole: false });
    if body.size_hint().lower() > MAX_DRAINED_BYTES as u64 {
        return oversized;
    }
    let mut body = pin!(body);
    let mut kept = Vec::new();
    let mut length = 0;
    while length <= MAX_DRAINED_BYTES {
        let Some(part) = body.frame().await else { break };
        if let Ok(data) = part.ok()?.into_data() {
            length += data.remaining();
            if length <= MAX_LINE_BYTES {
                kept.put(data);
            }
        }
    }
    if length > MAX_LINE_BYTES { oversized } else { Some(Line::new(kept)) }
}

fn whole(status: u16, content_type: &'static str, line: String) -> Response<Replies> {
    response(status, content_type, Full::new(Bytes::from(line + "\n")).boxed_unsync())
}

fn response(status: u16, content_type: &'static str, body: Replies) -> Response<Replies> {
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let headers = [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
