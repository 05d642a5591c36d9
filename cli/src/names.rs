//! Telling the home which services and capabilities there are.

use parley_protocol::{Grant, PublicKey, Store};
use parley_protocol_host::drive;
use parley_protocol_machines::names::{self, Known, Stranger};

use crate::exit::Outcome;
use crate::{grants, home, terminal};

/// Remembers a service that this program serves, and warns of the rules of the home's agents that just miss its names.
pub(crate) async fn note(service: &str, capabilities: &[&str]) {
    let noted = async {
        let home = home::locate()?;
        let store = home::store_if_used(&home.clone().agent("")).await?;
        drive(&store, |io| async move { names::note(&io, service, capabilities).await }).await?;
        for (_, agent) in home::agents(&home)? {
            for miss in near_misses(&store, agent.public_key()).await? {
                terminal::warn(format_args!("warning: {}", miss.message));
            }
        }
        Outcome::Ok(())
    };
    // A service with a store of its own does not need the home.
    if let Err(failure) = noted.await {
        terminal::warn(format_args!("warning: the home has not noted this service: {failure}"));
    }
}

/// The names in an agent's grants that would match with a prefix.
pub(crate) async fn near_misses(store: &Store, agent: PublicKey) -> Outcome<Vec<Stranger>> {
    let known = drive(store, |io| async move { Known::load(&io).await }).await?;
    let grants = grants::held(store, agent).await?.into_iter().filter_map(|held| held.token.parse::<Grant>().ok());
    Ok(grants.flat_map(|grant| known.strangers(&grant)).filter(|stranger| stranger.lacks_prefix).collect())
}
