//! Judging a message, and signing its context.

use parley_protocol_core::json::Object;
use parley_protocol_core::{Claim, Error, Statement};
use serde::{Deserialize, Serialize};

use super::{CAPABILITY, Context, Message, VERB, target};
use crate::gates::tool::urls::{Reach, reach};
use crate::ledger::Span;
use crate::store::{contended, encode};
use crate::{Deed, Effect, Fault, Guard, Guarded, Io, Plan};

/// How messages to one agent are judged.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Sender {
    /// The receiver's id. It is never taken from a card, which could claim another agent's.
    pub to: String,
    /// That the receiver only answers questions, so that a message to it is a read. Otherwise it is a `send`.
    #[serde(default)]
    pub read: bool,
    /// How many seconds to wait for the person.
    #[serde(default)]
    pub wait: u32,
}

/// How a message was judged.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Attached {
    /// The decision.
    #[serde(flatten)]
    pub guarded: Guarded,
    /// The string for its metadata, if it may be sent.
    pub context: Option<String>,
}

impl Sender {
    /// Messages to the agent `to`.
    pub fn new(to: impl Into<String>) -> Self {
        Self { to: to.into(), read: false, wait: 0 }
    }

    /// Judges the message, and makes its context. An approval covers its parts, so a retry may have a new id.
    ///
    /// `webhook` is the URL to which the receiver is asked to send its updates. That can be asked with no message too.
    pub async fn attach(&self, io: &Io, guard: &Guard, message: Option<&Message>, webhook: Option<&str>) -> Attached {
        let mut guarded = match self.deed(message, webhook) {
            Ok(deed) => guard.reserve(io, &deed, Span::Instant("signed for sending")).await,
            Err(error) => Fault::from(error).into(),
        };
        let mut context = None;
        if let Some(message) = message.filter(|_| guarded.fault.is_none()) {
            match self.sign(io, guard, message, &guarded).await {
                Ok(signed) => context = Some(signed),
                Err(fault) => guarded.fault = Some(fault),
            }
        }
        Attached { guarded, context }
    }

    /// Checks a call about a task that a message began. It is not counted, but every stop holds it back.
    pub async fn follow(&self, io: &Io, guard: &Guard) -> Result<(), Fault> {
        guard.allow_more(io, &self.deed(None, None)?).await
    }

    fn deed(&self, message: Option<&Message>, webhook: Option<&str>) -> Result<Deed, Error> {
        if message.is_some_and(|message| message.id().is_empty()) {
            return Err(Error::new("is required").at("messageId"));
        }
        let mut params = Object::new();
        if let Some(message) = message {
            params = params.with("text", message.excerpt()).with("parts", message.parts_digest());
        }
        let plan = Plan::new(format!("Send a message to the agent {}", self.to));
        let mut plan = (!self.read).then(|| plan.effect(Effect::send(&self.to)));
        if let Some(url) = webhook.filter(|url| !url.is_empty()) {
            let Reach::Host(host) = reach(url).map_err(|error| error.at("webhook"))? else {
                return Err(Error::new("is not a URL with a host").at("webhook"));
            };
            let alone = || Plan::new(format!("Have the agent {} send its updates to {host}", self.to));
            let updates = Effect::send(&host).detail("the task's updates");
            plan = Some(plan.filter(|_| message.is_some()).unwrap_or_else(alone).effect(updates));
            params.insert("webhook", url);
        }
        let mut deed = Deed::read(&self.to, CAPABILITY).params(params).wait(self.wait);
        deed.plan = plan;
        deed.resources = Some(Vec::new());
        Ok(deed)
    }

    /// The receiver is shown the grant that allowed the message and its standing, and nothing else from the wallet.
    async fn sign(&self, io: &Io, guard: &Guard, message: &Message, guarded: &Guarded) -> Result<String, Fault> {
        let caller = guard.credentials(io, &self.to).await?;
        let answering = guarded.report.as_ref().and_then(|report| report.grant.as_ref());
        let grant = answering.and_then(|answering| {
            let id = &answering.verified.as_ref()?.id;
            caller.grants().nth(answering.index).filter(|grant| grant.id() == id)
        });
        let grant = grant.ok_or_else(contended)?;
        let is_needed = |token: &&String| match Statement::verify(token).as_ref().map(Statement::claim) {
            Ok(Claim::Standing { chain, .. } | Claim::StandingAt { chain, .. }) => chain == grant.chain_id(),
            claim => matches!(claim, Ok(Claim::Signer(_))),
        };
        let statements: Vec<_> = caller.statements().iter().filter(is_needed).cloned().collect();
        let proof = guard.prove(&self.to, VERB, &target(message, grant.token(), &statements), io.now())?;
        encode(&Context { grant: grant.token().into(), statements, proof })
    }
}
