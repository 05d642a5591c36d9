//! A decision written out in full, as it crosses to other languages.

use alloc::{collections::BTreeSet, string::String, vec::Vec};
use core::fmt;

use serde::{Deserialize, Serialize, Serializer};

use super::{Charge, Code, Decision, LimitUsage, Reason, Verdict, ledger, message};
use crate::authorize::{Answer, Judged, Trace};
use crate::caveat::Compiled;
use crate::json::Value;
use crate::{Approval, PublicKey};

/// All of a [`Decision`], owned. Its JSON is the answer of the `authorize` op.
#[must_use = "a decision allows nothing until its verdict is read"]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// What the host must do.
    pub decision: Verdict,
    /// Why.
    pub reason: Reason,
    /// The Parley error code, unless the verdict is ALLOW.
    pub code: Option<Code>,
    /// Why, for a person.
    pub message: String,
    /// The grant that gave the answer, unless there was none or the proof failed.
    pub grant: Option<AnsweringGrant>,
    /// The caveats in the way: the hard ones of a denial, or the soft ones that an approval would lift.
    pub need: Vec<Value>,
    /// The budgets that applied to a `COMMIT`, sorted by counter.
    pub limits: Vec<LimitUsage>,
    /// What the host must reserve before it acts.
    pub charges: Vec<Charge>,
    /// What the person would have to approve, on REQUIRE_APPROVAL.
    pub approval: Option<ApprovalNeeded>,
}

/// The grant that gave the answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AnsweringGrant {
    /// Its place in the request's `grants`.
    pub index: usize,
    /// What it says, if it was verified. In JSON these fields stand beside `index`.
    pub verified: Option<VerifiedGrant>,
}

/// What is known of a grant once it is verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VerifiedGrant {
    /// The id of its first block.
    pub id: String,
    /// The person who issued it.
    pub principal: PublicKey,
    /// The agent that used it.
    pub holder: PublicKey,
    /// The ids of the permissions that governed the action.
    pub permissions: Vec<String>,
}

/// What the person is asked to approve.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ApprovalNeeded {
    /// Who can approve.
    pub principal: PublicKey,
    /// The agent that asks.
    pub holder: PublicKey,
    /// The id of the grant's last block.
    pub chain: String,
    /// The service that would act.
    pub service: String,
    /// The capability.
    pub capability: String,
    /// The proposal's hash.
    pub hash: String,
    /// The soft failures to lift.
    pub waives: BTreeSet<String>,
}

impl From<ApprovalNeeded> for Approval {
    fn from(ApprovalNeeded { chain, service, hash, waives, .. }: ApprovalNeeded) -> Self {
        Self { chain, service, hash, waives, cost: None, call: None }
    }
}

impl Decision<'_> {
    /// Everything about this decision.
    pub fn report(&self) -> Report {
        let trace = self.trace();
        let is_waiting = self.verdict == Verdict::RequireApproval;
        Report {
            decision: self.verdict,
            reason: self.reason,
            code: self.code(),
            message: message::explain(self, &trace),
            grant: self.answering_grant(&trace),
            need: if self.is_allowed() { Vec::new() } else { failed_caveats(&trace, is_waiting) },
            limits: self.judged().map(|judged| ledger::limits(judged, self.request)).unwrap_or_default(),
            charges: self.charges(),
            approval: self.judged().filter(|_| is_waiting).map(|judged| self.approval_needed(judged)),
        }
    }

    fn answering_grant(&self, trace: &Trace<'_>) -> Option<AnsweringGrant> {
        match &self.answer {
            Answer::Refused { index, .. } => index.map(|index| AnsweringGrant { index, verified: None }),
            Answer::Judged(Judged { index, chain, .. }) => Some(AnsweringGrant {
                index: *index,
                verified: Some(VerifiedGrant {
                    id: chain.id().into(),
                    principal: chain.principal(),
                    holder: chain.last().holder,
                    permissions: trace.permissions.iter().map(|&id| id.into()).collect(),
                }),
            }),
        }
    }

    fn approval_needed(&self, Judged { chain, findings, .. }: &Judged) -> ApprovalNeeded {
        let action = &self.request.action;
        // Collecting would bring a sort of its own.
        let mut waives = BTreeSet::new();
        waives.extend(findings.waives(chain, self.request).map(|waived| String::from(&*waived)));
        ApprovalNeeded {
            principal: chain.principal(),
            holder: chain.last().holder,
            chain: chain.last().id().into(),
            service: action.service.clone(),
            capability: action.capability.clone(),
            hash: action.commit_hash().into(),
            waives,
        }
    }
}

fn failed_caveats(trace: &Trace<'_>, soft_ones: bool) -> Vec<Value> {
    // A `permit` can fail once for each class.
    let mut seen = BTreeSet::new();
    (trace.failures.iter().filter(|failure| failure.is_soft == soft_ones))
        .filter_map(|failure| failure.caveat)
        .filter(|&caveat| seen.insert(core::ptr::from_ref(caveat)))
        .map(Compiled::source)
        .collect()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}): {}", self.decision, self.reason, self.message)
    }
}

#[derive(Serialize, Deserialize)]
struct Flattened {
    index: usize,
    #[serde(flatten)]
    verified: Option<VerifiedGrant>,
}

impl Serialize for AnsweringGrant {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { index, verified } = self.clone();
        if out.is_human_readable() {
            Flattened { index, verified }.serialize(out)
        } else {
            (index, verified).serialize(out)
        }
    }
}

impl<'de> Deserialize<'de> for AnsweringGrant {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if input.is_human_readable() {
            Flattened::deserialize(input).map(|Flattened { index, verified }| Self { index, verified })
        } else {
            Deserialize::deserialize(input).map(|(index, verified)| Self { index, verified })
        }
    }
}
