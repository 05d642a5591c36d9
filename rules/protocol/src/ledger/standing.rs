//! Standing in a store: a row for each switch that is set, so that judging a grant reads only its own.
//!
//! Whatever changes a principal's switches must, in the same batch, write the [`Head`] that [`Head::advance`] gives.
//! Every reservation is guarded on the head that it saw, so a stop that has returned beats every later commit.

use std::collections::BTreeMap;

use parley_protocol_core::{Block, Grant, PublicKey, Standing, terms};
use serde::{Deserialize, Serialize};

use super::rows::Rows;
use crate::store::{Keep, Read, Write, decode, encode, key};
use crate::{Fault, Io};

/// A switch on one agent, block, permission or service. It is set for as long as its row exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Switch {
    /// An agent's key, the id of a block or a lasting approval, or `BLOCK_ID/permission`.
    Revoked(String),
    /// An agent.
    Paused(PublicKey),
    /// An agent.
    Restricted(PublicKey),
    /// A service's id.
    Disconnected(String),
}

impl Switch {
    /// The key of its row.
    pub fn key(&self, principal: PublicKey) -> String {
        let (kind, subject) = match self {
            Self::Revoked(entry) => ("revoked", entry.clone()),
            Self::Paused(agent) => ("paused", agent.to_string()),
            Self::Restricted(agent) => ("restricted", agent.to_string()),
            Self::Disconnected(service) => ("disconnected", service.clone()),
        };
        key(&["switch", &principal.to_string(), kind, &subject])
    }

    /// The write that sets it, if it is not set. `note` is JSON for whoever lists it. A revocation can never be taken back.
    pub fn set(&self, principal: PublicKey, note: String) -> Write {
        let keep = if matches!(self, Self::Revoked(_)) { Keep::Permanently } else { Keep::Indefinitely };
        Write::insert(self.key(principal), note, keep)
    }

    fn add_to(self, record: &mut Standing) {
        match self {
            Self::Revoked(entry) => record.revoked.insert(entry),
            Self::Paused(agent) => record.paused.insert(agent),
            Self::Restricted(agent) => record.restricted.insert(agent),
            Self::Disconnected(service) => record.disconnected.insert(service),
        };
    }
}

/// The switches that apply to all of a principal's agents, and the version of its standing as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Head {
    /// How many times the standing has changed.
    pub version: i64,
    /// No purchases.
    pub payments_disabled: bool,
    /// From when the person counts as unverified, if ever.
    pub unverified_from: Option<i64>,
    /// The principal's key has been replaced, so every grant that it has signed or ever signs is revoked.
    #[serde(default)]
    pub retired: bool,
    #[serde(skip)]
    seen: Option<String>,
}

impl Head {
    /// The principal's head as it is now.
    pub async fn load(io: &Io, principal: PublicKey) -> Result<Self, Fault> {
        let [seen] = io.get([&Self::key(principal)]).await?;
        Self::from_row(seen.as_deref())
    }

    fn from_row(seen: Option<&str>) -> Result<Self, Fault> {
        Ok(Self { seen: seen.map(Into::into), ..seen.map(decode).transpose()?.unwrap_or_default() })
    }

    /// The write that stores this head as the next version, unless it has changed since it was loaded.
    pub fn advance(self, principal: PublicKey) -> Result<Write, Fault> {
        let value = encode(&Self { version: self.version + 1, ..self.clone() })?;
        Ok(Write::Put { key: Self::key(principal), value, keep: Keep::Indefinitely, expect: self.seen.into() })
    }

    fn key(principal: PublicKey) -> String {
        key(&["standing", &principal.to_string()])
    }
}

/// The principal's switches that concern these grants, approvers and services, and a guard that none has changed since.
pub async fn load(
    io: &Io,
    principal: PublicKey,
    grants: &[&Grant],
    approvers: &[PublicKey],
    services: &[&str],
) -> Result<(Standing, Write), Fault> {
    Concerned { principal, grants, approvers, services, lasting: &[] }.load(io, &mut Rows::default(), true).await
}

/// Those whose switches bear on a judgement.
pub(super) struct Concerned<'a> {
    pub(super) principal: PublicKey,
    pub(super) grants: &'a [&'a Grant],
    pub(super) approvers: &'a [PublicKey],
    pub(super) services: &'a [&'a str],
    /// The ids of lasting approvals.
    pub(super) lasting: &'a [String],
}

impl Concerned<'_> {
    /// With no head there are no switches. So they go in the same read as the head only if `expects_head`.
    pub(super) async fn load(&self, io: &Io, rows: &mut Rows, expects_head: bool) -> Result<(Standing, Write), Fault> {
        let head_key = Head::key(self.principal);
        let mut switches = if expects_head { self.switches() } else { BTreeMap::new() };
        rows.fetch(io, switches.keys().chain([&head_key]).cloned().collect()).await?;
        let head = Head::from_row(rows.get(&head_key))?;
        if !expects_head && (head.seen.is_some() || !self.lasting.is_empty()) {
            switches = self.switches();
            rows.fetch(io, switches.keys().cloned().collect()).await?;
        }

        let mut record = Standing::new(self.principal);
        record.payments_disabled = head.payments_disabled;
        record.unverified = head.unverified_from.is_some_and(|from| from <= io.now());
        if head.retired {
            record.revoked.extend(self.grants.iter().map(|grant| grant.id().into()));
            record.revoked.extend(self.approvers.iter().map(PublicKey::to_string));
        }
        let set = switches.into_iter().filter(|(key, _)| rows.get(key).is_some());
        set.for_each(|(_, switch)| switch.add_to(&mut record));
        Ok((record, Write::Check { key: head_key, expect: head.seen.into() }))
    }

    /// By their keys.
    fn switches(&self) -> BTreeMap<String, Switch> {
        let approvers = self.approvers.iter().flat_map(|&key| [Switch::Revoked(key.to_string()), Switch::Paused(key)]);
        (self.grants.iter().flat_map(|grant| grant.blocks()).flat_map(switches_of))
            .chain(approvers)
            .chain(self.services.iter().map(|&service| Switch::Disconnected(service.into())))
            .chain(self.lasting.iter().cloned().map(Switch::Revoked))
            .map(|switch| (switch.key(self.principal), switch))
            .collect()
    }
}

/// Those of the switches that are set.
pub(crate) async fn which_are_set(io: &Io, principal: PublicKey, switches: Vec<Switch>) -> Result<Vec<Switch>, Fault> {
    let mut switches: BTreeMap<_, _> = switches.into_iter().map(|switch| (switch.key(principal), switch)).collect();
    if switches.is_empty() {
        return Ok(Vec::new());
    }
    let rows = io.read(Read::Keys(switches.keys().cloned().collect())).await?;
    Ok(rows.iter().filter_map(|row| switches.remove(&row.key)).collect())
}

/// Adds to a record that [`load`] gave those of these ids that are revoked.
pub(crate) async fn add_revoked(io: &Io, record: &mut Standing, ids: Vec<String>) -> Result<(), Fault> {
    let set = which_are_set(io, record.principal, ids.into_iter().map(Switch::Revoked).collect()).await?;
    set.into_iter().for_each(|switch| switch.add_to(record));
    Ok(())
}

/// Whether a block or a key of the grant's own chain is revoked.
pub fn is_revoked(grant: &Grant, standing: &Standing) -> bool {
    grant
        .blocks()
        .any(|block| standing.revoked.contains(block.id()) || standing.revoked.contains(&block.holder().to_string()))
}

fn switches_of(block: &Block) -> Vec<Switch> {
    let permissions = terms::permissions(block).map(|id| format!("{}/{id}", block.id()));
    (permissions.chain([block.id().into(), block.holder().to_string()]))
        .map(Switch::Revoked)
        .chain([Switch::Paused(block.holder()), Switch::Restricted(block.holder())])
        .collect()
}

/// Whether this store has `grant` as revoked.
pub async fn is_revoked_here(io: &Io, grant: &Grant) -> Result<bool, Fault> {
    Ok(is_revoked(grant, &load(io, grant.principal(), &[grant], &[], &[]).await?.0))
}
