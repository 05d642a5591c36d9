//! The decision: who is asking, what each grant says, and which grant's answer stands.

pub(crate) mod always;
mod evidence;
mod findings;
mod judge;

pub(crate) use evidence::{Evidence, Statements};
pub(crate) use findings::{Failure, Findings, Trace};
pub(crate) use judge::judge;

use crate::error::{Error, Result};
use crate::grant::Verified;
use crate::scratch::Scratch;
use crate::{Decision, Engine, PublicKey, Reason, Request};

/// Decides `request`: a pure function, with no clock, randomness or I/O. To decide many, use an [`Engine`].
///
/// An error means that the request itself is malformed. A bad token, proof or statement is a denial.
pub fn authorize(request: &Request) -> Result<Decision<'_>> {
    Engine::with_capacity(0).authorize(request)
}

/// Why an agent, or one of its grants, was turned away before any caveat was read.
#[derive(Clone)]
// A tag of one byte would misalign every move of an answer.
#[repr(usize)]
pub(crate) enum Refusal {
    NoGrant,
    StaleProof(i64),
    BadProof,
    BadToken(Error),
    Untrusted(PublicKey),
    WrongHolder { holder: PublicKey, agent: PublicKey },
    BadSignature,
}

/// What a verified grant says to the action.
#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Passes,
    /// It has only soft failures, and the approval at this place among the statements lifts them.
    Approved(usize),
    /// The same, with a lasting approval.
    Always(usize),
    /// It passes, and is a consent.
    Consented,
    Waiting(Reason),
    Forbidden(Reason),
}

impl Outcome {
    /// Of several grants, the first with the lowest rank answers.
    fn rank(self) -> u8 {
        match self {
            Self::Passes => 0,
            Self::Approved(_) | Self::Always(_) => 1,
            // Below an approval, because a consent escapes the budgets of the grant that it supplements.
            Self::Consented => 2,
            Self::Waiting(_) => 3,
            Self::Forbidden(_) => 4,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Judged {
    pub(crate) index: usize,
    pub(crate) chain: Verified,
    pub(crate) findings: Findings,
    pub(crate) outcome: Outcome,
}

#[derive(Clone)]
pub(crate) enum Answer {
    Refused { index: Option<usize>, refusal: Refusal },
    Judged(Judged),
}

impl Answer {
    fn beats(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::Judged(this), Self::Judged(earlier)) => this.outcome.rank() < earlier.outcome.rank(),
            (Self::Judged(_), Self::Refused { .. }) => true,
            (Self::Refused { .. }, _) => false,
        }
    }
}

/// Decides a request that has been validated.
pub(crate) fn decide<'r>(engine: &Engine, request: &'r Request) -> Decision<'r> {
    let mut statements = Statements::default();
    let answer = best_answer(engine, request, &mut statements);
    let answer = answer.unwrap_or_else(|refusal| Answer::Refused { index: None, refusal });
    Decision::new(request, answer, statements)
}

/// Fills in `statements` only once some grant is admitted, so that a stranger cannot make us verify them.
fn best_answer(engine: &Engine, request: &Request, statements: &mut Statements) -> Result<Answer, Refusal> {
    if request.grants.is_empty() {
        return Err(Refusal::NoGrant);
    }
    let agent = identify(engine, request)?;
    let mut best: Option<Answer> = None;
    for (index, token) in request.grants.iter().enumerate() {
        let answer = match engine.admit(token, &request.trust, agent) {
            Err(refusal) => Answer::Refused { index: Some(index), refusal },
            Ok(chain) => {
                if request.proof.is_some() {
                    engine.expect_proofs(&chain);
                }
                if !matches!(best, Some(Answer::Judged(_))) {
                    statements.add_current(engine, request);
                }
                let evidence = Evidence::gather(request, &chain, statements);
                let (findings, outcome) = outcome(judge(&evidence, None), &evidence);
                Answer::Judged(Judged { index, chain, findings, outcome })
            }
        };
        if matches!(answer, Answer::Judged(Judged { outcome: Outcome::Passes, .. })) {
            return Ok(answer);
        }
        if best.as_ref().is_none_or(|best| answer.beats(best)) {
            best = Some(answer);
        }
    }
    best.ok_or(Refusal::NoGrant)
}

fn identify(engine: &Engine, request: &Request) -> Result<PublicKey, Refusal> {
    let Request { now, action, .. } = request;
    match &request.proof {
        Some(proof) => engine.prover(proof, &action.service, action.verb.as_str(), action.proof_target(), *now),
        None => request.holder.ok_or(Refusal::BadProof),
    }
}

fn outcome(findings: Findings, evidence: &Evidence<'_>) -> (Findings, Outcome) {
    let outcome = match (findings.first_hard, findings.first_soft) {
        (Some(reason), _) => Outcome::Forbidden(reason),
        (None, Some(reason)) => {
            if let Some(place) = evidence.approval(&findings) {
                Outcome::Approved(place)
            } else if let Some((place, findings)) = always::lifted(evidence, &findings) {
                return (findings, Outcome::Always(place));
            } else {
                Outcome::Waiting(reason)
            }
        }
        (None, None) if evidence.chain.is_consent() => Outcome::Consented,
        (None, None) => Outcome::Passes,
    };
    (findings, outcome)
}

/// The counter that makes an approval of the proposal `hash` good for one use.
pub(crate) fn approval_counter(service: &str, hash: &str) -> Scratch<512> {
    Scratch::format(format_args!("approval/{service}/{hash}"))
}
