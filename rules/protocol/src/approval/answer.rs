//! Reading the person's answer to a request.

use parley_protocol_core::{Approval, Claim, Grant, PublicKey, Statement, json, terms};
use serde::{Deserialize, Serialize};

use super::{ApprovalRequest, lasting};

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
