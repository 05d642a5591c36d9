//! An action of another agent, which shows its own credentials.

use parley_protocol_core::{Action, PublicKey, Verb};

use super::{Guard, Guarded, without_consents};
use crate::ledger::{Caller, Credentials, Job, Prior, Reservation, in_doubt, run_id};
use crate::limits::ATTEMPTS;
use crate::store::contended;
use crate::{ErrorCode, Fault, Io};

impl Guard {
    pub(super) async fn reserve_shown(
        &self,
        io: &Io,
        shown: &Credentials,
        holder: Option<PublicKey>,
        action: Action,
    ) -> Result<Guarded, Fault> {
        let hash = action.hash.as_ref().filter(|_| action.verb == Verb::Commit);
        let target = hash.or(action.target.as_ref()).unwrap_or(&action.capability);
        let agent = holder.or_else(|| self.ledger.prover(shown, &action.service, action.verb, target, io.now()));
        let Some(caller) = agent.map(|agent| self.ledger.admit(agent, shown, &self.trust)).filter(Caller::has_grant)
        else {
            let report = self.ledger.turn_away(agent, shown, &self.trust, action, io.now())?;
            return Ok(Guarded { report: Some(report.clone()), ..Fault::from(&report).into() });
        };
        let caller = without_consents(caller);
        let Some(id) = hash.map(|hash| run_id(&action.service, hash)) else {
            // With a hash a read could be approved, and nothing here would use that approval up.
            let mut action = action;
            action.hash = None;
            return self.read(io, self.ledger.judge(io, &caller, action).await?).await;
        };

        let job = Job { id, summary: action.capability.clone(), ..Job::default() };
        for _ in 0..ATTEMPTS {
            match self.ledger.reserve(io, &caller, action.clone(), job.clone()).await? {
                Reservation::Reserved(judgement, running) => return Ok(Guarded::allowed(judgement, Some(&running))),
                Reservation::Refused(judgement) => {
                    let fault = self.ledger.refuse(io, &judgement, None).await;
                    return Ok(Guarded::refused(judgement, fault));
                }
                Reservation::Seen(Prior::Done(_)) => {
                    return Err(ErrorCode::Conflict.because("this action has already run"));
                }
                Reservation::Seen(Prior::InDoubt(_)) => return Err(in_doubt()),
                Reservation::Seen(_) => drop(self.ledger.outcome(io, &job.id).await?),
                Reservation::Moved => {}
            }
        }
        Err(contended())
    }
}
