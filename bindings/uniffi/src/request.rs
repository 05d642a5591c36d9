//! What goes into a decision.

use std::collections::HashMap;

use parley_protocol_core::json;
use serde::{Serialize, Serializer, ser::Error as _};

/// Everything that a decision depends on. The engine reads no clock and no store.
#[derive(Serialize, uniffi::Record)]
pub struct Request {
    /// The time, in unix seconds.
    pub now: i64,
    /// The keys of the principals whose grants count.
    pub trust: Vec<String>,
    /// The agent's tokens. One that allows the action is enough.
    pub grants: Vec<String>,
    /// What the agent wants to do.
    pub action: Action,
    /// The agent's proof. Give exactly one of this and `holder`.
    #[uniffi(default = None)]
    pub proof: Option<Proof>,
    /// The agent's key, if you have authenticated the agent yourself.
    #[uniffi(default = None)]
    pub holder: Option<String>,
    /// The counters' values. A commit needs this, even if it is empty.
    #[uniffi(default = None)]
    pub usage: Option<HashMap<String, i64>>,
    /// Records from your own store.
    #[uniffi(default = [])]
    pub standing: Vec<Standing>,
    /// Signed statements that the agent attached, such as approvals.
    #[uniffi(default = [])]
    pub statements: Vec<String>,
}

/// The facts of one action. A caveat on a fact that is absent fails.
#[derive(Serialize, uniffi::Record)]
pub struct Action {
    /// The id of the service that would act.
    pub service: String,
    /// The kind of request.
    pub verb: Verb,
    /// The capability's name.
    pub capability: String,
    /// The proposal's hash. A commit needs it.
    #[uniffi(default = None)]
    pub hash: Option<String>,
    /// The proposal's risk. A commit needs it.
    #[uniffi(default = None)]
    pub risk: Option<Risk>,
    /// The price.
    #[uniffi(default = None)]
    pub cost: Option<Money>,
    /// What the proof covers on other verbs than commit, if not the capability.
    #[uniffi(default = None)]
    pub target: Option<String>,
    /// A commit's classes.
    #[uniffi(default = [])]
    pub classes: Vec<ActionClass>,
    /// The things that it touches.
    #[uniffi(default = None)]
    pub resources: Option<Vec<String>>,
    /// Whom it contacts, one address each.
    #[uniffi(default = None)]
    pub contacts: Option<Vec<String>>,
    /// The category of a purchase.
    #[uniffi(default = None)]
    pub category: Option<String>,
    /// The country in which it takes place.
    #[uniffi(default = None)]
    pub country: Option<String>,
    /// The request's parameters, as the text of a JSON object.
    #[uniffi(default = "{}")]
    #[serde(serialize_with = "parsed")]
    pub args: String,
}

fn parsed<S: Serializer>(text: &str, out: S) -> Result<S::Ok, S::Error> {
    json::parse(text).map_err(S::Error::custom)?.serialize(out)
}

/// What kind of request is made.
#[derive(Serialize, uniffi::Enum)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verb {
    /// Reads.
    Ask,
    /// Plans, and changes nothing.
    Intent,
    /// Carries out a proposal.
    Commit,
    /// Reverses a commit.
    Undo,
    /// Reads more of a reply that was cut.
    Expand,
}

/// How much harm a commit could do.
#[derive(Serialize, uniffi::Enum)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Low,
    Medium,
    High,
}

/// What sort of thing a commit does.
#[derive(Serialize, uniffi::Enum)]
#[serde(rename_all = "lowercase")]
pub enum ActionClass {
    /// Creates or changes something.
    Write,
    /// Contacts someone.
    Send,
    /// Removes something.
    Delete,
    /// Spends money.
    Purchase,
}

/// An amount of money.
#[derive(Serialize, uniffi::Record)]
pub struct Money {
    /// Minor units: cents of a dollar, whole yen.
    pub amount: i64,
    /// The currency's code.
    pub currency: String,
}

/// An agent's signature on one request, at one service, at one time.
#[derive(Serialize, uniffi::Record)]
pub struct Proof {
    /// The agent's public key.
    pub key: String,
    /// When it was signed, in unix seconds.
    pub ts: i64,
    /// The signature, in base64url.
    pub sig: String,
}

/// The switches with which a person stops an agent.
#[derive(Serialize, uniffi::Record)]
pub struct Standing {
    /// Whose grants it applies to.
    pub principal: String,
    /// Set only if your store is this authority's own.
    #[uniffi(default = None)]
    pub by: Option<String>,
    /// Agents' keys, block ids, and permissions as `BLOCK_ID/permission`.
    #[uniffi(default = [])]
    pub revoked: Vec<String>,
    /// Agents that may do nothing for now.
    #[uniffi(default = [])]
    pub paused: Vec<String>,
    /// Agents whose every commit needs approval.
    #[uniffi(default = [])]
    pub restricted: Vec<String>,
    /// Services that no agent may use.
    #[uniffi(default = [])]
    pub disconnected: Vec<String>,
    /// No purchases.
    #[uniffi(default = false)]
    pub payments_disabled: bool,
    /// The person's identity is not verified: no purchases, and no commits above low risk.
    #[uniffi(default = false)]
    pub unverified: bool,
}
