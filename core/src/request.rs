//! Everything that a decision depends on, and the one validator that JSON, postcard and typed requests pass through.

use alloc::{collections::BTreeMap, string::String, vec::Vec};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::json::{self, require_safe_integer};
use crate::{Action, Class, Proof, PublicKey, Standing};

/// The most grants, and the most statements, in one request.
pub(crate) const MAX_ATTACHMENTS: usize = 32;

/// The input of [`authorize`](crate::authorize()). The core reads no clock and no store, so time, usage and standing are here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Request {
    /// The time, in unix seconds.
    pub now: i64,
    /// The principals whose grants count.
    pub trust: Vec<PublicKey>,
    /// The agent's tokens. One that allows the action is enough.
    pub grants: Vec<String>,
    /// The agent's proof. Exactly one of this and `holder` is given.
    pub proof: Option<Proof>,
    /// The agent's key, from a host that has authenticated the agent itself.
    pub holder: Option<PublicKey>,
    /// What the agent wants to do.
    pub action: Action,
    /// The counters' values; one that is missing is zero. A `COMMIT` needs this, even if it is empty.
    pub usage: Option<BTreeMap<String, i64>>,
    /// Records from the host's own store.
    #[serde(default)]
    pub standing: Vec<Standing>,
    /// Signed statements that the agent attached.
    #[serde(default)]
    pub statements: Vec<String>,
}

impl Request {
    /// A request that trusts nobody and has no grant yet.
    pub const fn new(now: i64, action: Action) -> Self {
        Self {
            now,
            trust: Vec::new(),
            grants: Vec::new(),
            proof: None,
            holder: None,
            action,
            usage: None,
            standing: Vec::new(),
            statements: Vec::new(),
        }
    }

    /// Reads a request's JSON.
    pub fn from_json(text: &str) -> Result<Self> {
        json::from_value(&json::parse(text)?)
    }

    /// Trusts a principal.
    #[must_use]
    pub fn trust(mut self, principal: PublicKey) -> Self {
        self.trust.push(principal);
        self
    }

    /// Adds a token.
    #[must_use]
    pub fn grant(mut self, token: impl Into<String>) -> Self {
        self.grants.push(token.into());
        self
    }

    /// Sets the agent's proof.
    #[must_use]
    pub fn proof(self, proof: Proof) -> Self {
        Self { proof: Some(proof), ..self }
    }

    /// Names the agent, which the host has authenticated itself.
    #[must_use]
    pub fn holder(self, holder: PublicKey) -> Self {
        Self { holder: Some(holder), ..self }
    }

    /// Sets the counters' values.
    #[must_use]
    pub fn usage(self, usage: impl IntoIterator<Item = (String, i64)>) -> Self {
        Self { usage: Some(usage.into_iter().collect()), ..self }
    }

    /// Adds a record from the host's store.
    #[must_use]
    pub fn standing(mut self, record: Standing) -> Self {
        self.standing.push(record);
        self
    }

    /// Adds a signed statement.
    #[must_use]
    pub fn statement(mut self, statement: impl Into<String>) -> Self {
        self.statements.push(statement.into());
        self
    }

    pub(crate) fn used(&self, counter: &str) -> i64 {
        self.usage.as_ref().and_then(|usage| usage.get(counter)).copied().unwrap_or(0)
    }

    /// Afterwards every integer is within ±2^53, so no sum of a few of them overflows.
    pub(crate) fn validate(&self) -> Result<()> {
        require_safe_integer(self.now).map_err(|error| error.at("now"))?;
        for (name, list) in [("grants", &self.grants), ("statements", &self.statements)] {
            if list.len() > MAX_ATTACHMENTS {
                return Err(Error::new(format_args!("has more than {MAX_ATTACHMENTS} items")).at(name));
            }
        }
        if self.proof.is_some() == self.holder.is_some() {
            return Err(Error::new("give exactly one of proof and holder").at("proof"));
        }
        validate_action(&self.action).map_err(|error| error.at("action"))?;
        if self.action.is_commit() && self.usage.is_none() {
            return Err(Error::new("is required for COMMIT; give {} if nothing has been used").at("usage"));
        }
        for (counter, &used) in self.usage.iter().flatten() {
            require_count(used).map_err(|error| error.at(counter).at("usage"))?;
        }
        for (index, record) in self.standing.iter().enumerate() {
            record.validate().map_err(|error| error.at_index(index).at("standing"))?;
        }
        Ok(())
    }
}

fn validate_action(action: &Action) -> Result<()> {
    for (name, is_absent) in [("hash", action.hash.is_none()), ("risk", action.risk.is_none())] {
        if action.is_commit() && is_absent {
            return Err(Error::new("is required for COMMIT").at(name));
        }
    }
    for (name, is_set) in [("undescribed", action.undescribed), ("in_doubt", action.in_doubt)] {
        if is_set && !action.is_commit() {
            return Err(Error::new("is only for COMMIT").at(name));
        }
    }
    if let Some(cost) = &action.cost {
        require_count(cost.amount).map_err(|error| error.at("amount").at("cost"))?;
    }
    match action.classes.iter().position(|&class| class == Class::Read) {
        Some(index) => Err(Error::new("a commit is a write, send, delete or purchase").at_index(index).at("classes")),
        None => Ok(()),
    }
}

fn require_count(count: i64) -> Result<()> {
    if count < 0 { Err(Error::new("must not be negative")) } else { require_safe_integer(count) }
}
