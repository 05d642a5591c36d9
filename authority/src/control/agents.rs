//! The controls that record agents and their grants, and replace them.

use std::collections::BTreeMap;

use parley_protocol_core::terms::{has_ended, permissions};
use parley_protocol_core::{Error, Grant, PublicKey};
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::store::{Expect, Keep, Read, Write, decode, encode};
use parley_protocol_machines::{ErrorCode, Fault, Fix};

use super::Change;
use super::change::checked_name;
use crate::counters::Ledgers;
use crate::records::{self, APPROVER, Agent, ISSUED, MAX_GRANTS, grant_row, is_root, primary_row, put};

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

    pub(super) async fn grant(&mut self, grants: &[Grant], replace: bool, restore: &[String]) -> Result<(), Fault> {
        let key = grants.first().map(Grant::holder).ok_or_else(|| Error::new("must not be empty").at("grants"))?;
        self.require_usable(key).await?;
        let mut agent = Agent::find(self.io, self.principal, key).await?.unwrap_or_else(|| Agent::new(key));
        agent.revoked_permissions.retain(|permission| !restore.contains(permission));
        let (mut kept, mut replaced) = (grants.len(), Vec::new());
        for earlier in self.issued(key).await? {
            if grants.iter().any(|grant| grant.id() == earlier.id()) {
                continue;
            }
            if replace {
                self.retire(&earlier).await?;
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
        self.entry.agent = Some(key);
        self.entry.detail.insert("revoked", replaced.iter().map(Grant::id).collect::<Vec<_>>());
        self.record(self.principal, &agent, grants, &replaced).await
    }

    pub(super) async fn replace(&mut self, old: PublicKey, new: PublicKey, grants: &[Grant]) -> Result<(), Fault> {
        let unknown = || ErrorCode::NotFound.because(format_args!("{old} is not one of this person's own agents"));
        let agent = Agent::find(self.io, self.principal, old).await?.ok_or_else(unknown)?;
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
        let replaced = self.issued(old).await?;
        for earlier in &replaced {
            self.retire(earlier).await?;
        }
        let row = primary_row(self.principal);
        if self.io.load::<PublicKey>(&row).await? == Some(old) {
            let expect = Expect::Equals(encode(&old)?);
            self.write(Write::Put { key: row, value: encode(&new)?, keep: Keep::Indefinitely, expect });
        }
        self.entry.detail.insert("with", new.to_string());
        self.record(self.principal, &Agent { key: new, ..agent }, grants, &replaced).await
    }

    /// Records an agent of `principal` with new grants, which take over from `replaced`.
    pub(super) async fn record(
        &mut self,
        principal: PublicKey,
        agent: &Agent,
        grants: &[Grant],
        replaced: &[Grant],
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
            self.carry_spend(replaced, grant).await?;
            self.write(Write::put(grant_row(grant), grant.to_string(), Keep::Indefinitely));
            self.entry.chain = Some(grant.id().into());
        }
        Ok(())
    }

    /// A meter is the principal's and goes on by itself, but a `spend` is counted by block, so its total is copied. One
    /// whose grant has expired is over.
    async fn carry_spend(&mut self, replaced: &[Grant], grant: &Grant) -> Result<(), Fault> {
        let now = self.io.now();
        let currency = |grant: &Grant| grant.allowances(now).into_iter().find(|it| it.name.is_none()).map(|it| it.unit);
        let Some(unit) = currency(grant).filter(|_| !replaced.is_empty()) else { return Ok(()) };
        let is_live = |grant: &Grant| !has_ended(grant, now);
        let ledgers = Ledgers::load(self.io).await?;
        let mut totals = BTreeMap::<String, i64>::new();
        for earlier in replaced.iter().filter(|earlier| is_live(earlier) && currency(earlier).as_ref() == Some(&unit)) {
            let from = ledgers.keys(earlier.id());
            let rows = self.io.read(Read::Keys(from.clone())).await?;
            for (from, to) in from.into_iter().zip(ledgers.keys(grant.id())) {
                let seen = rows.iter().find(|row| row.key == from).map(|row| row.value.clone());
                if let Some(total) = seen.as_deref().map(decode::<i64>).transpose()? {
                    totals.entry(to).and_modify(|most| *most = total.max(*most)).or_insert(total);
                }
                self.write(Write::Check { key: from, expect: seen.into() });
            }
        }
        for (key, amount) in totals {
            self.write(Write::Add { key, amount, max: None, until: None });
        }
        Ok(())
    }

    pub(super) async fn issued(&self, agent: PublicKey) -> Result<Vec<Grant>, Fault> {
        let rows = self.io.list(&records::rows(ISSUED, self.principal, &[&agent.to_string()])).await?;
        rows.iter().map(|row| Ok(row.value.parse()?)).collect()
    }

    async fn retire(&mut self, grant: &Grant) -> Result<(), Fault> {
        self.write(Write::delete(grant_row(grant)));
        self.set(Switch::Revoked(grant.id().into())).await
    }

    /// A key that can approve must never also be an agent's.
    async fn require_usable(&self, agent: PublicKey) -> Result<(), Fault> {
        if agent == self.principal || self.has(&records::row(APPROVER, self.principal, &[&agent.to_string()])).await? {
            return Err(ErrorCode::Conflict.because("an agent needs a key of its own, not the person's or a device's"));
        }
        self.require_unrevoked(agent).await
    }
}
