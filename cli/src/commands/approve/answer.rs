//! What the person says to a request, and signing it.

use parley_protocol::{Claim, Fault, LastingApproval, Money, PublicKey, SecretKey, Store};
use parley_protocol_host::drive;
use parley_protocol_machines::{ApprovalRequest, Io, inbox};

use crate::exit::Outcome;

#[derive(Clone)]
pub(crate) enum Answer {
    /// At this cost, if the person says what an undescribed action costs.
    Approve(Option<Money>),
    /// It and its like, for so many seconds.
    Always { approval: Box<LastingApproval>, seconds: i64 },
    /// With a consent grant to this agent.
    Consent(PublicKey),
    /// With the reason, if the person gives one.
    Refuse(Option<String>),
}

/// Signs the answer, and gives it to the inbox if the request has an `id` there.
pub(crate) async fn sign(
    store: &Store,
    key: &SecretKey,
    request: &ApprovalRequest,
    id: Option<&str>,
    answer: Answer,
) -> Outcome<String> {
    let work = |io: Io| async move {
        let now = io.now();
        let until = request.good_until(now)?;
        let token = match answer {
            Answer::Approve(cost) => request.approve_at_cost(key, cost, now)?,
            Answer::Always { approval, seconds } => Claim::Lasting(approval).sign(key, now, now + seconds)?,
            Answer::Consent(holder) => {
                let consent = request.consent_grant(key, holder, now, &io.random_id("", 22))?;
                // The agent's own ledger takes no consent.
                if request.is_v1() { consent.to_string() } else { format!("{consent} {}", request.approve(key, now)?) }
            }
            Answer::Refuse(reason) => request.refusal(reason.as_deref())?.sign(key, now, until)?,
        };
        if let Some(id) = id {
            inbox::answer(&io, key.public_key(), id, &token, None).await?;
        }
        Ok::<_, Fault>(token)
    };
    Ok(drive(store, work).await?)
}
