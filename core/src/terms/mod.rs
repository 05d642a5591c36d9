//! What a grant says, answered from its compiled rules. Hosts ask here, and never read a caveat's JSON for its meaning.
//!
//! The SDK does not export this module. No match in it has a `_` arm, so a new caveat does not compile until each
//! question has an answer for it.

mod always;
mod budgets;
mod flaw;
mod notes;
mod parts;
mod paths;
mod routes;
mod scopes;
mod ways;
mod worst;

use alloc::{string::String, vec::Vec};

pub use always::lasting_approvals;
pub use budgets::{HOLDER, PlacedBudget, allowances_of, budgets};
pub use flaw::flaw;
pub use notes::Notes;
use parts::{Part, parts};
pub use paths::PathLimits;
pub use scopes::{Scope, permission_scopes, scopes};
pub use ways::{Way, ways};
pub use worst::{Exposure, Most, WorstCase, is_unbounded, worst_case};

pub use crate::caveat::glob::{is_open as is_open_pattern, is_path as is_path_pattern, spared as spared_pattern};
pub use crate::caveat::{NO_VALUE, meter_title};

pub use crate::lasting::fingerprint;
pub use crate::money::{is_an_amount, is_paying, is_sum, words_between, words_of};

use crate::caveat::Permission;
use crate::{Action, Block, Class, Grant, PublicKey};

/// The moment from which the grant allows nothing: its own expiry, or that of the last of its permissions.
pub fn ends(grant: &Grant) -> Option<i64> {
    let last_of = |permissions: &[Permission]| {
        let ends = permissions.iter().filter(|permission| !parts(&permission.limits).any(Part::is_block));
        let ends = ends.map(|permission| parts(&permission.limits).filter_map(Part::end).min().unwrap_or(i64::MAX));
        ends.max().filter(|&end| end < i64::MAX)
    };
    top(grant).filter_map(|part| part.end().or_else(|| last_of(part.permit()?))).min()
}

/// Whether `now` is at or past its [end](ends).
pub fn has_ended(grant: &Grant, now: i64) -> bool {
    ends(grant).is_some_and(|end| end <= now)
}

/// The first moment after `now` at which time alone may change a decision. Budgets that start again are left out.
pub fn next_change(grant: &Grant, now: i64) -> Option<i64> {
    let moments = everywhere(grant).filter_map(|part| part.change(now));
    moments.filter(|&moment| moment > now).min()
}

/// The ids of a block's permissions.
pub fn permissions(block: &Block) -> impl Iterator<Item = &str> {
    parts(&block.caveats).filter_map(Part::permit).flatten().map(|permission| permission.id.as_str())
}

/// The services to which a block, or one of its permissions, is limited.
pub fn services(block: &Block) -> impl Iterator<Item = &str> {
    let of_permissions =
        parts(&block.caveats).filter_map(Part::permit).flatten().filter_map(|it| it.services.as_deref());
    parts(&block.caveats).filter_map(Part::services).chain(of_permissions).flatten().map(|id| id.as_str())
}

/// Whether no `svc` caveat rules this service out.
pub fn is_for(grant: &Grant, service: &str) -> bool {
    top(grant).filter_map(Part::services).all(|ids| ids.iter().any(|id| **id == *service))
}

/// The authorities whose standing it needs, each once.
pub fn checked_by(grant: &Grant) -> Vec<PublicKey> {
    each_once(top(grant).filter_map(Part::checked).map(|(by, _)| by))
}

/// The authorities that must clear its purchases, each once.
pub fn cleared_by(grant: &Grant) -> Vec<PublicKey> {
    each_once(top(grant).filter_map(Part::cleared))
}

/// The first authority that it names: the person's own comes before any that a delegation adds.
pub fn first_authority(grant: &Grant) -> Option<PublicKey> {
    top(grant).find_map(|part| part.checked().map(|(by, _)| by).or(part.cleared()))
}

/// How old the standing from `authority` may be, in seconds, if the grant needs it.
pub fn max_age(grant: &Grant, authority: PublicKey) -> Option<i64> {
    let ages = top(grant).filter_map(Part::checked).filter(|&(by, _)| by == authority);
    ages.map(|(_, age)| age.try_into().unwrap_or(i64::MAX)).min()
}

/// The hash of the one proposal that it approves, if it is a Parley v1 consent.
pub fn consented_hash(grant: &Grant) -> Option<&str> {
    grant.blocks().take(1).flat_map(|block| parts(&block.caveats)).find_map(Part::only)
}

/// Whether a service that knows only Parley v1 could judge it.
pub fn is_plain_v1(grant: &Grant) -> bool {
    grant.blocks().flat_map(|block| &block.caveats).all(parts::is_v1)
}

/// The lowest limit for one action in `currency`, of those for every action and those of the `governing` permissions.
pub fn lowest_per(grant: &Grant, governing: &[String], currency: &str) -> Option<i64> {
    let permissions = top(grant).filter_map(Part::permit).flatten();
    let governs = |permission: &&Permission| governing.iter().any(|id| *id == *permission.id);
    let limits = top(grant).chain(permissions.filter(governs).flat_map(|permission| parts(&permission.limits)));
    limits.filter_map(Part::per).filter(|max| max.currency == currency).map(|max| max.amount).min()
}

/// The classes by which permissions are chosen for an action. An undescribed one may have others too.
pub fn classes(action: &Action) -> Vec<Class> {
    Class::ALL.iter().copied().filter(|&class| action.has_class(class)).collect()
}

/// The caveats of all its blocks.
fn top(grant: &Grant) -> impl Iterator<Item = Part<'_>> {
    grant.blocks().flat_map(|block| parts(&block.caveats))
}

/// Those, and the limits of every permission.
fn everywhere(grant: &Grant) -> impl Iterator<Item = Part<'_>> {
    top(grant).chain(top(grant).filter_map(Part::permit).flatten().flat_map(|permission| parts(&permission.limits)))
}

fn each_once(keys: impl Iterator<Item = PublicKey>) -> Vec<PublicKey> {
    let mut keys: Vec<_> = keys.collect();
    keys.sort();
    keys.dedup();
    keys
}
