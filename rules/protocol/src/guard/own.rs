//! A deed of the guard's own agent: judged, and then counted or put to the person.

use std::borrow::Cow;

use parley_protocol_core::json::Object;
use parley_protocol_core::{Action, Reason, Verdict};

use super::once::{Earlier, Once};
use super::{COLLECTABLE_UNTIL, Deed, Guard, Guarded, Ticket, disk, without_consents};
use crate::ledger::{Caller, Job, Judgement, Ledger, Prior, Reservation, Running, Span, run_id};
use crate::limits::ATTEMPTS;
use crate::store::{Keep, Write, contended, decode, encode, key};
use crate::wallet::afresh;
use crate::{Agent, ErrorCode, Fault, Fix, Io, Proposal, names};

/// How far to go with a deed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aim {
    /// Only judge it.
    Check,
    /// Also file its request, if it needs approval.
    Ask,
    /// Also count it, if it is allowed.
    Reserve(Span),
}

/// One deed on its way.
struct Case<'a> {
    guard: &'a Guard,
    agent: &'a Agent,
    ledger: Cow<'a, Ledger>,
    deed: Cow<'a, Deed>,
    once: Option<Once>,
    aim: Aim,
}

impl Guard {
    pub(super) async fn decide(&self, io: &Io, deed: &Deed, aim: Aim) -> Guarded {
        let decided = afresh(|| async {
            deed.check()?;
            let agent = self.agent()?;
            let ledger = self.ledger.labelled(&deed.labels);
            let once = Once::of(&ledger, agent, deed)?;
            Case { guard: self, agent, ledger, deed: Cow::Borrowed(deed), once, aim }.decide(io).await
        });
        let mut guarded = decided.await.unwrap_or_else(Guarded::from);
        if let Some(fault) = guarded.fault.as_mut().filter(|_| self.is_homeless) {
            match (&guarded.approval, fault.code) {
                (Some(waiting), _) => {
                    fault.fix =
                        vec![Fix::new(format_args!("ask the person to approve {}, then try again", waiting.id))];
                }
                (None, ErrorCode::Unauthorized) => fault.fix = vec![Fix::new("tell the person that you have no grant")],
                _ => {}
            }
        }
        guarded
    }
}

impl Case<'_> {
    async fn decide(mut self, io: &Io) -> Result<Guarded, Fault> {
        if self.deed.plan.is_none()
            && let Some(guarded) = self.read(io).await?
        {
            return Ok(guarded);
        }
        let call = self.once.as_ref().map_or_else(|| self.deed.digest(), |once| Ok(once.id().into()))?;
        let row = key(&["waiting", &self.agent.public_key().to_string(), &call]);
        let deadline = io.now() + i64::from(self.deed.wait);
        // A new proposal that loses a race is tried again, since it may have been cleared.
        let mut fresh = None;
        for _ in 0..ATTEMPTS {
            let suspended = match self.earlier(io).await? {
                Earlier::Ran(guarded) => return Ok(*guarded),
                Earlier::Suspended(running) => Some(*running),
                Earlier::Nothing => None,
            };
            let [kept] = io.get([&row]).await?;
            let waiting = self.still_waiting(io, kept.as_deref()).await?;
            let is_new = waiting.is_none();
            let proposal = waiting.or(fresh.take()).map_or_else(|| self.deed.propose(io), Ok)?;
            let mut action = self.deed.action(Some(&proposal));
            let mut caller = without_consents(self.agent.credentials(io, &self.deed.service, Some(&action)).await?);
            if let Some(lookups) = self.locate(io, &caller, &mut action).await? {
                return Ok(lookups);
            }
            if let Some(once) = &self.once
                && let Some(refused) = once.refusal(io, &caller).await?
            {
                return Ok(if self.aim == Aim::Ask { Guarded::default() } else { refused.into() });
            }
            self.agent.show_lasting(io, &mut caller, &action).await?;
            let guarded = match (suspended, self.aim) {
                (Some(running), Aim::Reserve(_)) => self.resume(io, &caller, action.clone(), running).await?,
                (Some(_), Aim::Ask) => Some(Guarded::default()),
                _ => self.judge(io, &mut caller, &proposal, &action).await?,
            };
            let Some(guarded) = guarded else {
                fresh = is_new.then_some(proposal);
                continue;
            };
            let Some(fault) = guarded.fault.clone() else { return Ok(guarded) };
            let Some(consent) = fault.consent.clone() else { return Ok(guarded) };

            let (value, keep) = (encode(&proposal)?, Keep::Until(proposal.expires()));
            if is_new && !io.apply([Write::Put { key: row.clone(), value, keep, expect: kept.into() }]).await? {
                continue;
            }
            let (fault, pending) = match self.agent.ask_person(io, &caller, &action, &proposal, fault).await {
                Err(refused) if self.aim == Aim::Ask && refused.code == ErrorCode::Forbidden => {
                    return Ok(Guarded { fault: None, ..guarded });
                }
                asked => asked?,
            };
            if let Some((once, asked)) = self.once.as_ref().zip(fault.consent.as_ref()) {
                once.note_request(io, &pending, asked).await?;
            }
            if !self.agent.await_answer(io, &consent, &pending, deadline).await? {
                return Ok(Guarded { approval: Some(pending), fault: Some(fault), ..guarded });
            }
            // The disk may have changed while the person thought.
            self.deed.to_mut().disk.iter_mut().for_each(|disk| disk.found = None);
        }
        Err(contended())
    }

    /// `None` if it must be put to the person, because a folder may hold something that is excepted.
    async fn read(&self, io: &Io) -> Result<Option<Guarded>, Fault> {
        let caller = self.guard.credentials(io, &self.deed.service).await?;
        let mut action = self.deed.action(None);
        if let Some(lookups) = self.locate(io, &caller, &mut action).await? {
            return Ok(Some(lookups));
        }
        let judgement = self.ledger.judge(io, &caller, action).await?;
        match self.aim {
            _ if judgement.denials == [Reason::Contents] => Ok(None),
            Aim::Reserve(_) => self.guard.read(io, judgement).await.map(Some),
            Aim::Check | Aim::Ask => Ok(Some(Guarded::after(judgement))),
        }
    }

    /// Completes the facts of `action`, or says what must be looked up first.
    async fn locate(&self, io: &Io, caller: &Caller, action: &mut Action) -> Result<Option<Guarded>, Fault> {
        names::require_no_near_deny(io, caller, action).await?;
        Ok(disk::locate(action, caller, self.deed.disk.as_ref())?.map(Guarded::from))
    }

    async fn earlier(&self, io: &Io) -> Result<Earlier, Fault> {
        match &self.once {
            Some(once) => once.earlier(io, &self.ledger).await,
            None => Ok(Earlier::Nothing),
        }
    }

    /// The proposal that was put to the person for this call, until it runs. If that run is released, it counts again.
    async fn still_waiting(&self, io: &Io, kept: Option<&str>) -> Result<Option<Proposal>, Fault> {
        let proposal = kept.map(decode::<Proposal>).transpose()?.filter(|proposal| io.now() < proposal.expires());
        let Some(proposal) = proposal else { return Ok(None) };
        let prior = self.ledger.prior(io, &run_id(&self.deed.service, proposal.hash())).await?;
        Ok(matches!(prior, Prior::Never).then_some(proposal))
    }

    /// `None` means that the store has moved on.
    async fn judge(
        &self,
        io: &Io,
        caller: &mut Caller,
        proposal: &Proposal,
        action: &Action,
    ) -> Result<Option<Guarded>, Fault> {
        let job = self.job(io, proposal);
        let Aim::Reserve(span) = self.aim else {
            let judgement = self.ledger.foresee(io, caller, action.clone(), &job).await?;
            if self.aim == Aim::Ask && judgement.report.decision == Verdict::RequireApproval {
                return self.refuse(io, judgement, proposal).await;
            }
            return Ok(Some(Guarded { hash: None, ..Guarded::after(judgement) }));
        };
        let uncleared = self.agent.clear(io, Some(&self.ledger), caller, proposal, action).await.err();
        match (self.ledger.reserve(io, caller, action.clone(), Job { span, ..job }).await?, uncleared) {
            (Reservation::Reserved(judgement, running), _) => Ok(Some(Guarded::allowed(judgement, Some(&running)))),
            (Reservation::Refused(judgement), Some(fault)) => {
                Ok(Some(Guarded { hash: judgement.action.hash, ..fault.into() }))
            }
            (Reservation::Refused(judgement), None) => self.refuse(io, judgement, proposal).await,
            (Reservation::Seen(_) | Reservation::Moved, _) => Ok(None),
        }
    }

    fn job(&self, io: &Io, proposal: &Proposal) -> Job {
        let collectable_until = |seconds| Object::new().with(COLLECTABLE_UNTIL, io.now() + i64::from(seconds));
        let record = self.once.as_ref().map(Once::record).or(self.deed.collectable_for.map(collectable_until));
        Job {
            id: run_id(&self.deed.service, proposal.hash()),
            summary: proposal.summary().into(),
            fraction: self.deed.fraction,
            alias: self.once.as_ref().map(|once| once.alias().into()),
            record: record.into(),
            expires: Some(proposal.expires()),
            ..Job::default()
        }
    }

    async fn refuse(&self, io: &Io, judgement: Judgement, proposal: &Proposal) -> Result<Option<Guarded>, Fault> {
        // What has filled the budget may be the same key, which has begun meanwhile.
        if let Some(once) = &self.once
            && io.get([once.alias()]).await? != [None]
        {
            return Ok(None);
        }
        let fault = self.ledger.refuse(io, &judgement, Some(proposal)).await;
        Ok(Some(Guarded::refused(judgement, fault)))
    }

    /// Goes on with a run that was suspended. It is counted already, so only a stop holds it back.
    async fn resume(&self, io: &Io, caller: &Caller, action: Action, run: Running) -> Result<Option<Guarded>, Fault> {
        Ok(self.ledger.reopen(io, caller, action, run).await?.map(|(running, report)| Guarded {
            ticket: Some(Ticket::new(Some(&running))),
            report: Some(report),
            hash: running.run.allowed.hash,
            ..Guarded::default()
        }))
    }
}
