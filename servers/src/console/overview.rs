//! What changes from moment to moment. The page asks for it all the time, so it holds nothing that is long.

use parley_protocol_core::PublicKey;
use parley_protocol_machines::authority::{Control, Status};
use parley_protocol_machines::{Fault, Io};
use serde::Serialize;

use crate::console::log;
use crate::console::requests::{self, Waiting};

#[derive(Serialize)]
pub(crate) struct Overview {
    status: Status,
    inbox: Vec<Waiting>,
    /// How many more requests wait.
    more: usize,
    /// The number of the log's last entry.
    logged: i64,
    /// What has become of each stop that the page has sent.
    effects: Vec<Effect>,
}

#[derive(Serialize)]
struct Effect {
    holds: bool,
    /// The agents that it is meant for and cannot reach.
    missed: Vec<PublicKey>,
}

pub(crate) async fn overview(io: &Io, status: Status, stops: &[Control]) -> Result<Overview, Fault> {
    let (inbox, more) = requests::waiting(io, &status).await?;
    let effect = |stop| Effect {
        holds: status.has_stop(stop),
        missed: status.missed_by(stop, &[]).iter().map(|agent| agent.agent).collect(),
    };
    let effects = stops.iter().map(effect).collect();
    Ok(Overview { logged: log::length(io, status.principal).await?, status, inbox, more, effects })
}
