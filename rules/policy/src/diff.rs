//! What changes between two policies. A change that cannot be shown to narrow it is called wider.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use parley_protocol_core::{Class, lens::printable};
use serde::Serialize;

use crate::limit::{Limit, Test};
use crate::policy::Policy;
use crate::rules::Permission;
use crate::set::covers;
use crate::text::list;

/// The changes from one policy to another, in plain words that are safe to print.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// Where the agent may gain. If this is empty, no action gets a more permissive decision.
    pub wider: Vec<String>,
    /// Where the agent only loses.
    pub narrower: Vec<String>,
}

/// The permission that governs an action, by its place. `None` denies.
pub(crate) type Governing = Option<usize>;

impl Policy {
    /// What becomes wider or narrower when `new`, compiled at the same time, replaces this policy.
    pub fn diff(&self, new: &Self) -> Diff {
        let mut diff = Diff::default();
        let (old_top, new_top): (Vec<_>, Vec<_>) = (self.limits.iter().collect(), new.limits.iter().collect());
        diff.note("in every case", Side::of(self, old_top, &[]), Side::of(new, new_top, &[]));
        for ((before, after), classes) in handovers(self, new) {
            let before = self.open_permission(before);
            let after = new.open_permission(after);
            let place = place(&classes, before.0, after.0);
            match (before.1, after.1) {
                (None, None) => {}
                (None, Some(now)) => diff.wider.push(format!("{place}: was denied; now {}", summary(now))),
                (Some(_), None) => diff.narrower.push(format!("{place}: now denied")),
                (Some(was), Some(now)) => {
                    let [was, now] = [was, now].map(|permission| {
                        let applies = |limit: &&Limit| classes != [Class::Read] || !limit.test.is_for_commits_only();
                        permission.limits.iter().filter(applies).collect()
                    });
                    diff.note(&place, Side::of(self, was, &self.limits), Side::of(new, now, &new.limits));
                }
            }
        }
        for line in diff.wider.iter_mut().chain(&mut diff.narrower) {
            *line = printable(line).into();
        }
        diff
    }

    /// The permission at `place`, and the same again unless it denies.
    fn open_permission(&self, place: Governing) -> (Option<&Permission>, Option<&Permission>) {
        let permission = place.and_then(|place| self.permissions.get(place));
        (permission, permission.filter(|permission| !permission.has(&Test::Blocked)))
    }
}

/// The limits that one policy puts on some actions.
struct Side<'a> {
    policy: &'a Policy,
    own: Vec<&'a Limit>,
    inherited: &'a [Limit],
}

impl<'a> Side<'a> {
    fn of(policy: &'a Policy, own: Vec<&'a Limit>, inherited: &'a [Limit]) -> Self {
        Self { policy, own, inherited }
    }

    /// Whether what fails `limit` fares no better here.
    fn keeps(&self, limit: &Limit) -> bool {
        // An approved action that a meter no longer counts leaves more of that meter for the others.
        let is_still_counted = || match &limit.test {
            Test::Budget(budget) => (self.policy.all_limits())
                .any(|other| matches!(&other.test, Test::Budget(other) if other.shares_counter(budget))),
            _ => false,
        };
        self.own.iter().copied().chain(self.inherited).any(|own| {
            own.test.implies(&limit.test) && (limit.asks || !own.asks)
                || own.test == Test::AlwaysAsk && limit.asks && limit.test.is_for_commits_only() && !is_still_counted()
        })
    }
}

impl Diff {
    fn note(&mut self, place: &str, old: Side<'_>, new: Side<'_>) {
        let mut added: Vec<&Limit> = new.own.iter().copied().filter(|limit| !old.keeps(limit)).collect();
        for lost in old.own.iter().filter(|limit| !new.keeps(limit)) {
            let successors: Vec<_> = (new.own.iter())
                .filter(|limit| {
                    !old.own.contains(limit) && (limit.test.is_like(&lost.test) || lost.test == Test::AlwaysAsk)
                })
                .collect();
            added.retain(|limit| !successors.contains(&limit) || !limit.test.is_like(&lost.test));
            self.wider.push(match successors.as_slice() {
                [] => format!("{place}: no longer {lost}"),
                _ => format!("{place}: was {lost}; now {}", list(successors, "and")),
            });
        }
        for limit in added {
            let former = old.own.iter().find(|was| !new.own.contains(was) && was.test.is_like(&limit.test));
            let was = former.map(|was| format!("was {was}; ")).unwrap_or_default();
            self.narrower.push(format!("{place}: {was}now {limit}"));
        }
    }
}

fn summary(permission: &Permission) -> String {
    if permission.limits.is_empty() { "automatic".into() } else { list(&permission.limits, "and") }
}

fn place(classes: &[Class], before: Option<&Permission>, after: Option<&Permission>) -> String {
    let classes = list(classes, "and");
    let reach = |permission: &Permission| match permission.selectors().collect::<Vec<_>>() {
        selectors if selectors.is_empty() => format!("\"{}\"", permission.name),
        selectors => format!("\"{}\", {}", permission.name, list(selectors, "and")),
    };
    let is_plain = |permission: &Permission| permission.name == classes && permission.selectors().next().is_none();
    match (before.map(reach), after.map(reach)) {
        _ if before.into_iter().chain(after).all(is_plain) => classes,
        (Some(was), Some(now)) if was != now => format!("{classes} (from {was} to {now})"),
        (was, now) => format!("{classes} ({})", now.or(was).unwrap_or_default()),
    }
}

/// Each pair of an old and a new permission that govern some same action, with that action's classes.
pub(crate) fn handovers(old: &Policy, new: &Policy) -> Vec<((Governing, Governing), Vec<Class>)> {
    let policies = [old, new];
    let services = matches(policies, |permission| &permission.services);
    let capabilities = matches(policies, |permission| &permission.capabilities);
    let mut pairs: BTreeMap<_, BTreeSet<Class>> = BTreeMap::new();
    for &class in Class::ALL {
        let of_class = policies.map(|policy| mask(policy, |permission| permission.classes.contains(&class)));
        for (service, capability) in services.iter().flat_map(|s| capabilities.iter().map(move |c| (s, c))) {
            let first = |side: usize| {
                let matching = of_class[side] & service[side] & capability[side];
                (matching != 0).then(|| matching.trailing_zeros() as usize)
            };
            pairs.entry((first(0), first(1))).or_default().insert(class);
        }
    }
    let mut pairs: Vec<_> = pairs.into_iter().map(|(pair, classes)| (pair, Vec::from_iter(classes))).collect();
    pairs.sort_by(|(_, one), (_, other)| one.cmp(other));
    pairs
}

/// Every set of old and new permissions that one name can match, as bits. A pattern stands for the names that match
/// nothing narrower, and `*` for those that match no pattern.
fn matches(policies: [&Policy; 2], patterns: fn(&Permission) -> &Option<Vec<String>>) -> BTreeSet<[u64; 2]> {
    let written = policies.iter().flat_map(|policy| &policy.permissions).flat_map(patterns).flatten();
    let has = |permission: &Permission, name: &str| {
        patterns(permission).as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| covers(pattern, name)))
    };
    let names = written.map(String::as_str).chain(["*"]);
    names.map(|name| policies.map(|policy| mask(policy, |permission| has(permission, name)))).collect()
}

fn mask(policy: &Policy, is_set: impl Fn(&Permission) -> bool) -> u64 {
    policy.permissions.iter().rev().fold(0, |bits, permission| bits << 1 | u64::from(is_set(permission)))
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let section = |name: &str, lines: &[String]| match lines {
            [] => format!("Nothing becomes {}.", name.to_lowercase()),
            _ => format!("{name}:\n  - {}", lines.join("\n  - ")),
        };
        write!(f, "{}\n{}", section("Wider", &self.wider), section("Narrower", &self.narrower))
    }
}
