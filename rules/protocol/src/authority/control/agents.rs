//! The controls that record agents and their grants, and replace them.

use parley_protocol_core::terms::{self, has_ended, permissions};
use parley_protocol_core::{Error, Grant, PublicKey};

use super::Change;
use super::change::checked_name;
use crate::authority::carry::{Spent, carry};
use crate::authority::holdings;
use crate::authority::records::{
    self, APPROVER, Agent, ISSUED, MAX_GRANTS, Person, grant_row, is_root, primary_row, put,
};
use crate::ledger::standing::Switch;
use crate::store::{Expect, Keep, MAX_NUMBER, Write, encode};
use crate::{ErrorCode, Fault, Fix, lasting};

impl Change<'_> {
    pub(super) async fn create(&mut self, key: PublicKey, name: Option<&str>, primary: bool) -> Result<(), Fault> {
        self.require_usable(key).await?;
        let before = Agent::find(self.io, self.principal, key).await?;
        let mut agent = before.clone().unwrap_or_else(|| Agent::new(key));
        agent.name = checked_name(name)?.or(agent.name);
        if before.as_ref() != Some(&agent) {
            self.write(put(Agent::row(self.principal, key), &agent)?);
        }
        let row = primary_row(self.principal);
        match self.io.load::<PublicKey>(&row).await? {
            None if primary => self.write(Write::insert(row, encode(&key)?, Keep::Indefinitely)),
            Some(other) if primary && other != key => {
                return Err(ErrorCode::Conflict
                    .because(format_args!("this person's primary agent is {other}, and there can be only one"))
                    .fix(Fix::new("replace it with `parley agent replace`")));
            }
            _ => {}
        }
        Ok(())
    }

    /// Two amendments of one grant would each undo the other.
    pub(super) async fn require_unreplaced(&self, grants: &[Grant], amended: Option<&str>) -> Result<(), Fault> {
        let Some((grant, id)) = grants.first().zip(amended) else { return Ok(()) };
        let on_record = records::row(ISSUED, self.principal, &[&grant.holder().to_string(), id]);
        if self.has(&Switch::Revoked(id.into()).key(self.principal)).await? && !self.has(&on_record).await? {
            return Err(ErrorCode::Conflict.because("the grant was replaced while this change was made; make it again"));
        }
        Ok(())
    }

    pub(super) async fn grant(
        &mut self,
        person: &Person,
        grants: &[Grant],
        replace: bool,
        restore: &[String],
        spent: &Spent,
    ) -> Result<(), Fault> {
        let key = grants.first().map(Grant::holder).ok_or_else(|| Error::new("must not be empty").at("grants"))?;
        self.require_usable(key).await?;
        let mut agent = Agent::find(self.io, self.principal, key).await?.unwrap_or_else(|| Agent::new(key));
        agent.revoked_permissions.retain(|permission| !restore.contains(permission));
        let issued = self.issued(self.principal, key).await?;
        let mut kept = grants.len();
        let mut replaced = Vec::new();
        for &former in person.former.iter().rev().filter(|_| issued.is_empty()) {
            if replaced.is_empty() {
                replaced = self.issued(former, key).await?;
            }
        }
        for earlier in issued.into_iter().filter(|earlier| grants.iter().all(|grant| grant.id() != earlier.id())) {
            if replace {
                replaced.push(earlier);
            } else if has_ended(&earlier, self.io.now()) {
                self.write(Write::delete(grant_row(&earlier)));
            } else {
                kept += 1;
            }
        }
        if kept > MAX_GRANTS {
            let why = format_args!("an agent can have {MAX_GRANTS} grants at most; replace them with one policy");
            return Err(ErrorCode::Limit.because(why));
        }
        self.retire(&mut agent, &replaced).await?;
        // Otherwise they would count again if the grant were changed back.
        for kept in lasting::unexpired(self.io, self.principal, &[]).await? {
            if replace && kept.is_outdated_by(grants) {
                self.set(Switch::Revoked(kept.statement)).await?;
            }
        }
        self.entry.agent = Some(key);
        self.entry.detail.insert("revoked", replaced.iter().map(Grant::id).collect::<Vec<_>>());
        let in_wallet = if replace { holdings::succeeded(self.io, grants).await? } else { Vec::new() };
        // In the batch that revokes the old grant, so that the agent is never without one.
        if !in_wallet.is_empty() {
            holdings::exchange(&in_wallet, grants)?.into_iter().for_each(|write| self.write(write));
        }
        // The agent may hold grants that were imported, and so are not on record.
        for (_, held) in in_wallet {
            let is_known = replaced.iter().any(|known| known.chain_id() == held.chain_id())
                || self.has(&Switch::Revoked(held.chain_id().into()).key(self.principal)).await?;
            if held.principal() == self.principal && !is_known {
                replaced.push(held);
            }
        }
        self.record(self.principal, &agent, grants, &replaced, spent).await
    }

    pub(super) async fn replace(&mut self, old: PublicKey, new: PublicKey, grants: &[Grant]) -> Result<(), Fault> {
        let unknown = || ErrorCode::NotFound.because(format_args!("{old} is not one of this person's own agents"));
        let mut agent = Agent::find(self.io, self.principal, old).await?.ok_or_else(unknown)?;
        self.require_usable(new).await?;
        if self.has(&Agent::row(self.principal, new)).await? {
            return Err(ErrorCode::Conflict.because("a replacement needs a key that is not yet an agent's"));
        }
        self.set(Switch::Revoked(old.to_string())).await?;
        for stop in [Switch::Paused, Switch::Restricted] {
            if self.has(&stop(old).key(self.principal)).await? {
                self.set(stop(new)).await?;
            }
        }
        let replaced = self.issued(self.principal, old).await?;
        self.retire(&mut agent, &replaced).await?;
        self.write(put(Agent::row(self.principal, old), &agent)?);
        let row = primary_row(self.principal);
        if self.io.load::<PublicKey>(&row).await? == Some(old) {
            let expect = Expect::Equals(encode(&old)?);
            self.write(Write::Put { key: row, value: encode(&new)?, keep: Keep::Indefinitely, expect });
        }
        self.entry.detail.insert("with", new.to_string());
        self.record(self.principal, &Agent { key: new, loose_until: None, ..agent }, grants, &replaced, &Spent::new())
            .await
    }

    /// Records an agent of `principal` with new grants, which take over from `replaced`.
    pub(super) async fn record(
        &mut self,
        principal: PublicKey,
        agent: &Agent,
        grants: &[Grant],
        replaced: &[Grant],
        spent: &Spent,
    ) -> Result<(), Fault> {
        self.write(put(Agent::row(principal, agent.key), agent)?);
        if grants.len() > MAX_GRANTS {
            return Err(Error::new(format_args!("has more than {MAX_GRANTS} for one agent")).at("grants").into());
        }
        for grant in grants {
            if (grant.principal(), grant.holder()) != (principal, agent.key) || !is_root(grant) {
                let why = format_args!("must each be issued by {principal} directly to {}", agent.key);
                return Err(Error::new(why).at("grants").into());
            }
            if self.has(&Switch::Revoked(grant.id().into()).key(principal)).await? {
                return Err(ErrorCode::Conflict.because("this grant is revoked, which is final; issue a new one"));
            }
            for permission in grant.blocks().flat_map(permissions).filter(|id| agent.revoked_permissions.contains(*id))
            {
                let switch = Switch::Revoked(format!("{}/{permission}", grant.id()));
                if !self.has(&switch.key(principal)).await? {
                    self.write(switch.set(principal, self.note_on(&switch)?));
                }
            }
            self.write(Write::put(grant_row(grant), grant.to_string(), Keep::Indefinitely));
            self.entry.chain = Some(grant.id().into());
        }
        carry(self.io, replaced, grants, spent).await?.into_iter().for_each(|write| self.write(write));
        Ok(())
    }

    pub(super) async fn issued(&self, principal: PublicKey, agent: PublicKey) -> Result<Vec<Grant>, Fault> {
        let rows = self.io.list(&records::rows(ISSUED, principal, &[&agent.to_string()])).await?;
        rows.iter().map(|row| Ok(row.value.parse()?)).collect()
    }

    /// Revokes an agent's grants, and takes them off the record.
    pub(super) async fn retire(&mut self, agent: &mut Agent, grants: &[Grant]) -> Result<(), Fault> {
        for grant in grants {
            if terms::checked_by(grant).is_empty() {
                agent.loose_until = agent.loose_until.max(Some(terms::ends(grant).unwrap_or(MAX_NUMBER)));
            }
            self.write(Write::delete(grant_row(grant)));
            self.set(Switch::Revoked(grant.id().into())).await?;
        }
        Ok(())
    }

    /// A key that can approve must never also be an agent's.
    async fn require_usable(&self, agent: PublicKey) -> Result<(), Fault> {
        if agent == self.principal || self.has(&records::row(APPROVER, self.principal, &[&agent.to_string()])).await? {
            return Err(ErrorCode::Conflict.because("an agent needs a key of its own, not the person's or a device's"));
        }
        self.require_unrevoked(agent).await
    }
}
