//! The stops that hold at one authority and not at another.

use std::collections::BTreeMap;

use parley_protocol_machines::authority::{AgentStatus, Control, Permission, State, Status};

/// Each stop of `ours` that `theirs` could have and has not, by the command that sets it.
pub(crate) fn missing(ours: &Status, theirs: &Status) -> BTreeMap<String, Control> {
    let mut missing = holding(ours);
    let held = holding(theirs);
    missing.retain(|command, stop| !held.contains_key(command) && applies_at(theirs, stop));
    missing
}

fn holding(status: &Status) -> BTreeMap<String, Control> {
    let mut stops = BTreeMap::new();
    stops.extend((!status.payments).then(|| ("payments off".into(), Control::Payments { enabled: false })));
    for service in &status.disconnected {
        stops.insert(format!("disconnect {service}"), Control::Disconnect { service: service.clone() });
    }
    for status in &status.agents {
        let agent = status.agent;
        let compromised = status.recorded_state() == State::Compromised;
        stops.extend(status.paused.then(|| (format!("pause {agent}"), Control::Pause { agent })));
        stops.extend(status.restricted.then(|| (format!("restrict {agent}"), Control::Restrict { agent })));
        stops.extend(status.revoked.then(|| (format!("revoke {agent}"), Control::Revoke { agent, compromised })));
        for Permission { id, .. } in permissions(status).filter(|permission| permission.revoked) {
            let stop = Control::RevokePermission { agent, permission: id.clone() };
            stops.insert(format!("revoke-permission {id} {agent}"), stop);
        }
    }
    stops
}

/// An authority can revoke only the permissions of grants that it has seen.
fn applies_at(client: &Status, stop: &Control) -> bool {
    let Control::RevokePermission { agent, permission } = stop else { return true };
    client.agents.iter().filter(|it| it.agent == *agent).flat_map(permissions).any(|known| known.id == *permission)
}

fn permissions(agent: &AgentStatus) -> impl Iterator<Item = &Permission> {
    agent.grants.iter().flat_map(|grant| &grant.permissions)
}
