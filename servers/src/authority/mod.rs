//! Serves an [`Authority`] over HTTP. It carries calls to the rules and decides nothing but how many it takes.

mod api;
mod oidc;
mod rate;
mod telemetry;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use parley_protocol_host::{Store, drive};
use parley_protocol_machines::authority::Authority;

pub use oidc::{LoggingIn, Oidc};

const UPKEEP: Duration = Duration::from_secs(60);
/// Sealing reads every person's log, so it is done only in one of this many rounds of upkeep.
const SEAL_EVERY: u64 = 10;

/// How a server is set up.
pub struct Settings {
    /// How many calls a second one address may make. It may make four times as many at once.
    pub rate: NonZeroU32,
    /// Whether a proxy stands in front, and adds the caller's address to `X-Forwarded-For`.
    pub behind_proxy: bool,
    /// The identity provider.
    pub oidc: Option<Oidc>,
}

/// One replica of an authority.
pub struct Server {
    authority: Arc<Authority>,
    store: Store,
    oidc: Option<Oidc>,
    rates: rate::Rates,
    telemetry: telemetry::Telemetry,
}

impl Server {
    /// A server over a store that the authority has [opened](Authority::open).
    pub fn new(authority: Arc<Authority>, store: Store, settings: Settings) -> Arc<Self> {
        let rates = rate::Rates::new(settings.rate, settings.behind_proxy);
        Arc::new(Self { authority, store, oidc: settings.oidc, rates, telemetry: telemetry::Telemetry::new() })
    }

    /// Its routes and those `beside` it, all under the rate limit. Each request must carry its peer's `SocketAddr` as
    /// an extension, or all share one allowance.
    pub fn router(self: &Arc<Self>, beside: Router) -> Router {
        // A call is limited where it is read: its refusal is a frame, and a person's stop has an allowance of its own.
        let calls = Router::new().route("/v1/{op}", post(api::call)).with_state(self.clone());
        Router::new()
            .route("/openapi.json", get(api::document))
            .route("/healthz", get(api::health))
            .route("/metrics", get(api::metrics))
            .route(oidc::CALLBACK, get(api::callback))
            .with_state(self.clone())
            .merge(beside)
            .layer(from_fn_with_state(self.clone(), api::limit))
            .merge(calls)
    }

    /// Signs checkpoints and forgets idle addresses, for as long as it is polled.
    pub async fn keep_up(&self) {
        for round in 0.. {
            self.rates.forget_idle();
            if round % SEAL_EVERY == 0
                && let Err(fault) = drive(&self.store, |io| async move { self.authority.seal_all(&io).await }).await
            {
                telemetry::log("error", "seal", [("message", fault.message.into())]);
            }
            tokio::time::sleep(UPKEEP).await;
        }
    }
}
