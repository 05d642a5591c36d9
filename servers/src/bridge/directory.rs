//! The services behind a bridge. The operator chooses them; a model only ever picks one of their ids.

use std::time::Duration;

use futures_util::future::join_all;
use parley_protocol::{Client, ErrorCode, Fault, Fix, Store};
use parley_protocol_host::drive;
use parley_protocol_machines::Address;
use parley_protocol_machines::pins::{self, Pin};
use tokio::time::timeout;

/// How long a silent service may hold up a list of them all.
const GREETING: Duration = Duration::from_secs(5);

pub(crate) struct Directory {
    pub(crate) client: Client,
    pub(crate) store: Store,
    /// If there is none, the saved services are offered.
    pub(crate) addresses: Vec<Address>,
}

impl Directory {
    /// The client for the service that a model named. The name is compared, and never used as an address.
    pub(crate) async fn resolve(&self, name: Option<&str>) -> Result<Client, Fault> {
        let named = |pins: &[Pin]| pins.iter().find(|pin| Some(&*pin.id) == name).map(|pin| self.client.at(&pin.id));
        if let Some(client) = named(&self.offered().await?) {
            return Ok(client);
        }
        let troubles = self.greet().await;
        let pins = self.offered().await?;
        named(&pins).ok_or_else(|| {
            let fault = ErrorCode::NotFound.because(format_args!("service must be one of: {}", ids(&pins)));
            troubles.into_iter().map(Fix::new).fold(fault, Fault::fix)
        })
    }

    /// Read on every call, so that `parley add` and `parley remove` reach a bridge that is running.
    pub(crate) async fn offered(&self) -> Result<Vec<Pin>, Fault> {
        drive(&self.store, |io| async move {
            if self.addresses.is_empty() {
                return Ok(pins::list(&io).await?.into_iter().filter(|pin| pin.saved).collect());
            }
            let mut met = Vec::new();
            for address in &self.addresses {
                met.extend(pins::find(&io, &address.to_string()).await?);
            }
            Ok(met)
        })
        .await
    }

    /// Learns who is at each address now, and gives what stood in the way.
    pub(crate) async fn greet(&self) -> Vec<String> {
        let greet = async |(number, address): (usize, &Address)| {
            let client = self.client.at(&address.to_string());
            let trouble = match timeout(GREETING, client.hello()).await {
                Ok(reply) => format!("{:#}", reply.fault()?),
                Err(_) => "it is slow to answer".into(),
            };
            Some(format!("tell the user that service {} of this bridge cannot be used: {trouble}", number + 1))
        };
        join_all(self.addresses.iter().enumerate().map(greet)).await.into_iter().flatten().collect()
    }
}

/// Their ids, in a line. A service chooses its own, so each is kept short.
pub(crate) fn ids(pins: &[Pin]) -> String {
    if pins.is_empty() {
        return "none yet (the user can start one, or run `parley add URL`)".into();
    }
    pins.iter().map(|pin| format!("{:.253}", pin.id)).collect::<Vec<_>>().join(", ")
}
