//! What the log says.

use parley_protocol_core::json::Object;
use parley_protocol_core::{Money, PublicKey, Verdict};
use serde::{Deserialize, Serialize};

use super::Judgement;
use crate::Fault;
use crate::store::{LogEntry, encode};

/// How much of a text that someone else chose is logged, in characters.
const EXCERPT_CHARS: usize = 300;

/// One thing that happened under a principal's authority.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AuditEntry {
    /// When.
    pub at: i64,
    /// What: a decision (`allowed`, `denied`, `approval_required`), the end of what was allowed (`done`, `released`,
    /// `in_doubt`), the person's answer (`approved`, `refused`), or a control.
    pub event: String,
    /// Under whose authority.
    pub principal: PublicKey,
    /// The agent concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<PublicKey>,
    /// The id of its grant's last block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<String>,
    /// The ledger that judged. A bridge and a service on one store each log the same commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ledger: Option<String>,
    /// The service.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<String>,
    /// The verb.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verb: Option<String>,
    /// The capability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability: Option<String>,
    /// The proposal's hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    /// The start of its summary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// Its cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Money>,
    /// The decision's reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Why, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Whatever else this kind of event has to say.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub detail: Object,
}

impl AuditEntry {
    /// An entry with nothing more to say yet.
    pub fn new(event: &str, principal: PublicKey, at: i64) -> Self {
        Self {
            at,
            event: event.into(),
            principal,
            agent: None,
            chain: None,
            ledger: None,
            service: None,
            verb: None,
            capability: None,
            hash: None,
            summary: None,
            cost: None,
            reason: None,
            message: None,
            detail: Object::new(),
        }
    }

    /// The entry as a batch takes it.
    pub fn to_log(&self) -> Result<LogEntry, Fault> {
        let mut entry = self.clone();
        for text in
            [&mut entry.service, &mut entry.capability, &mut entry.summary, &mut entry.message].into_iter().flatten()
        {
            if let Some((end, _)) = text.char_indices().nth(EXCERPT_CHARS) {
                text.replace_range(end.., "…");
            }
        }
        let agent = self.agent.map(|agent| agent.to_string());
        Ok(LogEntry { principal: self.principal.to_string(), agent, at: self.at, text: encode(&entry)? })
    }

    pub(super) fn of(ledger: &str, judgement: &Judgement, summary: Option<&str>, at: i64) -> Option<Self> {
        let Judgement { report, action, grant, .. } = judgement;
        let grant = grant.as_ref()?;
        let event = match report.decision {
            Verdict::Allow => "allowed",
            Verdict::Deny => "denied",
            Verdict::RequireApproval => "approval_required",
        };
        Some(Self {
            agent: Some(grant.holder()),
            chain: Some(grant.chain_id().into()),
            ledger: Some(ledger.into()),
            service: Some(action.service.clone()),
            verb: Some(action.verb.as_str().into()),
            capability: Some(action.capability.clone()),
            hash: action.hash.clone(),
            summary: summary.map(Into::into),
            cost: action.cost.clone(),
            reason: Some(report.reason.as_str().into()),
            message: Some(report.message.clone()),
            ..Self::new(event, grant.principal(), at)
        })
    }

    /// What became of the action that this entry allowed.
    pub(super) fn then(&self, event: &str, message: Option<&str>, at: i64) -> Self {
        Self { at, event: event.into(), reason: None, message: message.map(Into::into), ..self.clone() }
    }
}
