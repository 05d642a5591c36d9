//! Acting in one step, as a model's tool does.

use parley_protocol_core::json::{Object, Value};

use super::memory::Seen;
use super::{Client, ClientRequest, Reply};
use crate::inbox::{self, State};
use crate::ledger::{Prior, run_id};
use crate::store::{Keep, Write, decode, encode};
use crate::{ErrorCode, Fault, Io, Proposal, digest, in_key_order};

/// A change that an agent wants made.
#[derive(Clone, Debug)]
pub struct Act {
    /// The capability that makes it.
    pub capability: String,
    /// Its parameters.
    pub params: Value,
    /// That the capability's proposals say no more than their parameters do, so that there is nothing to preview.
    pub is_literal: bool,
}

/// What came of an [`Act`].
#[derive(Clone, Debug)]
pub struct Acted {
    /// A receipt, proposals to choose from, a question or an error.
    pub reply: Reply,
    /// If `reply` is one proposal that the grant does not allow outright, why not.
    pub held: Option<Reply>,
    /// The id of the proposal that it tried to commit.
    pub tried: Option<String>,
}

impl From<Reply> for Acted {
    fn from(reply: Reply) -> Self {
        Self { reply, held: None, tried: None }
    }
}

impl Client {
    /// Plans a change at the service with this id, and commits it if there is one proposal, which is literal or can be
    /// undone. The same change again commits the proposal that was put to the person, until that has run.
    pub async fn act(&self, io: &Io, service: &str, act: Act, budget: Option<u32>) -> Acted {
        self.try_act(io, service, act, budget).await.unwrap_or_else(|fault| Reply::from(fault).into())
    }

    async fn try_act(&self, io: &Io, service: &str, act: Act, budget: Option<u32>) -> Result<Acted, Fault> {
        let Act { capability, params, is_literal } = act;
        let asked = self.asked_prefix(service, &capability, &params);
        let commit =
            |proposal: &Proposal| ClientRequest::Commit { proposal: proposal.id().into(), hash: None, wait: 0 };
        let intent = ClientRequest::Intent { capability, params, goal: None, auto: false };
        let mut waiting = self.put_to_the_person(io, service, &asked).await?;
        let mut planned = None;
        // Someone may have described it since, and then its real cost must be judged.
        if waiting.as_ref().is_some_and(Proposal::is_undescribed) {
            let (_, seen) = planned.insert(self.plan(io, service, &intent, budget).await?);
            waiting.take_if(|_| seen.as_ref().is_some_and(|seen| !seen.proposal.is_undescribed()));
        }
        if let Some(proposal) = waiting {
            let reply = self.request(io, service, &commit(&proposal), budget).await;
            // The service may have lost it, or no longer stand by it.
            if matches!(code(&reply), Some(ErrorCode::NotFound | ErrorCode::Expired | ErrorCode::Conflict)) {
                io.apply([Write::delete(format!("{asked}{}", proposal.hash()))]).await?;
            }
            let offer = Object::new().with("kind", "PROPOSALS").with("proposals", vec![proposal.as_value().clone()]);
            return Ok(unless_held(reply, Reply::new(offer.into())?, &proposal));
        }

        let (offer, seen) = match planned {
            Some(planned) => planned,
            None => self.plan(io, service, &intent, budget).await?,
        };
        let Some(seen) = seen.filter(|seen| is_literal || seen.proposal.can_be_undone()) else {
            return Ok(offer.into());
        };
        let reply = self.request(io, service, &commit(&seen.proposal), budget).await;
        Ok(unless_held(if is_literal { reply } else { reply.with_effects() }, offer, &seen.proposal))
    }

    /// The reply to an `intent`, and its proposal if it has just one.
    async fn plan(
        &self,
        io: &Io,
        service: &str,
        intent: &ClientRequest,
        budget: Option<u32>,
    ) -> Result<(Reply, Option<Seen>), Fault> {
        let offer = self.request(io, service, intent, budget).await;
        let is_whole = !offer.each("more", "path").contains(&"proposals");
        let seen = match offer.proposals()[..] {
            [only] if is_whole && self.agent.is_some() => io.load(&self.memory_key("seen", service, only)).await?,
            _ => None,
        };
        Ok((offer, seen))
    }

    /// Notes that the person has been asked about a proposal.
    pub(super) async fn note_asked(&self, io: &Io, service: &str, seen: &Seen) -> Result<(), Fault> {
        let Seen { proposal, params } = seen;
        let row = self.asked_prefix(service, proposal.capability(), params) + proposal.hash();
        io.apply([Write::put(row, encode(&proposal.id())?, Keep::Until(proposal.expires()))]).await.map(drop)
    }

    /// Of the proposals for one change that the person has been asked about and that have not run, an approved one if
    /// there is any.
    async fn put_to_the_person(&self, io: &Io, service: &str, asked: &str) -> Result<Option<Proposal>, Fault> {
        let (Some(agent), Some(ledger)) = (&self.agent, &self.ledger) else { return Ok(None) };
        let mut unapproved = None;
        for row in io.list(asked).await? {
            let seen: Option<Seen> = io.load(&self.memory_key("seen", service, &decode::<String>(&row.value)?)).await?;
            let Some(Seen { proposal, params }) = seen.filter(|seen| io.now() < seen.proposal.expires()) else {
                continue;
            };
            if let Prior::Done(_) | Prior::InDoubt(_) = ledger.prior(io, &run_id(service, proposal.hash())).await? {
                continue;
            }
            // This also fetches an answer that was given at an authority.
            let action = proposal.action(service, &params);
            let caller = agent.credentials(io, service, Some(&action)).await?;
            let grants: Vec<_> = caller.grants().cloned().collect();
            let entries = inbox::about(io, &grants, &action).await?;
            if entries.iter().any(|entry| entry.state == State::Approved && entry.request.proposal() == &proposal) {
                return Ok(Some(proposal));
            }
            unapproved = unapproved.or((!entries.is_empty()).then_some(proposal));
        }
        Ok(unapproved)
    }

    /// How the rows of [`note_asked`](Self::note_asked) start, in whatever order the parameters are given.
    fn asked_prefix(&self, service: &str, capability: &str, params: &Value) -> String {
        let change = Value::from(vec![capability.into(), in_key_order(params)]);
        self.memory_key("asked", service, &digest(&change.to_compact()))
    }
}

fn code(reply: &Reply) -> Option<ErrorCode> {
    reply.fault().map(|fault| fault.code)
}

fn unless_held(reply: Reply, offer: Reply, proposal: &Proposal) -> Acted {
    let tried = Some(proposal.id().into());
    match code(&reply) {
        Some(ErrorCode::ConsentRequired | ErrorCode::Forbidden) if !reply.is_declined() => {
            Acted { reply: offer, held: Some(reply), tried }
        }
        _ => Acted { reply, held: None, tried },
    }
}
