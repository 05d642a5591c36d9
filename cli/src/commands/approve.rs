//! `parley approve`: the person reads a request, and signs an answer to exactly that.

use clap::Args;
use parley_protocol::json::Object;
use parley_protocol::lens::printable;
use parley_protocol::{ErrorCode, Fault, Home, PublicKey, SecretKey, Store};
use parley_protocol_core::terms;
use parley_protocol_host::{drive, now};
use parley_protocol_machines::inbox::{self, Entry, State};
use parley_protocol_machines::link::Link;
use parley_protocol_machines::{ApprovalRequest, Io};
use serde::Serialize;

use crate::exit::{Failure, Outcome, Status};
use crate::home::{self, StoreFlag};
use crate::office::Office;
use crate::output::Output;
use crate::principal::Principal;
use crate::{input, terminal};

const V1_WARNING: &str = "WARNING: a Parley v1 consent stands alone. No budget counts this action, and stopping the \
                          agent's grant does not stop it.";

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

    /// Sign a consent grant, for a service that knows only Parley v1
    #[arg(long, requires = "request", conflicts_with = "refuse")]
    v1: bool,

    /// The agent that gets the consent, if the request is a code and the agent is not this home's
    #[arg(long, value_name = "KEY", requires = "v1")]
    to: Option<PublicKey>,

    #[command(flatten)]
    store: StoreFlag,
}

/// What the person says.
#[derive(Clone, Copy)]
pub(crate) enum Answer {
    Approve,
    /// With a consent grant to this agent.
    Consent(PublicKey),
    Refuse,
}

impl Approve {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let principal = Principal::locate()?;
        let (person, store) = (principal.public_key()?, self.store.open_existing().await?);
        let linked = Linked::find(&store).await?;
        let Some(named) = &self.request else {
            let here = waiting(&store, person).await?;
            return list(&if let Some(linked) = &linked { linked.merge(here).await } else { here }, output);
        };
        let named = input::token(named)?;
        let remote = if let Some(linked) = &linked { linked.request(&named).await } else { None };
        let (request, id) = find(&store, person, &named, remote.clone()).await?;
        let answer = self.answer(&request, id.is_some())?;

        // However long the service's own text is, the line that the person answers is ours.
        let cost = request.proposal().cost().map_or("no cost".into(), ToString::to_string);
        let verb = if self.refuse { "Refuse" } else { "Approve" };
        let question = format!("{verb} this at {:.100}, for {cost:.40}?", request.consent().service);
        let warnings = [id.is_none().then_some(CODE_WARNING), self.v1.then_some(V1_WARNING)];
        let details = warnings.into_iter().flatten().fold(request.display(), |text, warning| text + "\n\n" + warning);
        if !terminal::confirm(&details, &question, self.yes)? {
            return Err(Failure::failed("nothing was signed"));
        }
        let token = match (&linked, &remote) {
            (Some(linked), Some(entry)) => linked.answer(entry, answer).await?,
            (Some(Linked(office)), None) => sign(&store, office.key()?, &request, id.as_deref(), answer).await?,
            (None, _) => sign(&store, &principal.unlock()?, &request, id.as_deref(), answer).await?,
        };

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
                    self.to.map_or_else(|| home::agent_key(&Home::locate()?).map(|key| key.public_key()), Ok)?;
                match claimed.filter(|&claimed| claimed != holder) {
                    None => Ok(Answer::Consent(holder)),
                    Some(other) => Err(Failure::bad_input(format_args!(
                        "this request is from {other}, not from {holder}; if that agent is yours, name it with --to"
                    ))),
                }
            }
            _ if request.is_v1() => Err(Failure::bad_input("this service knows only Parley v1, so it needs --v1")),
            _ => Ok(Answer::Approve),
        }
    }
}

/// The inbox of the linked authority. While it cannot be reached, the requests on this store can still be answered.
struct Linked(Office);

impl Linked {
    async fn find(store: &Store) -> Outcome<Option<Self>> {
        if drive(store, |io| async move { Link::current(&io).await }).await?.is_none() {
            return Ok(None);
        }
        Ok(Some(Office::open().await?).filter(|office| office.remote().is_some()).map(Self))
    }

    async fn merge(&self, mut here: Vec<Entry>) -> Vec<Entry> {
        let there = async {
            let desk = self.0.reading(false)?;
            Ok::<_, Failure>(self.0.run(|io| async move { desk.inbox(&io).await }).await?)
        };
        let Ok(there) = there.await.inspect_err(unread) else { return here };
        // The authority knows best which of its own still wait.
        here.retain(|entry| entry.grant.parse().is_ok_and(|grant| terms::checked_by(&grant).is_empty()));
        here.extend(there);
        here.sort_by_key(|entry| entry.filed);
        here
    }

    async fn request(&self, id: &str) -> Option<Entry> {
        let desk = (!id.starts_with("pc1.")).then(|| self.0.reading(false))?.inspect_err(unread).ok()?;
        match self.0.run(|io| async move { desk.request(&io, id).await }).await {
            Err(fault) if fault.code == ErrorCode::NotFound => None,
            found => found.map_err(Failure::from).inspect_err(unread).ok(),
        }
    }

    async fn answer(&self, Entry { id, request, .. }: &Entry, answer: Answer) -> Outcome<String> {
        let (desk, token) = (self.0.reading(false)?, sign(&self.0.store, self.0.key()?, request, None, answer).await?);
        let answer = &token;
        self.0.run(|io| async move { desk.answer(&io, id, answer).await }).await?;
        Ok(token)
    }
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
            Answer::Approve => request.approve(key, io.now())?,
            Answer::Consent(holder) => request.consent_grant(key, holder, io.now(), &io.random_id("", 22))?.to_string(),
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
        // Mail and chat programs wrap a long code.
        let request = ApprovalRequest::from_code(&named.split_whitespace().collect::<String>())?;
        let code = request.to_code();
        let entry = waiting(store, person).await?.into_iter().find(|entry| entry.request.to_code() == code);
        (request, entry.map(|entry| entry.id))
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

async fn waiting(store: &Store, person: PublicKey) -> Outcome<Vec<Entry>> {
    Ok(drive(store, |io| async move { inbox::waiting(&io, person).await }).await?)
}

#[derive(Serialize)]
struct Listed<'a> {
    id: &'a str,
    filed: i64,
    reason: &'a str,
    #[serde(flatten)]
    request: &'a ApprovalRequest,
}

fn list(entries: &[Entry], output: Output) -> Outcome {
    let line = |Entry { id, request, .. }: &Entry| {
        let (proposal, service) = (request.proposal(), &request.consent().service);
        let cost = proposal.cost().map_or("no cost".into(), ToString::to_string);
        printable(&format!("{id}  {cost:.40} at {service:.100}: {:.200}", proposal.summary())).into_owned()
    };
    let listed: Vec<_> = (entries.iter())
        .map(|Entry { id, filed, reason, request, .. }| Listed { id, filed: *filed, reason, request })
        .collect();
    output.print_list(
        &listed,
        entries.iter().map(line).collect::<Vec<_>>().join("\n"),
        "Nothing waits for approval.",
    )?;
    Ok(Status::Done)
}
