//! The person's side of every call, the same for an authority in this process and for one across a link.

use parley_protocol_core::json;
use parley_protocol_core::{Grant, PublicKey, SecretKey};
use parley_protocol_machines::inbox::{Entry, State};
use parley_protocol_machines::link::{Asking, Link, Polling, Question, Showing, Verified};
use parley_protocol_machines::{ErrorCode, Fault, Io};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::Answering;
use crate::audit::{Chunk, Exporting, Filter, Page};
use crate::{ATTEMPTS, Authority, Control, Outcome, Status, Whose};

/// Where one person's records are, and the key that asks for them.
#[derive(Clone, Copy, Debug)]
pub struct Desk<'a> {
    place: Place<'a>,
    principal: PublicKey,
    key: Option<&'a SecretKey>,
}

#[derive(Clone, Copy, Debug)]
enum Place<'a> {
    Here(&'a Authority),
    There(&'a Link),
}

impl<'a> Desk<'a> {
    /// The records in the task's own store. Whoever can open that store can read them, so only controls need a key.
    pub fn local(authority: &'a Authority, principal: PublicKey) -> Self {
        Self { place: Place::Here(authority), principal, key: None }
    }

    /// The records at a linked authority. All but questions need a key.
    pub fn linked(link: &'a Link, principal: PublicKey) -> Self {
        Self { place: Place::There(link), principal, key: None }
    }

    /// The same, signing with the key of the principal, a paired device or an agent.
    #[must_use]
    pub fn signing(self, key: &'a SecretKey) -> Self {
        Self { key: Some(key), ..self }
    }

    /// The same, for another person's records.
    #[must_use]
    pub fn about(self, principal: PublicKey) -> Self {
        Self { principal, ..self }
    }

    /// The authority's key.
    pub fn authority(&self) -> PublicKey {
        match self.place {
            Place::Here(authority) => authority.public_key(),
            Place::There(link) => link.authority,
        }
    }

    /// Numbers, signs and carries out a control, with the grants that it is about.
    pub async fn control(&self, io: &Io, control: &Control, grants: &[Grant]) -> Result<Outcome, Fault> {
        let key = self.key.ok_or_else(|| ErrorCode::Unauthorized.because("a control needs a key to sign it"))?;
        let mut attempts = 0;
        loop {
            let seq = self.call(io, "sequence", &Whose::from(self.principal)).await?;
            let signed = control.sign(key, self.authority(), self.principal, seq, grants, io.now())?;
            attempts += 1;
            match self.call(io, "control", &signed).await {
                // The same key has signed another control meanwhile.
                Err(fault) if (fault.code, fault.retry) == (ErrorCode::Conflict, Some(0)) && attempts < ATTEMPTS => {}
                outcome => return outcome,
            }
        }
    }

    /// Puts a grant in the tree of delegations. The key must be its holder's, or the one that signed its last block. From
    /// its holder, this also lets anyone learn whom that agent acts for by its key alone.
    pub async fn introduce(&self, io: &Io, grant: &Grant) -> Result<(), Fault> {
        self.call::<bool>(io, "introduce", &Showing { grant: grant.to_string() }).await.map(drop)
    }

    /// All the person's agents, in the order of the tree.
    pub async fn status(&self, io: &Io) -> Result<Status, Fault> {
        let mut status: Status = self.call(io, "status", &Whose::from(self.principal)).await?;
        while let after @ Some(_) = status.next.take() {
            let page: Status = self.call(io, "status", &Whose { after, ..self.principal.into() }).await?;
            status.agents.extend(page.agents);
            status.next = page.next;
        }
        status.arrange();
        Ok(status)
    }

    /// The grants that are on record for an agent. Each is checked here: the authority's word is not taken.
    pub async fn grants(&self, io: &Io, agent: PublicKey) -> Result<Vec<Grant>, Fault> {
        let tokens: Vec<String> =
            self.call(io, "grants", &Whose { agent: Some(agent), ..self.principal.into() }).await?;
        let mut grants = tokens.iter().map(|token| token.parse()).collect::<Result<Vec<Grant>, _>>()?;
        grants.retain(|grant| (grant.principal(), grant.holder()) == (self.principal, agent));
        Ok(grants)
    }

    /// The requests that wait for the person, the oldest first. Each is checked here too.
    pub async fn inbox(&self, io: &Io) -> Result<Vec<Entry>, Fault> {
        let mut entries: Vec<Entry> = self.call(io, "inbox", &Whose::from(self.principal)).await?;
        entries.retain(|entry| self.is_genuine(entry));
        Ok(entries)
    }

    /// One request, checked in the same way.
    pub async fn request(&self, io: &Io, id: &str) -> Result<Entry, Fault> {
        let entry: Entry = self.call(io, "request", &Polling { principal: self.principal, id: id.into() }).await?;
        let is_it = entry.id == id && self.is_genuine(&entry);
        is_it.then_some(entry).ok_or_else(|| ErrorCode::Unauthorized.because("the request that came is not genuine"))
    }

    /// Answers a request with an approval, a refusal or a v1 consent grant.
    pub async fn answer(&self, io: &Io, id: &str, answer: &str) -> Result<State, Fault> {
        self.call(io, "answer", &Answering { principal: self.principal, id: id.into(), answer: answer.into() }).await
    }

    /// A page of the log.
    pub async fn audit(&self, io: &Io, filter: &Filter) -> Result<Page, Fault> {
        self.call(io, "audit", filter).await
    }

    /// A piece of an export.
    pub async fn export(&self, io: &Io, exporting: &Exporting) -> Result<Chunk, Fault> {
        self.call(io, "export", exporting).await
    }

    /// Asks a question, and checks the answer.
    pub async fn verify(&self, io: &Io, question: &Question) -> Result<Verified, Fault> {
        let asking = Asking::new(io, question)?;
        asking.check(self.authority(), Self { key: None, ..*self }.call(io, "verify", &asking).await?)
    }

    fn is_genuine(&self, entry: &Entry) -> bool {
        entry.verify().is_ok_and(|grant| grant.principal() == self.principal)
    }

    async fn call<T: DeserializeOwned>(&self, io: &Io, op: &str, input: &(impl Serialize + Sync)) -> Result<T, Fault> {
        match self.place {
            Place::There(link) => link.call(io, op, input, self.key).await,
            Place::Here(authority) => {
                let caller = self.key.map_or(self.principal, SecretKey::public_key);
                Ok(json::from_value(&authority.handle_as(io, op, &json::to_value(input)?, Some(caller)).await?)?)
            }
        }
    }
}
