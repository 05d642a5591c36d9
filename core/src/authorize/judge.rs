//! Judging one verified grant: its standing, then its caveats, block by block.

use super::{Evidence, Failure, Findings, Trace};
use crate::caveat::{Check, Compiled, Limit, Permission, Rule};
use crate::grant::Block;
use crate::{Action, Class, Reason, Risk, Standing, Verb};

pub(crate) fn judge<'a>(evidence: &Evidence<'a>, trace: Option<&mut Trace<'a>>) -> Findings {
    let chain = evidence.chain;
    let mut judge = Judge { evidence, action: &evidence.request.action, findings: Findings::default(), trace };
    judge.standing();
    for (blocks_after, block) in (0..=chain.delegations()).rev().zip(chain.blocks()) {
        block.caveats.iter().for_each(|caveat| judge.caveat(caveat, block, blocks_after));
    }
    judge.findings
}

struct Judge<'a, 'j> {
    evidence: &'j Evidence<'a>,
    action: &'a Action,
    findings: Findings,
    trace: Option<&'j mut Trace<'a>>,
}

impl<'a> Judge<'a, '_> {
    fn standing(&mut self) {
        let (evidence, action) = (self.evidence, self.action);
        let any_block = |is_listed: &dyn Fn(&Block) -> bool| evidence.chain.blocks().any(is_listed);
        let is_risky = action.is_commit() && action.risk > Some(Risk::Low);
        let mut switch = |reason, is_set: &dyn Fn(&Standing) -> bool| {
            if evidence.any_record(is_set) {
                self.fail(Failure { reason, is_soft: reason == Reason::Restricted, caveat: None, subject: "" });
            }
        };
        switch(Reason::Revoked, &|r| any_block(&|b| r.revoked.contains(b.id()) || r.revoked.contains(&b.holder_text)));
        switch(Reason::Paused, &|r| any_block(&|b| r.paused.contains(&b.holder)));
        switch(Reason::Disconnected, &|r| r.disconnected.contains(&action.service));
        switch(Reason::PaymentsDisabled, &|r| r.payments_disabled && action.is_purchase());
        switch(Reason::Unverified, &|r| r.unverified && (action.is_purchase() || is_risky));
        switch(Reason::Restricted, &|r| {
            action.is_commit() && any_block(&|b| r.restricted.contains(&b.holder)) && !evidence.chain.is_consent()
        });
    }

    fn caveat(&mut self, caveat: &'a Compiled, block: &Block, blocks_after: usize) {
        let (evidence, action) = (self.evidence, self.action);
        let (reason, holds) = match &caveat.rule {
            Rule::Services(ids) => (Reason::Service, ids.iter().any(|id| **id == action.service)),
            Rule::Verbs(verbs) => (Reason::Verb, verbs.iter().any(|verb| **verb == *action.verb.as_str())),
            Rule::Capabilities(patterns) => (Reason::Capability, patterns.matches(&action.capability)),
            Rule::Only(hash) => (Reason::Only, !action.is_commit() || **hash == *action.commit_hash()),
            Rule::Depth(most) => (Reason::Depth, blocks_after as u64 <= *most),
            Rule::Checked(checked) => (Reason::Checked, evidence.is_checked(checked.by, checked.max_age)),
            Rule::Cleared(cleared) => (Reason::Cleared, !action.is_purchase() || evidence.is_cleared(cleared.by)),
            Rule::Unknown(_) => (Reason::UnknownCaveat, false),
            Rule::Malformed(_) => (Reason::MalformedCaveat, false),
            Rule::Spend(_) | Rule::Limit { .. } => return self.limit(caveat),
            Rule::Permit(permissions) => return self.permit(caveat, permissions, block),
        };
        if !holds {
            self.deny(reason, caveat, "");
        }
    }

    /// Judges a limit or a `spend`, if it applies to the verb.
    fn limit(&mut self, caveat: &'a Compiled) {
        let (request, budgets) = (self.evidence.request, &self.evidence.chain.budgets);
        let (reason, is_soft, check) = match &caveat.rule {
            Rule::Spend(slot) if self.action.is_commit() => (Reason::Spend, true, budgets.check(*slot, request)),
            Rule::Limit { limit, is_soft } if limit.applies_to(self.action.verb) => {
                (limit.reason(), *is_soft, limit.check(request, budgets))
            }
            _ => return,
        };
        if let Rule::Spend(slot) | Rule::Limit { limit: Limit::Meter(slot), .. } = caveat.rule {
            self.findings.note_budget(slot, matches!(check, Check::Fails(_)));
        }
        let (reason, subject) = match check {
            Check::Holds => return,
            Check::Fails(value) => (reason, value),
            Check::Missing(fact) => (Reason::MissingFact, fact),
        };
        self.fail(Failure { reason, is_soft, caveat: Some(caveat), subject });
    }

    fn permit(&mut self, caveat: &'a Compiled, permissions: &'a [Permission], block: &Block) {
        if matches!(self.action.verb, Verb::Intent | Verb::Undo) {
            return self.permit_without_class(caveat, permissions, block);
        }
        let mut judged: u64 = 0;
        for &class in Class::ALL.iter().filter(|&&class| self.action.has_class(class)) {
            match permissions.iter().enumerate().find(|(_, permission)| permission.covers(self.action, class)) {
                None => self.deny(Reason::Permit, caveat, class.as_str()),
                Some((place, _)) if judged >> place & 1 == 1 => {}
                Some((place, permission)) => {
                    judged |= 1 << place;
                    self.note_permission(permission);
                    self.permission(caveat, permission, block);
                }
            }
        }
    }

    /// A plan or an undo has no class yet, so it needs only some class of commit that could go ahead.
    fn permit_without_class(&mut self, caveat: &'a Compiled, permissions: &'a [Permission], block: &Block) {
        let mut holds = false;
        for &class in Class::ALL.iter().filter(|&&class| class != Class::Read) {
            let Some(permission) = permissions.iter().find(|p| p.covers(self.action, class)) else { continue };
            let mut trial = Judge { findings: Findings::default(), trace: None, ..*self };
            trial.permission(caveat, permission, block);
            if trial.findings.first_hard.is_none() {
                holds = true;
                self.note_permission(permission);
            }
        }
        if !holds {
            self.deny(Reason::Permit, caveat, "");
        }
    }

    fn permission(&mut self, permit: &'a Compiled, permission: &'a Permission, block: &Block) {
        if self.evidence.is_revoked(format_args!("{}/{}", block.id(), permission.id)) {
            self.deny(Reason::PermissionRevoked, permit, &permission.id);
        } else {
            permission.limits.iter().for_each(|limit| self.limit(limit));
        }
    }

    fn note_permission(&mut self, permission: &'a Permission) {
        if let Some(trace) = &mut self.trace
            && !trace.permissions.contains(&permission.id.as_str())
        {
            trace.permissions.push(&permission.id);
        }
    }

    fn deny(&mut self, reason: Reason, caveat: &'a Compiled, subject: &'a str) {
        self.fail(Failure { reason, is_soft: false, caveat: Some(caveat), subject });
    }

    fn fail(&mut self, mut failure: Failure<'a>) {
        // Only a commit can be approved. A plan changes nothing, and its commit will be judged again.
        match self.action.verb {
            Verb::Commit => {}
            Verb::Intent if failure.is_soft => return,
            _ => failure.is_soft = false,
        }
        self.findings.note_failure(failure.reason, failure.is_soft);
        if let Some(trace) = &mut self.trace {
            trace.failures.push(failure);
        }
    }
}
