//! What changes from moment to moment. The page asks for it all the time, so it holds nothing that is long.

use parley_protocol_core::PublicKey;
use parley_protocol_machines::authority::{Control, Status};
use parley_protocol_machines::{Fault, Io, lasting};
use serde::Serialize;

use crate::console::log;
use crate::console::requests::{self, Inbox};

#[derive(Serialize)]
pub(crate) struct Overview {
    status: Status,
    #[serde(flatten)]
    inbox: Inbox,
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
    let inbox = requests::waiting(io, &status).await?;
    let is_forgetting = stops.iter().any(|stop| matches!(stop, Control::Forget { .. }));
    let kept = if is_forgetting { lasting::list(io, status.principal).await? } else { Vec::new() };
    let effect = |stop: &Control| Effect {
        holds: match stop {
            Control::Forget { approval } => kept.iter().all(|kept| kept.statement != *approval),
            _ => status.has_stop(stop),
        },
        missed: status.missed_by(stop, &[]).iter().map(|agent| agent.agent).collect(),
    };
    let effects = stops.iter().map(effect).collect();
    Ok(Overview { logged: log::length(io, status.principal).await?, status, inbox, effects })
}
