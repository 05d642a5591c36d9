//! `COMMIT`. The order is identity, replay, expiry, limits.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::terms::is_plain_v1;
use parley_protocol_core::{Action, Grant, Reason, Risk};
use serde::{Deserialize, Serialize};

use super::handles::Reader;
use super::receipt::{Receipt, Undo};
use super::request::Commit;
use super::{Request, Service};
use crate::frame::Body;
use crate::ledger::{Caller, Ended, Job, Judgement, Prior, Reservation, Running, in_doubt};
use crate::limits::{ATTEMPTS, MAX_BODY_BYTES};
use crate::store::{Write, contended, decode, key};
use crate::{Call, ErrorCode, Fault, Fix, Handler, Io, Proposal, activity};

/// A proposal, and all that is needed to commit it on any replica.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Offer {
    pub(super) proposal: Proposal,
    #[serde(default)]
    pub(super) params: Value,
    #[serde(default)]
    pub(super) payload: Value,
    pub(super) reader: Reader,
    /// The grant under which it was planned.
    pub(super) grant: Option<String>,
}

/// The record of a commit or an undo. Until the handler has returned, its receipt has no result and cannot be undone.
#[derive(Serialize, Deserialize)]
pub(super) struct Committed {
    pub(super) offer: Offer,
    pub(super) receipt: Receipt,
}

/// What came of trying to commit an offer.
pub(super) enum Ran {
    Done(Body),
    Refused(Box<Judgement>),
    /// The store has moved on, perhaps by a copy of this commit: look again.
    Overtaken,
}

impl Offer {
    pub(super) fn action(&self, service: &str) -> Action {
        self.proposal.action(service, &self.params)
    }

    pub(super) fn call(&self, handler: Handler) -> Call {
        Call {
            payload: self.payload.clone(),
            proposal: Some(self.proposal.id().into()),
            ..self.reader.call(handler, self.params.clone())
        }
    }
}

impl Committed {
    pub(super) fn of(running: &Running) -> Result<Self, Fault> {
        decode(&running.run.record.to_compact())
    }

    pub(super) fn to_record(&self) -> Result<Value, Fault> {
        json::to_value(self).map_err(|error| ErrorCode::Internal.because(error))
    }
}

impl Service {
    pub(super) async fn commit(&self, io: &Io, request: &Request, commit: &Commit) -> Result<Body, Fault> {
        let caller = self.caller(io, request, &Action::commit(self.id(), "", &commit.hash, Risk::Low))?;
        for _ in 0..ATTEMPTS {
            let (prior, offered) =
                self.ledger.prior_and(io, &commit.proposal, &self.offer_key(&commit.proposal)).await?;
            let offer = match &prior {
                Prior::Done(run) | Prior::Active(run) | Prior::InDoubt(run) => Committed::of(run)?.offer,
                Prior::Never => decode(&offered.ok_or_else(no_such_proposal)?)?,
            };
            let mut caller = entitled(&caller, &offer, &commit.hash)?;
            let prior =
                if let Prior::Active(_) = prior { self.ledger.outcome(io, &commit.proposal).await? } else { prior };
            match prior {
                Prior::Done(done) => return self.replay(io, request, &caller, &done).await,
                Prior::Active(_) | Prior::InDoubt(_) => return Err(in_doubt()),
                Prior::Never if io.now() >= offer.proposal.expires() => {
                    return Err(ErrorCode::Expired
                        .because("this proposal has expired")
                        .fix(Fix::new("send the INTENT again")));
                }
                Prior::Never => {}
            }
            if caller.grants().any(Grant::is_consent) && !self.takes_consents(io, &offer).await? {
                caller.retain(|grant| !grant.is_consent());
            }
            match self.run_offer(io, request, &caller, &offer, Vec::new()).await? {
                Ran::Done(receipt) => return self.send_receipt(io, request, receipt, &offer.reader).await,
                Ran::Refused(judgement) => return Err(self.ledger.refuse(io, &judgement, Some(&offer.proposal)).await),
                Ran::Overtaken => {}
            }
        }
        Err(contended())
    }

    pub(super) fn offer_key(&self, proposal: &str) -> String {
        key(&["proposal", self.id(), proposal])
    }

    pub(super) fn receipt_key(&self, receipt: &str) -> String {
        key(&["receipt", self.id(), receipt])
    }

    /// A v1 consent stands alone, so it would escape the limits that v1 does not know, and any stop on the planning grant.
    async fn takes_consents(&self, io: &Io, offer: &Offer) -> Result<bool, Fault> {
        let Some(planned_under) = offer.grant.as_ref().and_then(|token| token.parse().ok()).filter(is_plain_v1) else {
            return Ok(false);
        };
        let alone = Caller::new(planned_under.holder(), vec![planned_under], Vec::new());
        let reason = self.ledger.judge(io, &alone, offer.action(self.id())).await?.report.reason;
        Ok(!matches!(
            reason,
            Reason::Revoked | Reason::Paused | Reason::Disconnected | Reason::PaymentsDisabled | Reason::Unverified
        ))
    }

    /// Judges an offer and, if it is allowed, reserves, runs and records it.
    pub(super) async fn run_offer(
        &self,
        io: &Io,
        request: &Request,
        caller: &Caller,
        offer: &Offer,
        guards: Vec<Write>,
    ) -> Result<Ran, Fault> {
        let receipt = Receipt::new(io.random_id("r_", 8), &offer.proposal, io.now());
        // The grant was only needed to decide on this commit, and the record is kept for good.
        let mut committed = Committed { offer: Offer { grant: None, ..offer.clone() }, receipt };
        let job = Job {
            id: offer.proposal.id().into(),
            summary: offer.proposal.summary().into(),
            record: committed.to_record()?,
            alias: Some(self.receipt_key(&committed.receipt.id)),
            writes: guards,
            ..Job::default()
        };
        let running = match self.ledger.reserve(io, caller, offer.action(self.id()), job).await? {
            Reservation::Reserved(_, running) => running,
            Reservation::Refused(judgement) => return Ok(Ran::Refused(judgement.into())),
            Reservation::Seen(_) | Reservation::Moved => return Ok(Ran::Overtaken),
        };
        committed.receipt.undo = offer.proposal.undo_window().map(|window| Undo { until: io.now() + window });
        let call = Call { idempotency_key: Some(running.run.idempotency_key().into()), ..offer.call(Handler::Commit) };
        self.carry_out(io, request, running, call, committed).await.map(Ran::Done)
    }

    /// Runs a handler that has effects, and records how it ended.
    pub(super) async fn carry_out(
        &self,
        io: &Io,
        request: &Request,
        mut running: Running,
        call: Call,
        mut committed: Committed,
    ) -> Result<Body, Fault> {
        match activity::run(io, call, self.config.timeout, &request.id, Some(&mut running)).await {
            Ended::Returned(result) => {
                committed.receipt.keep(result);
                running.finish(io, committed.to_record()?, None).await.map_err(unrecorded)?;
                committed.receipt.to_reply()
            }
            Ended::Refused(fault) => running.release(io, &fault.message).await.and(Err(fault)),
            Ended::Unknown(why) => {
                running.doubt(io, &why).await;
                Err(in_doubt())
            }
        }
    }

    pub(super) async fn replay(
        &self,
        io: &Io,
        request: &Request,
        caller: &Caller,
        done: &Running,
    ) -> Result<Body, Fault> {
        let Committed { offer, receipt } = Committed::of(done)?;
        self.ledger.allow_replay(io, caller, offer.action(self.id())).await?;
        self.send_receipt(io, request, receipt.to_reply()?.with("replay", true), &offer.reader).await
    }

    /// Fits a receipt. If it cannot be cut to a frame, or what is cut cannot be held, it goes without its result.
    pub(super) async fn send_receipt(
        &self,
        io: &Io,
        request: &Request,
        mut reply: Body,
        reader: &Reader,
    ) -> Result<Body, Fault> {
        let note = match self.fit(io, reply.clone(), request.budget, reader).await {
            Ok(fitted) if Value::from(fitted.0.clone()).to_compact().len() <= MAX_BODY_BYTES => return Ok(fitted),
            Ok(_) => "(too large to send)",
            Err(_) => "(too large to send now; a replay may show it)",
        };
        if let Some(Value::Object(receipt)) = reply.0.get_mut("receipt") {
            receipt.insert("result", note);
        }
        Ok(reply)
    }
}

/// The effect has happened, so the reply must not read as a refusal: a guarded client would give its charges back.
fn unrecorded(fault: Fault) -> Fault {
    match fault.code {
        ErrorCode::Conflict => ErrorCode::Unavailable
            .because("this has happened, but the operator settled it while it ran; ask them before you try again"),
        _ => fault,
    }
}

/// The caller with only the grants that could commit this offer, if it is the agent that the offer was made for.
fn entitled(caller: &Caller, offer: &Offer, hash: &str) -> Result<Caller, Fault> {
    let forbidden =
        |why| Err(ErrorCode::Forbidden.because(why).fix(Fix::new("send the INTENT yourself, with your grant")));
    let mut caller = caller.clone();
    caller.retain(|grant| Some(grant.principal()) == offer.reader.principal);
    if offer.reader.principal.is_none() {
        forbidden("this proposal was made without a grant, so it can be read but not committed")
    } else if offer.reader.agent != Some(caller.agent()) {
        forbidden("this proposal was made for another agent")
    } else if !caller.has_grant() {
        forbidden("this proposal was made under another principal")
    } else if offer.proposal.hash() != hash {
        Err(ErrorCode::Conflict
            .because("the hash is not this proposal's")
            .fix(Fix::new("send the hash that came with the proposal")))
    } else {
        Ok(caller)
    }
}

fn no_such_proposal() -> Fault {
    ErrorCode::NotFound.because("there is no such proposal").fix(Fix::new("send the INTENT again"))
}
