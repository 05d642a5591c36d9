//! Recording the person's answer.

use parley_protocol_core::{Claim, Grant, PublicKey, Reason, Statement, json};

use super::{Entry, State, entry_key, find, has_run, no_such_request};
use crate::approval::answer::{Said, read_answer};
use crate::approval::lasting;
use crate::ledger::{AGENT_LEDGER, AuditEntry, Caller, Judgement, Ledger, standing};
use crate::limits::ATTEMPTS;
use crate::store::{Batch, Write, contended, decode, encode};
use crate::{ErrorCode, Fault, Io};

/// Records the person's answer to the request `id`: a refusal, an approval, a lasting one, or a v1 consent grant,
/// which an approval for the agent's own ledger may follow after a space. If a key other than the principal's signed it,
/// `approver` is the principal's statement that names that key.
pub async fn answer(
    io: &Io,
    principal: PublicKey,
    id: &str,
    token: &str,
    approver: Option<&str>,
) -> Result<Entry, Fault> {
    for _ in 0..ATTEMPTS {
        let [Some(seen)] = io.get([&entry_key(principal, id)]).await? else { return Err(no_such_request(id)) };
        let mut entry: Entry = decode(&seen)?;
        if entry.state != State::Waiting {
            return Err(ErrorCode::Conflict.because("this request has already been answered"));
        }
        if has_run(io, &entry).await? {
            return Err(ErrorCode::Conflict.because("this has gone ahead meanwhile, with no need of an answer"));
        }
        let (Said { state, signer, reason, always }, unchanged) = check_answer(io, &entry, token, approver).await?;
        let mut writes = vec![unchanged];
        entry.state = state;
        entry.refusal.clone_from(&reason);
        if always.is_some() {
            lasting::require_room(io, principal).await?;
        }
        if state == State::Approved {
            let grant = entry.grant.parse()?;
            if standing::is_revoked_here(io, &grant).await? {
                return Err(ErrorCode::Conflict.because("this was asked under a grant that has since been revoked"));
            }
            let new = Vec::from_iter(approver.into_iter().chain(token.split(' ')).map(String::from));
            writes.extend(lasting::keep(&grant, &new, &new)?);
            entry.answers.extend(new);
        }
        let consent = &entry.request.consent;
        let proposal = &entry.request.detail;
        let mut logged =
            AuditEntry::new(if state == State::Approved { "approved" } else { "refused" }, principal, io.now());
        logged.agent = consent.holder;
        logged.chain = consent.chain.clone();
        logged.cost = proposal.cost().cloned();
        logged.service = Some(consent.service.clone());
        logged.capability = Some(consent.capability.clone());
        logged.hash = Some(consent.hash.clone());
        logged.summary = Some(proposal.summary().into());
        logged.detail = json::Object::new().with("by", signer.to_string()).with("answer", token);
        logged.message = reason.or(always.map(|id| format!("and always, as {}", lasting::label(&id))));
        writes.push(entry.write(Some(seen))?);
        if io.apply(Batch { writes, log: vec![logged.to_log()?] }).await? {
            return Ok(entry);
        }
    }
    Err(contended())
}

/// Takes an approval out of the inbox, so that its request can be answered again.
pub(crate) async fn withdraw(io: &Io, approved: &Entry) -> Result<(), Fault> {
    let waiting = Entry { state: State::Waiting, answers: Vec::new(), ..approved.clone() };
    io.apply([waiting.write(Some(encode(approved)?))?]).await.map(drop)
}

/// What the answer says, and a guard that its signer has not been stopped since.
async fn check_answer(io: &Io, entry: &Entry, token: &str, approver: Option<&str>) -> Result<(Said, Write), Fault> {
    let said = read_answer(&entry.request, token, io.now())
        .ok_or_else(|| ErrorCode::InvalidParams.because("that is not a current answer to this request"))?;
    let signer = said.signer;
    let principal = entry.request.consent.principal;
    let (standing, unchanged) = standing::load(io, principal, &[], &[signer], &[]).await?;
    let names_signer = |statement: Statement| {
        statement.issuer() == principal
            && statement.is_current(io.now())
            && *statement.claim() == Claim::Approver(signer)
    };
    let is_approver = approver.and_then(|token| Statement::verify(token).ok()).is_some_and(names_signer)
        && standing.revoked.is_empty()
        && standing.paused.is_empty();
    if signer == principal || is_approver {
        Ok((said, unchanged))
    } else {
        Err(ErrorCode::Forbidden.because("only the principal, or a device that it has paired, can answer"))
    }
}

/// Why the agent's ledger would deny a request as it has been answered, if it would.
pub async fn denial(io: &Io, principal: PublicKey, id: &str) -> Result<Option<String>, Fault> {
    let Entry { request, grant, answers, .. } = find(io, principal, id).await?;
    let grant: Grant = grant.parse()?;
    let caller = Caller::new(grant.holder(), vec![grant], answers);
    let action = request.proposal().action(&request.consent().service, &json::Value::Null);
    let Judgement { report, denials, .. } = Ledger::new(AGENT_LEDGER).judge(io, &caller, action).await?;
    Ok(denials
        .iter()
        .any(|reason| matches!(reason, Reason::Per | Reason::Meter | Reason::Permit))
        .then_some(report.message))
}
