//! The smallest edit of a grant's policy that would let one action run alone.

use parley_protocol_core::terms::{self, Notes, WorstCase};
use parley_protocol_core::{Action, Allowance, Class, Error, Grant, Result, Verdict};
use serde::Serialize;

use super::fit::{can_be_written, fresh_name, widened};
use super::judge::{Case, Judge};
use crate::limit::{Limit, Test};
use crate::notation::{self, TOP};
use crate::policy::Policy;
use crate::rules::Permission;
use crate::succession::comparable;

/// What to change. With no edits and nothing that `remains`, the grant allows the action as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remedy {
    /// All of them are needed.
    pub edits: Vec<Edit>,
    /// What is in the way even then, in words.
    pub remains: Option<String>,
    /// What the person's grant could then cost, if the edits change that.
    pub worst_case: Option<WorstCase>,
}

/// A change in one place of a policy. Its texts are not yet safe to print.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Edit {
    /// 0 for the person's own grant, and 1 for the first delegation.
    pub depth: usize,
    /// The permission that is changed or, if `is_new`, before which one is added. Without it, the top or the end of the file.
    pub permission: Option<String>,
    /// Whether it adds a permission.
    pub is_new: bool,
    /// The lines to take out.
    pub removed: Vec<String>,
    /// The lines to put in.
    pub added: Vec<String>,
    /// The same as a flag of `parley grant`, for a grant that was made of flags.
    pub flag: Option<String>,
}

/// What would let `action` run at the time `at`, when `used` of each of the grant's budgets is gone.
pub fn remedy(grant: &Grant, action: &Action, at: i64, used: &[(Allowance, i64)]) -> Result<Remedy> {
    let case = Case { action, at, used, folders: &[] };
    let zone = Notes::of(grant).zone;
    let mut remedy = Remedy::default();
    for (depth, block) in grant.blocks().enumerate() {
        let mut policy =
            comparable(block, zone.as_deref()).ok_or_else(|| Error::new("no policy says what this grant does"))?;
        let before = Judge::new(&policy.limits, &policy.permissions)?;
        let is_of_flags = depth == 0 && terms::permissions(block).next().is_none();
        // Only a description helps an action that could be anything, and only an answer one that is in doubt.
        let edits = if action.undescribed || action.in_doubt { Vec::new() } else { policy.admit(case, &before)? };
        let placed = |edit: Edit| Edit { depth, flag: edit.flag.clone().filter(|_| is_of_flags), ..edit };
        remedy.edits.extend(edits.into_iter().map(placed));

        let after = Judge::new(&policy.limits, &policy.permissions)?;
        let report = after.decide(case)?;
        remedy.remains = remedy.remains.or((report.decision != Verdict::Allow).then_some(report.message));
        if depth == 0 {
            let [old, new] = [before, after].map(|judge| terms::worst_case(&judge.grant, &[], at));
            remedy.worst_case = (old != new).then_some(new);
        }
    }
    Ok(remedy)
}

impl Policy {
    fn admit(&mut self, case: Case<'_>, judge: &Judge) -> Result<Vec<Edit>> {
        let mut edits = widen(&mut self.limits, None, case)?;
        let mut groups: Vec<(Option<String>, Vec<Class>)> = Vec::new();
        for class in terms::classes(case.action) {
            let name = judge.governing(case.action, class).map(|place| self.permissions[place].name.clone());
            match groups.iter_mut().find(|(governing, _)| *governing == name) {
                Some((_, classes)) => classes.push(class),
                None => groups.push((name, vec![class])),
            }
        }
        for (name, classes) in groups {
            let place = self.permissions.iter().position(|permission| Some(&permission.name) == name.as_ref());
            match place.map(|place| &mut self.permissions[place]) {
                Some(permission) if !permission.needs_an_exception(&classes, case.action) => {
                    edits.extend(widen(&mut permission.limits, name.as_deref(), case)?);
                }
                _ => edits.extend(self.add_exception(place, classes, case)?),
            }
        }
        Ok(edits)
    }

    /// A permission for this capability alone, before the one at `place`, whose other limits it keeps.
    fn add_exception(&mut self, place: Option<usize>, classes: Vec<Class>, case: Case<'_>) -> Result<Option<Edit>> {
        let Action { service, capability, .. } = case.action;
        let general = place.map(|place| &self.permissions[place]);
        let mut limits = general.map(|it| it.limits.clone()).unwrap_or_default();
        // Two permissions cannot count on one meter unless both name it, so this one gets budgets of its own.
        let name = fresh_name(capability, &self.permissions);
        for limit in &mut limits {
            if let Test::Budget(budget) = &mut limit.test
                && budget.name == general.map(|it| it.name.clone())
            {
                budget.name = Some(name.clone());
            }
        }
        widen(&mut limits, None, case)?;
        let services = Some(vec![service.clone()]);
        let mut exception =
            Permission { name, classes, services, capabilities: Some(vec![capability.clone()]), limits };
        if capability.contains('*') || !exception.selectors().all(|test| can_be_written(&test)) {
            return Ok(None);
        }
        exception.pin(&[case], &self.limits)?;
        let permission = general.map(|it| it.name.clone());
        let edit = Edit { permission, is_new: true, added: exception.table(), ..Edit::default() };
        self.permissions.insert(place.unwrap_or(self.permissions.len()), exception);
        Ok(Some(edit))
    }
}

impl Permission {
    /// Whether a limit would have to go altogether, which would let through much more than this action.
    fn needs_an_exception(&self, classes: &[Class], action: &Action) -> bool {
        let is_only = |names: &Option<Vec<String>>, name: &String| names.as_deref() == Some(std::slice::from_ref(name));
        let is_narrow = self.classes == classes
            && is_only(&self.services, &action.service)
            && is_only(&self.capabilities, &action.capability);
        let is_foreign = |code: &str| action.cost.as_ref().is_some_and(|cost| cost.currency != code);
        let has_budget = self.limits.iter().any(|limit| matches!(limit.test, Test::Budget(_)));
        let asks = self.has(&Test::AlwaysAsk) && classes != [Class::Read];
        !is_narrow
            && (self.has(&Test::Blocked)
                || asks && !has_budget
                || self.limits.iter().filter_map(crate::currency::currency).any(is_foreign))
    }
}

/// Widens each of a table's limits that the case fails.
fn widen(limits: &mut Vec<Limit>, permission: Option<&str>, case: Case<'_>) -> Result<Vec<Edit>> {
    let lines = |limit: &Limit| notation::lines(std::slice::from_ref(limit), permission.unwrap_or(TOP));
    let mut edits = Vec::new();
    for old in std::mem::take(limits) {
        let new = match Judge::of(&old.test)?.passes(case)? {
            true => Some(old.clone()),
            false => widened(&old.test, case)?.map(|test| Limit { test, asks: old.asks }),
        };
        if new.as_ref() != Some(&old) {
            edits.push(Edit {
                permission: permission.map(Into::into),
                removed: lines(&old),
                added: new.iter().flat_map(lines).collect(),
                flag: new.as_ref().and_then(|new| flag(&new.test)),
                ..Edit::default()
            });
        }
        limits.extend(new);
    }
    Ok(edits)
}

/// It is meant for a shell, so there is none with a name that would need escaping.
fn flag(test: &Test) -> Option<String> {
    let plain = |names: &[String]| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-*:/".contains(c);
        names.iter().all(|name| name.chars().all(is_plain)).then(|| format!("'{}'", names.join(",")))
    };
    let money = |amount, currency: &str| {
        let written = parley_protocol_core::Money::new(amount, currency).to_string().replace(' ', "");
        Some(written).filter(|_| currency.chars().all(|c| c.is_ascii_alphabetic()))
    };
    let (name, value) = match test {
        Test::Per(max) => ("per", money(max.amount, &max.currency)?),
        Test::Budget(budget) if budget.name.is_none() => ("spend", money(budget.max, &budget.unit)?),
        Test::Risk(highest) => ("risk", highest.to_string()),
        Test::Expires(_) => ("exp", "30d".into()),
        Test::Services(ids) => ("svc", plain(ids)?),
        Test::Capabilities(patterns) => ("can", plain(patterns)?),
        Test::Verbs(verbs) => ("verbs", plain(verbs)?),
        _ => return None,
    };
    Some(format!("--{name} {value}"))
}
