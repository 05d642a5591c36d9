//! Decisions: a verdict at once, and its details on demand.

mod ledger;
mod message;
mod reason;
mod report;

use alloc::{string::String, vec::Vec};
use core::fmt;

pub use ledger::{Charge, LimitUsage};
pub use reason::{Code, Reason, Verdict};
pub use report::{AnsweringGrant, ApprovalNeeded, Report, VerifiedGrant};

use crate::authorize::{self, Answer, Evidence, Judged, Outcome, Refusal, Statements, Trace};
use crate::{Claim, PublicKey, Request, Statement};

/// The answer to a [`Request`]. The verdict and the reason are ready; the rest is worked out when it is asked for.
///
/// It displays as one line, such as `DENY (exp): the grant expired at 2026-09-21T15:13:20Z`.
#[must_use = "a decision allows nothing until its verdict is read"]
#[derive(Clone)]
pub struct Decision<'r> {
    verdict: Verdict,
    reason: Reason,
    request: &'r Request,
    answer: Answer,
    statements: Statements,
}

impl<'r> Decision<'r> {
    #[inline]
    pub(crate) fn new(request: &'r Request, answer: Answer, statements: Statements) -> Self {
        let (verdict, reason) = match &answer {
            Answer::Refused { refusal, .. } => (Verdict::Deny, refusal_reason(refusal)),
            Answer::Judged(judged) => conclude(judged.outcome, request),
        };
        Self { verdict, reason, request, answer, statements }
    }

    /// What the host must do.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// Whether the verdict is ALLOW. A `COMMIT` may run only once its [`charges`](Self::charges) are reserved.
    pub fn is_allowed(&self) -> bool {
        self.verdict == Verdict::Allow
    }

    /// Why.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The Parley error code, unless the verdict is ALLOW.
    pub fn code(&self) -> Option<Code> {
        match (self.verdict, &self.answer) {
            (Verdict::Allow, _) => None,
            (Verdict::RequireApproval, _) => Some(Code::ConsentRequired),
            (Verdict::Deny, Answer::Judged(_)) => Some(Code::Forbidden),
            (Verdict::Deny, Answer::Refused { .. }) => Some(Code::Unauthorized),
        }
    }

    /// Why, for a person. It is one line that is safe to print; its wording may change.
    pub fn message(&self) -> String {
        message::explain(self, &self.trace())
    }

    /// What the host must reserve, all or none in one atomic step, before it acts. Sorted by counter, and empty
    /// unless a `COMMIT` is allowed.
    pub fn charges(&self) -> Vec<Charge> {
        match self.judged() {
            Some(judged) if self.is_allowed() => ledger::charges(judged, self.request, self.spends(judged)),
            _ => Vec::new(),
        }
    }

    /// Every reason for which it is denied.
    #[doc(hidden)]
    pub fn denials(&self) -> Vec<Reason> {
        let is_found = |&reason: &Reason| match self.judged() {
            _ if self.verdict == Verdict::Deny && reason == self.reason => true,
            judged => judged.is_some_and(|judged| judged.findings.has(reason, false)),
        };
        Reason::ALL.iter().copied().filter(is_found).collect()
    }

    /// Whose approval or consent allows it.
    #[doc(hidden)]
    pub fn approver(&self) -> Option<PublicKey> {
        let judged = self.judged().filter(|_| self.reason == Reason::Approved)?;
        Some(self.approval().map_or(judged.chain.principal(), Statement::issuer))
    }

    /// The id of the lasting approval that allows it.
    #[doc(hidden)]
    pub fn lasting_approval(&self) -> Option<&str> {
        self.approval().filter(|statement| matches!(statement.claim(), Claim::Lasting(_))).map(Statement::id)
    }

    fn approval(&self) -> Option<&Statement> {
        match self.judged().filter(|_| self.is_allowed())?.outcome {
            Outcome::Approved(place) | Outcome::Always(place) => self.statements.iter().nth(place),
            _ => None,
        }
    }

    /// The hash of the proposal whose one approval, or consent, it uses up.
    fn spends(&self, judged: &Judged) -> Option<&str> {
        match (self.approval().map(Statement::claim), judged.outcome) {
            (Some(Claim::Approval(approval)), _) => Some(&approval.hash),
            (_, Outcome::Consented) if self.reason == Reason::Approved => self.request.action.hash.as_deref(),
            _ => None,
        }
    }

    fn judged(&self) -> Option<&Judged> {
        if let Answer::Judged(judged) = &self.answer { Some(judged) } else { None }
    }

    fn trace(&self) -> Trace<'_> {
        let mut trace = Trace::default();
        if let Some(judged) = self.judged() {
            authorize::judge(&Evidence::gather(self.request, &judged.chain, &self.statements), Some(&mut trace));
        }
        trace
    }
}

fn conclude(outcome: Outcome, request: &Request) -> (Verdict, Reason) {
    let is_used =
        || request.used(&authorize::approval_counter(&request.action.service, request.action.commit_hash())) > 0;
    match outcome {
        Outcome::Forbidden(reason) => (Verdict::Deny, reason),
        Outcome::Passes => (Verdict::Allow, Reason::Granted),
        Outcome::Consented if !request.action.is_commit() => (Verdict::Allow, Reason::Granted),
        _ if is_used() => (Verdict::Deny, Reason::ApprovalUsed),
        Outcome::Approved(_) | Outcome::Always(_) | Outcome::Consented => (Verdict::Allow, Reason::Approved),
        Outcome::Waiting(reason) => (Verdict::RequireApproval, reason),
    }
}

fn refusal_reason(refusal: &Refusal) -> Reason {
    match refusal {
        Refusal::NoGrant => Reason::NoGrant,
        Refusal::StaleProof(_) => Reason::StaleProof,
        Refusal::BadProof => Reason::BadProof,
        Refusal::BadToken(_) => Reason::BadToken,
        Refusal::Untrusted(_) => Reason::Untrusted,
        Refusal::WrongHolder { .. } => Reason::WrongHolder,
        Refusal::BadSignature => Reason::BadSignature,
    }
}

impl fmt::Display for Decision<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.report(), f)
    }
}

impl fmt::Debug for Decision<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.report(), f)
    }
}
