//! A policy drafted from what an agent has done.
//!
//! It starts from the present grant, so every limit that denies, every exception and every limit on money is still there.
//! Each permission is cut down to the capabilities that were used, and its other limits are fitted to their actions.

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::terms::{self, Notes};
use parley_protocol_core::{Class, Error, Grant, Result, Verdict};

use super::Past;
use super::fit::{can_be_written, fresh_name, widened};
use super::judge::{Case, Judge};
use crate::limit::{Limit, Test};
use crate::notation::{self, TOP};
use crate::policy::{Options, Policy};
use crate::rules::Permission;
use crate::set::Set;
use crate::succession::comparable;

const COMMITS: [Class; 4] = [Class::Write, Class::Send, Class::Delete, Class::Purchase];

/// The actions of one capability that one of the grant's permissions governs.
#[derive(Default)]
struct Use<'a> {
    classes: BTreeSet<Class>,
    cases: Vec<Case<'a>>,
}

/// The present permission's place, the service, and whether the actions are undescribed.
type Source<'a> = (usize, &'a str, bool);

/// The file of a policy under which all that ran in `history` would run alone, as far as the money allows. Nothing is kept
/// of the permissions that are `revoked`.
pub fn suggest(grant: &Grant, revoked: &[String], history: &[Past], now: i64) -> Result<String> {
    let zone = Notes::of(grant).zone;
    let block = grant.blocks().next().filter(|_| grant.id() == grant.chain_id());
    let present = block.and_then(|block| comparable(block, zone.as_deref()));
    let mut present = present.ok_or_else(|| Error::new("a policy can be suggested only from a person's own grant"))?;
    let has_clock =
        |limit: &Limit| matches!(&limit.test, Test::Hours(it) if it.offsets.iter().any(|&(_, east)| east != 0));
    if zone.is_none() && present.all_limits().any(has_clock) {
        return Err(Error::new("the grant does not name the time zone of its hours; grant its policy again"));
    }
    for permission in &mut present.permissions {
        let has_ended = permission.limits.iter().any(|limit| matches!(limit.test, Test::Expires(end) if end <= now));
        if has_ended || revoked.contains(&permission.name) {
            permission.limits = vec![Test::Blocked.into()];
        }
    }

    let uses = present.uses(history)?;
    let described: Vec<_> =
        uses.iter().filter(|((source, _), _)| !source.2).flat_map(|(_, it)| it.cases.clone()).collect();
    let mut top = loosened(&present.limits, &described)?;
    top.retain(|limit| !matches!(limit.test, Test::Expires(end) if end <= now));
    let mut permissions = present.cut_down(uses, &top)?;
    present.add_unlogged_reads(history, &mut permissions);
    if permissions.is_empty() {
        return Err(Error::new("the log holds nothing that the agent has done and may still do"));
    }
    share_meters(&mut permissions);

    let has_hours = present.all_limits().any(|limit| matches!(limit.test, Test::Hours(_)));
    let zone = zone.or(has_hours.then(|| "UTC".into())).map(|zone| format!("zone = {}", notation::text(&zone)));
    let heading: Vec<_> = zone.into_iter().chain(notation::lines(&strictest(top), TOP)).collect();
    let tables = [heading].into_iter().chain(permissions.iter().map(Permission::table));
    let text = tables.filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n")).collect::<Vec<_>>().join("\n\n");
    match Policy::compile(&text, Options::at(now)) {
        Ok(_) => Ok(text),
        Err(fault) => Err(Error::new(format_args!("no one policy holds all this ({})", fault.message))),
    }
}

impl Policy {
    /// What ran, and what the policy would not deny whatever the time and the budgets.
    fn uses<'a>(&self, history: &'a [Past]) -> Result<BTreeMap<(Source<'a>, &'a str), Use<'a>>> {
        let timeless = |limits: &[Limit]| {
            let passes =
                |test: &Test| matches!(test, Test::Expires(_) | Test::Starts(_) | Test::Hours(_) | Test::Budget(_));
            limits.iter().filter(|limit| !passes(&limit.test)).cloned().collect::<Vec<_>>()
        };
        let permissions = self.permissions.iter().map(|it| Permission { limits: timeless(&it.limits), ..it.clone() });
        let judge = Judge::new(&timeless(&self.limits), &permissions.collect::<Vec<_>>())?;
        let name = |past: &'a Past| (&*past.action.service, &*past.action.capability);
        // A tool may have been described since, and the latest call knows.
        let is_undescribed: BTreeMap<_, _> = history.iter().map(|it| (name(it), it.action.undescribed)).collect();
        let is_plain = |&(service, capability): &(&str, &str)| {
            !capability.contains('*')
                && can_be_written(&Test::Services(vec![service.into()]))
                && can_be_written(&Test::Capabilities(vec![capability.into()]))
        };
        let plain: BTreeSet<_> = is_undescribed.keys().copied().filter(is_plain).collect();

        let mut uses = BTreeMap::<_, Use<'_>>::new();
        for past in history.iter().filter(|past| past.ran && plain.contains(&name(past))) {
            let action = &past.action;
            let case = Case { action, at: past.at, used: &[], folders: &past.folders };
            if is_undescribed[&name(past)] != action.undescribed || judge.decide(case)?.decision == Verdict::Deny {
                continue;
            }
            let mut by_permission = BTreeMap::<_, Vec<_>>::new();
            for class in if action.undescribed { COMMITS.into() } else { terms::classes(action) } {
                let place = judge.governing(action, class).filter(|&it| !self.permissions[it].has(&Test::Blocked));
                place.into_iter().for_each(|place| by_permission.entry(place).or_default().push(class));
            }
            for (place, classes) in by_permission {
                let used =
                    uses.entry(((place, &*action.service, action.undescribed), &*action.capability)).or_default();
                used.classes.extend(classes);
                used.cases.push(case);
            }
        }
        Ok(uses)
    }

    /// A permission for each present one, service and set of classes. No two select the same action.
    fn cut_down(&self, uses: BTreeMap<(Source<'_>, &str), Use<'_>>, top: &[Limit]) -> Result<Vec<Permission>> {
        let mut groups = BTreeMap::<_, (Vec<String>, Vec<Case<'_>>)>::new();
        for ((source, capability), Use { classes, cases }) in uses {
            // Reads take fewer limits than commits, so they stand apart.
            let parts: (Vec<_>, Vec<_>) = classes.into_iter().partition(|&class| class == Class::Read);
            for classes in <[_; 2]>::from(parts).into_iter().filter(|classes| !classes.is_empty()) {
                let is_read = classes == [Class::Read];
                let (capabilities, all) = groups.entry((source, classes)).or_default();
                capabilities.push(capability.into());
                all.extend(cases.iter().filter(|case| (terms::classes(case.action) == [Class::Read]) == is_read));
            }
        }
        let places: Vec<_> = groups.keys().map(|((place, ..), _)| *place).collect();
        let mut permissions = Vec::new();
        for (((place, service, is_undescribed), classes), (capabilities, cases)) in groups {
            let general = &self.permissions[place];
            let is_split = places.iter().filter(|&&other| other == place).count() > 1;
            let mut permission = general.part(service, classes, is_split, &permissions);
            permission.capabilities = Some(capabilities);
            // To stop asking about purchases would be to raise a limit of nothing.
            let keeps_asking =
                is_undescribed || permission.classes.contains(&Class::Purchase) && general.has(&Test::AlwaysAsk);
            permission.limits.retain(|limit| limit.test != Test::AlwaysAsk);
            if keeps_asking {
                permission.limits.insert(0, Test::AlwaysAsk.into());
            } else {
                permission.limits = loosened(&permission.limits, &cases)?;
                permission.pin(&cases, top)?;
            }
            permissions.push(permission);
        }
        Ok(permissions)
    }

    /// A client need not log its reads, so a Parley service with none in the log keeps those that it has.
    fn add_unlogged_reads(&self, history: &[Past], permissions: &mut Vec<Permission>) {
        let is_at = |it: &Permission, service: &String| it.services.as_ref().is_none_or(|ids| ids.contains(service));
        let direct = history.iter().filter(|past| past.action.paths.is_none()).map(|past| &past.action.service);
        for service in direct.collect::<BTreeSet<_>>() {
            let own: Vec<_> = permissions.iter().filter(|it| is_at(it, service)).collect();
            if own.is_empty() || own.iter().any(|it| it.classes == [Class::Read]) {
                continue;
            }
            let mut earlier: Vec<Option<Test>> = Vec::new();
            for general in self.permissions.iter().filter(|it| it.classes.contains(&Class::Read) && is_at(it, service))
            {
                let selector = general.capabilities.clone().map(Test::Capabilities);
                let hides = |wider: &Option<Test>| {
                    wider.as_ref().is_none_or(|wider| selector.as_ref().is_some_and(|own| own.implies(wider)))
                };
                if !earlier.iter().any(hides) {
                    let is_split = permissions.iter().any(|it| it.name == general.name);
                    permissions.push(general.part(service, vec![Class::Read], is_split, permissions));
                    earlier.push(selector);
                }
            }
        }
    }
}

impl Permission {
    /// The same for some classes at one service. It keeps its name, by which it is revoked, unless it `is_split`.
    fn part(&self, service: &str, classes: Vec<Class>, is_split: bool, taken: &[Permission]) -> Self {
        let host = service.split('.').find(|label| !matches!(*label, "api" | "www")).unwrap_or(service);
        let name = fresh_name(&if is_split { format!("{}-{host}", self.name) } else { self.name.clone() }, taken);
        let applies = |limit: &&Limit| classes != [Class::Read] || !limit.test.is_for_commits_only();
        let limits = self.limits.iter().filter(applies).cloned().collect();
        Self { name, classes, services: Some(vec![service.into()]), capabilities: self.capabilities.clone(), limits }
    }
}

/// The same limits, with those that ask about risk, lists and arguments widened for the cases. Exceptions stay.
fn loosened(limits: &[Limit], cases: &[Case<'_>]) -> Result<Vec<Limit>> {
    let mut limits = limits.to_vec();
    let may_give =
        |limit: &&mut Limit| limit.asks && matches!(limit.test, Test::Risk(_) | Test::Among(..) | Test::Range(..));
    for limit in limits.iter_mut().filter(may_give) {
        let mut judge = Judge::of(&limit.test)?;
        for &case in cases {
            if judge.passes(case)? {
                continue;
            }
            limit.test = match (widened(&limit.test, case)?, &limit.test) {
                (Some(Test::Among(fact, wider)), Test::Among(_, old)) => {
                    let set = Set::new(wider.only, old.except.clone(), fact.matching());
                    Test::Among(fact, set)
                }
                (Some(wider), _) => wider,
                (None, _) => continue,
            };
            judge = Judge::of(&limit.test)?;
        }
    }
    Ok(limits)
}

/// The parts of a permission go on counting together. A meter that a file names has one limit, so where one name stood for
/// several budgets, each gets its own.
fn share_meters(permissions: &mut [Permission]) {
    let budgets = permissions.iter().flat_map(|it| it.limits.iter().map(move |limit| (&it.name, &limit.test)));
    let all: Vec<_> = budgets
        .filter_map(
            |(owner, test)| if let Test::Budget(budget) = test { Some((owner.clone(), budget.clone())) } else { None },
        )
        .collect();
    for limit in permissions.iter_mut().flat_map(|permission| &mut permission.limits) {
        let Test::Budget(budget) = &mut limit.test else { continue };
        let namesakes = || all.iter().filter(|(_, other)| other.name == budget.name);
        let is_named = namesakes().any(|(owner, other)| other.name.as_ref() != Some(owner));
        if is_named && namesakes().any(|(_, other)| other != budget) {
            let name = budget.name.as_deref().unwrap_or_default();
            let title = budget.each.as_ref().map_or(name.into(), |argument| format!("{name:.9}-{argument}"));
            budget.name = Some(format!("{title:.20}-{}-{:?}", budget.unit, budget.every).to_lowercase());
        }
    }
}

/// Flags can repeat a policy's limits, and a file has each key once.
fn strictest(limits: Vec<Limit>) -> Vec<Limit> {
    let mut kept: Vec<Limit> = Vec::new();
    for limit in limits {
        let covers = |one: &Limit, other: &Limit| one.asks == other.asks && one.test.implies(&other.test);
        if !kept.iter().any(|earlier| covers(earlier, &limit)) {
            kept.retain(|earlier| !covers(&limit, earlier));
            kept.push(limit);
        }
    }
    kept
}
