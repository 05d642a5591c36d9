//! Judging a message, and signing its context.

use parley_protocol_core::json::Object;
use parley_protocol_core::{Claim, Error, Statement};
use parley_protocol_machines::store::{contended, encode};
use parley_protocol_machines::{Deed, Effect, Fault, Guard, Guarded, Io, Plan};
use serde::{Deserialize, Serialize};

use super::{CAPABILITY, Context, Message, VERB, target};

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
    pub async fn attach(&self, io: &Io, guard: &Guard, message: &Message) -> Attached {
        if message.id().is_empty() {
            return Attached { guarded: Fault::from(Error::new("is required").at("messageId")).into(), context: None };
        }
        let mut guarded = guard.run(io, &self.deed(message)).await;
        let mut context = None;
        if guarded.fault.is_none() {
            match self.sign(io, guard, message, &guarded).await {
                Ok(signed) => context = Some(signed),
                Err(fault) => guarded.fault = Some(fault),
            }
        }
        Attached { guarded, context }
    }

    fn deed(&self, message: &Message) -> Deed {
        let plan = Plan::new(format!("Send a message to the agent {}", self.to)).effect(Effect::send(&self.to));
        let params = Object::new().with("text", message.excerpt()).with("parts", message.parts_digest());
        let mut deed = Deed::read(&self.to, CAPABILITY).params(params).wait(self.wait);
        (deed.plan, deed.resources) = ((!self.read).then_some(plan), Some(Vec::new()));
        deed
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
