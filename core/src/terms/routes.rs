//! The ways in which a grant lets money out, each with the limits that bound it.

use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::{format, vec::Vec};

use super::flaw::OTHER;
use super::parts::{Part, parts};
use super::top;
use crate::caveat::{Budget, Compiled, Limit, Mode, Permission, Rule, Unit};
use crate::{Class, Grant, Money, Reason, Verb};

/// Purchases that the same permissions govern. Limits that some purchase can always pass, such as risk, are left out.
#[derive(Clone)]
pub(super) struct Route<'a> {
    /// The first block's permission, if it has any.
    pub(super) permission: Option<&'a str>,
    /// That of its limits on money. Without any, it takes every currency.
    pub(super) currency: Option<&'a str>,
    /// The most for one action.
    pub(super) per: Option<i64>,
    pub(super) budgets: Vec<&'a Budget>,
    /// The argument by which a budget counts. Its values are endless, so that budget is not among `budgets`.
    pub(super) each: Option<&'a str>,
    pub(super) from: i64,
    pub(super) until: i64,
}

/// For each `permit` caveat, the place of the permission that governs.
pub(super) type Governing = Vec<usize>;

/// Every choice of permissions that governs some purchase.
pub(super) fn choices(grant: &Grant) -> BTreeSet<Governing> {
    let of_permissions = || permits(grant).flatten();
    let services = grant.blocks().flat_map(super::services).chain([OTHER]);
    let patterns =
        top(grant).filter_map(Part::capabilities).chain(of_permissions().filter_map(|it| it.capabilities.as_ref()));
    let example = |pattern: &str| pattern.strip_suffix('*').map_or(pattern.into(), |stem| format!("{stem}{OTHER}"));
    let capabilities = patterns.flat_map(|it| it.written()).map(example).chain([String::from(OTHER)]);

    // Names that the same permissions select are alike, so few pairs are left.
    let services: BTreeSet<_> = services.filter_map(|name| at_service(grant, name)).collect();
    let capabilities: BTreeSet<_> = capabilities.filter_map(|name| with_capability(grant, &name)).collect();
    services.iter().flat_map(|service| capabilities.iter().filter_map(move |it| first_of_both(service, it))).collect()
}

/// The permissions that govern a purchase with this capability at this service.
pub(super) fn choice(grant: &Grant, service: &str, capability: &str) -> Option<Governing> {
    first_of_both(&at_service(grant, service)?, &with_capability(grant, capability)?)
}

/// Whether some commit might still be approved, and with it one that nobody has described.
pub(super) fn may_commit(grant: &Grant, now: i64) -> bool {
    let is_open = |it: &Permission| {
        it.classes.as_ref().is_none_or(|classes| classes.iter().any(|&class| class != Class::Read))
            && !parts(&it.limits).any(Part::is_block)
    };
    let lacks_the_verb = |caveat: &Compiled| matches!(&caveat.rule, Rule::Verbs(verbs) if verbs.iter().all(|verb| **verb != *Verb::Commit.as_str()));
    !super::has_ended(grant, now)
        && !top(grant).any(Part::is_block)
        && !grant.blocks().flat_map(|block| &block.caveats).any(lacks_the_verb)
        && permits(grant).all(|all| all.iter().any(is_open))
}

fn permits(grant: &Grant) -> impl Iterator<Item = &[Permission]> {
    top(grant).filter_map(Part::permit)
}

/// For each `permit`, a bit for each permission to purchase that `selects`.
fn selected(grant: &Grant, selects: impl Fn(&Permission) -> bool) -> Vec<u64> {
    let buys = |it: &Permission| it.classes.as_ref().is_none_or(|classes| classes.contains(&Class::Purchase));
    let bits = |all: &[Permission]| {
        all.iter().enumerate().map(|(place, it)| u64::from(buys(it) && selects(it)) << place).sum()
    };
    permits(grant).map(bits).collect()
}

fn at_service(grant: &Grant, name: &str) -> Option<Vec<u64>> {
    let selects = |it: &Permission| it.services.as_ref().is_none_or(|ids| ids.iter().any(|id| **id == *name));
    super::is_for(grant, name).then(|| selected(grant, selects))
}

fn with_capability(grant: &Grant, name: &str) -> Option<Vec<u64>> {
    let is_listed = top(grant).filter_map(Part::capabilities).all(|patterns| patterns.matches(name));
    is_listed.then(|| selected(grant, |it| it.capabilities.as_ref().is_none_or(|patterns| patterns.matches(name))))
}

fn first_of_both(one: &[u64], other: &[u64]) -> Option<Governing> {
    one.iter()
        .zip(other)
        .map(|(one, other)| (one & other != 0).then(|| (one & other).trailing_zeros() as usize))
        .collect()
}

impl<'a> Route<'a> {
    /// `None` if no money can pass. A soft limit whose reason `is_lifted` is left out.
    pub(super) fn new(
        grant: &'a Grant,
        choice: &Governing,
        now: i64,
        is_lifted: impl Fn(Reason) -> bool,
    ) -> Option<Self> {
        let governing: Vec<_> = permits(grant).zip(choice).filter_map(|(all, &place)| all.get(place)).collect();
        let permission = governing.first().map(|it| it.id.as_str());
        let open =
            Self { permission, currency: None, per: None, budgets: Vec::new(), each: None, from: now, until: i64::MAX };
        let caveats = grant.blocks().flat_map(|block| &block.caveats);
        let mut all = caveats.chain(governing.iter().flat_map(|it| &it.limits));
        all.try_fold(open, |route, caveat| route.under(grant, caveat, &is_lifted))
    }

    fn under(self, grant: &'a Grant, caveat: &'a Compiled, is_lifted: &impl Fn(Reason) -> bool) -> Option<Self> {
        let budgets = &grant.verified().budgets;
        match &caveat.rule {
            Rule::Verbs(verbs) => verbs.iter().any(|verb| **verb == *Verb::Commit.as_str()).then_some(self),
            Rule::Unknown(_) | Rule::Malformed(_) => None,
            Rule::Services(_) | Rule::Capabilities(_) | Rule::Permit(_) => Some(self),
            Rule::Only(_) | Rule::Depth(_) | Rule::Checked(_) | Rule::Cleared(_) => Some(self),
            Rule::Spend(_) if is_lifted(Reason::Spend) => Some(self),
            Rule::Spend(slot) => self.counted(budgets.get(*slot)?),
            Rule::Limit { limit, is_soft } if *is_soft && is_lifted(limit.reason()) => Some(self),
            Rule::Limit { limit, .. } => match limit {
                Limit::Expires(time) => self.between(i64::MIN, *time),
                Limit::NotBefore(time) => self.between(*time, i64::MAX),
                Limit::Per(max) => self.up_to(max),
                Limit::Meter(slot) => self.counted(budgets.get(*slot)?),
                Limit::Approval(Mode::Always | Mode::Blocked) => None,
                Limit::Risk(_) | Limit::Hours(_) | Limit::Resources(_) | Limit::Args(_) => Some(self),
                Limit::Contacts(_) | Limit::Category(_) | Limit::Country(_) => Some(self),
            },
        }
    }

    pub(super) fn between(self, from: i64, until: i64) -> Option<Self> {
        Some(Self { from: self.from.max(from), until: self.until.min(until), ..self }).filter(|it| it.from < it.until)
    }

    pub(super) fn up_to(self, max: &'a Money) -> Option<Self> {
        self.priced(&max.currency, max.amount)
    }

    /// A price fails every limit in another currency.
    fn priced(self, currency: &'a str, max: i64) -> Option<Self> {
        let per = Some(self.per.map_or(max, |per| per.min(max)));
        (max > 0 && self.currency.is_none_or(|own| own == currency)).then_some(Self {
            currency: Some(currency),
            per,
            ..self
        })
    }

    fn counted(mut self, budget: &'a Budget) -> Option<Self> {
        match budget.each.as_deref() {
            None => self.budgets.push(budget),
            each => self.each = each,
        }
        match &budget.unit {
            Unit::Uses => (budget.max > 0).then_some(self),
            Unit::Currency(code) => self.priced(code, budget.max),
        }
    }
}
