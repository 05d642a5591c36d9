//! The controls that set and clear switches.

use std::collections::BTreeSet;

use parley_protocol_core::terms::permissions;
use parley_protocol_core::{Error, Grant, PublicKey};

use super::{Change, Control};
use crate::authority::records::{self, Agent, ISSUED, PASSED, compromised_row, put};
use crate::lasting::{self, Kept};
use crate::ledger::standing::Switch;
use crate::store::{Keep, Write};
use crate::{ErrorCode, Fault};

/// Every standing statement lists them all, and must stay within a statement's length.
const MAX_DISCONNECTED: usize = 128;
const MAX_SERVICE_BYTES: usize = 200;

impl Change<'_> {
    pub(super) async fn flip(&mut self, control: &Control, grants: &[Grant]) -> Result<(), Fault> {
        if control.agent() == Some(self.principal) {
            return Err(Error::new("is the principal's own key; name an agent's").at("agent").into());
        }
        match control {
            Control::Pause { agent } => self.set(Switch::Paused(*agent)).await,
            Control::Restrict { agent } => self.set(Switch::Restricted(*agent)).await,
            Control::Resume { agent } => {
                self.require_unrevoked(*agent).await?;
                self.clear(Switch::Paused(*agent)).await
            }
            Control::Unrestrict { agent } => {
                self.require_unrevoked(*agent).await?;
                self.clear(Switch::Restricted(*agent)).await
            }
            Control::Revoke { agent, compromised } => self.revoke(*agent, *compromised).await,
            Control::RevokeGrant {} => self.revoke_grants(grants).await,
            Control::Forget { approval } => self.forget(approval).await,
            Control::RevokePermission { agent, permission } => self.revoke_permission(*agent, permission).await,
            Control::Disconnect { service } => self.disconnect(service).await,
            Control::Reconnect { service } => {
                self.entry.service = Some(service.clone());
                self.clear(Switch::Disconnected(service.clone())).await
            }
            Control::Payments { enabled } => {
                self.head.payments_disabled = !enabled;
                Ok(())
            }
            _ => Err(ErrorCode::Internal.because("this control is not a switch")),
        }
    }

    async fn revoke(&mut self, agent: PublicKey, compromised: bool) -> Result<(), Fault> {
        let switch = Switch::Revoked(agent.to_string());
        let row = compromised_row(self.principal, agent);
        if compromised && !self.has(&row).await? {
            self.write(Write::insert(row, self.note_on(&switch)?, Keep::Permanently));
        }
        self.set(switch).await
    }

    /// It holds even for one that this store has not seen, since an agent may show it here later.
    async fn forget(&mut self, id: &str) -> Result<(), Fault> {
        if id.len() != 43 || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
            return Err(Error::new("is not the id of a statement").at("approval").into());
        }
        let known = lasting::unexpired(self.io, self.principal, &[]).await?;
        if let Some(Kept { approval, .. }) = known.iter().find(|kept| kept.statement == id).cloned() {
            // Two like requests may each have been answered with "always".
            for twin in known.into_iter().filter(|kept| kept.approval == approval) {
                self.set(Switch::Revoked(twin.statement)).await?;
            }
            self.entry.agent = Some(approval.agent);
            self.entry.service = Some(approval.service);
            self.entry.capability = Some(approval.capability);
        }
        self.entry.message = Some(format!("the lasting approval {}", lasting::label(id)));
        self.set(Switch::Revoked(id.into())).await
    }

    async fn revoke_grants(&mut self, grants: &[Grant]) -> Result<(), Fault> {
        if grants.is_empty() || grants.iter().any(|grant| grant.principal() != self.principal) {
            return Err(Error::new("must be one or more of this principal's grants").at("grants").into());
        }
        for grant in grants {
            self.entry.agent = Some(grant.holder());
            self.entry.chain = Some(grant.chain_id().into());
            self.set(Switch::Revoked(grant.chain_id().into())).await?;
        }
        Ok(())
    }

    /// It names a permission of the block that was handed to this agent, so the agents above it keep theirs.
    async fn revoke_permission(&mut self, agent: PublicKey, permission: &str) -> Result<(), Fault> {
        let mut known = BTreeSet::new();
        for table in [ISSUED, PASSED] {
            for row in self.io.list(&records::rows(table, self.principal, &[&agent.to_string()])).await? {
                let grant: Grant = row.value.parse()?;
                let ids: Vec<_> = grant.blocks().next_back().into_iter().flat_map(permissions).collect();
                if ids.contains(&permission) {
                    self.set(Switch::Revoked(format!("{}/{permission}", grant.chain_id()))).await?;
                }
                known.extend(ids.into_iter().map(String::from));
            }
        }
        if !known.contains(permission) {
            let known = if known.is_empty() { "none".into() } else { Vec::from_iter(known).join(", ") };
            let why = format_args!("this agent has no permission called {permission:.40}; it has: {known}");
            return Err(ErrorCode::NotFound.because(why));
        }
        self.entry.detail.insert("permission", permission);
        if let Some(mut record) = Agent::find(self.io, self.principal, agent).await?
            && record.revoked_permissions.insert(permission.into())
        {
            self.write(put(Agent::row(self.principal, agent), &record)?);
        }
        Ok(())
    }

    async fn disconnect(&mut self, service: &str) -> Result<(), Fault> {
        if service.is_empty() || service.len() > MAX_SERVICE_BYTES || service.contains(char::is_control) {
            let why = format_args!("must be a service's id, of at most {MAX_SERVICE_BYTES} bytes");
            return Err(Error::new(why).at("service").into());
        }
        let listed = records::disconnected(self.io, self.principal).await?;
        if listed.len() >= MAX_DISCONNECTED && !listed.iter().any(|id| id == service) {
            return Err(ErrorCode::Limit.because(format_args!(
                "{MAX_DISCONNECTED} services are disconnected already; give the agent a policy that lists those it may use"
            )));
        }
        self.entry.service = Some(service.into());
        self.set(Switch::Disconnected(service.into())).await
    }
}
