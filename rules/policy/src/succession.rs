//! How a signed grant stands to the one that replaces it.

use jiff::{Timestamp, tz::TimeZone};
use parley_protocol_core::terms::{self, Notes};
use parley_protocol_core::{Block, Class, Grant};

use crate::diff::{self, Diff, Governing};
use crate::limit::{Period, Test};
use crate::policy::Policy;
use crate::read::MAX_SELECTORS;
use crate::rules::{Permission, Rules};

/// What becomes wider or narrower when a person's grant `new` replaces `old`.
pub fn diff_grants(old: &Grant, new: &Grant) -> Diff {
    let read = |grant: &Grant| {
        let block = grant.blocks().next().filter(|_| grant.id() == grant.chain_id() && !grant.is_consent())?;
        comparable(block, Notes::of(grant).zone.as_deref())
    };
    let mut diff = match read(old).zip(read(new)) {
        Some((old, new)) => old.diff(&new),
        None => Diff { wider: vec!["anything may be: the two grants cannot be compared".into()], ..Diff::default() },
    };
    if Notes::of(new).fresh {
        diff.wider.push("every budget starts again".into());
    }
    diff
}

/// Some actions of one class, and the permissions that govern them before and after.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handover {
    /// The old permission's id. A block with no `permit` has one for each class, by its name.
    pub from: String,
    /// The new one's.
    pub to: String,
    /// The class.
    pub class: Class,
}

/// Each way in which an action that `old` permits passes to a permission of `new`, if the two can be compared.
pub fn handovers(old: &Block, new: &Block) -> Option<Vec<Handover>> {
    let old = comparable(old, None)?;
    let new = comparable(new, None)?;
    let name = |policy: &Policy, place: Governing| {
        Some(policy.permissions.get(place?).filter(|permission| !permission.has(&Test::Blocked))?.name.clone())
    };
    let mut handovers = Vec::new();
    for ((before, after), classes) in diff::handovers(&old, &new) {
        if let Some((from, to)) = name(&old, before).zip(name(&new, after)) {
            handovers.extend(classes.into_iter().map(|class| Handover { from: from.clone(), to: to.clone(), class }));
        }
    }
    Some(handovers)
}

/// The block as a policy, if one could say the same.
pub(crate) fn comparable(block: &Block, zone: Option<&str>) -> Option<Policy> {
    let Rules { mut limits, mut permits } = Rules::read(block.caveats());
    let anything =
        |&class: &Class| Permission { name: class.to_string(), classes: vec![class], ..Permission::default() };
    let mut permissions = permits.pop().unwrap_or_else(|| Class::ALL.iter().map(anything).collect());
    let selectors = permissions.iter().flat_map(|it| it.services.iter().chain(&it.capabilities)).flatten().count();
    for limit in limits.iter_mut().chain(permissions.iter_mut().flat_map(|permission| &mut permission.limits)) {
        match &mut limit.test {
            Test::Hours(hours) => hours.zone = zone.map(Into::into),
            Test::Budget(budget) => {
                // What was spent follows the agent from one account to the next.
                budget.of = budget.of.take().map(|_| terms::HOLDER.into());
                budget.zone = zone.filter(|_| budget.every != Period::Ever).map(Into::into);
            }
            _ => {}
        }
    }
    let policy = Policy { limits, permissions, now: Timestamp::UNIX_EPOCH, zone: TimeZone::UTC, expires: None };
    (permits.is_empty() && selectors <= MAX_SELECTORS).then_some(policy)
}
