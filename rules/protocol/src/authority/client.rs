//! The person's side of every call, the same for an authority in this process and for one across a link.

use parley_protocol_core::{Block, Grant, PublicKey, SecretKey, json, terms};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::authority::api::{Answering, Ordering};
use crate::authority::audit::{Chunk, Exporting, Filter, Page};
use crate::authority::records::is_root;
use crate::authority::{ATTEMPTS, Authority, Control, Outcome, RecordQuery, Status};
use crate::inbox::{Entry, Pages, State};
use crate::lasting::Kept;
use crate::link::{Asking, Link, Polling, Question, Showing, Verified};
use crate::notify::channels::{Listed, Order};
use crate::{ErrorCode, Fault, Io};

/// How many times in a row a call waits out the authority's rate limit, a second each.
const PATIENCE: usize = 60;

/// Where one person's records are, and the key that asks for them.
#[derive(Clone, Copy, Debug)]
pub struct AuthorityClient<'a> {
    place: Place<'a>,
    principal: PublicKey,
    key: Option<&'a SecretKey>,
    patience: usize,
}

#[derive(Clone, Copy, Debug)]
enum Place<'a> {
    Here(&'a Authority),
    There(&'a Link),
}

impl<'a> AuthorityClient<'a> {
    /// The records in the task's own store. Whoever can open that store can read them, so only controls need a key.
    pub fn local(authority: &'a Authority, principal: PublicKey) -> Self {
        Self { place: Place::Here(authority), principal, key: None, patience: PATIENCE }
    }

    /// The records at a linked authority. All but questions need a key.
    pub fn linked(link: &'a Link, principal: PublicKey) -> Self {
        Self { place: Place::There(link), principal, key: None, patience: PATIENCE }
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

    /// The same, but failing at the authority's rate limit where it would wait and go on.
    #[must_use]
    pub fn impatient(self) -> Self {
        Self { patience: 0, ..self }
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
            let seq = self.call(io, "sequence", &RecordQuery::from(self.principal)).await?;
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
        self.call::<bool>(io, "introduce", &Showing { grant: grant.to_string(), service: None }).await.map(drop)
    }

    /// All the person's agents, in the order of the tree.
    pub async fn status(&self, io: &Io) -> Result<Status, Fault> {
        let mut status: Status = self.call(io, "status", &RecordQuery::from(self.principal)).await?;
        while let after @ Some(_) = status.next.take() {
            let page: Status = self.call(io, "status", &RecordQuery { after, ..self.principal.into() }).await?;
            status.agents.extend(page.agents);
            status.next = page.next;
        }
        status.arrange();
        Ok(status)
    }

    /// The same, with only one of the person's own agents.
    pub async fn status_of(&self, io: &Io, agent: PublicKey) -> Result<Status, Fault> {
        self.call(io, "status", &RecordQuery { agent: Some(agent), ..self.principal.into() }).await
    }

    /// The grants that are on record for an agent. Each is checked here: the authority's word is not taken.
    pub async fn grants(&self, io: &Io, agent: PublicKey) -> Result<Vec<Grant>, Fault> {
        self.listed(io, agent, None).await
    }

    /// The grants that the person's next one to an agent follows: those in force, or else the last that was.
    pub async fn latest(&self, io: &Io, agent: PublicKey) -> Result<Vec<Grant>, Fault> {
        let mut issued = self.grants(io, agent).await?;
        issued.retain(is_root);
        if issued.iter().any(|grant| !terms::has_ended(grant, io.now())) {
            issued.retain(|grant| !terms::has_ended(grant, io.now()));
            return Ok(issued);
        }
        let all = if issued.is_empty() { self.listed(io, agent, Some(true)).await? } else { issued };
        let signed = |grant: &Grant| grant.blocks().map(Block::issued_at).max();
        Ok(all.into_iter().filter(is_root).max_by_key(signed).into_iter().collect())
    }

    async fn listed(&self, io: &Io, agent: PublicKey, revoked: Option<bool>) -> Result<Vec<Grant>, Fault> {
        let query = RecordQuery { agent: Some(agent), revoked, ..self.principal.into() };
        let tokens: Vec<String> = self.call(io, "grants", &query).await?;
        let mut grants = tokens.iter().map(|token| token.parse()).collect::<Result<Vec<Grant>, _>>()?;
        grants.retain(|grant| (grant.principal(), grant.holder()) == (self.principal, agent));
        Ok(grants)
    }

    /// What `keep` makes of each request that waits for the person, the oldest first. Each is checked here too. Only one
    /// page of them is held at a time.
    pub async fn inbox<T>(&self, io: &Io, mut keep: impl FnMut(Entry) -> T) -> Result<Vec<T>, Fault> {
        let mut pages = Pages::new(|entry| self.is_genuine(&entry).then(|| keep(entry)));
        while pages.take(self.call(io, "inbox", &RecordQuery { after: pages.after(), ..self.principal.into() }).await?)
        {
        }
        Ok(pages.finish().into_iter().flatten().collect())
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

    /// The lasting approvals that still count.
    pub async fn lasting(&self, io: &Io) -> Result<Vec<Kept>, Fault> {
        self.call(io, "lasting", &RecordQuery::from(self.principal)).await
    }

    /// Carries out an order about the person's channels, and lists them.
    pub async fn channels(&self, io: &Io, order: Order) -> Result<Vec<Listed>, Fault> {
        self.call(io, "channels", &Ordering { principal: self.principal, order }).await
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
            Place::There(link) => {
                for _ in 0..self.patience {
                    match link.call(io, op, input, self.key).await {
                        Err(fault) if (fault.code, fault.retry) == (ErrorCode::Limit, Some(1)) => {}
                        answer => return answer,
                    }
                    io.sleep(1000).await;
                }
                link.call(io, op, input, self.key).await
            }
            Place::Here(authority) => {
                let caller = self.key.map_or(self.principal, SecretKey::public_key);
                Ok(json::from_value(&authority.handle_as(io, op, &json::to_value(input)?, Some(caller)).await?)?)
            }
        }
    }
}
