//! `parley approve`: the person reads a request, and signs an answer to exactly that.

mod answer;
mod inbox;
mod lasting;
mod list;

use std::path::PathBuf;

use clap::Args;
use parley_protocol::json::Object;
use parley_protocol::lens::printable;
use parley_protocol::{Class, Money, PublicKey};
use parley_protocol_host::now;
use parley_protocol_machines::lasting::{LONGEST_SECONDS, USUAL_SECONDS};
use parley_protocol_machines::{ApprovalRequest, lasting_in_words};
use parley_protocol_policy::always_warning;
use parley_protocol_policy::{parse_cost, parse_duration};

pub(crate) use answer::{Answer, sign};
use inbox::{Asked, Inbox};

use crate::commands::status::time;
use crate::exit::{Failure, Outcome, Status};
use crate::home::{self, StoreFlag};
use crate::output::Output;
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

    /// Why you refuse. The agent is told
    #[arg(long, value_name = "TEXT", requires = "refuse")]
    reason: Option<String>,

    /// List every request that is like it or, with --refuse, refuse them all
    #[arg(long, requires = "request", conflicts_with_all = ["always", "cost", "v1"])]
    alike: bool,

    /// Also approve the actions like it from now on. Without a request, list what is always approved
    #[arg(long, conflicts_with_all = ["refuse", "cost", "v1"])]
    always: bool,

    /// For how long, like 1h; by default 30d
    #[arg(long = "for", value_name = "TIME", requires_all = ["always", "request"], value_parser = parse_duration)]
    lasts: Option<i64>,

    /// Cover every file in this folder, not only the request's
    #[arg(long, value_name = "PATH", requires_all = ["always", "request"])]
    folder: Option<PathBuf>,

    /// What an undescribed action is: read, write, send or delete. You also say that it spends no money
    #[arg(long, value_name = "CLASS", requires_all = ["always", "request"])]
    kind: Option<Class>,

    /// End a lasting approval
    #[arg(long, value_name = "ID", conflicts_with_all = ["request", "always", "store"])]
    forget: Option<String>,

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

impl Approve {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        if let Some(id) = &self.forget {
            return lasting::forget(id.trim(), output).await;
        }
        let inbox = Inbox::open(self.store.open_existing().await?).await?;
        let Some(named) = &self.request else {
            return if self.always { lasting::list(&inbox, output).await } else { list::all(&inbox, output).await };
        };
        let asked = inbox.find(&input::token(named)?).await?;
        match (self.alike, self.refuse) {
            (true, false) => list::alike(&inbox, &asked.request, output).await,
            (true, true) => self.refuse_alike(&inbox, &asked, output).await,
            (false, _) => self.answer_one(&inbox, &asked, output).await,
        }
    }

    async fn answer_one(&self, inbox: &Inbox, asked: &Asked, output: Output) -> Outcome {
        let Asked { request, id, .. } = asked;
        let answer = self.answer(request, id.is_some())?;

        // However long the service's own text is, the line that the person answers is ours.
        let cost = self.cost.as_ref().map_or_else(|| request.proposal().cost_in_words(), stated_cost);
        let verb = if self.refuse { "Refuse" } else { "Approve" };
        let always = if self.always { ", and always" } else { "" };
        let question = format!("{verb} this at {:.100}, for {cost:.40}{always}?", request.consent().service);
        let is_uncounted = request.takes_cost() && matches!(answer, Answer::Approve(None) | Answer::Consent(_));
        let warnings = [
            id.is_none().then(|| CODE_WARNING.into()),
            self.v1.then(|| V1_WARNING.into()),
            is_uncounted.then(|| UNCOUNTED_WARNING.into()),
            if let Answer::Always { approval, seconds } = &answer {
                let bounds = lasting_in_words(approval).into_iter().map(|line| format!("\n  {}", printable(&line)));
                let warning = asked.grant.as_ref().and_then(|grant| always_warning(grant, approval, now()));
                let bounds = bounds.chain(warning.map(|warning| format!("\n{}", printable(&warning))));
                Some(format!("Always, until {}:{}", time(now() + seconds), bounds.collect::<String>()))
            } else {
                None
            },
        ];
        let details = warnings.into_iter().flatten().fold(request.display(), |text, warning| text + "\n\n" + &warning);
        self.confirm(&details, &question)?;
        let token = inbox.answer(asked, answer).await?;

        if let Some(id) = id.as_deref().filter(|_| self.cost.is_some())
            && let Some(why) = inbox.denial(id).await
        {
            terminal::warn(format_args!("warning: at this cost it will be denied: {}", printable(&why)));
        }

        let state = if self.refuse { "refused" } else { "approved" };
        let mut text = id.as_ref().map_or(token.clone(), |id| format!("{state} {id}"));
        let mut data = Object::new().with("id", id.clone()).with("state", state).with("token", &*token);
        if let Some(lasting) = lasting::id_in(&token) {
            text += &format!(", and always; `parley approve --forget {lasting}` ends that");
            data.insert("lasting", lasting);
        }
        output.print(&data, text)?;
        if id.is_none() {
            terminal::note("The agent takes this with `parley grant-import TOKEN`, and then commits again.");
        }
        Ok(Status::Done)
    }

    async fn refuse_alike(&self, inbox: &Inbox, asked: &Asked, output: Output) -> Outcome {
        let answer = self.answer(&asked.request, asked.id.is_some())?;
        let likeness = asked.request.likeness();
        let ids = inbox.waiting(|entry| (entry.request.likeness() == likeness).then_some(entry.id)).await?;
        let ids = Vec::from_iter(ids.into_iter().flatten());
        self.confirm(&asked.request.display(), &format!("Refuse this and all like it, {} in all?", ids.len()))?;
        let mut refused = Vec::new();
        for id in ids {
            match async { inbox.answer(&inbox.find(&id).await?, answer.clone()).await }.await {
                Ok(_) => refused.push(id),
                Err(failure) if refused.is_empty() => return Err(failure),
                Err(failure) => terminal::warn(format_args!("warning: {id} was not refused: {failure}")),
            }
        }
        let text = format!("refused {} requests", refused.len());
        output.print(&Object::new().with("state", "refused").with("ids", refused), text)?;
        Ok(Status::Done)
    }

    fn confirm(&self, details: &str, question: &str) -> Outcome<()> {
        terminal::confirm(details, question, self.yes)?
            .then_some(())
            .ok_or_else(|| Failure::failed("nothing was signed"))
    }

    fn answer(&self, request: &ApprovalRequest, is_in_inbox: bool) -> Outcome<Answer> {
        match (self.refuse, self.v1, request.consent().holder) {
            (true, ..) if is_in_inbox => {
                Ok(Answer::Refuse(request.refusal(self.reason.as_deref()).map(|_| self.reason.clone())?))
            }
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
            _ if self.always && is_in_inbox => self.always(request),
            _ if self.always => Err(Failure::bad_input(
                "this code is not in your inbox, so you could never end a lasting approval; approve it once",
            )),
            _ if self.cost.is_none() && request.needs_cost() => Err(Failure::bad_input(
                "nobody has described this action, and a money limit applies that no approval lifts; \
                 say what it costs with --cost, which may be 0",
            )),
            _ => Ok(request.approval(self.cost.clone()).map(|_| Answer::Approve(self.cost.clone()))?),
        }
    }

    fn always(&self, request: &ApprovalRequest) -> Outcome<Answer> {
        let seconds = self.lasts.unwrap_or(USUAL_SECONDS);
        if !(1..=LONGEST_SECONDS).contains(&seconds) {
            return Err(Failure::bad_input("--for must be more than nothing, and at most 366d"));
        }
        let folder = self.folder.as_deref().map(std::path::absolute).transpose()?;
        let folder = folder.map(|folder| parley_protocol::Paths::tidy(&folder.to_string_lossy()));
        let approval = request.always(self.kind, folder.as_deref()).map_err(|error| {
            let lacks_kind = self.kind.is_none() && request.offers().iter().any(|offer| offer.kind.is_some());
            Failure::bad_input(format_args!("{error}{}", if lacks_kind { " (--kind)" } else { "" }))
        })?;
        Ok(Answer::Always { approval: approval.into(), seconds })
    }
}

fn stated_cost(cost: &Money) -> String {
    if cost.amount == 0 { "no cost".into() } else { cost.to_string() }
}
