//! Who is asking, and under which grants.

use std::borrow::Cow;

use parley_protocol_core::{Action, Claim, Engine, Grant, Proof, PublicKey, Report, Request, Statement, Verb};
use serde::Deserialize;

use super::Ledger;
use crate::{Fault, Io, wallet};

/// The most grants, and the most statements, that `authorize()` takes.
pub(crate) const MAX_ATTACHMENTS: usize = 32;

/// What an agent shows with a request. None of it is verified yet.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Credentials {
    /// Its tokens.
    #[serde(default)]
    pub grants: Vec<String>,
    /// Approvals, standing and the like.
    #[serde(default)]
    pub statements: Vec<String>,
    /// Its proof.
    pub proof: Option<Proof>,
}

/// An agent whose key is known, and those of its grants that lead to it from a trusted principal.
#[derive(Clone, Debug)]
pub struct Caller {
    agent: PublicKey,
    grants: Vec<Grant>,
    statements: Vec<String>,
    /// That its grants were read from the agent's wallet, where a new grant takes the place of the one that it revokes.
    is_from_wallet: bool,
}

impl Ledger {
    /// The key that made the proof, if it covers `verb` on `target` at `service`.
    pub fn prover(&self, shown: &Credentials, service: &str, verb: Verb, target: &str, now: i64) -> Option<PublicKey> {
        self.engine.verify_proof(shown.proof.as_ref()?, service, verb.as_str(), target, now)
    }

    /// The caller `agent`, which the host has authenticated, with the grants that hold.
    pub fn admit(&self, agent: PublicKey, shown: &Credentials, trust: &[PublicKey]) -> Caller {
        let grants =
            shown.grants.iter().take(MAX_ATTACHMENTS).filter_map(|token| self.engine.verify_grant(token, trust, agent));
        Caller::new(agent, grants.collect(), shown.statements.clone())
    }

    /// `caller` without the approvals that earlier proposals for the same call have spent. The core would pass over them,
    /// but the cost that one states must not be taken for this action's.
    pub(crate) async fn without_spent<'c>(
        &self,
        io: &Io,
        caller: &'c Caller,
        action: &Action,
    ) -> Result<Cow<'c, Caller>, Fault> {
        let mut unspent = Cow::Borrowed(caller);
        for token in caller.statements.iter().filter(|_| action.undescribed) {
            let Some(statement) = self.engine.verify_statement(token) else { continue };
            if let Claim::Approval(approval) = statement.claim()
                && Some(&approval.hash) != action.hash.as_ref()
                && io.load::<i64>(&self.counter_key(&approval.counter())).await?.is_some_and(|uses| uses > 0)
            {
                unspent.to_mut().statements.retain(|other| other != token);
            }
        }
        Ok(unspent)
    }

    /// The core's own account of why credentials that gave no grant are worth nothing.
    pub(crate) fn turn_away(
        &self,
        holder: Option<PublicKey>,
        shown: &Credentials,
        trust: &[PublicKey],
        action: Action,
        now: i64,
    ) -> Result<Report, Fault> {
        let mut request = Request::new(now, action).usage([]);
        request.trust = trust.into();
        request.grants = shown.grants.clone();
        request.holder = holder;
        let no_proof = || Proof { key: String::new(), ts: now, sig: String::new() };
        request.proof = holder.is_none().then(|| shown.proof.clone().unwrap_or_else(no_proof));
        Ok(self.engine.authorize(&request)?.report())
    }
}

impl Caller {
    /// An agent with grants that the host trusts. One that is another agent's allows nothing.
    pub fn new(agent: PublicKey, mut grants: Vec<Grant>, mut statements: Vec<String>) -> Self {
        grants.truncate(MAX_ATTACHMENTS);
        statements.truncate(MAX_ATTACHMENTS);
        Self { agent, grants, statements, is_from_wallet: false }
    }

    pub(crate) fn read_from_wallet(self, is_from_wallet: bool) -> Self {
        Self { is_from_wallet, ..self }
    }

    /// Fails if a grant that `is_refused` has left the wallet since that was read.
    pub(crate) async fn require_current(&self, io: &Io, is_refused: impl Fn(&Grant) -> bool) -> Result<(), Fault> {
        let is_suspect = |grant: &&Grant| self.is_from_wallet && !grant.is_consent() && is_refused(grant);
        let refused = Vec::from_iter(self.grants().filter(is_suspect));
        let held = if refused.is_empty() { Vec::new() } else { wallet::list(io, self.agent).await? };
        let is_held = |grant: &&Grant| held.iter().any(|held| held.token == grant.token());
        if refused.iter().all(is_held) { Ok(()) } else { Err(wallet::replaced()) }
    }

    /// The same caller with each of its grants alone.
    pub(super) fn each_grant(&self) -> Vec<Self> {
        let alone = |grant: &Grant| Self { grants: vec![grant.clone()], statements: self.statements.clone(), ..*self };
        self.grants().map(alone).collect()
    }

    /// Its key.
    pub fn agent(&self) -> PublicKey {
        self.agent
    }

    /// Its grants.
    pub fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.grants.iter()
    }

    /// The statements that it attached.
    pub fn statements(&self) -> &[String] {
        &self.statements
    }

    /// Attaches more statements, as far as there is room.
    pub(crate) fn attach(&mut self, mut statements: Vec<String>) {
        statements.retain(|statement| !self.statements.contains(statement));
        self.statements.extend(statements);
        self.statements.truncate(MAX_ATTACHMENTS);
    }

    /// Whether it has a grant.
    pub(crate) fn has_grant(&self) -> bool {
        !self.grants.is_empty()
    }

    /// Keeps only some of its grants.
    pub fn retain(&mut self, keep: impl FnMut(&Grant) -> bool) {
        self.grants.retain(keep);
    }

    /// `action` at the cost that its latest approval names, if it is undescribed. The core checks who signed that.
    pub fn priced(&self, mut action: Action) -> Action {
        let stated = |token: &String| match Statement::verify(token).ok()?.claim() {
            Claim::Approval(approval) if approval.is_about(&action) => {
                Some(approval.cost.clone().filter(|cost| cost.amount >= 0))
            }
            _ => None,
        };
        if action.undescribed && action.cost.is_none() {
            action.cost = self.statements.iter().find_map(stated).flatten();
        }
        action
    }

    pub(super) fn grant_at(&self, index: usize) -> Option<&Grant> {
        self.grants.get(index)
    }

    pub(super) fn principals(&self) -> Vec<PublicKey> {
        let mut principals: Vec<_> = self.grants.iter().map(Grant::principal).collect();
        principals.sort();
        principals.dedup();
        principals
    }

    /// Its approvals, lasting or not. Any of them, or the key that signed it, may have been revoked.
    pub(super) fn approvals(&self, engine: &Engine) -> Vec<Statement> {
        let statements = self.statements.iter().filter_map(|token| engine.verify_statement(token));
        statements.filter(|statement| matches!(statement.claim(), Claim::Approval(_) | Claim::Lasting(_))).collect()
    }
}
