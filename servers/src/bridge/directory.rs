//! The services behind a bridge. The operator chooses them; a model only ever picks one of their ids.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use parley_protocol::json::{self, Object, Value};
use parley_protocol::{Class, Error, ErrorCode, Fault, Fix, Kind, Reply, Store};
use parley_protocol_host::{Connections, Driver};
use parley_protocol_machines::{Address, Client, ClientConfig, ClientRequest, pins};
use serde::Deserialize;
use tokio::time::timeout;

use super::Config;
use crate::lock;

/// How long a silent service may hold up a list of them all.
const GREETING: Duration = Duration::from_secs(5);
/// More tokens than a frame holds.
const WHOLE_FRAME: u32 = 1 << 20;
const MAX_BRIEF_FRAMES: usize = 32;

pub(crate) struct Directory {
    pub(crate) client: Client,
    store: Store,
    connections: Connections,
    addresses: Vec<Address>,
    hosted: Option<String>,
    /// What each service said when it last answered.
    briefs: Mutex<HashMap<String, Arc<Brief>>>,
}

#[derive(PartialEq)]
pub(crate) struct Brief {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) summary: String,
    pub(crate) capabilities: Vec<Arc<Offer>>,
    /// That it cannot change, or that the service must store part of it each time that it is asked.
    is_read_once: bool,
}

/// A capability in a brief.
#[derive(PartialEq, Deserialize)]
pub(crate) struct Offer {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) summary: Option<String>,
    pub(crate) params: Option<Object>,
    #[serde(default)]
    pub(crate) classes: Vec<Class>,
    #[serde(default)]
    pub(crate) literal: bool,
}

impl Directory {
    pub(crate) fn new(Config { key, store, addresses, hosted, timeout, ca_file, .. }: Config) -> Result<Self, Error> {
        let hosted_id = hosted.as_ref().map(|server| server.id().to_owned());
        let mut config = ClientConfig::default();
        config.name = Some("parley-mcp".into());
        config.guarded = key.as_ref().map(|_| true);
        config.key = key;
        config.timeout = timeout;
        config.is_bridge = true;
        config.hosted.clone_from(&hosted_id);
        let connections = ca_file.map_or_else(|| Ok(Connections::new()), Connections::with_ca_file)?;
        let connections = hosted.into_iter().fold(connections, Connections::hosting);
        let client = Client::new(config)?;
        Ok(Self { client, store, connections, addresses, hosted: hosted_id, briefs: Mutex::default() })
    }

    pub(crate) fn driver(&self) -> Driver<'_> {
        Driver::new(&self.store).connections(&self.connections)
    }

    /// The services' ids. They are read on every call, so that `parley add` and `parley remove` reach a running bridge.
    pub(crate) async fn ids(&self) -> Result<Vec<String>, Fault> {
        let listing = self.driver().run(|io| async move {
            if self.addresses.is_empty() && self.hosted.is_none() {
                return Ok(pins::list(&io).await?.into_iter().filter(|pin| pin.saved).map(|pin| pin.id).collect());
            }
            let mut ids = Vec::from_iter(self.hosted.clone());
            for address in &self.addresses {
                let id = pins::find(&io, &address.to_string()).await?.map(|pin| pin.id);
                ids.extend(id.filter(|id| !ids.contains(id)));
            }
            Ok(ids)
        });
        listing.await
    }

    pub(crate) fn brief(&self, id: &str) -> Option<Arc<Brief>> {
        lock(&self.briefs).get(id).cloned()
    }

    /// The service that a model named, or else the one that `asked` can only be for. A name is compared, and never used
    /// as an address.
    pub(crate) async fn resolve(&self, name: Option<&str>, asked: &ClientRequest) -> Result<String, Fault> {
        if let Some(id) = self.find(name, asked).await? {
            return Ok(id);
        }
        let troubles = self.greet().await;
        let ids = self.ids().await?;
        self.find(name, asked).await?.ok_or_else(|| {
            let fault = match asked {
                ClientRequest::Commit { .. } | ClientRequest::Undo { .. } | ClientRequest::Expand { .. }
                    if name.is_none() =>
                {
                    ErrorCode::NotFound
                        .because("no one service gave that id")
                        .fix(Fix::new(format_args!("check it, or add service, one of: {}", in_a_line(&ids))))
                }
                _ => ErrorCode::NotFound.because(format_args!("service must be one of: {}", in_a_line(&ids))),
            };
            troubles.into_iter().map(Fix::new).fold(fault, Fault::fix)
        })
    }

    async fn find(&self, name: Option<&str>, asked: &ClientRequest) -> Result<Option<String>, Fault> {
        let mut ids = self.ids().await?;
        if name.is_some() || ids.len() == 1 {
            return Ok(ids.into_iter().find(|id| name.is_none_or(|name| name == id)));
        }
        let mut owners = Vec::new();
        while let Some(id) = ids.pop() {
            let service = &id;
            let had = self.driver().run(|io| async move { self.client.had_from(&io, service, asked).await }).await?;
            let has = match asked {
                ClientRequest::Ask { capability, .. } | ClientRequest::Intent { capability, .. } => self
                    .brief(&id)
                    .is_some_and(|brief| brief.capabilities.iter().any(|offer| offer.name == *capability)),
                _ => had,
            };
            owners.extend(has.then_some(id));
        }
        Ok(owners.pop().filter(|_| owners.is_empty()))
    }

    /// Learns who is at each address now and what they offer, and gives what stood in the way.
    pub(crate) async fn greet(&self) -> Vec<String> {
        let mut services: Vec<_> = self.addresses.iter().map(Address::to_string).chain(self.hosted.clone()).collect();
        if services.is_empty() {
            services = self.ids().await.unwrap_or_default();
        }
        let greet = async |(number, service): (usize, &String)| {
            let patience = if self.hosted.as_ref() == Some(service) { Duration::MAX } else { GREETING };
            let trouble = match timeout(patience, self.read_brief(service)).await {
                Ok(read) => format!("{:#}", read.err()?),
                Err(_) => "it is slow to answer".into(),
            };
            Some(format!("tell the user that service {} of this bridge cannot be used: {trouble}", number + 1))
        };
        join_all(services.iter().enumerate().map(greet)).await.into_iter().flatten().collect()
    }

    /// `service` is an id or a URL.
    async fn read_brief(&self, service: &str) -> Result<(), Fault> {
        let pin = self.driver().run(|io| async move { pins::find(&io, service).await }).await?;
        if self.brief(pin.as_ref().map_or(service, |pin| &pin.id)).is_some_and(|brief| brief.is_read_once) {
            return Ok(());
        }
        let mut page = self.fetch(service, &ClientRequest::Hello {}).await?;
        let about = |field| page.frame.get("service").and_then(|about| about.get(field)?.as_str()).unwrap_or_default();
        let [id, name, summary] = ["id", "name", "summary"].map(|field| about(field).to_owned());
        let is_hosted = self.hosted.as_ref() == Some(&id);
        if is_hosted && service != id {
            return Err(ErrorCode::Conflict.because("it has the id of the API that this bridge serves"));
        }
        let is_read_once = is_hosted || !page.handles().is_empty();
        let mut capabilities: Vec<_> = offers(page.frame.get("capabilities")).collect();
        for _ in 1..MAX_BRIEF_FRAMES {
            let Some(handle) = page.handles().first().map(|&handle| handle.into()) else { break };
            page = self.fetch(&id, &ClientRequest::Expand { handle }).await?;
            capabilities.extend(offers(page.data().get("items")));
        }
        let brief = Brief { id: id.clone(), name, summary, capabilities, is_read_once };
        lock(&self.briefs).insert(id, brief.into());
        Ok(())
    }

    async fn fetch(&self, service: &str, asked: &ClientRequest) -> Result<Reply, Fault> {
        let reply =
            self.driver().run(|io| async move { self.client.request(&io, service, asked, Some(WHOLE_FRAME)).await });
        let reply = reply.await;
        reply.fault().map_or(Ok(reply), Err)
    }
}

/// One that cannot be read is left out.
fn offers(list: Option<&Value>) -> impl Iterator<Item = Arc<Offer>> {
    let items = list.and_then(Value::as_array).unwrap_or_default();
    items.iter().filter_map(|item| json::from_value(item).ok()).map(Arc::new)
}

/// A service chooses its own id, so each is kept short.
pub(crate) fn in_a_line(ids: &[String]) -> String {
    if ids.is_empty() {
        return "none yet (the user can start one, or run `parley add URL`)".into();
    }
    ids.iter().map(|id| format!("{id:.253}")).collect::<Vec<_>>().join(", ")
}
