//! Every service, agent and device that the log has ever named. They are kept in one row, so each call reads only what is new.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::{Claim, PublicKey, Statement};
use parley_protocol_machines::ledger::AuditEntry;
use parley_protocol_machines::names::Known;
use parley_protocol_machines::store::{Keep, LogQuery, Write, encode, key};
use parley_protocol_machines::{Fault, Io};
use serde::{Deserialize, Serialize};

use crate::console::log;

/// Agents choose the services and the sub-agents, so they could otherwise make the row grow without end.
const MAX_EACH: usize = 512;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Roster {
    /// The number of the last entry that was read.
    past: Option<i64>,
    /// If not, more of the log remains to be read: call again.
    complete: bool,
    services: BTreeSet<String>,
    agents: BTreeSet<PublicKey>,
    /// By their keys.
    devices: BTreeMap<String, Device>,
}

#[derive(Serialize, Deserialize)]
struct Device {
    name: Option<String>,
    paired: i64,
}

/// A home also knows the services that its agents have only read, of which the log may say nothing.
pub(crate) async fn roster(io: &Io, principal: PublicKey, is_home: bool) -> Result<Roster, Fault> {
    let row = key(&["roster", &principal.to_string()]);
    let mut roster: Roster = io.load(&row).await?.unwrap_or_default();
    let mut query = LogQuery { principal: principal.to_string(), past: roster.past, ..LogQuery::default() };
    roster.complete = log::read_some(io, &mut query, |_, entry| roster.take(entry)).await?;
    if query.past != roster.past {
        roster.past = query.past;
        // A row is right for its own `past`, so it does not matter which of two writers wins.
        io.apply([Write::put(row, encode(&roster)?, Keep::Indefinitely)]).await?;
    }
    if is_home {
        roster.services.extend(Known::load(io).await?.services().map(String::from));
    }
    Ok(roster)
}

impl Roster {
    fn take(&mut self, entry: AuditEntry) {
        let detail = |name| entry.detail.get(name)?.as_str();
        if let Some(key) = detail("approver").filter(|_| self.devices.len() < MAX_EACH) {
            self.devices.insert(key.into(), Device { name: detail("control").and_then(name_in), paired: entry.at });
        }
        let is_agent = |key: &PublicKey| !self.devices.contains_key(&key.to_string());
        self.agents.extend(entry.agent.filter(is_agent).filter(|_| self.agents.len() < MAX_EACH));
        self.services.extend(entry.service.filter(|_| self.services.len() < MAX_EACH));
    }
}

fn name_in(control: &str) -> Option<String> {
    let statement = Statement::verify(control).ok()?;
    let Claim::Other { body, .. } = statement.claim() else { return None };
    body.get("control")?.get("name")?.as_str().map(Into::into)
}
