//! What comes out of a decision.

use parley_protocol_core::json::Value;
use serde::{Deserialize, Deserializer};

/// The engine's answer to a request.
#[derive(Deserialize, uniffi::Record)]
pub struct Decision {
    /// What you must do.
    #[serde(rename = "decision")]
    pub verdict: Verdict,
    /// Why, as a fixed word such as `granted` or `per`. Later versions may add words.
    pub reason: String,
    /// The Parley error code, unless the action is allowed.
    pub code: Option<String>,
    /// Why, for a person.
    pub message: String,
    /// The grant that gave the answer, unless there was none or the proof failed.
    pub grant: Option<AnsweringGrant>,
    /// The caveats in the way, each as JSON text.
    #[serde(deserialize_with = "as_texts")]
    pub need: Vec<String>,
    /// The budgets that applied to a commit.
    pub limits: Vec<LimitUsage>,
    /// What you must reserve before you act.
    pub charges: Vec<Charge>,
    /// What the person would have to approve, if approval is required.
    pub approval: Option<ApprovalNeeded>,
}

fn as_texts<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Ok(Vec::<Value>::deserialize(input)?.iter().map(Value::to_compact).collect())
}

/// What the host must do.
#[derive(Deserialize, uniffi::Enum)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    /// Do not act.
    Deny,
    /// Reserve the charges, then act.
    Allow,
    /// Do not act until the person approves.
    RequireApproval,
}

/// The grant that gave the answer. Only `index` is known of one that was not verified.
#[derive(Deserialize, uniffi::Record)]
pub struct AnsweringGrant {
    /// Its place in the request's `grants`.
    pub index: i32,
    /// The id of its first block.
    pub id: Option<String>,
    /// The person who issued it.
    pub principal: Option<String>,
    /// The agent that used it.
    pub holder: Option<String>,
    /// The ids of the permissions that governed the action.
    #[serde(default)]
    pub permissions: Vec<String>,
}

/// How much of a budget was used before the action.
#[derive(Deserialize, uniffi::Record)]
pub struct LimitUsage {
    /// The counter's name.
    pub counter: String,
    /// `uses`, or a currency.
    pub unit: String,
    /// The counter's value in the request.
    pub used: i64,
    /// The lowest maximum that the grant gives it.
    pub max: i64,
}

/// An amount to add to a counter before the action runs.
#[derive(Deserialize, uniffi::Record)]
pub struct Charge {
    /// The counter's name, as in a request's `usage`.
    pub counter: String,
    /// What to add: minor units, or uses.
    pub amount: i64,
    /// Your store must refuse if the counter would pass this.
    pub max: Option<i64>,
    /// When your store may forget the counter.
    pub until: Option<i64>,
}

/// What the person is asked to approve.
#[derive(Deserialize, uniffi::Record)]
pub struct ApprovalNeeded {
    /// Who can approve.
    pub principal: String,
    /// The agent that asks.
    pub holder: String,
    /// The id of the grant's last block.
    pub chain: String,
    /// The service that would act.
    pub service: String,
    /// The capability.
    pub capability: String,
    /// The proposal's hash.
    pub hash: String,
    /// The limits to lift.
    pub waives: Vec<String>,
}
