//! Lasting approvals in a store. An agent shows those that cover what it is about to do, and the core judges them.

use parley_protocol_core::{Action, Claim, Grant, LastingApproval, PublicKey, Statement, terms};
use serde::{Deserialize, Serialize};

use crate::ids::short_id;
use crate::ledger::standing::{self, Switch};
use crate::store::{Keep, Write, decode, encode, key, prefix};
use crate::{ErrorCode, Fault, Io};

/// How long one lasts unless the person says, in seconds.
pub const USUAL_SECONDS: i64 = 30 * 86_400;
/// The longest that one may last.
pub const LONGEST_SECONDS: i64 = 366 * 86_400;
/// The most that a person has at once. A standing statement lists those that are forgotten, until they expire.
const MOST: usize = 500;
/// The most that are shown with one action.
const MOST_SHOWN: usize = 3;

/// A lasting approval, as a store keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kept {
    /// The short id that `parley approve --forget` takes.
    pub id: String,
    /// The id of its statement, by which it is revoked.
    pub statement: String,
    /// What it covers.
    pub approval: LastingApproval,
    /// The person, or their device.
    pub by: PublicKey,
    /// When it ends.
    pub expires: i64,
    /// The holder of its grant's first block, and the fingerprint of that block.
    root: (PublicKey, String),
    /// The statement, after the one that names its signer if that is a device.
    tokens: Vec<String>,
}

impl Kept {
    /// `None` unless `token` is a lasting approval under `grant`.
    fn new(grant: &Grant, token: &str, answers: &[String]) -> Option<Self> {
        let statement = Statement::verify(token).ok()?;
        let Claim::Lasting(approval) = statement.claim() else { return None };
        let by = statement.issuer();
        let names_signer =
            |token: &&String| Statement::verify(token).is_ok_and(|it| *it.claim() == Claim::Approver(by));
        let root = grant.blocks().next().filter(|_| approval.agent == grant.holder())?;
        Some(Self {
            id: label(statement.id()),
            statement: statement.id().into(),
            approval: (**approval).clone(),
            by,
            expires: statement.expires(),
            root: (root.holder(), terms::fingerprint([root].into_iter())),
            tokens: answers.iter().rfind(names_signer).cloned().into_iter().chain([token.into()]).collect(),
        })
    }

    fn write(&self, principal: PublicKey) -> Result<Write, Fault> {
        let LastingApproval { agent, service, capability, .. } = &self.approval;
        let row = key(&["lasting", &principal.to_string(), &agent.to_string(), service, capability, &self.id]);
        Ok(Write::put(row, encode(self)?, Keep::Until(self.expires)))
    }

    /// Whether it was given under another grant than these, which are the new ones of its agent or of the one above all.
    pub(crate) fn is_outdated_by(&self, grants: &[Grant]) -> bool {
        let (holder, fingerprint) = &self.root;
        let mut theirs = grants.iter().filter(|grant| grant.holder() == *holder).peekable();
        theirs.peek().is_some() && theirs.all(|grant| terms::fingerprint(grant.blocks().take(1)) != *fingerprint)
    }
}

/// The short id of the lasting approval whose statement has this id.
pub fn label(statement: &str) -> String {
    short_id("l_", statement)
}

/// The writes that keep the lasting approvals among the `new` answers to a request under `grant`.
pub(super) fn keep(grant: &Grant, new: &[String], all: &[String]) -> Result<Vec<Write>, Fault> {
    new.iter().filter_map(|token| Kept::new(grant, token, all)).map(|kept| kept.write(grant.principal())).collect()
}

pub(super) async fn require_room(io: &Io, principal: PublicKey) -> Result<(), Fault> {
    if unexpired(io, principal, &[]).await?.len() < MOST {
        return Ok(());
    }
    Err(ErrorCode::Limit.because(format_args!("{MOST} lasting approvals have yet to expire; widen the policy instead")))
}

/// Those whose rows start with the agent, the service and the capability that are given, forgotten or not.
pub(crate) async fn unexpired(io: &Io, principal: PublicKey, start: &[&str]) -> Result<Vec<Kept>, Fault> {
    let rows = io.list(&prefix(&[&["lasting", &principal.to_string()], start].concat())).await?;
    let mut all = rows.iter().map(|row| decode(&row.value)).collect::<Result<Vec<Kept>, _>>()?;
    all.retain(|kept| io.now() < kept.expires);
    Ok(all)
}

/// Those of the principal's that still count: unexpired, not forgotten, and signed by a key that may still approve.
pub async fn list(io: &Io, principal: PublicKey) -> Result<Vec<Kept>, Fault> {
    let mut all = in_force(io, principal, unexpired(io, principal, &[]).await?).await?;
    all.sort_by_key(|kept| kept.expires);
    Ok(all)
}

async fn in_force(io: &Io, principal: PublicKey, mut all: Vec<Kept>) -> Result<Vec<Kept>, Fault> {
    let stops = |kept: &Kept| {
        let revoked = [kept.statement.clone(), kept.by.to_string(), kept.approval.agent.to_string()];
        revoked.map(Switch::Revoked).into_iter().chain([Switch::Paused(kept.by)])
    };
    let set = standing::which_are_set(io, principal, all.iter().flat_map(stops).collect()).await?;
    let is_current = |token: &String| Statement::verify(token).is_ok_and(|it| it.is_current(io.now()));
    all.retain(|kept| !stops(kept).any(|stop| set.contains(&stop)) && kept.tokens.iter().all(is_current));
    Ok(all)
}

/// The statements with which the holder of `grant` may do `action` unasked, if it has any.
pub(crate) async fn for_action(io: &Io, grant: &Grant, action: &Action) -> Result<Vec<String>, Fault> {
    let needed = || terms::lasting_approvals(grant, action, io.now());
    covering(io, grant, &action.service, &action.capability, needed).await
}

/// The statements of those that cover one of the approvals that are `needed`.
pub(crate) async fn covering(
    io: &Io,
    grant: &Grant,
    service: &str,
    capability: &str,
    needed: impl FnOnce() -> Vec<LastingApproval>,
) -> Result<Vec<String>, Fault> {
    let mut all = unexpired(io, grant.principal(), &[&grant.holder().to_string(), service, capability]).await?;
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let needed = needed();
    all.retain(|kept| needed.iter().any(|needed| kept.approval.covers(needed)));
    Ok(in_force(io, grant.principal(), all).await?.into_iter().take(MOST_SHOWN).flat_map(|kept| kept.tokens).collect())
}
