//! The person's answer to a request: signing it, and reading it.

use parley_protocol_core::{
    Approval, Claim, Error, Grant, LastingApproval, Money, PublicKey, SecretKey, Statement, json, terms,
};
use serde::{Deserialize, Serialize};

use super::{ApprovalRequest, lasting};
use crate::Io;

/// Where a request stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The person has not answered.
    Waiting,
    /// The person has approved it.
    Approved,
    /// The person has refused it.
    Refused,
}

/// What the person says to a request.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Answer {
    /// At this cost, if the person says what an undescribed action costs.
    Approve(Option<Money>),
    /// It and its like, for so many seconds.
    Always { approval: Box<LastingApproval>, seconds: i64 },
    /// With a consent grant to this agent.
    Consent(PublicKey),
    /// With the reason, if the person gives one.
    Refuse(Option<String>),
}

impl Answer {
    /// The token in which `key` says this to `request`.
    pub fn sign(self, io: &Io, key: &SecretKey, request: &ApprovalRequest) -> Result<String, Error> {
        let now = io.now();
        let until = request.good_until(now)?;
        match self {
            Self::Approve(cost) => request.approve_at_cost(key, cost, now),
            Self::Always { approval, seconds } => Claim::Lasting(approval).sign(key, now, now + seconds),
            Self::Consent(holder) => {
                let consent = request.consent_grant(key, holder, now, &io.random_id("", 22))?;
                // The agent's own ledger takes no consent.
                Ok(if request.is_v1() {
                    consent.to_string()
                } else {
                    format!("{consent} {}", request.approve(key, now)?)
                })
            }
            Self::Refuse(reason) => request.refusal(reason.as_deref())?.sign(key, now, until),
        }
    }
}

/// What an answer says. Whether its signer may say so is not yet known.
#[derive(PartialEq)]
pub(super) struct Said {
    pub(super) state: State,
    pub(super) signer: PublicKey,
    pub(super) reason: Option<String>,
    /// Its id, if it is a lasting approval.
    pub(super) always: Option<String>,
}

impl Said {
    fn approval(signer: PublicKey) -> Self {
        Self { state: State::Approved, signer, reason: None, always: None }
    }
}

/// `None` unless `answer` is a current answer to exactly this request.
pub(super) fn read_answer(request: &ApprovalRequest, answer: &str, now: i64) -> Option<Said> {
    let Some((first, second)) = answer.split_once(' ') else { return read_token(request, answer, now) };
    let said = read_token(request, first, now).filter(|said| said.state == State::Approved)?;
    read_token(request, second, now).filter(|also| *also == said && said.always.is_none())
}

fn read_token(request: &ApprovalRequest, token: &str, now: i64) -> Option<Said> {
    let consent = &request.consent;
    if let Ok(grant) = token.parse::<Grant>() {
        let is_for_this =
            terms::consented_hash(&grant) == Some(&consent.hash) && grant.principal() == consent.principal;
        return is_for_this.then(|| Said::approval(grant.principal()));
    }
    let statement = Statement::verify(token).ok().filter(|statement| statement.is_current(now))?;
    let said = Said::approval(statement.issuer());
    match statement.claim() {
        claim @ Claim::Approval(Approval { cost, .. }) => {
            (request.approval(cost.clone().filter(|_| request.takes_cost())).as_ref() == Ok(claim)).then_some(said)
        }
        claim @ Claim::Lasting(_) => {
            let is_offered =
                request.offered(claim) && statement.expires() - statement.issued_at() <= lasting::LONGEST_SECONDS;
            is_offered.then(|| Said { always: Some(statement.id().into()), ..said })
        }
        Claim::Other { typ, body } if typ == "refusal" => {
            let reason = body.get("reason").and_then(json::Value::as_str);
            let expected = request.refusal(reason).ok()?.to_parts().ok()?.1;
            let is_for_this = json::canonical(body) == json::canonical(&expected);
            is_for_this.then(|| Said { state: State::Refused, reason: reason.map(Into::into), ..said })
        }
        _ => None,
    }
}
