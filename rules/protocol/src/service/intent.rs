//! `INTENT`: plan, and with `auto`, commit what a grant allows outright and can be undone.

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Action, Grant, Verb, terms};
use serde::{Deserialize, Serialize};

use super::commit::{Offer, Ran};
use super::handles::Reader;
use super::{Invocation, Request, Service, Visitor, handler_fault};
use crate::frame::Body;
use crate::ledger::{Caller, Prior, in_doubt};
use crate::limits::{ATTEMPTS, MAX_BODY_BYTES, MAX_PROPOSALS};
use crate::plan::Terms;
use crate::store::{Expect, Keep, Write, encode, key};
use crate::{Call, ErrorCode, Fault, Handler, Io, Plan, Planned};

/// How long after its arrival, or its proof's time, the id of an `auto` request is remembered. It outlasts the proof.
const AUTO_SECONDS: i64 = 900;
/// How long an expired proposal is kept, so that a late commit learns that it is late.
const EXPIRED_SECONDS: i64 = 3600;

/// What is remembered of an `auto` request.
#[derive(Serialize, Deserialize)]
struct Remembered {
    /// The id of its first proposal, chosen beforehand so that a repeat can find the commit after a crash.
    proposal: String,
    /// When it must have finished planning.
    deadline: i64,
    reply: Option<Object>,
}

impl Remembered {
    /// The write that adds the reply, unless there is one already.
    fn close(self, row: &str, keep: Keep, reply: &Body) -> Result<Write, Fault> {
        let expect = Expect::Equals(encode(&self)?);
        let value = encode(&Self { reply: Some(reply.0.clone()), ..self })?;
        Ok(Write::Put { key: row.into(), value, keep, expect })
    }
}

/// The first proposal of a request.
struct First {
    id: String,
    /// With `auto`, a guard that no repeat has given the request up for lost.
    still_open: Option<Write>,
}

impl Service {
    pub(super) async fn intent(&self, io: &Io, request: &Request, intended: &Invocation) -> Result<Body, Fault> {
        let mut action = Action::new(self.id(), Verb::Intent, &intended.capability);
        action.target = Some(intended.proof_target(&request.id));
        let visitor = self.visitor(io, request, &action)?;
        let first_id = io.random_id("p_", 8);
        let (true, Some(caller), Some(proof)) = (intended.auto, &visitor.caller, &request.shown.proof) else {
            return self
                .propose(io, request, intended, &visitor, action, First { id: first_id, still_open: None })
                .await;
        };

        // The proof need not cover the parameters, so the id is used up whatever the reply is.
        let row = key(&["auto", self.id(), &caller.agent().to_string(), &request.id]);
        let keep = Keep::Until(io.now().max(proof.ts) + AUTO_SECONDS);
        let deadline = io.now() + i64::from(self.config.timeout) + 10;
        let open = Remembered { proposal: first_id.clone(), deadline, reply: None };
        if !io.apply([Write::insert(row.clone(), encode(&open)?, keep)]).await? {
            return self.repeat(io, request, &row, keep, caller).await;
        }
        let still_open = Some(Write::Check { key: row.clone(), expect: Expect::Equals(encode(&open)?) });
        let first = First { id: first_id, still_open };
        let reply = self.propose(io, request, intended, &visitor, action, first).await.unwrap_or_else(Body::from);
        // Without this a repeat still finds the commit, so its loss must not cost the agent its receipt.
        let _ = io.apply([open.close(&row, keep, &reply)?]).await;
        Ok(reply)
    }

    async fn repeat(&self, io: &Io, request: &Request, row: &str, keep: Keep, caller: &Caller) -> Result<Body, Fault> {
        loop {
            let Some(first) = io.load::<Remembered>(row).await? else { return Err(interrupted()) };
            let is_error = |reply: &Object| reply.get("kind").and_then(Value::as_str) == Some("ERROR");
            match (first.reply.clone(), self.ledger.outcome(io, &first.proposal).await?) {
                (Some(reply), _) if reply.get("receipt").is_some() => return Ok(Body(reply).with("replay", true)),
                (Some(reply), Prior::Never) => return Ok(Body(reply)),
                (Some(reply), _) if !is_error(&reply) => return Ok(Body(reply)),
                (_, Prior::Done(done)) => return Ok(self.replay(io, request, caller, &done).await?.with("auto", true)),
                (_, Prior::Active(_) | Prior::InDoubt(_)) => return Err(in_doubt()),
                // The first may only be stalled. Once its row is closed it can reserve nothing, and one more look is final.
                (None, Prior::Never) if io.now() > first.deadline => {
                    io.apply([first.close(row, keep, &interrupted().into())?]).await?;
                }
                (None, Prior::Never) => io.sleep(50).await,
            }
        }
    }

    async fn propose(
        &self,
        io: &Io,
        request: &Request,
        intended: &Invocation,
        visitor: &Visitor,
        action: Action,
        First { id: first_id, still_open }: First,
    ) -> Result<Body, Fault> {
        let (declared, grant) = self.allow(io, visitor, action, intended).await?;
        let reader = Reader::new(visitor.agent, grant.as_ref(), &intended.capability);
        let call = Call { goal: intended.goal.clone(), ..reader.call(Handler::Plan, intended.params.clone()) };
        let plans = match Planned::read(&self.consult(io, request, call).await?).map_err(handler_fault)? {
            Planned::Clarify(question) => return Ok(Body::of("CLARIFY", &question)),
            Planned::Plans(plans) if plans.is_empty() => {
                return Err(ErrorCode::NotFound.because("there is no way to do that"));
            }
            Planned::Plans(plans) if plans.len() > MAX_PROPOSALS => {
                return Err(handler_fault(format_args!("more than {MAX_PROPOSALS} plans")));
            }
            Planned::Plans(plans) => plans,
        };
        let terms = Terms {
            capability: &intended.capability,
            risk: declared.capability.risk,
            can_undo: declared.capability.undo,
            // An authority that clears a purchase sees only the proposal, and must judge `args` too.
            params: visitor
                .caller
                .iter()
                .flat_map(Caller::grants)
                .any(|grant| !terms::cleared_by(grant).is_empty())
                .then_some(&intended.params),
            now: io.now(),
        };
        let ids = [first_id].into_iter().chain(std::iter::repeat_with(|| io.random_id("p_", 8)));
        let offer = |(plan, id): (&Plan, String)| {
            let proposal = plan.propose(id, &terms).map_err(handler_fault)?;
            // With `auto` it is never sent, and its size would first show when its receipt could not be.
            if proposal.as_value().to_compact().len() > MAX_BODY_BYTES {
                return Err(handler_fault("a plan is longer than a frame may be"));
            }
            // Nobody can commit an anonymous proposal, so nothing that a commit would need is kept.
            let (params, payload) =
                if grant.is_some() { (intended.params.clone(), plan.payload.clone()) } else { Default::default() };
            Ok(Offer { proposal, params, payload, reader: reader.clone(), grant: grant.as_ref().map(Grant::to_string) })
        };
        let offers = plans.iter().zip(ids).map(offer).collect::<Result<Vec<_>, Fault>>()?;

        if let (Some(still_open), Some(caller), Some(first)) = (still_open, &visitor.caller, offers.first())
            && let Some(receipt) = self.commit_at_once(io, request, caller, first, still_open).await?
        {
            return Ok(receipt);
        }
        let row = |offer: &Offer| {
            let keep = Keep::Until(offer.proposal.expires() + EXPIRED_SECONDS);
            Ok(Write::insert(self.offer_key(offer.proposal.id()), encode(offer)?, keep))
        };
        self.keep(io, offers.iter().map(row).collect::<Result<_, Fault>>()?, &reader).await?;
        let shown = |(offer, plan): (&Offer, Plan)| match (offer.proposal.as_value().clone(), plan.data) {
            (Value::Object(fields), Some(data)) => fields.with("data", data).into(),
            (proposal, _) => proposal,
        };
        let proposals: Value = offers.iter().zip(plans).map(shown).collect();
        self.fit(io, Body::new("PROPOSALS").with("proposals", proposals), request.budget, &reader).await
    }

    async fn commit_at_once(
        &self,
        io: &Io,
        request: &Request,
        caller: &Caller,
        offer: &Offer,
        still_open: Write,
    ) -> Result<Option<Body>, Fault> {
        if !offer.proposal.can_be_undone() {
            return Ok(None);
        }
        let mut caller = caller.clone();
        caller.retain(|grant| Some(grant.principal()) == offer.reader.principal);
        for _ in 0..ATTEMPTS {
            match self.run_offer(io, request, &caller, offer, vec![still_open.clone()]).await? {
                Ran::Done(receipt) => {
                    return self.send_receipt(io, request, receipt.with("auto", true), &offer.reader).await.map(Some);
                }
                Ran::Refused(_) => break,
                Ran::Overtaken => {}
            }
        }
        Ok(None)
    }
}

fn interrupted() -> Fault {
    ErrorCode::Conflict
        .because("the first request with this id was interrupted before it committed anything; use a new id")
}
