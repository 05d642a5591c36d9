//! Checking a message's context.

use parley_protocol_core::{
    Action, Engine, Error, Grant, PublicKey, Reason, Risk, Verb, Verdict, inspect, json, terms,
};
use serde::{Deserialize, Serialize};

use super::{CAPABILITY, Context, Message, VERB, target};
use crate::ledger::{Caller, Credentials};
use crate::store::{Keep, Write, key};
use crate::{ErrorCode, Fault, Guard, Io};

const MAX_CONTEXT_BYTES: usize = 256 << 10;
/// Twice as long as a proof holds, for replicas whose clocks differ.
const REMEMBER_SECONDS: i64 = 600;

/// An agent that takes messages.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Receiver {
    /// Its id, as senders name it.
    pub id: String,
    /// Authorities whose word it takes. A person whose grant one of them checks need not be in the guard's `trust`.
    #[serde(default)]
    pub authorities: Vec<PublicKey>,
}

/// For whom a message's sender acts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Authority {
    /// The person.
    pub principal: PublicKey,
    /// The agent that signed the message.
    pub agent: PublicKey,
    /// Whether one of the receiver's authorities has verified the person, or vouches for them. `None` if none was heard.
    pub verified: Option<bool>,
    /// What the grant permits, in words that are safe to print.
    pub scope: Vec<String>,
    /// When the grant expires.
    pub expires: Option<i64>,
    /// The grant, by which the receiver can judge what the message asks for.
    pub grant: String,
    /// The statements that came with it.
    pub statements: Vec<String>,
}

impl Receiver {
    /// The agent `id`, which knows no authority.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), authorities: Vec::new() }
    }

    /// Checks a message's context, with no lookup but in the guard's own store. One message passes once.
    pub async fn check(
        &self,
        io: &Io,
        guard: &Guard,
        message: &Message,
        context: Option<&str>,
    ) -> Result<Authority, Fault> {
        let refuse = |why: &str| ErrorCode::Unauthorized.because(why);
        let context = context.ok_or_else(|| refuse("this message carries no grant"))?;
        let Context { grant: token, statements, proof } =
            read(context).map_err(|error| refuse(&format!("the message's credentials cannot be read: {error}")))?;
        let agent = Engine::with_capacity(0)
            .verify_proof(&proof, &self.id, VERB, &target(message, &token, &statements), io.now())
            .ok_or_else(|| refuse("the proof is for another message or receiver, or is too old"))?;

        let grant: Grant = token.parse().map_err(|error: Error| refuse(&error.to_string()))?;
        let is_checked = terms::checked_by(&grant).iter().any(|by| self.authorities.contains(by));
        let trust = [guard.trust(), &Vec::from_iter(is_checked.then_some(grant.principal()))].concat();
        let shown = Credentials { grants: vec![token.clone()], statements: statements.clone(), proof: None };
        let caller = guard.ledger().admit(agent, &shown, &trust);
        if !caller.has_grant() {
            let action = Action::ask(&self.id, CAPABILITY);
            return Err(Fault::from(&guard.ledger().turn_away(Some(agent), &shown, &trust, action, io.now())?));
        }
        if grant.is_consent() {
            return Err(refuse("a v1 consent grant is for one proposal, not for messages"));
        }
        self.require_in_force(io, guard, &caller, message).await?;
        let verified = if is_checked { Some(self.is_verified(io, guard, &caller).await?) } else { None };

        let seen = key(&["a2a", &self.id, &agent.to_string(), message.id()]);
        if !io.apply([Write::insert(seen, String::new(), Keep::Until(proof.ts + REMEMBER_SECONDS))]).await? {
            return Err(ErrorCode::Conflict.because("this message has been received already"));
        }
        let scope = inspect(&token)?.blocks.into_iter().flat_map(|block| block.permits).collect();
        let principal = grant.principal();
        let expires = terms::ends(&grant);
        Ok(Authority { principal, agent, verified, scope, expires, grant: token, statements })
    }

    /// The grant must let its agent plan or read here now. Budgets and approvals are for the sender's own guard.
    async fn require_in_force(&self, io: &Io, guard: &Guard, caller: &Caller, message: &Message) -> Result<(), Fault> {
        let as_verb = |verb| {
            let action = Action::new(&self.id, verb, CAPABILITY).resources([""; 0]);
            guard.ledger().judge(io, caller, action.arg("text", message.excerpt()))
        };
        let planning = as_verb(Verb::Intent).await?;
        if planning.report.decision == Verdict::Allow || as_verb(Verb::Ask).await?.report.decision == Verdict::Allow {
            return Ok(());
        }
        Err(guard.ledger().refuse(io, &planning, None).await)
    }

    /// The core knows which standing counts, and names an unverified person first when asked about a risky commit.
    async fn is_verified(&self, io: &Io, guard: &Guard, caller: &Caller) -> Result<bool, Fault> {
        let risky = Action::commit(&self.id, CAPABILITY, "outline", Risk::High);
        Ok(guard.ledger().judge(io, caller, risky).await?.report.reason != Reason::Unverified)
    }
}

fn read(context: &str) -> Result<Context, Error> {
    if context.len() > MAX_CONTEXT_BYTES {
        return Err(Error::new(format_args!("it is longer than {MAX_CONTEXT_BYTES} bytes")));
    }
    json::from_value(&json::parse(context)?)
}
