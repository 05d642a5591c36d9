//! Standing: the switches with which a person stops an agent.

use alloc::{collections::BTreeSet, string::String};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Excerpt, Result};
use crate::key::PublicKey;

/// One record of a principal's switches. All records that apply to a grant are enforced, so a switch never loosens another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Standing {
    /// Whose grants it applies to.
    pub principal: PublicKey,
    /// Set only by a host whose store is this authority's own. It then satisfies `checked` and `cleared`.
    pub by: Option<PublicKey>,
    /// Agents' keys, the ids of blocks and lasting approvals, and permissions as `BLOCK_ID/permission`.
    #[serde(default)]
    pub revoked: BTreeSet<String>,
    /// Agents that may do nothing for now.
    #[serde(default)]
    pub paused: BTreeSet<PublicKey>,
    /// Agents whose every commit needs approval.
    #[serde(default)]
    pub restricted: BTreeSet<PublicKey>,
    /// Services that no agent may use.
    #[serde(default)]
    pub disconnected: BTreeSet<String>,
    /// No purchases.
    #[serde(default)]
    pub payments_disabled: bool,
    /// The person's identity is not verified: no purchases, and no commits above low risk.
    #[serde(default)]
    pub unverified: bool,
}

impl Standing {
    /// A record with no switch set.
    pub const fn new(principal: PublicKey) -> Self {
        Self {
            principal,
            by: None,
            revoked: BTreeSet::new(),
            paused: BTreeSet::new(),
            restricted: BTreeSet::new(),
            disconnected: BTreeSet::new(),
            payments_disabled: false,
            unverified: false,
        }
    }

    /// A mistyped entry would revoke nobody, silently.
    pub(crate) fn validate(&self) -> Result<()> {
        match self.revoked.iter().find_map(|entry| Some((entry, slip_in(entry)?))) {
            Some((entry, slip)) => Err(Error::new(format_args!("\"{}\" {slip}", Excerpt(entry))).at("revoked")),
            None => Ok(()),
        }
    }
}

/// What shows that `entry` can name no key, block or permission. Of those, only a key has a colon.
fn slip_in(entry: &str) -> Option<&'static str> {
    if entry.contains(':') {
        entry.parse::<PublicKey>().is_err().then_some("is a misspelled key")
    } else if entry.starts_with("pg1.") {
        Some("is a token; list the id of one of its blocks")
    } else if !entry.bytes().all(|byte| byte.is_ascii_graphic()) {
        Some("holds white space or a character that no id has")
    } else {
        None
    }
}
