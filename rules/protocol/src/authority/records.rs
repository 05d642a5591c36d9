//! The authority's rows. Each belongs to one principal, whose key is the second part of the row's own.

use std::collections::BTreeSet;

use parley_protocol_core::{Grant, PublicKey};
use serde::{Deserialize, Serialize};

use crate::ledger::standing::Switch;
use crate::store::{Keep, Read, Row, Write, decode, encode, key, prefix};
use crate::{ErrorCode, Fault, Fix, Io, digest};

/// Grants that the principal signed, by holder and id.
pub(crate) const ISSUED: &str = "issued";
/// Grants that an agent passed on, by holder and the id of the last block.
pub(crate) const PASSED: &str = "passed";
pub(crate) const AGENT: &str = "agent";
pub(crate) const APPROVER: &str = "approver";
/// The most grants that one agent has on record from its principal, and the most of its delegated ones that are read.
pub(crate) const MAX_GRANTS: usize = 32;

pub(crate) fn row(table: &str, principal: PublicKey, rest: &[&str]) -> String {
    key(&[&[table, &principal.to_string()], rest].concat())
}

pub(crate) fn rows(table: &str, principal: PublicKey, rest: &[&str]) -> String {
    prefix(&[&[table, &principal.to_string()], rest].concat())
}

pub(crate) fn put(key: String, record: &impl Serialize) -> Result<Write, Fault> {
    Ok(Write::put(key, encode(record)?, Keep::Indefinitely))
}

pub(crate) async fn first(io: &Io, prefix: String, limit: usize) -> Result<Vec<Row>, Fault> {
    io.read(Read::Range { prefix, after: None, limit: limit as u32 }).await
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Person {
    pub(crate) vouched: bool,
    pub(crate) verification: Option<Verification>,
    /// The keys that this one has replaced, the oldest first.
    pub(crate) former: Vec<PublicKey>,
    pub(crate) successor: Option<PublicKey>,
}

impl Person {
    pub(crate) fn key(principal: PublicKey) -> String {
        row("person", principal, &[])
    }

    pub(crate) async fn find(io: &Io, principal: PublicKey) -> Result<Option<Self>, Fault> {
        io.load(&Self::key(principal)).await
    }

    /// The key that the person who had `principal` has now.
    pub(crate) async fn present_key(io: &Io, mut principal: PublicKey) -> Result<PublicKey, Fault> {
        while let Some(successor) = Self::find(io, principal).await?.and_then(|person| person.successor) {
            principal = successor;
        }
        Ok(principal)
    }

    pub(crate) async fn require(io: &Io, principal: PublicKey) -> Result<Self, Fault> {
        Self::find(io, principal).await?.ok_or_else(|| not_enrolled(principal))
    }
}

pub(crate) fn not_enrolled(principal: PublicKey) -> Fault {
    ErrorCode::NotFound
        .because(format_args!("this authority does not know the person {principal}"))
        .fix(Fix::new("the person must run `parley authority use URL`"))
}

/// An agent to which the principal has given, or means to give, a grant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Agent {
    pub(crate) key: PublicKey,
    pub(crate) name: Option<String>,
    /// They stay revoked in its later grants.
    pub(crate) revoked_permissions: BTreeSet<String>,
    /// When the last ends of its replaced grants that name no authority. Its own store may know no better until then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) loose_until: Option<i64>,
}

impl Agent {
    pub(crate) fn new(key: PublicKey) -> Self {
        Self { key, name: None, revoked_permissions: BTreeSet::new(), loose_until: None }
    }

    pub(crate) fn row(principal: PublicKey, agent: PublicKey) -> String {
        row(AGENT, principal, &[&agent.to_string()])
    }

    pub(crate) async fn find(io: &Io, principal: PublicKey, agent: PublicKey) -> Result<Option<Self>, Fault> {
        io.load(&Self::row(principal, agent)).await
    }
}

/// One row a person, so the database's primary key allows no second primary agent.
pub(crate) fn primary_row(principal: PublicKey) -> String {
    row("primary", principal, &[])
}

/// That the agent itself has shown a grant of this principal's. Anyone can issue a grant to any key, so nothing less
/// may say who is behind it.
pub(crate) fn serves_row(agent: PublicKey, principal: PublicKey) -> String {
    row("serves", agent, &[&principal.to_string()])
}

pub(crate) fn compromised_row(principal: PublicKey, agent: PublicKey) -> String {
    row("switch", principal, &["compromised", &agent.to_string()])
}

pub(crate) fn is_root(grant: &Grant) -> bool {
    grant.id() == grant.chain_id()
}

pub(crate) fn grant_row(grant: &Grant) -> String {
    let table = if is_root(grant) { ISSUED } else { PASSED };
    row(table, grant.principal(), &[&grant.holder().to_string(), grant.chain_id()])
}

/// The tokens that `agent` holds in one of the two tables.
pub(crate) async fn tokens(io: &Io, table: &str, principal: PublicKey, agent: PublicKey) -> Result<Vec<String>, Fault> {
    let found = first(io, rows(table, principal, &[&agent.to_string()]), MAX_GRANTS).await?;
    Ok(found.into_iter().map(|row| row.value).collect())
}

/// The grants that the principal has issued to `agent`, but for those that were revoked one by one.
pub(crate) async fn unrevoked(io: &Io, principal: PublicKey, agent: PublicKey) -> Result<Vec<String>, Fault> {
    let mut kept = Vec::new();
    for row in first(io, rows(ISSUED, principal, &[&agent.to_string()]), MAX_GRANTS).await? {
        let id = row.key.rsplit('/').next().unwrap_or_default();
        if io.get([&Switch::Revoked(id.into()).key(principal)]).await? == [None] {
            kept.push(row.value);
        }
    }
    Ok(kept)
}

/// A key, such as a phone's, that may approve, read, and stop or narrow an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approver {
    /// Its key.
    pub key: PublicKey,
    /// What the person calls it.
    pub name: Option<String>,
    /// When the last of its `approver` statements expires.
    pub expires: i64,
    /// That statement.
    pub statement: String,
}

impl Approver {
    /// Those whose statements still count, revoked or not.
    pub(crate) async fn all(io: &Io, principal: PublicKey) -> Result<Vec<Self>, Fault> {
        let found = io.list(&rows(APPROVER, principal, &[])).await?;
        let mut all = found.iter().map(|row| decode(&row.value)).collect::<Result<Vec<Self>, _>>()?;
        all.retain(|approver| io.now() < approver.expires);
        Ok(all)
    }

    /// The approver `key`, if it may act now.
    pub(crate) async fn live(io: &Io, principal: PublicKey, key: PublicKey) -> Result<Option<Self>, Fault> {
        let [revoked, paused] = [Switch::Revoked(key.to_string()), Switch::Paused(key)].map(|stop| stop.key(principal));
        match io.get([&row(APPROVER, principal, &[&key.to_string()]), &revoked, &paused]).await? {
            [Some(record), None, None] => Ok(Some(decode::<Self>(&record)?).filter(|found| io.now() < found.expires)),
            _ => Ok(None),
        }
    }
}

/// The ids of the services that the principal has disconnected.
pub(crate) async fn disconnected(io: &Io, principal: PublicKey) -> Result<Vec<String>, Fault> {
    let found = io.list(&rows("switch", principal, &["disconnected"])).await?;
    found.iter().map(|row| decode::<Note>(&row.value).map(|note| note.service.unwrap_or_default())).collect()
}

/// The value of a switch's row.
#[derive(Serialize, Deserialize)]
pub(crate) struct Note {
    pub(crate) at: i64,
    pub(crate) by: PublicKey,
    /// A row's key spells a service's id in a form that cannot always be read back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) service: Option<String>,
}

/// What an identity provider has established. It holds no name or contact detail.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verification {
    /// The provider.
    pub issuer: String,
    /// The provider's own lasting id for the person.
    pub subject: String,
    /// How sure it is, from 1 to 100.
    pub confidence: u8,
    /// When it must be done again.
    pub expires: i64,
}

impl Verification {
    /// One row a human being, so that nobody has two verified keys and with them two primary agents.
    pub(crate) fn row(&self) -> String {
        key(&["subject", &digest(&key(&[&self.issuer, &self.subject]))])
    }
}
