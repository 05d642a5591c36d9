//! `UNDO`. It gives no money back to a budget.

use parley_protocol_core::terms::is_plain_v1;
use parley_protocol_core::{Action, Grant, Verb};

use super::commit::Committed;
use super::handles::Reader;
use super::receipt::{Receipt, Undo};
use super::{Request, Service};
use crate::frame::Body;
use crate::ledger::{Caller, Job, Prior, Reservation, Running, in_doubt};
use crate::limits::ATTEMPTS;
use crate::proposal::with_args;
use crate::store::contended;
use crate::{Call, ErrorCode, Fault, Handler, Io};

impl Service {
    pub(super) async fn undo(&self, io: &Io, request: &Request, receipt_id: &str) -> Result<Body, Fault> {
        let caller = self.caller(io, request, &Action::new(self.id(), Verb::Undo, "").target(receipt_id))?;
        let (commit, Committed { offer, receipt }) = self.find_receipt(io, receipt_id).await?;
        let caller = entitled(caller, &commit)?;
        let mut action = with_args(Action::new(self.id(), Verb::Undo, offer.proposal.capability()), &offer.params);
        action.resources = offer.action(self.id()).resources;
        let reader = Reader::new(Some(caller.agent()), caller.grants().next(), offer.proposal.capability());
        let run_id = format!("undo:{}", offer.proposal.id());

        for _ in 0..ATTEMPTS {
            self.ledger.require(io, &caller, action.clone()).await?;
            let Undo { until } = receipt.undo.ok_or_else(|| ErrorCode::Forbidden.because("this cannot be undone"))?;
            match self.ledger.outcome(io, &run_id).await? {
                Prior::Done(done) => {
                    let reply = Committed::of(&done)?.receipt.to_reply()?.with("replay", true);
                    return self.send_receipt(io, request, reply, &reader).await;
                }
                Prior::Active(_) | Prior::InDoubt(_) => return Err(in_doubt()),
                Prior::Never if io.now() > until => {
                    return Err(ErrorCode::Expired.because("the time to undo this has passed"));
                }
                Prior::Never => {}
            }
            let undone = Receipt::new(io.random_id("r_", 8), &offer.proposal, io.now()).undoing(&receipt);
            let undone = Committed { offer: offer.clone(), receipt: undone };
            let job = Job {
                id: run_id.clone(),
                summary: offer.proposal.summary().into(),
                record: undone.to_record()?,
                alias: Some(self.receipt_key(&undone.receipt.id)),
                undoes: Some((offer.proposal.hash().into(), commit.run.allowed.cost.clone())),
                ..Job::default()
            };
            if let Reservation::Reserved(_, running) = self.ledger.reserve(io, &caller, action.clone(), job).await? {
                let result = receipt.result.clone();
                let call = Call { result, agent: Some(caller.agent()), ..offer.call(Handler::Undo) };
                let reply = self.carry_out(io, request, running, call, undone).await?;
                return self.send_receipt(io, request, reply, &reader).await;
            }
        }
        Err(contended())
    }

    async fn find_receipt(&self, io: &Io, id: &str) -> Result<(Running, Committed), Fault> {
        if let [Some(run_id)] = io.get([&self.receipt_key(id)]).await?
            && let Prior::Done(done) = self.ledger.prior(io, &run_id).await?
        {
            return Committed::of(&done).map(|committed| (done, committed));
        }
        Err(ErrorCode::NotFound.because("there is no such receipt"))
    }
}

/// The caller with only the grants that could undo this commit.
fn entitled(mut caller: Caller, commit: &Running) -> Result<Caller, Fault> {
    caller.retain(|grant| grant.principal() == commit.run.allowed.principal);
    if !caller.has_grant() {
        return Err(ErrorCode::Forbidden.because("this was committed under another principal"));
    }
    // In v1 any agent of the principal may undo. Beyond it, only the agent that committed, or one above it.
    let is_own = commit.run.holders.contains(&caller.agent());
    caller.retain(|grant: &Grant| is_own || (commit.run.plain_v1 && is_plain_v1(grant)));
    if caller.has_grant() {
        Ok(caller)
    } else {
        Err(ErrorCode::Forbidden.because("this was committed by another agent"))
    }
}
