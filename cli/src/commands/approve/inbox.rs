//! The person's inbox: a store's own, and that of the authority to which the store is linked. While that cannot be
//! reached, the store's own requests can still be answered.

use std::sync::OnceLock;

use parley_protocol::{ErrorCode, Fault, PublicKey, SecretKey, Store};
use parley_protocol_core::terms;
use parley_protocol_host::{Connections, Driver, drive, now};
use parley_protocol_machines::authority::{Authority, AuthorityClient};
use parley_protocol_machines::inbox::{self, Entry, State};
use parley_protocol_machines::lasting::{self, Kept};
use parley_protocol_machines::link::Link;
use parley_protocol_machines::{ApprovalRequest, Io};

use super::{Answer, sign};
use crate::exit::{Failure, Outcome};
use crate::principal::Principal;
use crate::terminal;

pub(super) struct Inbox {
    store: Store,
    person: PublicKey,
    /// There is none if the authority serves this very store.
    link: Option<Link>,
    connections: Connections,
    key: OnceLock<SecretKey>,
}

/// A request that the person has named.
pub(super) struct Asked {
    pub(super) request: ApprovalRequest,
    /// A code may have none.
    pub(super) id: Option<String>,
    /// The grant under which it is asked, if it is in an inbox.
    pub(super) grant: Option<parley_protocol_core::Grant>,
    is_at_authority: bool,
}

impl Inbox {
    pub(super) async fn open(store: Store) -> Outcome<Self> {
        let person = Principal::locate()?.public_key()?;
        let read = |io| async move { Ok::<_, Fault>((Link::current(&io).await?, Authority::owner(&io).await?)) };
        let (link, owner) = drive(&store, read).await?;
        let link = link.filter(|link| Some(link.authority) != owner);
        Ok(Self { store, person, link, connections: Connections::new(), key: OnceLock::new() })
    }

    /// The request with this id or code, if it can still be answered.
    pub(super) async fn find(&self, named: &str) -> Outcome<Asked> {
        let asked = if named.starts_with("pc1.") { self.find_code(named).await? } else { self.find_id(named).await? };
        match asked.request.consent() {
            consent if consent.principal != self.person => {
                Err(Failure::failed(format_args!("this request is for another person, {}", consent.principal)))
            }
            consent if consent.expires <= now() => {
                Err(Failure::failed("this request has expired; the agent must ask again"))
            }
            _ => Ok(asked),
        }
    }

    async fn find_code(&self, code: &str) -> Outcome<Asked> {
        let request = ApprovalRequest::from_code(code)?;
        let code = &request.to_code();
        let is_it = |entry: Entry| (entry.request.to_code() == *code).then(|| (entry.id, entry.grant.parse().ok()));
        let ids = drive(&self.store, |io| async move { inbox::waiting(&io, self.person, is_it).await }).await?;
        let (id, grant) = ids.into_iter().flatten().next().unzip();
        Ok(Asked { request, id, grant: grant.flatten(), is_at_authority: false })
    }

    async fn find_id(&self, id: &str) -> Outcome<Asked> {
        let there = self.read_there(|client, io| async move {
            match client.request(&io, id).await {
                Err(fault) if fault.code == ErrorCode::NotFound => Ok(None),
                found => found.map(Some),
            }
        });
        let there = there.await.flatten();
        let is_at_authority = there.is_some();
        let entry = match there {
            Some(entry) => entry,
            None => drive(&self.store, |io| async move { inbox::find(&io, self.person, id).await }).await?,
        };
        match entry.state {
            State::Waiting => Ok(Asked {
                request: entry.request,
                id: Some(entry.id),
                grant: entry.grant.parse().ok(),
                is_at_authority,
            }),
            State::Approved => Err(Failure::failed("this request has already been approved")),
            State::Refused => Err(Failure::failed("this request has already been refused")),
        }
    }

    /// What `keep` makes of each request that waits, the oldest first. A request may be a megabyte long.
    pub(super) async fn waiting<T: Send>(&self, keep: impl Fn(Entry) -> T + Sync) -> Outcome<Vec<T>> {
        let keep = &|entry: Entry| (entry.filed, keep(entry));
        let there = self.read_there(|client, io| async move { client.inbox(&io, keep).await }).await;
        // The authority knows best which of its own still wait.
        let read_at = self.link.as_ref().filter(|_| there.is_some()).map(|link| link.authority);
        let is_listed = |entry: &Entry| {
            read_at.is_some() && entry.grant.parse().is_ok_and(|it| terms::first_authority(&it) == read_at)
        };
        let keep = |entry: Entry| (!is_listed(&entry)).then(|| keep(entry));
        let here = drive(&self.store, |io| async move { inbox::waiting(&io, self.person, keep).await }).await?;
        let mut all = Vec::from_iter(there.into_iter().flatten().chain(here.into_iter().flatten()));
        all.sort_by_key(|&(filed, _)| filed);
        Ok(all.into_iter().map(|(_, kept)| kept).collect())
    }

    /// The lasting approvals that still count. The authority knows best, unless an agent's grant does not name it.
    pub(super) async fn lasting(&self) -> Outcome<Vec<Kept>> {
        let mut all = self.read_there(|client, io| async move { client.lasting(&io).await }).await.unwrap_or_default();
        let mut here = drive(&self.store, |io| async move { lasting::list(&io, self.person).await }).await?;
        here.retain(|kept| all.iter().all(|known| known.id != kept.id));
        all.extend(here);
        Ok(all)
    }

    /// Signs the answer, and records it where the request is.
    pub(super) async fn answer(&self, asked: &Asked, answer: Answer) -> Outcome<String> {
        let Asked { request, id, is_at_authority, .. } = asked;
        let key = Principal::unlock_once(&self.key)?;
        let token = sign(&self.store, key, request, id.as_deref().filter(|_| !is_at_authority), answer).await?;
        if let (Some(id), Some(link), true) = (id, &self.link, is_at_authority) {
            let token = &token;
            self.at(link, |client, io| async move { client.answer(&io, id, token).await }).await?;
        }
        Ok(token)
    }

    /// Why the agent's ledger would deny a request as it has been answered, if it would.
    pub(super) async fn denial(&self, id: &str) -> Option<String> {
        drive(&self.store, |io| async move { inbox::denial(&io, self.person, id).await }).await.ok()?
    }

    async fn read_there<'a, T, F>(&'a self, work: impl FnOnce(AuthorityClient<'a>, Io) -> F) -> Option<T>
    where
        F: Future<Output = Result<T, Fault>> + Send,
    {
        let unread =
            |failure: &Failure| terminal::warn(format_args!("warning: the authority's inbox was not read: {failure}"));
        self.at(self.link.as_ref()?, work).await.inspect_err(unread).ok()
    }

    async fn at<'a, T, F>(&'a self, link: &'a Link, work: impl FnOnce(AuthorityClient<'a>, Io) -> F) -> Outcome<T>
    where
        F: Future<Output = Result<T, Fault>> + Send,
    {
        let client = AuthorityClient::linked(link, self.person).signing(Principal::unlock_once(&self.key)?);
        Ok(Driver::new(&self.store).connections(&self.connections).run(|io| work(client, io)).await?)
    }
}
