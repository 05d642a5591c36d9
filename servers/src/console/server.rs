//! The page and its API over HTTP.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse as _, Response};
use axum::routing::{get, post};
use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_host::{Store, drive};
use parley_protocol_machines::authority::Authority;
use parley_protocol_machines::limits::TRANSFER_SECONDS;
use parley_protocol_machines::{ErrorCode, Fault};

use crate::console::{HomeStore, PublicUrl, api, origin, page};

/// Room for the longest statement.
const MAX_CALL_BYTES: usize = 128 << 10;

const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types worker";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

struct Console {
    authority: Arc<Authority>,
    store: Store,
    public: Option<PublicUrl>,
    home: Option<HomeStore>,
}

/// The routes `/` and `/console/…`. They answer to loopback names, and to `public` if it is given.
/// With `home`, the store is one person's, and the console stops serving it when their agents stop using it.
pub fn router(authority: Arc<Authority>, store: Store, public: Option<PublicUrl>, home: Option<HomeStore>) -> Router {
    let console = Arc::new(Console { authority, store, public, home });
    let mut router = Router::new().route("/", get(Html(page::INDEX))).route("/console/v1/{op}", post(call));
    for &(name, kind, bytes) in page::FILES {
        router = router.route(&format!("/console/{name}"), get(([(header::CONTENT_TYPE, kind)], bytes)));
    }
    router.route_layer(middleware::from_fn_with_state(console.clone(), protect)).with_state(console)
}

async fn protect(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    let mut response = match origin::check(request.headers(), console.public.as_ref()) {
        Ok(()) => next.run(request).await,
        Err(why) => (StatusCode::FORBIDDEN, why).into_response(),
    };
    let headers = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

/// It takes and gives the envelope of an authority's own calls, so a `Link` can make it.
async fn call(State(console): State<Arc<Console>>, Path(op): Path<String>, body: Body) -> Response {
    let (id, outcome) = match read(body).await {
        Ok(call) => (call.get("id").and_then(Value::as_str).map(String::from), console.answer(&op, &call).await),
        Err(fault) => (None, Err(fault)),
    };
    let reply = Object::new().with("re", id);
    let reply = match outcome {
        Ok(value) => reply.with("ok", value),
        Err(fault) => reply.with("error", json::to_value(&fault).unwrap_or_default()),
    };
    ([(header::CONTENT_TYPE, "application/json")], Value::from(reply).to_compact() + "\n").into_response()
}

async fn read(body: Body) -> Result<Value, Fault> {
    let reading = tokio::time::timeout(Duration::from_secs(TRANSFER_SECONDS as u64), to_bytes(body, MAX_CALL_BYTES));
    let Ok(Ok(bytes)) = reading.await else {
        return Err(ErrorCode::Limit.because(format_args!("a call must arrive promptly, in {MAX_CALL_BYTES} bytes")));
    };
    Ok(json::parse(str::from_utf8(&bytes).map_err(|_| ErrorCode::InvalidParams.because("a call must be UTF-8"))?)?)
}

impl Console {
    async fn answer(&self, op: &str, call: &Value) -> Result<Value, Fault> {
        self.home.iter().try_for_each(HomeStore::require_unchanged)?;
        let authority = &*self.authority;
        let input = call.get("input").unwrap_or(&Value::Null);
        drive(&self.store, |io| async move {
            let caller = authority.caller(op, call, io.now())?;
            api::handle_at(authority, &io, op, input, caller, self.home.is_some()).await
        })
        .await
    }
}
