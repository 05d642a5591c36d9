//! Asking the person, and the person's answer. What is signed is always worked out from the proposal that is shown.

mod always;
mod answer;
pub mod inbox;
pub mod lasting;
mod words;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parley_protocol_core::json::{self, Value};
use parley_protocol_core::lens::printable;
use parley_protocol_core::{
    Approval, ApprovalNeeded, Caveat, Claim, Error, Grant, LastingApproval, Money, PublicKey, Reason, SecretKey, Verb,
};
use serde::{Deserialize, Serialize};

pub use words::lasting_in_words;
use words::limit_in_words;

use crate::limits::MAX_FRAME_BYTES;
use crate::{Consent, Proposal};

const CODE_PREFIX: &str = "pc1.";
/// How long a request waits, and how long its approval then lasts, in seconds.
pub(crate) const WAITING_SECONDS: i64 = 86_400;
pub(crate) const MAX_REASON_CHARS: usize = 300;

impl Consent {
    /// The request for what a decision needs approved.
    #[doc(hidden)]
    pub fn new(needed: ApprovalNeeded, proposal: &Proposal, call: Option<String>) -> Self {
        Self {
            call,
            proposal: proposal.id().into(),
            hash: needed.hash,
            service: needed.service,
            capability: needed.capability,
            principal: needed.principal,
            summary: proposal.summary().into(),
            expires: proposal.expires(),
            holder: Some(needed.holder),
            chain: Some(needed.chain),
            waives: Some(needed.waives),
        }
    }
}

/// A request for approval whose every claim has been checked against its proposal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct ApprovalRequest {
    #[serde(flatten)]
    consent: Consent,
    detail: Proposal,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lasting: Vec<LastingApproval>,
}

impl ApprovalRequest {
    /// Pairs a request with its proposal, or says where they differ.
    pub fn new(consent: Consent, proposal: Proposal) -> Result<Self, Error> {
        let agrees = [
            ("proposal", consent.proposal == proposal.id()),
            ("hash", consent.hash == proposal.hash()),
            ("capability", consent.capability == proposal.capability()),
            ("call", consent.call.as_ref().is_none_or(|call| proposal.could_be_for(call))),
            ("expires", consent.call.is_some() || consent.expires <= proposal.expires()),
        ];
        if let Some((field, _)) = agrees.iter().find(|(_, agrees)| !agrees) {
            return Err(Error::new("does not match the proposal").at(field));
        }
        // In a consent grant it would be a pattern.
        if consent.capability.ends_with('*') {
            return Err(Error::new("must not end in *").at("capability"));
        }
        Ok(Self {
            consent: Consent { summary: proposal.summary().into(), ..consent },
            detail: proposal,
            lasting: Vec::new(),
        })
    }

    /// Reads a `pc1.` code.
    pub fn from_code(code: &str) -> Result<Self, Error> {
        let encoded = code.strip_prefix(CODE_PREFIX).filter(|encoded| encoded.len() <= 4 * MAX_FRAME_BYTES);
        let text = encoded.and_then(|encoded| String::from_utf8(URL_SAFE_NO_PAD.decode(encoded).ok()?).ok());
        json::parse(&text.ok_or_else(|| Error::new("not a whole pc1. code"))?)?.try_into()
    }

    /// The `pc1.` code, which carries it to a person who has no link to the inbox.
    pub fn to_code(&self) -> Result<String, Error> {
        Ok(format!("{CODE_PREFIX}{}", URL_SAFE_NO_PAD.encode(json::canonical(&json::to_value(self)?)?)))
    }

    /// Who asks whom for what.
    pub fn consent(&self) -> &Consent {
        &self.consent
    }

    /// What would be done.
    pub fn proposal(&self) -> &Proposal {
        &self.detail
    }

    /// What like requests have in common: their agent, service and capability, and why they ask.
    pub fn likeness(&self) -> String {
        let Consent { holder, service, capability, waives, .. } = &self.consent;
        let agent = holder.map(|agent| agent.to_string());
        let parts: [Value; 4] = [
            agent.into(),
            (&**service).into(),
            (&**capability).into(),
            waives.iter().flatten().map(|it| &**it).collect(),
        ];
        crate::digest(&Value::from(Vec::from(parts)).to_compact())
    }

    /// Whether its service knows only Parley v1, and so takes only a [consent grant](Self::consent_grant).
    pub fn is_v1(&self) -> bool {
        self.consent.chain.is_none() || self.consent.waives.is_none()
    }

    /// All that the person must see before signing, in lines that are safe to print.
    pub fn display(&self) -> String {
        let Consent { service, capability, holder, .. } = &self.consent;
        let mut lines = vec![format!("service: {service}"), format!("capability: {capability}")];
        lines.extend(holder.map(|holder| format!("agent: {holder}")));
        let lifted = self.lifted_limits();
        lines.extend((!lifted.is_empty()).then(|| format!("asks because of: {}", lifted.join(", "))));
        let display = lines.iter().map(|line| printable(line) + "\n").collect::<String>() + &self.detail.display();
        let outlasts = "\n  If it has expired, the answer counts for the next proposal that is the same.";
        display + if self.consent.call.is_some() { outlasts } else { "" }
    }

    /// The limits that an approval would lift, in words that are not yet safe to print.
    pub fn lifted_limits(&self) -> Vec<String> {
        self.consent.waives.iter().flatten().map(|waived| limit_in_words(waived)).collect()
    }

    /// Whether whoever approves can say what it costs.
    pub fn takes_cost(&self) -> bool {
        self.detail.is_undescribed() && self.detail.cost().is_none() && !self.is_v1()
    }

    /// Whether they must, because a money limit applies that no approval lifts.
    pub fn needs_cost(&self) -> bool {
        self.consent.waives.as_ref().is_some_and(|waives| waives.contains(Reason::CostUnknown.as_str()))
    }

    /// The statement in which `key`, the principal's or an approver's, approves exactly this.
    pub fn approve(&self, key: &SecretKey, now: i64) -> Result<String, Error> {
        self.approve_at_cost(key, None, now)
    }

    /// The same with what the person says that an undescribed action costs.
    pub fn approve_at_cost(&self, key: &SecretKey, cost: Option<Money>, now: i64) -> Result<String, Error> {
        self.approval(cost)?.sign(key, now, self.good_until(now)?)
    }

    /// The claim that approves exactly this. `cost` is what the person says that an undescribed action costs.
    pub fn approval(&self, cost: Option<Money>) -> Result<Claim, Error> {
        let Consent { chain: Some(chain), waives: Some(waives), service, hash, call, .. } = self.consent.clone() else {
            return Err(Error::new("this service knows only Parley v1, so it needs a consent grant"));
        };
        let cost = match cost {
            Some(_) if !self.takes_cost() => return Err(Error::new("this request already says what it costs")),
            None if self.needs_cost() => {
                return Err(Error::new(
                    "a money limit that no approval lifts applies, so say what this costs, even if 0",
                ));
            }
            cost => cost.or(self.detail.cost().filter(|_| self.detail.is_undescribed()).cloned()),
        };
        Ok(Claim::Approval(Approval { chain, service, hash, waives, cost, call }))
    }

    /// Parley v1's approval: a grant to `holder` for this one commit. It stands alone, so no budget counts that commit.
    pub fn consent_grant(
        &self,
        principal: &SecretKey,
        holder: PublicKey,
        now: i64,
        nonce: &str,
    ) -> Result<Grant, Error> {
        let Consent { service, capability, hash, .. } = &self.consent;
        let scope = [
            Caveat::services([service]),
            Caveat::verbs([Verb::Commit]),
            Caveat::capabilities([capability]),
            Caveat::only(hash),
        ];
        Grant::issue(principal, holder, scope.into_iter().chain([Caveat::expires(self.good_until(now)?)]), now, nonce)
    }

    /// The statement in which `key` refuses this.
    pub fn refuse(&self, key: &SecretKey, now: i64) -> Result<String, Error> {
        self.refusal(None)?.sign(key, now, self.good_until(now)?)
    }

    /// The claim that refuses this. The agent is told the `reason`.
    pub fn refusal(&self, reason: Option<&str>) -> Result<Claim, Error> {
        let mut body = self.subject();
        match reason.map(str::trim).filter(|reason| !reason.is_empty()) {
            Some(long) if long.chars().count() > MAX_REASON_CHARS => {
                return Err(Error::new(format_args!("has more than {MAX_REASON_CHARS} characters")).at("reason"));
            }
            Some(reason) => body.insert("reason", reason),
            None => {}
        }
        Ok(Claim::Other { typ: "refusal".into(), body: body.into() })
    }

    /// The body of a `request` or a `refusal`. The hash stands for the proposal, which may be longer than a statement.
    fn subject(&self) -> json::Object {
        let Consent { principal, chain, service, hash, waives, .. } = self.consent.clone();
        let waives = waives.map(|waives| waives.into_iter().collect::<Value>());
        let body = json::Object::new().with("aud", principal.to_string()).with("chain", chain).with("service", service);
        body.with("hash", hash).with("waives", waives)
    }

    /// When an answer that is signed at `now` expires.
    pub fn good_until(&self, now: i64) -> Result<i64, Error> {
        if now >= self.consent.expires {
            return Err(Error::new("this request has expired; the agent must ask again"));
        }
        // Without a call, an answer is for this proposal alone.
        Ok((now + WAITING_SECONDS).min(if self.consent.call.is_some() { i64::MAX } else { self.consent.expires }))
    }
}

impl TryFrom<Value> for ApprovalRequest {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self, Error> {
        let detail = value.get("detail").cloned().unwrap_or_default();
        let request =
            Self::new(json::from_value(&value)?, Proposal::try_from(detail).map_err(|error| error.at("detail"))?)?;
        let offers = value.get("lasting").map(json::from_value).transpose().map_err(|error| error.at("lasting"))?;
        Ok(request.offering(offers.unwrap_or_default()))
    }
}
