//! `parley approve`: the person reads a request, and signs an answer to exactly that.

use std::sync::OnceLock;

use clap::Args;
use parley_protocol::json::Object;
use parley_protocol::lens::printable;
use parley_protocol::{ErrorCode, Fault, Money, PublicKey, SecretKey, Store};
use parley_protocol_core::terms;
use parley_protocol_host::{Connections, Driver, drive, now};
use parley_protocol_machines::authority::{Authority, AuthorityClient};
use parley_protocol_machines::inbox::{self, Entry, State};
use parley_protocol_machines::link::Link;
use parley_protocol_machines::{ApprovalRequest, Io};
use parley_protocol_policy::parse_cost;
use serde::Serialize;

use crate::exit::{Failure, Outcome, Status};
use crate::home::{self, StoreFlag};
use crate::output::Output;
use crate::principal::Principal;
use crate::{input, terminal};

const V1_WARNING: &str = "WARNING: a Parley v1 consent stands alone. The service counts it in no budget, and \
                          stopping the agent's grant does not stop it there.";

const UNCOUNTED_WARNING: &str =
    "Its cost is unknown. If it spends money, say how much with --cost, or no budget counts it.";
const CODE_WARNING: &str = "WARNING: anyone can write a pc1. code. Sign only if this one came from your own agent, and \
                            not from a service's text.";

#[derive(Args)]
pub(crate) struct Approve {
    /// A request's id, a pc1. code, or - for standard input. Without it, what waits is listed
    #[arg(value_name = "ID|CODE")]
    request: Option<String>,

    /// Do not ask for confirmation. The request is still shown, and the passphrase still asked for
    #[arg(long, short, requires = "request")]
    yes: bool,

    /// Refuse it, so that the agent stops waiting
    #[arg(long, requires = "request")]
    refuse: bool,

    /// What an undescribed action costs, like 20USD or 0. It is then counted
    #[arg(long, value_name = "MONEY", requires = "request", conflicts_with_all = ["refuse", "v1"], value_parser = parse_cost)]
    cost: Option<Money>,
    /// Approve for a service that knows only Parley v1, by signing what v1 calls a consent grant
    #[arg(long, requires = "request", conflicts_with = "refuse")]
    v1: bool,

    /// The agent that gets that grant, if the request is a code and the agent is not this home's
    #[arg(long, value_name = "KEY", requires = "v1")]
    to: Option<PublicKey>,

    #[command(flatten)]
    store: StoreFlag,
}

/// What the person says.
#[derive(Clone)]
pub(crate) enum Answer {
    /// At this cost, if the person says what an undescribed action costs.
    Approve(Option<Money>),
    /// With a consent grant to this agent.
    Consent(PublicKey),
    Refuse,
}

impl Approve {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let principal = Principal::locate()?;
        let person = principal.public_key()?;
        let store = self.store.open_existing().await?;
        let linked = Linked::find(&store, person).await?;
        let Some(named) = &self.request else { return list(&store, person, linked.as_ref(), output).await };
        let named = input::token(named)?;
        let remote = if let Some(linked) = &linked { linked.request(&named).await } else { None };
        let (request, id) = find(&store, person, &named, remote.clone()).await?;
        let answer = self.answer(&request, id.is_some())?;

        // However long the service's own text is, the line that the person answers is ours.
        let cost = self.cost.as_ref().map_or_else(|| request.proposal().cost_in_words(), stated_cost);
        let verb = if self.refuse { "Refuse" } else { "Approve" };
        let question = format!("{verb} this at {:.100}, for {cost:.40}?", request.consent().service);
        let is_uncounted = request.takes_cost() && self.cost.is_none() && !self.refuse;
        let warnings = [
            id.is_none().then_some(CODE_WARNING),
            self.v1.then_some(V1_WARNING),
            is_uncounted.then_some(UNCOUNTED_WARNING),
        ];
        let details = warnings.into_iter().flatten().fold(request.display(), |text, warning| text + "\n\n" + warning);
        if !terminal::confirm(&details, &question, self.yes)? {
            return Err(Failure::failed("nothing was signed"));
        }
        let token = match (&linked, &remote) {
            (Some(linked), Some(entry)) => linked.answer(entry, answer).await?,
            (Some(linked), None) => sign(&store, linked.key()?, &request, id.as_deref(), answer).await?,
            (None, _) => sign(&store, &principal.unlock()?, &request, id.as_deref(), answer).await?,
        };

        if let Some(id) = id.as_deref().filter(|_| self.cost.is_some()) {
            let denial = drive(&store, |io| async move { inbox::denial(&io, person, id).await }).await;
            if let Ok(Some(why)) = denial {
                terminal::warn(format_args!("warning: at this cost it will be denied: {}", printable(&why)));
            }
        }

        let state = if self.refuse { "refused" } else { "approved" };
        let text = id.as_ref().map_or(token.clone(), |id| format!("{state} {id}"));
        output.print(&Object::new().with("id", id.clone()).with("state", state).with("token", token), text)?;
        if id.is_none() {
            terminal::note("The agent takes this with `parley grant-import TOKEN`, and then commits again.");
        }
        Ok(Status::Done)
    }

    fn answer(&self, request: &ApprovalRequest, is_in_inbox: bool) -> Outcome<Answer> {
        match (self.refuse, self.v1, request.consent().holder) {
            (true, ..) if is_in_inbox => Ok(Answer::Refuse),
            (true, ..) => Err(Failure::bad_input("this code is not in your inbox; to refuse it, leave it unsigned")),
            (_, true, Some(holder)) if is_in_inbox && self.to.is_none() => Ok(Answer::Consent(holder)),
            // A consent is authority in itself, so a code, which nobody has signed, does not choose who gets it.
            (_, true, claimed) => {
                let holder =
                    self.to.map_or_else(|| home::agent_key(&home::locate()?).map(|key| key.public_key()), Ok)?;
                match claimed.filter(|&claimed| claimed != holder) {
                    None => Ok(Answer::Consent(holder)),
                    Some(other) => Err(Failure::bad_input(format_args!(
                        "this request is from {other}, not from {holder}; if that agent is yours, name it with --to"
                    ))),
                }
            }
            _ if request.is_v1() => Err(Failure::bad_input("this service knows only Parley v1, so it needs --v1")),
            _ if self.cost.is_none() && request.needs_cost() => Err(Failure::bad_input(
                "nobody has described this action, and a money limit applies that no approval lifts; \
                 say what it costs with --cost, which may be 0",
            )),
            _ => Ok(request.approval(self.cost.clone()).map(|_| Answer::Approve(self.cost.clone()))?),
        }
    }
}

/// The inbox of the authority that a store is linked to. While that cannot be reached, the store's own requests can still
/// be answered.
struct Linked {
    link: Link,
    store: Store,
    person: PublicKey,
    connections: Connections,
    key: OnceLock<SecretKey>,
}

impl Linked {
    /// There is none if the authority serves this very store.
    async fn find(store: &Store, person: PublicKey) -> Outcome<Option<Self>> {
        let read = |io| async move { Ok::<_, Fault>((Link::current(&io).await?, Authority::owner(&io).await?)) };
        let (link, owner) = drive(store, read).await?;
        let linked =
            |link| Self { link, store: store.clone(), person, connections: Connections::new(), key: OnceLock::new() };
        Ok(link.filter(|link| Some(link.authority) != owner).map(linked))
    }

    fn key(&self) -> Outcome<&SecretKey> {
        Principal::unlock_once(&self.key)
    }

    async fn at_client<'a, T, F>(&'a self, work: impl FnOnce(AuthorityClient<'a>, Io) -> F) -> Outcome<Result<T, Fault>>
    where
        F: Future<Output = Result<T, Fault>> + Send,
    {
        let client = AuthorityClient::linked(&self.link, self.person).signing(self.key()?);
        Ok(Driver::new(&self.store).connections(&self.connections).run(|io| work(client, io)).await)
    }

    async fn request(&self, id: &str) -> Option<Entry> {
        if id.starts_with("pc1.") {
            return None;
        }
        match self
            .at_client(|client, io| async move { client.request(&io, id).await })
            .await
            .inspect_err(unread)
            .ok()?
        {
            Err(fault) if fault.code == ErrorCode::NotFound => None,
            found => found.map_err(Failure::from).inspect_err(unread).ok(),
        }
    }

    async fn answer(&self, Entry { id, request, .. }: &Entry, answer: Answer) -> Outcome<String> {
        let token = sign(&self.store, self.key()?, request, None, answer).await?;
        let answer = &token;
        self.at_client(|client, io| async move { client.answer(&io, id, answer).await }).await??;
        Ok(token)
    }
}

fn stated_cost(cost: &Money) -> String {
    if cost.amount == 0 { "no cost".into() } else { cost.to_string() }
}

fn unread(failure: &Failure) {
    terminal::warn(format_args!("warning: the authority's inbox was not read: {failure}"));
}

/// Signs the answer, and gives it to the inbox if the request has an `id` there.
pub(crate) async fn sign(
    store: &Store,
    key: &SecretKey,
    request: &ApprovalRequest,
    id: Option<&str>,
    answer: Answer,
) -> Outcome<String> {
    let work = |io: Io| async move {
        let token = match answer {
            Answer::Approve(cost) => request.approve_at_cost(key, cost, io.now())?,
            Answer::Consent(holder) => {
                let consent = request.consent_grant(key, holder, io.now(), &io.random_id("", 22))?;
                // The agent's own ledger takes no consent.
                if request.is_v1() {
                    consent.to_string()
                } else {
                    format!("{consent} {}", request.approve(key, io.now())?)
                }
            }
            Answer::Refuse => request.refuse(key, io.now())?,
        };
        if let Some(id) = id {
            inbox::answer(&io, key.public_key(), id, &token, None).await?;
        }
        Ok::<_, Fault>(token)
    };
    Ok(drive(store, work).await?)
}

/// The request, and its id if it is in the inbox.
async fn find(
    store: &Store,
    person: PublicKey,
    named: &str,
    remote: Option<Entry>,
) -> Outcome<(ApprovalRequest, Option<String>)> {
    let (request, id) = if named.starts_with("pc1.") {
        let request = ApprovalRequest::from_code(named)?;
        let code = &request.to_code();
        let is_it = |entry: Entry| (entry.request.to_code() == *code).then_some(entry.id);
        let ids = drive(store, |io| async move { inbox::waiting(&io, person, is_it).await }).await?;
        (request, ids.into_iter().flatten().next())
    } else {
        let entry = match remote {
            Some(entry) => entry,
            None => drive(store, |io| async move { inbox::find(&io, person, named).await }).await?,
        };
        match entry.state {
            State::Waiting => (entry.request, Some(entry.id)),
            State::Approved => return Err(Failure::failed("this request has already been approved")),
            State::Refused => return Err(Failure::failed("this request has already been refused")),
        }
    };
    match request.consent() {
        consent if consent.principal != person => {
            Err(Failure::failed(format_args!("this request is for another person, {}", consent.principal)))
        }
        consent if consent.expires <= now() => {
            Err(Failure::failed("this proposal has expired; the agent must ask again"))
        }
        _ => Ok((request, id)),
    }
}

#[derive(Serialize)]
struct Listed<'a> {
    id: &'a str,
    filed: i64,
    reason: &'a str,
    #[serde(flatten)]
    request: &'a ApprovalRequest,
}

/// Lists what waits. A request may be a megabyte long, so only its line is kept.
async fn list(store: &Store, person: PublicKey, linked: Option<&Linked>, output: Output) -> Outcome {
    let name_of = &home::agent_namer();
    let keep = |entry: Entry| (entry.filed, line(&entry, name_of, output));
    let mut lines = Vec::new();
    let mut read_at = None;
    if let Some(linked) = linked {
        let there = linked.at_client(|client, io| async move { client.inbox(&io, keep).await }).await;
        if let Ok(there) = there.and_then(|there| Ok(there?)).inspect_err(unread) {
            lines = there;
            read_at = Some(linked.link.authority);
        }
    }
    // The authority knows best which of its own still wait.
    let is_listed =
        |entry: &Entry| read_at.is_some() && entry.grant.parse().is_ok_and(|it| terms::first_authority(&it) == read_at);
    let keep = |entry: Entry| (!is_listed(&entry)).then(|| keep(entry));
    lines
        .extend(drive(store, |io| async move { inbox::waiting(&io, person, keep).await }).await?.into_iter().flatten());
    lines.sort_by_key(|&(filed, _)| filed);
    let lines = lines.into_iter().map(|(_, line)| line).collect::<Outcome<Vec<_>>>()?;
    output.print_lines(&lines, "Nothing waits for approval.")?;
    Ok(Status::Done)
}

fn line(
    Entry { id, filed, reason, request, .. }: &Entry,
    name_of: impl Fn(PublicKey) -> String,
    output: Output,
) -> Outcome<String> {
    let proposal = request.proposal();
    let service = &request.consent().service;
    let cost = proposal.cost_in_words();
    let agent = request.consent().holder.map(|agent| format!(" · {}", name_of(agent))).unwrap_or_default();
    let text = format!("{id}  {cost:.40} at {service:.100}: {:.300}{agent}", proposal.in_a_line());
    output.line(&Listed { id, filed: *filed, reason, request }, printable(&text))
}
