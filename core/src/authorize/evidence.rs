//! What the host's records and the agent's statements establish about one grant.

use alloc::sync::Arc;

use super::{Findings, approval_counter};
use crate::caveat::Rule;
use crate::grant::Verified;
use crate::request::MAX_ATTACHMENTS;
use crate::scratch::Scratch;
use crate::{Claim, Engine, PublicKey, Reason, Request, Standing, Statement};

/// The attached statements that are valid and current. The others are ignored.
#[derive(Clone, Default)]
pub(crate) struct Statements(heapless::Vec<Arc<Statement>, MAX_ATTACHMENTS>);

impl Statements {
    pub(super) fn add_current(&mut self, engine: &Engine, request: &Request) {
        let valid = request.statements.iter().take(MAX_ATTACHMENTS).filter_map(|token| engine.statement(token));
        valid.filter(|statement| statement.is_current(request.now)).for_each(|statement| _ = self.0.push(statement));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Statement> {
        self.0.iter().map(|statement| &**statement)
    }

    fn has(&self, issuer: PublicKey, claim: &Claim) -> bool {
        self.iter().any(|statement| statement.issuer() == issuer && statement.claim() == claim)
    }

    /// Signed by `authority`, or by a signer that `authority` itself has named.
    fn is_from(&self, statement: &Statement, authority: PublicKey) -> bool {
        statement.issuer() == authority || self.has(authority, &Claim::Signer(statement.issuer()))
    }
}

pub(crate) struct Evidence<'a> {
    pub(super) request: &'a Request,
    pub(super) chain: &'a Verified,
    pub(super) statements: &'a Statements,
    /// A bit for each statement whose standing counts for some `checked` caveat.
    counted: u32,
}

const _: () = assert!(MAX_ATTACHMENTS <= u32::BITS as usize);

impl<'a> Evidence<'a> {
    pub(crate) fn gather(request: &'a Request, chain: &'a Verified, statements: &'a Statements) -> Self {
        let mut evidence = Self { request, chain, statements, counted: 0 };
        if statements.0.is_empty() {
            return evidence;
        }
        for caveat in chain.blocks().flat_map(|block| &block.caveats) {
            if let Rule::Checked(checked) = &caveat.rule
                && !evidence.host_is(checked.by)
            {
                evidence.counted |= evidence.fresh_standing(checked.by, checked.max_age);
            }
        }
        evidence
    }

    /// Whether any record that applies has `switch` set.
    pub(super) fn any_record(&self, switch: impl Fn(&Standing) -> bool) -> bool {
        let counted = self.statements.iter().enumerate().filter(|(place, _)| self.counted >> place & 1 == 1);
        let attached =
            counted.filter_map(|(_, statement)| statement.claim().standing_for(&self.request.action.service));
        self.host_records().any(&switch) || attached.map(|(_, standing)| standing).any(&switch)
    }

    /// Looks `entry` up among the revocations, formatting it only if there are any.
    pub(super) fn is_revoked(&self, entry: core::fmt::Arguments<'_>) -> bool {
        self.any_record(|record| !record.revoked.is_empty() && record.revoked.contains(&*Scratch::<80>::format(entry)))
    }

    pub(super) fn is_checked(&self, authority: PublicKey, max_age: u64) -> bool {
        self.host_is(authority) || self.fresh_standing(authority, max_age) != 0
    }

    pub(super) fn is_cleared(&self, authority: PublicKey) -> bool {
        let clears = |statement: &Statement| match statement.claim() {
            Claim::Clearance(clearance) => {
                self.names_this_action(&clearance.chain, &clearance.service, &clearance.hash)
                    && clearance.cost == self.request.action.cost
                    && self.statements.is_from(statement, authority)
            }
            _ => false,
        };
        self.host_is(authority) || self.statements.iter().any(clears)
    }

    /// The place of an approval that lifts every soft failure.
    pub(super) fn approval(&self, findings: &Findings) -> Option<usize> {
        let action = &self.request.action;
        let covers = |statement: &Statement| match statement.claim() {
            Claim::Approval(approval) => {
                // Once it is spent, the same call asks afresh. Its own proposal is denied instead.
                let is_spent = || self.request.used(&approval_counter(&approval.service, &approval.hash)) > 0;
                approval.chain == self.chain.last().id()
                    && approval.is_about(action)
                    && (approval.hash == action.commit_hash() || !is_spent())
                    && approval.cost.as_ref() == action.cost.as_ref().filter(|_| action.undescribed)
                    && !findings.has(Reason::CostUnknown, true)
                    && self.may_approve(statement.issuer())
                    && findings.waives(self.chain, self.request).all(|waived| approval.waives.contains(&*waived))
            }
            _ => false,
        };
        self.statements.iter().position(covers)
    }

    pub(super) fn may_approve(&self, key: PublicKey) -> bool {
        let principal = self.chain.principal();
        let is_stopped = || self.is_revoked(format_args!("{key}")) || self.any_record(|r| r.paused.contains(&key));
        key == principal || self.statements.has(principal, &Claim::Approver(key)) && !is_stopped()
    }

    fn names_this_action(&self, chain: &str, service: &str, hash: &str) -> bool {
        let action = &self.request.action;
        (chain, service, hash) == (self.chain.last().id(), &action.service, action.commit_hash())
    }

    fn host_records(&self) -> impl Iterator<Item = &Standing> {
        self.request.standing.iter().filter(|record| record.principal == self.chain.principal())
    }

    fn host_is(&self, authority: PublicKey) -> bool {
        self.host_records().any(|record| record.by == Some(authority))
    }

    /// A bit for each statement in which `authority` gave this grant's standing at most `max_age` seconds ago.
    fn fresh_standing(&self, authority: PublicKey, max_age: u64) -> u32 {
        let counts = |statement: &Statement| match statement.claim().standing_for(&self.request.action.service) {
            Some((chain, standing)) => {
                chain == self.chain.last().id()
                    && standing.principal == self.chain.principal()
                    && statement.issued_at().saturating_add_unsigned(max_age) >= self.request.now
                    && self.statements.is_from(statement, authority)
            }
            None => false,
        };
        self.statements.iter().enumerate().map(|(place, statement)| u32::from(counts(statement)) << place).sum()
    }
}
