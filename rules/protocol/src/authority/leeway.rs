//! What a grant's holder can really do and spend, which is no more than each block above it leaves.

use std::collections::BTreeMap;

use parley_protocol_core::terms::{self, Way};
use parley_protocol_core::{Block, Class, Grant, Standing};

use crate::authority::{Budget, Permission};

const USES: &str = "uses";

pub(super) struct Leeway<'a> {
    standing: &'a Standing,
    /// `None` if they are too many to find. Then nothing is said to be lost, which errs towards the agent's power.
    ways: Option<Vec<Vec<Way<'a>>>>,
}

impl<'a> Leeway<'a> {
    pub(super) fn of(grant: &'a Grant, standing: &'a Standing, now: i64) -> Self {
        Self { standing, ways: terms::ways(grant, standing, now) }
    }

    /// The permissions of one of the grant's blocks.
    pub(super) fn permissions(&self, block: &Block) -> Vec<Permission> {
        let permission = |scope: terms::Scope<'_>| {
            let id = scope.permission?;
            let governs = |way: &&Way<'_>| way.permissions.contains(&(block.id(), id));
            let is_open = |class: &Class| {
                self.ways.as_ref().is_none_or(|ways| ways.iter().flatten().filter(governs).any(|it| it.class == *class))
            };
            let named = Class::ALL.iter().copied().filter(|&class| scope.has_class(class) && !scope.denies);
            let (allows, lost) = named.partition(is_open);
            let revoked = self.standing.revoked.contains(&format!("{}/{id}", block.id()));
            Some(Permission { id: id.into(), revoked, allows, lost })
        };
        terms::permission_scopes(block).filter_map(permission).collect()
    }

    /// Lowers what is left of each budget to what the others let be spent of it.
    pub(super) fn cap(&self, budgets: &mut [Budget]) {
        let Some(ways) = &self.ways else { return };
        let alone: Vec<_> = budgets.to_vec();
        let by_counter: BTreeMap<_, _> = alone.iter().map(|budget| (&budget.allowance.counter, budget)).collect();
        for budget in budgets {
            let unit = &budget.allowance.unit;
            let mut tightest = Vec::new();
            for here in ways {
                let buying = here.iter().find(|way| way.class == Class::Purchase);
                for way in here.iter().filter(|way| way.counters.contains(&budget.allowance.counter)) {
                    // Whatever costs money is a purchase as well.
                    let Some(also) = (if unit == USES { Some(way) } else { buying }) else { continue };
                    let others = way.counters.iter().chain(&also.counters).filter_map(|it| by_counter.get(it));
                    let binds = |other: &&&Budget| {
                        let stops_it = other.allowance.unit == USES || also.class == Class::Purchase;
                        // The next value has the whole of such a budget again.
                        let is_renewed =
                            other.allowance.each.is_some() && other.allowance.each != budget.allowance.each;
                        (other.allowance.unit == *unit && !is_renewed) || (other.left == 0 && stops_it)
                    };
                    tightest.extend(others.filter(binds).min_by_key(|other| other.left));
                }
            }
            match tightest.into_iter().max_by_key(|other: &&Budget| other.left) {
                Some(other) if other.left < budget.left => {
                    budget.left = other.left;
                    budget.limited_by = Some(other.allowance.counter.clone());
                }
                Some(_) => {}
                None => budget.left = 0,
            }
        }
    }
}
