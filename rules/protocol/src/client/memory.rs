//! What a client remembers between requests, so that its user handles no hashes.

use std::collections::BTreeMap;

use parley_protocol_core::json::Value;
use serde::{Deserialize, Serialize};

use super::{Client, ClientRequest, Peer, Reply};
use crate::store::{Keep, Read, Write, decode, encode, key};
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
    /// The proposal's hash, if it was a `COMMIT`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) committed: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Seen {
    pub(super) proposal: Proposal,
    #[serde(default)]
    pub(super) params: Value,
}

impl Client {
    pub(super) fn memory_key(&self, kind: &str, service: &str, id: &str) -> String {
        key(&[kind, &self.agent.as_ref().map(|agent| agent.public_key().to_string()).unwrap_or_default(), service, id])
    }

    /// Whether the proposal, receipt or handle that a request names came from the service with this id.
    pub async fn had_from(&self, io: &Io, service: &str, asked: &ClientRequest) -> Result<bool, Fault> {
        let row = match asked {
            ClientRequest::Commit { proposal, .. } => self.memory_key("seen", service, proposal),
            ClientRequest::Undo { receipt } => self.memory_key("receipt", service, receipt),
            ClientRequest::Expand { handle } => self.memory_key("cut", service, handle),
            _ => return Ok(false),
        };
        Ok(io.get([&row]).await? != [None])
    }

    /// The capability whose reply a handle continues. It is empty for a `BRIEF`.
    pub async fn capability_of(&self, io: &Io, service: &str, handle: &str) -> Result<String, Fault> {
        Ok(io.load::<Origin>(&self.memory_key("cut", service, handle)).await?.unwrap_or_default().capability)
    }

    /// Remembers the proposals and handles in a reply. A proposal that is not what its hash says is an error.
    pub(super) async fn remember(&self, io: &Io, peer: &Peer, origin: &Origin, reply: &Reply) -> Result<(), Fault> {
        let mut writes = BTreeMap::new();
        let mut note = |key: String, value, seconds| {
            writes.insert(key.clone(), Write::put(key, value, Keep::Until(io.now() + seconds)))
        };
        for handle in reply.handles() {
            note(self.memory_key("cut", &peer.id, handle), encode(origin)?, HANDLE_SECONDS);
        }
        if let Some(params) = &origin.intended {
            let proposals = proposals_in(reply, &origin.capability)?;
            self.check_ids(io, peer, &proposals).await?;
            for proposal in proposals {
                let row = self.memory_key("seen", &peer.id, proposal.id());
                note(row, encode(&Seen { proposal, params: params.clone() })?, PROPOSAL_SECONDS);
            }
        }
        if !writes.is_empty() {
            io.apply(writes.into_values()).await?;
        }
        Ok(())
    }

    /// An agent commits by id, so while a proposal is open its id must not come to mean another.
    async fn check_ids(&self, io: &Io, peer: &Peer, proposals: &[Proposal]) -> Result<(), Fault> {
        if proposals.is_empty() {
            return Ok(());
        }
        let keys = proposals.iter().map(|proposal| self.memory_key("seen", &peer.id, proposal.id()));
        let rows = io.read(Read::Keys(keys.collect())).await?;
        let earlier = rows.iter().map(|row| decode(&row.value)).collect::<Result<Vec<Seen>, _>>()?;
        let open = earlier.iter().map(|seen| &seen.proposal).filter(|proposal| io.now() < proposal.expires());
        let mut hashes = BTreeMap::new();
        for proposal in open.chain(proposals) {
            if *hashes.entry(proposal.id()).or_insert(proposal.hash()) != proposal.hash() {
                return Err(ErrorCode::Conflict
                    .because(format_args!("the service gave the id {:.40} to two proposals", proposal.id())));
            }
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
