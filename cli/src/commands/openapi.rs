//! `parley openapi`: a REST API as a service.

use std::path::PathBuf;
use std::pin::pin;

use clap::{ArgGroup, Args};
use futures_util::FutureExt as _;
use futures_util::future::join_all;
use parley_protocol::json::Object;
use parley_protocol::openapi::adapt;
use parley_protocol::{Kind, Listener, Service};
use parley_protocol_machines::TCP_PORT;
use serde::Serialize;

use crate::api::ApiFlags;
use crate::exit::{Failure, Outcome, Status};
use crate::home::StoreFlag;
use crate::output::Output;
use crate::{server, terminal};

#[derive(Args)]
#[command(group = ArgGroup::new("document").multiple(true))]
pub(crate) struct OpenApi {
    /// An OpenAPI 3 or Swagger 2 document, in JSON or YAML: a file, a URL or -
    #[arg(required_unless_present = "preset", group = "document")]
    spec: Option<PathBuf>,

    #[command(flatten)]
    api: ApiFlags,

    /// Print a first tools file, for you to review, and serve nothing
    #[arg(long)]
    draft: bool,

    /// How long the API may take over a request [default: 30]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,

    /// The port; 0 takes a free one
    #[arg(long, default_value_t = TCP_PORT)]
    port: u16,

    /// Serve HTTP too, at /parley on this port
    #[arg(long, value_name = "PORT")]
    http: Option<u16>,

    /// The address to listen at
    #[arg(long, default_value = "127.0.0.1")]
    host: String,

    #[command(flatten)]
    store: StoreFlag,
}

#[derive(Serialize)]
struct Serving {
    id: String,
    ask: usize,
    intent: usize,
    undescribed: usize,
    base: String,
    urls: Vec<String>,
    skipped: Vec<String>,
    lacking: Vec<String>,
}

impl OpenApi {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let options = self.api.options(self.timeout)?;
        let adapter = adapt(&self.api.spec(self.spec.as_deref()).await?, options)?;
        if self.draft {
            let file = adapter.draft();
            output.print(&Object::new().with("toml", &*file), file.trim_end())?;
            return Ok(Status::Done);
        }
        let undescribed = adapter.undescribed();
        let config = adapter.config();
        let base = adapter.base_url();
        let skipped = adapter.skipped().to_vec();
        let lacking = adapter.lacking();
        let id = config.id.clone();
        let count = config.capabilities.len();
        let ask = config.capabilities.iter().filter(|capability| capability.kind == Kind::Ask).count();
        crate::names::note(&id, &Vec::from_iter(config.capabilities.iter().map(|it| &*it.name))).await;
        let server = Service::from(adapter).store(self.store.open().await?).build().await?;

        let host = self.host.trim_matches(['[', ']']);
        let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
        let mut listeners = Vec::new();
        for (scheme, port) in [("parley", self.port)].into_iter().chain(self.http.map(|port| ("http", port))) {
            listeners.push(server.listen(&format!("{scheme}://{host}:{port}")).await.map_err(Failure::failed)?);
        }
        let urls = listeners.iter().map(|listener| listener.url().into()).collect();
        let mut running = pin!(join_all(listeners.into_iter().map(Listener::run)).fuse());
        // The first poll catches the signals, so whoever has read the addresses can send one.
        if running.as_mut().now_or_never().is_none() {
            Serving { id, ask, intent: count - ask, undescribed, base, urls, skipped, lacking }.print(output)?;
            server::warn_if_nobody_is_trusted()?;
            running.await;
        }
        Ok(Status::Done)
    }
}

impl Serving {
    fn print(&self, output: Output) -> Outcome<()> {
        let Self { id, ask, intent, undescribed, base, urls, skipped, lacking } = self;
        let mut lines = vec![format!("✓ {id}: {} capabilities ({ask} ask, {intent} intent)", ask + intent)];
        lines.extend(urls.iter().map(|url| format!("  {url} → {base}")));
        output.print(self, terminal::lines(&lines))?;
        if *undescribed > 0 {
            terminal::note(format_args!(
                "Undescribed operations: {undescribed}. Each asks first; say what they do with --tools, starting from --draft."
            ));
        }
        skipped.iter().for_each(|line| terminal::warn(format_args!("skipped {line}")));
        lacking.iter().for_each(terminal::warn);
        Ok(())
    }
}
