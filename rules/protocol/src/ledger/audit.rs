//! What the log says.

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Action, Money, PublicKey, Verdict};
use serde::{Deserialize, Serialize};

use super::{Judgement, facts, redact};
use crate::Fault;
use crate::proposal::cost_in_words;
use crate::store::{LogEntry, encode};

/// How much of a text that someone else chose is logged, in characters.
pub(super) const EXCERPT_CHARS: usize = 300;
/// How many of an action's resources, and of its contacts, are logged.
pub(super) const NAMES: usize = 10;

/// One thing that happened under a principal's authority.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AuditEntry {
    /// When.
    pub at: i64,
    /// What: a decision (`allowed`, `denied`, `approval_required`, `read`), the end of what was allowed (`done`, `released`,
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
    /// That nobody had said what it does, so that with no `cost` that is unknown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undescribed: bool,
    /// For an undo, the cost of the commit that it reverses, whose `hash` it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund: Option<Money>,
    /// The first of the things that it touches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    /// The first of those whom it contacts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contacts: Vec<String>,
    /// Its arguments, shortened and without credentials.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub arguments: Object,
    /// The person, or their device, whose approval allowed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<PublicKey>,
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
            undescribed: false,
            refund: None,
            resources: Vec::new(),
            contacts: Vec::new(),
            arguments: Object::new(),
            approved_by: None,
            reason: None,
            message: None,
            detail: Object::new(),
        }
    }

    /// The same with what the log keeps of an action.
    #[must_use]
    pub fn about(self, action: &Action) -> Self {
        Self {
            service: Some(action.service.clone()),
            verb: Some(action.verb.as_str().into()),
            capability: Some(action.capability.clone()),
            hash: action.hash.clone(),
            cost: action.cost.clone(),
            undescribed: action.undescribed,
            resources: first_names(action.resources.as_deref()),
            contacts: first_names(action.contacts.as_deref()),
            arguments: redact::arguments(action.args.iter().map(|(name, value)| (&**name, value))),
            detail: facts::detail(action),
            ..self
        }
    }

    /// Its cost in words, which are not yet safe to print.
    pub fn cost_in_words(&self) -> String {
        cost_in_words(self.cost.as_ref(), self.undescribed)
    }

    /// Its resources, contacts and arguments, less what its summary already says. They are not yet safe to print.
    pub fn particulars(&self) -> Vec<String> {
        let summary = self.summary.as_deref().unwrap_or_default();
        let noted = |name| self.detail.get(name).and_then(Value::as_object).map(redact::in_a_line).unwrap_or_default();
        let parts = [
            (
                "on",
                self.resources
                    .iter()
                    .filter(|name| !self.contacts.contains(name))
                    .cloned()
                    .collect::<Vec<_>>()
                    .join(", "),
            ),
            ("to", self.contacts.join(", ")),
            ("with", redact::in_a_line(&self.arguments)),
            ("via", noted("via")),
            ("labelled", noted("labels")),
        ];
        parts.iter().filter(|(_, text)| !summary.contains(text)).map(|(word, text)| format!("{word} {text}")).collect()
    }

    /// The hash of the earlier proposal whose approval allowed this one.
    pub fn request(&self) -> Option<&str> {
        self.detail.get("request")?.as_str()
    }

    /// The entry as a batch takes it.
    pub fn to_log(&self) -> Result<LogEntry, Fault> {
        let mut entry = self.clone();
        for text in
            [&mut entry.service, &mut entry.capability, &mut entry.summary, &mut entry.message].into_iter().flatten()
        {
            *text = redact::excerpt(text, EXCERPT_CHARS);
        }
        let agent = self.agent.map(|agent| agent.to_string());
        Ok(LogEntry { principal: self.principal.to_string(), agent, at: self.at, text: encode(&entry)? })
    }

    pub(crate) fn of(ledger: &str, judgement: &Judgement, summary: Option<&str>, at: i64) -> Option<Self> {
        let Judgement { report, action, grant, approver, lasting, .. } = judgement;
        let grant = grant.as_ref()?;
        let event = match report.decision {
            Verdict::Allow => "allowed",
            Verdict::Deny => "denied",
            Verdict::RequireApproval => "approval_required",
        };
        let mut entry = Self {
            agent: Some(grant.holder()),
            chain: Some(grant.chain_id().into()),
            ledger: Some(ledger.into()),
            summary: summary.map(|summary| redact::excerpt(summary, EXCERPT_CHARS)),
            approved_by: *approver,
            reason: Some(report.reason.as_str().into()),
            message: Some(report.message.clone()),
            ..Self::new(event, grant.principal(), at).about(action)
        };
        let approvals = format!("approval/{}/", action.service);
        let spent = report.charges.iter().find_map(|charge| charge.counter.strip_prefix(&approvals));
        for (name, value) in
            [("request", spent.filter(|&hash| Some(hash) != action.hash.as_deref())), ("lasting", lasting.as_deref())]
        {
            value.into_iter().for_each(|value| entry.detail.insert(name, value));
        }
        judgement.notes.iter().for_each(|(name, note)| entry.detail.insert(name, note.clone()));
        Some(entry)
    }

    /// What became of the action that this entry allowed.
    pub(crate) fn then(&self, event: &str, message: Option<&str>, at: i64) -> Self {
        Self { at, event: event.into(), reason: None, message: message.map(Into::into), ..self.clone() }
    }
}

fn first_names(names: Option<&[String]>) -> Vec<String> {
    let names = names.unwrap_or_default();
    let more = (names.len() > NAMES).then(|| format!("… {} more", names.len() - NAMES));
    let mut first: Vec<_> = names.iter().take(NAMES).map(|name| redact::excerpt(name, EXCERPT_CHARS)).collect();
    first.dedup();
    first.into_iter().chain(more).collect()
}
