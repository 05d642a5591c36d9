//! Committing: approvals, and a guarded client's own ledger.

use parley_protocol_core::json::Value;
use parley_protocol_core::{Action, Reason, Risk};

use super::exchange::{Exchanged, Outgoing};
use super::memory::{Origin, Seen};
use super::{Client, Peer, Reply};
use crate::ledger::{Caller, Job, Ledger, Prior, Reservation, Running, run_id};
use crate::limits::ATTEMPTS;
use crate::store::{Keep, Write, contended, encode};
use crate::{ErrorCode, Fault, Fix, Io, wallet};

/// A commit that is about to be sent.
struct Order<'a> {
    peer: &'a Peer,
    proposal: &'a str,
    hash: &'a str,
    budget: Option<u32>,
}

impl Client {
    pub(super) async fn commit(
        &self,
        io: &Io,
        peer: &Peer,
        proposal: &str,
        hash: Option<&str>,
        wait: u32,
        budget: Option<u32>,
    ) -> Result<Reply, Fault> {
        let agent = self
            .agent
            .as_ref()
            .ok_or_else(|| ErrorCode::Unauthorized.because("only an agent with a key and a grant can commit"))?;
        let seen: Option<Seen> = io.load(&self.memory_key("seen", &peer.id, proposal)).await?;
        let seen = match (seen, hash) {
            (Some(seen), _) if hash.is_none_or(|hash| hash == seen.proposal.hash()) => seen,
            (Some(_), _) => return Err(ErrorCode::Conflict.because("the hash is not this proposal's")),
            (None, Some(hash)) if self.ledger.is_none() => {
                let action = Action::commit(&peer.id, "", hash, Risk::Low);
                let caller = agent.credentials(io, &peer.id, Some(&action)).await?;
                return Ok(self.post(io, &Order { peer, proposal, hash, budget }, &caller, None).await?.reply);
            }
            (None, _) => {
                let fault = ErrorCode::NotFound
                    .because(format_args!("this agent was not offered {proposal:.40} by {}", peer.id));
                return Err(fault.fix(Fix::new("send the INTENT again")));
            }
        };
        let deadline = io.now() + i64::from(wait);
        let action = seen.proposal.action(&peer.id, &seen.params);
        loop {
            let mut caller = agent.credentials(io, &peer.id, Some(&action)).await?;
            agent.show_lasting(io, &mut caller, &action).await?;
            let reply = self.attempt(io, peer, &seen, &caller, budget).await.or_else(in_reply)?;
            let Some(fault) = reply.fault().filter(|fault| fault.code == ErrorCode::ConsentRequired) else {
                return Ok(reply);
            };
            let (fault, pending) = agent.ask_person(io, &caller, &action, &seen.proposal, fault).await?;
            if self.is_bridge {
                self.note_asked(io, &peer.id, &seen).await?;
            }
            match &fault.consent {
                Some(consent) if agent.await_answer(io, consent, &pending, deadline).await? => {}
                _ => return Ok(Reply { approval: Some(pending), ..fault.into() }),
            }
        }
    }

    /// What a service does with `auto`, done here. `None` leaves the agent with its proposals.
    pub(super) async fn commit_at_once(
        &self,
        io: &Io,
        peer: &Peer,
        proposal: &str,
        budget: Option<u32>,
    ) -> Result<Option<Reply>, Fault> {
        let seen = io.load::<Seen>(&self.memory_key("seen", &peer.id, proposal)).await?;
        let seen = seen.filter(|seen| seen.proposal.can_be_undone());
        let (Some(seen), Some(ledger), Some(agent)) = (seen, &self.ledger, &self.agent) else { return Ok(None) };
        let action = seen.proposal.action(&peer.id, &seen.params);
        let mut caller = agent.credentials(io, &peer.id, Some(&action)).await?;
        agent.show_lasting(io, &mut caller, &action).await?;
        let reason = ledger.judge(io, &caller, action).await?.report.reason;
        if !matches!(reason, Reason::Granted | Reason::Approved | Reason::Cleared) {
            return Ok(None);
        }
        let reply = self.attempt(io, peer, &seen, &caller, budget).await.or_else(in_reply)?;
        Ok(match reply.fault().map(|fault| fault.code) {
            Some(ErrorCode::ConsentRequired | ErrorCode::Forbidden | ErrorCode::Unauthorized) => None,
            _ => Some(reply.with_effects()),
        })
    }

    async fn attempt(
        &self,
        io: &Io,
        peer: &Peer,
        seen: &Seen,
        caller: &Caller,
        budget: Option<u32>,
    ) -> Result<Reply, Fault> {
        let order = Order { peer, proposal: seen.proposal.id(), hash: seen.proposal.hash(), budget };
        let caller = &mut caller.clone();
        if let Some(agent) = &self.agent {
            let action = seen.proposal.action(&peer.id, &seen.params);
            agent.clear(io, self.ledger.as_ref(), caller, &seen.proposal, &action).await?;
        }
        let reply = match &self.ledger {
            Some(ledger) => self.attempt_guarded(io, ledger, &order, seen, caller).await?,
            None => self.post(io, &order, caller, None).await?.reply,
        };
        caller.require_current(io, |_| reply.is_forbidden()).await?;
        // The commit has happened, so failing to note its receipt must not hide that.
        let origin = Origin {
            capability: seen.proposal.capability().into(),
            intended: None,
            committed: Some(order.hash.into()),
        };
        let _ = self.remember(io, peer, &origin, &reply).await;
        if let Some(receipt) = reply.receipt().filter(|_| self.ledger.is_some()) {
            let _ = io
                .apply([Write::put(
                    self.memory_key("receipt", &peer.id, receipt),
                    encode(&origin)?,
                    Keep::Indefinitely,
                )])
                .await;
        }
        Ok(reply)
    }

    /// Reserves in the agent's own ledger, then sends.
    async fn attempt_guarded(
        &self,
        io: &Io,
        ledger: &Ledger,
        order: &Order<'_>,
        seen: &Seen,
        caller: &Caller,
    ) -> Result<Reply, Fault> {
        let action = seen.proposal.action(&order.peer.id, &seen.params);
        let id = run_id(&order.peer.id, order.hash);
        let mut judged = caller.clone();
        judged.retain(|grant| !grant.is_consent());
        let job = Job { id, summary: seen.proposal.summary().into(), ..Job::default() };
        for _ in 0..ATTEMPTS {
            match ledger.outcome(io, &job.id).await? {
                Prior::Never => {}
                Prior::Done(_) => {
                    ledger.allow_replay(io, &judged, action).await?;
                    return Ok(self.post(io, order, caller, None).await?.reply);
                }
                // It is counted already, and the service runs nothing twice, so asking again is how a doubt is cleared up.
                Prior::Active(doubted) | Prior::InDoubt(doubted) => {
                    let Some((running, _)) = ledger.reopen(io, &judged, action.clone(), doubted).await? else {
                        continue;
                    };
                    return self.post_counted(io, order, caller, running, false).await;
                }
            }
            match ledger.reserve(io, &judged, action.clone(), job.clone()).await? {
                Reservation::Reserved(_, running) => return self.post_counted(io, order, caller, running, true).await,
                Reservation::Refused(judgement) => {
                    return Err(ledger.refuse(io, &judgement, Some(&seen.proposal)).await);
                }
                Reservation::Seen(_) | Reservation::Moved => {}
            }
        }
        Err(contended())
    }

    /// Sends a commit under its lease, and records how it ended. Only a plain refusal of the first and only copy releases.
    async fn post_counted(
        &self,
        io: &Io,
        order: &Order<'_>,
        caller: &Caller,
        mut running: Running,
        is_first: bool,
    ) -> Result<Reply, Fault> {
        let Exchanged { reply, is_uncertain, was_sent } = self.post(io, order, caller, Some(&mut running)).await?;
        let had_no_effect = |fault: &Fault| {
            let is_plain = !matches!(fault.code, ErrorCode::Unavailable | ErrorCode::Internal);
            is_first && !is_uncertain && (!was_sent || is_plain)
        };
        // These fail only if the operator has settled it meanwhile.
        match reply.fault() {
            None if reply.receipt().is_some() => drop(running.finish(io, Value::Null, None).await),
            Some(fault) if had_no_effect(&fault) => drop(running.release(io, &fault.message).await),
            _ => running.doubt(io, &reply.lens).await,
        }
        Ok(reply)
    }

    async fn post(
        &self,
        io: &Io,
        order: &Order<'_>,
        caller: &Caller,
        lease: Option<&mut Running>,
    ) -> Result<Exchanged, Fault> {
        let request =
            Outgoing::new(io, "COMMIT", order.budget).with("proposal", order.proposal).with("hash", order.hash);
        let request =
            self.sign(io, request, &Action::commit(&order.peer.id, "", order.hash, Risk::Low), Some(caller))?;
        Ok(self.exchange(io, &order.peer.address, request, lease).await)
    }
}

/// A fault as the reply, unless the whole request is to be made again.
fn in_reply(fault: Fault) -> Result<Reply, Fault> {
    if fault == wallet::replaced() { Err(fault) } else { Ok(fault.into()) }
}
