//! `parley mcp`: the bridge, on standard input and output.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use parley_protocol::openapi::adapt;
use parley_protocol::{Server, Service, Store};
use parley_protocol_machines::Address;
use parley_protocol_servers::bridge::{Bridge, Config};

use super::request::Link;
use crate::api::ApiFlags;
use crate::exit::{Failure, Outcome, Status};
use crate::{home, names, server, terminal};

#[derive(Args)]
#[command(group = ArgGroup::new("document").multiple(true))]
pub(crate) struct Mcp {
    /// The services to offer; by default, with no API either, those that `parley add` saved
    #[arg(value_name = "URL")]
    services: Vec<Address>,

    #[command(flatten)]
    link: Link,

    /// Hold a call that needs approval for this many seconds [default: 45 if you have a channel or a paired device, else 0]
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u32>,

    /// Offer a REST API from this process. The OpenAPI 3 or Swagger 2 document is a file or a URL
    #[arg(long, value_name = "SPEC", group = "document")]
    openapi: Option<PathBuf>,

    #[command(flatten)]
    api: ApiFlags,
}

impl Mcp {
    pub(crate) async fn run(self) -> Outcome {
        let home = home::locate()?;
        let key = home.agent_key().map_err(Failure::failed)?;
        if key.is_none() {
            terminal::warn(
                "there is no agent, so the model can only read and preview; run `parley init`, then restart",
            );
        }
        let store = home::store_if_used(&home).await?;
        let (hosted, timeout) = if self.openapi.is_some() || self.api.has_preset() {
            let (server, timeout) = self.host_api(&store).await?;
            (Some(server), Some(timeout))
        } else {
            (None, self.link.timeout)
        };
        let config = Config {
            key,
            store,
            addresses: self.services,
            hosted,
            timeout,
            wait: self.wait,
            ca_file: self.link.ca_file,
        };
        Bridge::new(config)?.serve_stdio().await.map_err(Failure::failed)?;
        Ok(Status::Done)
    }

    /// The API's service, and how long to wait for it. Its own timeout must come first, since that says more.
    async fn host_api(&self, store: &Store) -> Outcome<(Server, u32)> {
        if self.openapi.as_deref() == Some(Path::new("-")) {
            return Err(Failure::bad_input("standard input is the MCP client's, so give the spec as a file or a URL"));
        }
        let adapter = adapt(&self.api.spec(self.openapi.as_deref()).await?, self.api.options(self.link.timeout)?)?;
        adapter.skipped().iter().for_each(|line| terminal::warn(format_args!("skipped {line}")));
        adapter.lacking().iter().for_each(terminal::warn);
        let config = adapter.config();
        names::note(&config.id, &Vec::from_iter(config.capabilities.iter().map(|it| &*it.name))).await;
        server::warn_if_nobody_is_trusted()?;
        let timeout = config.timeout.saturating_add(10).max(self.link.timeout.unwrap_or(120));
        Ok((Service::from(adapter).store(store.clone()).build().await?, timeout))
    }
}
