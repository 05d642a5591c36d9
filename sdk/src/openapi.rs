//! Any REST API as a service, from its OpenAPI document.
//!
//! ```no_run
//! use parley_protocol::openapi::{Options, from_openapi, load_openapi};
//!
//! # #[tokio::main] async fn main() -> Result<(), parley_protocol::Failure> {
//! let spec = load_openapi("openapi.yaml").await?;
//! let options = Options::default()
//!     .header("Authorization", format!("Bearer {}", std::env::var("TOKEN")?))
//!     .include(|_method, path| !path.starts_with("/admin"));
//! from_openapi(&spec, options)?.listen("parley://127.0.0.1").await?.run().await;
//! # Ok(()) }
//! ```

use std::path::{self, Path};
use std::sync::Arc;

use parley_protocol_host::outbound::{Outbound, read_file};
use parley_protocol_host::{now, warn};
use parley_protocol_machines::Answer;
use parley_protocol_openapi::http::Url;
use parley_protocol_openapi::{Adapter, Loader, Loading, PRESETS, Turn, VARIABLE_PREFIX};
pub use parley_protocol_openapi::{Options, Spec, Tools};

use crate::json::Value;
use crate::{Context, Error, Failure, Result, Service};

/// Reads the spec at a path or an HTTP(S) URL, and the documents that it refers to.
pub async fn load_openapi(spec: impl AsRef<Path>) -> Result<Spec> {
    load(Loader::start(Some(locate(spec.as_ref())?), None)?).await
}

/// Reads a preset, by its name or its path, and its spec or the one that is given.
pub async fn load_preset(preset: impl AsRef<Path>, spec: Option<&Path>) -> Result<Spec> {
    let shipped = PRESETS.into_iter().find(|name| preset.as_ref().as_os_str() == *name);
    let preset = shipped.map_or_else(|| locate(preset.as_ref()).map(String::from), |name| Ok(name.into()))?;
    load(Loader::start(spec.map(locate).transpose()?, Some(&preset))?).await
}

/// The API as a service. Its credentials and a preset's variables come from the environment. Those that are missing,
/// and each operation that cannot be mapped, get a line on stderr.
pub fn from_openapi(spec: &Spec, options: Options) -> Result<Service> {
    let adapter = adapt(spec, options)?;
    adapter.skipped().iter().for_each(|line| warn(format_args!("skipped {line}")));
    adapter.lacking().iter().for_each(warn);
    Ok(adapter.into())
}

/// The mapping alone, which the program looks at before it makes a [`Service`] of it.
#[doc(hidden)]
pub fn adapt(spec: &Spec, mut options: Options) -> Result<Adapter> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let names = names.filter(|name| name.starts_with(VARIABLE_PREFIX)).chain(spec.variables().map(Into::into));
    options.variables = names.filter_map(|name| std::env::var(&name).ok().map(|value| (name, value))).collect();
    Adapter::new(spec, &options)
}

#[doc(hidden)]
impl From<Adapter> for Service {
    fn from(adapter: Adapter) -> Self {
        let config = adapter.config().clone();
        let api = Arc::new((adapter, Outbound::default()));
        let mut service = Self::new(config.id, config.name).summary(config.summary).timeout(config.timeout);
        if config.require_grant {
            service = service.require_grant();
        }
        config.capabilities.into_iter().fold(service, |service, capability| {
            let api = api.clone();
            service.capability(capability, move |cx| handle(api.clone(), cx))
        })
    }
}

async fn handle(api: Arc<(Adapter, Outbound)>, cx: Context) -> Result<Value, Failure> {
    let (adapter, outbound) = &*api;
    let mut turn =
        adapter.begin(cx.handler, &cx.capability, &cx.params, &cx.payload, cx.idempotency_key.as_deref(), now());
    loop {
        turn = match turn {
            Turn::Send(sent) => {
                let outcome = outbound.send(sent.request()).await;
                adapter.resume(*sent, outcome, now())
            }
            Turn::Done(Answer::Returned(value)) => return Ok(value),
            Turn::Done(Answer::Refused(fault)) => return Err(fault.into()),
            Turn::Done(Answer::Failed(why)) => return Err(why.into()),
            Turn::Done(_) => return Err("the adapter gave no outcome".into()),
        }
    }
}

async fn load(mut loading: Loading) -> Result<Spec> {
    let outbound = Outbound::default();
    loop {
        let loader = match loading {
            Loading::Needs(loader) => loader,
            Loading::Done(spec) => return Ok(spec),
        };
        let outcome = match loader.request() {
            request if request.url.scheme() == "file" => read_file(&request.url, request.max_bytes).await,
            request => outbound.send(request).await,
        };
        loading = loader.resume(outcome)?;
    }
}

fn locate(place: &Path) -> Result<Url> {
    if let Some(url) = place.to_str().filter(|text| text.contains("://")) {
        return Url::parse(url).map_err(|error| Error::new(format_args!("the URL cannot be read: {error}")));
    }
    let url = path::absolute(place).ok().and_then(|path| Url::from_file_path(path).ok());
    url.ok_or_else(|| Error::new(format_args!("{place:?} is not a path")))
}
