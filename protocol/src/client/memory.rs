//! What a client remembers between requests, so that its user handles no hashes.

use parley_protocol_core::json::Value;
use serde::{Deserialize, Serialize};

use super::{Client, Peer, Reply};
use crate::store::{Keep, Write, encode, key};
use crate::{ErrorCode, Fault, Io, Proposal};

/// How long a proposal is remembered, in seconds. Its commit can be retried for as long.
const PROPOSAL_SECONDS: i64 = 30 * 86_400;
const HANDLE_SECONDS: i64 = 86_400;

/// The request that a handle goes back to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Origin {
    pub(super) capability: String,
    /// The parameters, if it was an `INTENT`, whose cuts may hold proposals.
    pub(super) intended: Option<Value>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Seen {
    pub(super) proposal: Proposal,
    #[serde(default)]
    pub(super) params: Value,
}

impl Client {
    pub(super) fn memory_key(&self, kind: &str, peer: &Peer, id: &str) -> String {
        key(&[kind, &self.agent.as_ref().map(|agent| agent.public_key().to_string()).unwrap_or_default(), &peer.id, id])
    }

    /// Remembers the proposals and handles in a reply. A proposal that is not what its hash says is an error.
    pub(super) async fn remember(&self, io: &Io, peer: &Peer, origin: &Origin, reply: &Reply) -> Result<(), Fault> {
        let mut writes = std::collections::BTreeMap::new();
        let mut note = |key: String, value, seconds| {
            writes.insert(key.clone(), Write::put(key, value, Keep::Until(io.now() + seconds)))
        };
        for handle in reply.handles() {
            note(self.memory_key("cut", peer, handle), encode(origin)?, HANDLE_SECONDS);
        }
        if let Some(params) = &origin.intended {
            for proposal in proposals_in(reply, &origin.capability)? {
                let row = self.memory_key("seen", peer, proposal.id());
                note(row, encode(&Seen { proposal, params: params.clone() })?, PROPOSAL_SECONDS);
            }
        }
        if !writes.is_empty() {
            io.apply(writes.into_values()).await?;
        }
        Ok(())
    }
}

fn proposals_in(reply: &Reply, capability: &str) -> Result<Vec<Proposal>, Fault> {
    let read = |value: &Value| match Proposal::try_from(value.clone()) {
        Ok(proposal) if proposal.capability() == capability => Ok(proposal),
        Ok(_) => Err(ErrorCode::Conflict.because("the service sent a proposal for another capability")),
        Err(error) => {
            Err(ErrorCode::Conflict.because(format_args!("the service sent a proposal that is not valid: {error}")))
        }
    };
    match (reply.frame.get("proposals").and_then(Value::as_array), reply.data().get("items").and_then(Value::as_array))
    {
        (Some(proposals), _) => proposals.iter().map(read).collect(),
        // What was cut from a list of proposals may be more of them, or just their data.
        (None, items) => Ok(items.unwrap_or_default().iter().filter_map(|item| read(item).ok()).collect()),
    }
}
