//! Signing what the person says to a request.

use parley_protocol::{Fault, SecretKey, Store};
use parley_protocol_host::drive;
pub(crate) use parley_protocol_machines::inbox::Answer;
use parley_protocol_machines::{ApprovalRequest, Io, inbox};

use crate::exit::Outcome;

/// Signs the answer, and gives it to the inbox if the request has an `id` there.
pub(crate) async fn sign(
    store: &Store,
    key: &SecretKey,
    request: &ApprovalRequest,
    id: Option<&str>,
    answer: Answer,
) -> Outcome<String> {
    let work = |io: Io| async move {
        let token = answer.sign(&io, key, request)?;
        if let Some(id) = id {
            inbox::answer(&io, key.public_key(), id, &token, None).await?;
        }
        Ok::<_, Fault>(token)
    };
    Ok(drive(store, work).await?)
}
