//! Asking the person, and the person's answer. What is signed is always worked out from the proposal that is shown.

pub mod inbox;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parley_protocol_core::json::{self, Value};
use parley_protocol_core::lens::printable;
use parley_protocol_core::{
    Approval, ApprovalNeeded, Caveat, Claim, Error, Grant, Money, PublicKey, Reason, SecretKey, Verb, terms,
};
use serde::{Deserialize, Serialize};

use crate::limits::MAX_FRAME_BYTES;
use crate::{Consent, Proposal};

const CODE_PREFIX: &str = "pc1.";
/// However long a service lets its proposal live, a signature for it lasts no longer than this, in seconds.
const LONGEST_APPROVAL: i64 = 86_400;

impl Consent {
    /// The request for what a decision needs approved.
    #[doc(hidden)]
    pub fn new(needed: ApprovalNeeded, proposal: &Proposal) -> Self {
        Self {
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
}

impl ApprovalRequest {
    /// Pairs a request with its proposal, or says where they differ.
    pub fn new(consent: Consent, proposal: Proposal) -> Result<Self, Error> {
        let agrees = [
            ("proposal", consent.proposal == proposal.id()),
            ("hash", consent.hash == proposal.hash()),
            ("capability", consent.capability == proposal.capability()),
            ("expires", consent.expires <= proposal.expires()),
        ];
        if let Some((field, _)) = agrees.iter().find(|(_, agrees)| !agrees) {
            return Err(Error::new("does not match the proposal").at(field));
        }
        // In a consent grant it would be a pattern.
        if consent.capability.ends_with('*') {
            return Err(Error::new("must not end in *").at("capability"));
        }
        Ok(Self { consent: Consent { summary: proposal.summary().into(), ..consent }, detail: proposal })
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
        lines.iter().map(|line| printable(line) + "\n").collect::<String>() + &self.detail.display()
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
        let Consent { chain: Some(chain), waives: Some(waives), service, hash, .. } = self.consent.clone() else {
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
        Ok(Claim::Approval(Approval { chain, service, hash, waives, cost }))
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
        self.refusal().sign(key, now, self.good_until(now)?)
    }

    /// The claim that refuses this.
    pub fn refusal(&self) -> Claim {
        Claim::Other { typ: "refusal".into(), body: self.subject() }
    }

    /// The body of a `request` or a `refusal`. The hash stands for the proposal, which may be longer than a statement.
    fn subject(&self) -> Value {
        let Consent { principal, chain, service, hash, waives, .. } = self.consent.clone();
        let waives = waives.map(|waives| waives.into_iter().collect::<Value>());
        let body = json::Object::new().with("aud", principal.to_string()).with("chain", chain).with("service", service);
        body.with("hash", hash).with("waives", waives).into()
    }

    /// When an answer that is signed at `now` expires.
    pub fn good_until(&self, now: i64) -> Result<i64, Error> {
        if now >= self.consent.expires {
            return Err(Error::new("this proposal has expired; the agent must ask again"));
        }
        Ok(self.consent.expires.min(now + LONGEST_APPROVAL))
    }
}

impl TryFrom<Value> for ApprovalRequest {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self, Error> {
        let detail = value.get("detail").cloned().unwrap_or_default();
        Self::new(json::from_value(&value)?, Proposal::try_from(detail).map_err(|error| error.at("detail"))?)
    }
}

fn limit_in_words(waived: &str) -> String {
    match waived.split_once(':').unwrap_or((waived, "")) {
        ("per", _) => "the limit for one action".into(),
        ("spend", _) => "the grant's total".into(),
        ("meter", counter) => {
            format!("the budget \"{}\"", terms::meter_title(counter.split('/').nth(1).unwrap_or(counter)))
        }
        ("approval", _) => "a rule that always asks".into(),
        ("restricted", _) => "this agent's restriction".into(),
        ("undescribed", _) => "an action that nobody has described".into(),
        ("cost_unknown", _) => "a money limit that needs to know the cost".into(),
        ("in_doubt", _) => "the same action, started before, which may have happened".into(),
        ("contents", _) => "a folder that may hold something excepted".into(),
        ("missing_fact", _) => "a fact that the proposal does not give".into(),
        ("res", _) => "the limit on what it may touch".into(),
        ("args", _) => "the limit on its arguments".into(),
        ("contact", _) => "the limit on whom it may contact".into(),
        ("geo", _) => "the limit on countries".into(),
        ("exp" | "nbf", _) => "the grant's dates".into(),
        _ => format!("the limit on {waived}"),
    }
}
