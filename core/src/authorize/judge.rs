//! Judging one verified grant: its standing, then its caveats, block by block.

use super::{Evidence, Failure, Findings, Trace};
use crate::caveat::{Check, Compiled, Limit, Permission, Rule};
use crate::grant::Block;
use crate::{Action, Class, Reason, Risk, Standing, Verb};

pub(crate) fn judge<'a>(evidence: &Evidence<'a>, trace: Option<&mut Trace<'a>>) -> Findings {
    let chain = evidence.chain;
    let action = &evidence.request.action;
    let mut judge =
        Judge { evidence, action, findings: Findings::default(), trace, guesses: Guesses::default(), permission: None };
    judge.standing();
    for (blocks_after, block) in (0..=chain.delegations()).rev().zip(chain.blocks()) {
        block.caveats.iter().for_each(|caveat| judge.caveat(caveat, block, blocks_after));
    }
    if action.in_doubt {
        judge.ask(Reason::InDoubt, None);
    }
    // Whatever else it asks for, the person must know first that nobody has described it.
    if action.undescribed && judge.findings.first_soft.is_some() {
        judge.ask(Reason::Undescribed, None);
        judge.findings.first_soft = Some(Reason::Undescribed);
    }
    judge.findings
}

const COMMIT_CLASSES: [Class; 4] = [Class::Write, Class::Send, Class::Delete, Class::Purchase];

struct Judge<'a, 'j> {
    evidence: &'j Evidence<'a>,
    action: &'a Action,
    findings: Findings,
    trace: Option<&'j mut Trace<'a>>,
    guesses: Guesses,
    /// The permission whose limits are being judged.
    permission: Option<&'a str>,
}

/// What an undescribed action might turn out to be. It is denied only once every class is ruled out.
#[derive(Clone, Copy, Default)]
struct Guesses {
    /// The class that it is being taken for.
    present: Option<Class>,
    /// A bit for each class.
    ruled_out: u8,
}

impl<'a> Judge<'a, '_> {
    fn standing(&mut self) {
        let evidence = self.evidence;
        if !evidence.any_record(|_| true) {
            return;
        }
        let action = self.action;
        let any_block = |is_listed: &dyn Fn(&Block) -> bool| evidence.chain.blocks().any(is_listed);
        let is_risky = action.is_commit() && action.risk > Some(Risk::Low);
        let mut switch = |reason, is_set: &dyn Fn(&Standing) -> bool| {
            if evidence.any_record(is_set) {
                self.fail(Failure {
                    reason,
                    is_soft: reason == Reason::Restricted,
                    caveat: None,
                    subject: "",
                    permission: self.permission,
                });
            }
        };
        switch(Reason::Revoked, &|r| any_block(&|b| r.revoked.contains(b.id()) || r.revoked.contains(&*b.holder_text)));
        switch(Reason::Paused, &|r| any_block(&|b| r.paused.contains(&b.holder)));
        switch(Reason::Disconnected, &|r| r.disconnected.contains(&action.service));
        switch(Reason::PaymentsDisabled, &|r| r.payments_disabled && action.is_purchase());
        switch(Reason::Unverified, &|r| r.unverified && (action.is_purchase() || is_risky));
        switch(Reason::Restricted, &|r| {
            action.is_commit() && any_block(&|b| r.restricted.contains(&b.holder)) && !evidence.chain.is_consent()
        });
    }

    fn caveat(&mut self, caveat: &'a Compiled, block: &Block, blocks_after: usize) {
        let evidence = self.evidence;
        let action = self.action;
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
        let request = self.evidence.request;
        let budgets = &self.evidence.chain.budgets;
        let (reason, is_soft, mut check) = match &caveat.rule {
            Rule::Spend(slot) if self.action.is_commit() => (Reason::Spend, true, budgets.check(*slot, request)),
            Rule::Limit { limit, is_soft } if limit.applies_to(self.action.verb) => {
                (limit.reason(), *is_soft, limit.check(request, budgets))
            }
            _ => return,
        };
        if self.action.undescribed {
            check = self.at_worst(caveat, &check, is_soft);
        }
        if let Rule::Spend(slot) | Rule::Limit { limit: Limit::Meter(slot), .. } = caveat.rule {
            self.findings.note_budget(slot, matches!(check, Check::Fails(_)));
        }
        let (reason, is_soft, subject) = match check {
            Check::Holds => return,
            Check::Fails(value) => (reason, is_soft, value),
            Check::Missing(fact) => (Reason::MissingFact, is_soft, fact),
            Check::Unsure(folder) => (Reason::Contents, true, folder),
        };
        self.fail(Failure { reason, is_soft, caveat: Some(caveat), subject, permission: self.permission });
    }

    /// How a limit stands to an undescribed action. One that it only might pass asks, even if it is hard.
    fn at_worst(&mut self, caveat: &'a Compiled, &check: &Check<'a>, is_soft: bool) -> Check<'a> {
        let is_on_money = match &caveat.rule {
            Rule::Limit { limit: Limit::Risk(Risk::High), .. } => return Check::Holds,
            Rule::Limit { limit: Limit::Risk(_), .. } => return self.might_fail(caveat, is_soft),
            Rule::Limit { limit: Limit::Args(_), .. } => return check,
            Rule::Limit { limit, .. } => limit.is_on_money(&self.evidence.chain.budgets),
            _ => true,
        };
        // A cost is only the word of whoever approves, so it cannot let the action run alone.
        if is_on_money {
            self.ask(Reason::Undescribed, None);
        }
        match check {
            Check::Missing(_) if is_on_money && !is_soft => {
                self.ask(Reason::CostUnknown, Some(caveat));
                Check::Holds
            }
            Check::Missing(_) => self.might_fail(caveat, is_soft),
            known => known,
        }
    }

    fn might_fail(&mut self, caveat: &'a Compiled, is_soft: bool) -> Check<'a> {
        if !is_soft {
            self.ask(Reason::Undescribed, Some(caveat));
        }
        Check::of(!is_soft)
    }

    fn permit(&mut self, caveat: &'a Compiled, permissions: &'a [Permission], block: &Block) {
        if matches!(self.action.verb, Verb::Intent | Verb::Undo) {
            return self.permit_without_class(caveat, permissions, block);
        }
        if self.action.undescribed {
            self.permit_any_class(caveat, permissions, block);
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

    /// Takes an undescribed action for each class that it is not known to have.
    fn permit_any_class(&mut self, caveat: &'a Compiled, permissions: &'a [Permission], block: &Block) {
        for class in COMMIT_CLASSES.into_iter().filter(|&class| !self.action.has_class(class)) {
            self.guesses.present = Some(class);
            match permissions.iter().find(|permission| permission.covers(self.action, class)) {
                None => self.deny(Reason::Permit, caveat, class.as_str()),
                Some(permission) => {
                    self.note_permission(permission);
                    self.permission(caveat, permission, block);
                }
            }
        }
        self.guesses.present = None;
        if self.guesses.ruled_out.count_ones() as usize == COMMIT_CLASSES.len() {
            self.deny(Reason::Permit, caveat, "");
        }
    }

    /// A plan or an undo has no class yet, so it needs only some class of commit that could go ahead.
    fn permit_without_class(&mut self, caveat: &'a Compiled, permissions: &'a [Permission], block: &Block) {
        let mut holds = false;
        for class in COMMIT_CLASSES {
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
            self.permission = Some(&permission.id);
            permission.limits.iter().for_each(|limit| self.limit(limit));
            self.permission = None;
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
        self.fail(Failure { reason, is_soft: false, caveat: Some(caveat), subject, permission: self.permission });
    }

    fn ask(&mut self, reason: Reason, caveat: Option<&'a Compiled>) {
        self.fail(Failure { reason, is_soft: true, caveat, subject: "", permission: self.permission });
    }

    fn fail(&mut self, mut failure: Failure<'a>) {
        // A revoked permission is a stop, which holds for all that the action might be.
        if let Some(class) =
            self.guesses.present.filter(|_| !failure.is_soft && failure.reason != Reason::PermissionRevoked)
        {
            self.guesses.ruled_out |= 1 << class as u8;
            failure.reason = Reason::Undescribed;
            failure.is_soft = true;
        }
        // Only a commit can be approved, and the reading of a folder. A plan's commit will be judged again.
        match self.action.verb {
            Verb::Commit => {}
            Verb::Ask if failure.reason == Reason::Contents && self.action.hash.is_some() => {}
            Verb::Intent if failure.is_soft => return,
            _ => failure.is_soft = false,
        }
        self.findings.note_failure(failure.reason, failure.is_soft);
        if let Some(trace) = &mut self.trace {
            trace.failures.push(failure);
        }
    }
}
