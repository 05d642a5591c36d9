//! The routes.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, REFERRER_POLICY, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};
use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{PublicKey, Statement};
use parley_protocol_host::{drive, now};
use parley_protocol_machines::authority::{Level, OPS};
use parley_protocol_machines::limits::{MAX_FRAME_BYTES, MAX_ID_BYTES, TRANSFER_SECONDS};
use parley_protocol_machines::{ErrorCode, Fault};
use tokio::time::timeout;

use crate::authority::Server;
use crate::authority::rate::Payer;

const OPENAPI: &str = include_str!("./openapi.json");
const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

/// A call with an `id` is a frame of a Parley client, which reads only a 200. Any other gets the status of its fault.
pub(crate) async fn call(State(server): State<Arc<Server>>, request: Request) -> Response {
    let started = Instant::now();
    let (head, body) = request.into_parts();
    let named = head.uri.path().rsplit('/').next();
    let op = OPS.into_iter().chain(["login"]).find(|op| Some(*op) == named).unwrap_or("unknown");
    let address = server.rates.address(&head);
    let call = read(body).await;
    let id = call.as_ref().ok().and_then(|call| call.get("id")?.as_str()).filter(|id| id.len() <= MAX_ID_BYTES);
    let mut reply = id.iter().fold(Object::new(), |reply, id| reply.with("re", *id));
    let is_frame = id.is_some();

    // On a task of its own, so that a caller who leaves cannot stop a change half way.
    let work = tokio::spawn(server.clone().answer(op, address, call));
    let result = work.await.unwrap_or_else(|_| Err(ErrorCode::Internal.because("the authority failed")));
    let fault = result.as_ref().err();
    server.telemetry.record(op, fault.map_or("ok", |fault| fault.code.as_str()), address, started.elapsed());
    let (status, retry) = fault.filter(|_| !is_frame).map_or((200, None), |fault| (status(fault.code), fault.retry));
    match result {
        Ok(value) => reply.insert("ok", value),
        Err(fault) => reply.insert("error", json::to_value(&fault).unwrap_or_default()),
    }
    let mut response = respond(status, JSON, Value::from(reply).to_compact() + "\n");
    response.headers_mut().extend(retry.map(|seconds| (RETRY_AFTER, seconds.into())));
    response
}

impl Server {
    async fn answer(self: Arc<Self>, op: &str, address: IpAddr, call: Result<Value, Fault>) -> Result<Value, Fault> {
        if !self.rates.admits(Payer::Address(address)) && !self.admits_person(op, call.as_ref().ok()).await {
            return Err(too_fast());
        }
        let call = &call?;
        let authority = &self.authority;
        match op {
            "login" => self.login(call).await,
            "unknown" => Err(ErrorCode::NotFound.because("there is no such op; see /openapi.json")),
            _ => drive(&self.store, |io| async move { authority.handle(&io, op, call).await }).await,
        }
    }

    /// An agent that floods from its person's address must not keep that person from stopping it.
    async fn admits_person(&self, op: &str, call: Option<&Value>) -> bool {
        let call = call.filter(|_| matches!(op, "sequence" | "control"));
        let Some(signer) = call.and_then(|call| self.authority.caller(op, call, now()).ok()?) else { return false };
        let named = call.and_then(person_named);
        let is_vouched_for = |io| async move {
            let person = match named {
                Some(person) if self.authority.may_pause(&io, person, signer).await? => person,
                _ => signer,
            };
            let identity = self.authority.identity(&io, person).await?;
            Ok::<_, Fault>(identity.is_some_and(|known| known.level != Level::Unverified))
        };
        // A watchdog has an allowance of its own, so that whoever reads its key cannot use up the person's.
        drive(&self.store, is_vouched_for).await == Ok(true) && self.rates.admits(Payer::Person(signer))
    }
}

/// Whose records a call of `sequence` or `control` is about.
fn person_named(call: &Value) -> Option<PublicKey> {
    let input = call.get("input")?;
    let control = input
        .get("control")
        .and_then(|token| Statement::verify(token.as_str()?).ok()?.claim().to_parts().ok().map(|it| it.1));
    json::from_value(control.as_ref().unwrap_or(input).get("principal")?).ok()
}

async fn read(body: Body) -> Result<Value, Fault> {
    let bad = |why: &dyn std::fmt::Display| ErrorCode::BadFrame.because(why);
    let bytes = timeout(Duration::from_secs(TRANSFER_SECONDS.into()), to_bytes(body, MAX_FRAME_BYTES)).await;
    let bytes = bytes.map_err(|_| bad(&"the body took too long"))?;
    let bytes = bytes.map_err(|_| bad(&format_args!("the body must be whole, and at most {MAX_FRAME_BYTES} bytes")))?;
    let text = str::from_utf8(&bytes).map_err(|_| bad(&"the body is not UTF-8"))?;
    match json::parse(text.trim_start_matches('\u{feff}')).map_err(|error| bad(&error))? {
        call @ Value::Object(_) => Ok(call),
        _ => Err(bad(&"the body must be an object, with the call's fields under \"input\"")),
    }
}

pub(crate) async fn limit(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let address = server.rates.address(&head);
    if server.rates.admits(Payer::Visitor(address)) {
        return next.run(Request::from_parts(head, body)).await;
    }
    server.telemetry.record("other", ErrorCode::Limit.as_str(), address, Duration::ZERO);
    let reply = Object::new().with("error", json::to_value(&too_fast()).unwrap_or_default());
    let mut response = respond(429, JSON, Value::from(reply).to_compact() + "\n");
    response.headers_mut().insert(RETRY_AFTER, 1.into());
    response
}

pub(crate) async fn document() -> Response {
    respond(200, JSON, OPENAPI)
}

/// Healthy means that the store answers, and is still this authority's.
pub(crate) async fn health(State(server): State<Arc<Server>>) -> Response {
    let server = &server;
    match drive(&server.store, |io| async move { server.authority.open(&io).await }).await {
        Ok(()) => respond(200, TEXT, "ok\n"),
        Err(fault) => respond(503, TEXT, fault.message + "\n"),
    }
}

pub(crate) async fn metrics(State(server): State<Arc<Server>>) -> Response {
    respond(200, "application/openmetrics-text; version=1.0.0; charset=utf-8", server.telemetry.exposition())
}

pub(crate) async fn callback(State(server): State<Arc<Server>>, request: Request) -> Response {
    let started = Instant::now();
    let (head, _) = request.into_parts();
    let address = server.rates.address(&head);
    let page = server.finish_login(head.uri.query().unwrap_or_default()).await;
    let outcome = page.as_ref().err().map_or("ok", |fault| fault.code.as_str());
    server.telemetry.record("callback", outcome, address, started.elapsed());
    match page {
        Ok(page) => respond(200, TEXT, page),
        Err(fault) => respond(status(fault.code), TEXT, format!("You were not verified: {}\n", fault.message)),
    }
}

fn too_fast() -> Fault {
    ErrorCode::Limit.because("too many calls from this address").retry_in(1)
}

fn status(code: ErrorCode) -> u16 {
    match code {
        ErrorCode::BadFrame | ErrorCode::InvalidParams => 400,
        ErrorCode::Unauthorized => 401,
        ErrorCode::Forbidden | ErrorCode::ConsentRequired => 403,
        ErrorCode::NotFound | ErrorCode::UnknownCapability => 404,
        ErrorCode::Conflict => 409,
        ErrorCode::Expired => 410,
        ErrorCode::Limit => 429,
        ErrorCode::Unavailable => 503,
        _ => 500,
    }
}

fn respond(status: u16, content_type: &'static str, body: impl Into<Body>) -> Response {
    let headers = [
        (CONTENT_TYPE, content_type),
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
    ];
    (StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), headers, body.into()).into_response()
}
