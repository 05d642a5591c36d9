//! Fitting limits to actions: widening one just enough, and adding those that the actions stay within.

use std::collections::BTreeSet;

use parley_protocol_core::json::Value;
use parley_protocol_core::terms::{HOLDER, is_path_pattern};
use parley_protocol_core::{Action, Class, Money, Result, Risk};

use super::judge::{Case, Judge};
use crate::duration::DAY;
use crate::limit::{Budget, Fact, Hours, Limit, MINUTES_A_DAY, Period, Range, Test, USES};
use crate::notation::{self, TOP};
use crate::policy::{Options, Policy};
use crate::rules::Permission;
use crate::set::Set;

/// More resources than this are written as their folders, or not at all.
const READABLE: usize = 8;

/// The least change of `test` that the case passes, or `None` if the test has to go. It is left as it is if no line could
/// name the case's values.
pub(super) fn widened(test: &Test, case: Case<'_>) -> Result<Option<Test>> {
    let action = case.action;
    let cost_in = |currency: &str| action.cost.as_ref().filter(|cost| cost.currency == currency);
    let with = |items: &[String], item: &str| [items, &[item.into()]].concat();
    Ok(match test {
        Test::Services(ids) => Some(Test::Services(with(ids, &action.service))),
        Test::Capabilities(_) if action.capability.contains('*') => Some(test.clone()),
        Test::Capabilities(patterns) => Some(Test::Capabilities(with(patterns, &action.capability))),
        Test::Verbs(verbs) => Some(Test::Verbs(with(verbs, action.verb.as_str()))),
        Test::Expires(_) => Some(Test::Expires(case.at + 30 * DAY)),
        Test::Per(max) => cost_in(&max.currency).cloned().map(Test::Per),
        Test::Risk(_) => action.risk.map(Test::Risk),
        Test::Budget(budget) => {
            let amount = if budget.unit == USES { Some(1) } else { cost_in(&budget.unit).map(|cost| cost.amount) };
            let every = parley_protocol_core::json::to_value(&budget.every)?;
            let used = case.used(
                budget.name.as_deref(),
                &budget.unit,
                every.as_str().unwrap_or_default(),
                budget.each.as_deref(),
            );
            // No figure helps an action that lacks the argument by which it is counted.
            amount.map(|amount| Test::Budget(Budget { max: budget.max.max(used + amount), ..budget.clone() }))
        }
        Test::Among(fact, set) => {
            let wider = wider_set(fact, set, case)?.map(|set| Test::Among(fact.clone(), set));
            wider.map(|wider| if can_be_written(&wider) { wider } else { test.clone() })
        }
        Test::Range(name, range) => wider_range(*range, action.args.get(name)).map(|it| Test::Range(name.clone(), it)),
        Test::Hours(hours) => wider_hours(hours, case.at).map(Test::Hours),
        Test::Starts(_) | Test::AlwaysAsk | Test::Blocked => None,
        Test::Depth(_) | Test::Checked(..) | Test::Cleared(_) => Some(test.clone()),
    })
}

fn wider_set(fact: &Fact, set: &Set, case: Case<'_>) -> Result<Option<Set>> {
    let Some(values) = values(fact, case.action) else { return Ok(None) };
    let passes = |only, except, action: &Action| {
        let part = Set { only, except, paths: set.paths };
        Judge::of(&Test::Among(fact.clone(), part))?.passes(Case { action, ..case })
    };
    let mut only = set.only.clone();
    for value in values {
        if let Some(listed) = &mut only
            && !passes(Some(listed.clone()), None, &with_only(fact, &value, case.action))?
        {
            let Some(names) = names_for(&value, case) else { return Ok(Some(set.clone())) };
            listed.extend(names);
        }
    }
    let mut except = Vec::new();
    let spared = Vec::from_iter(set.spared().map(|name| format!("!{name}")));
    for pattern in set.exceptions() {
        let alone = [std::slice::from_ref(pattern), &spared].concat();
        except.extend(passes(None, Some(alone), case.action)?.then(|| pattern.clone()));
    }
    if Set::new(None, Some(except.clone()), fact.matching()).can_spare() {
        except.extend(spared);
    }
    let except = Some(except).filter(|except| !except.is_empty());
    Ok((only.is_some() || except.is_some()).then(|| Set::new(only, except, fact.matching())))
}

fn wider_range(range: Range, value: Option<&Value>) -> Option<Range> {
    items(value?).iter().try_fold(range, |Range { min, max }, item| {
        let Value::Number(number) = item else { return None };
        let number = number.as_f64();
        Some(Range {
            min: min.map(|min| min.min(number.floor() as i64)),
            max: max.map(|max| max.max(number.ceil() as i64)),
        })
    })
}

fn wider_hours(hours: &Hours, at: i64) -> Option<Hours> {
    let local = (at + hours.offset_at(at)?).div_euclid(60);
    let minute = local.rem_euclid(MINUTES_A_DAY);
    // 1970 began on a Thursday.
    let day = (local.div_euclid(MINUTES_A_DAY) + 3).rem_euclid(7) + 1;
    let (from, to) = match (hours.from, hours.to) {
        (from, to) if from < to => (from.min(minute), to.max(minute + 1)),
        (from, to) if minute >= from || minute < to => (from, to),
        (from, to) if minute - to < from - minute => (from, minute + 1),
        (_, to) => (minute, to),
    };
    let (from, to) = if from == to { (0, MINUTES_A_DAY) } else { (from, to) };
    let days: BTreeSet<_> = hours.days.iter().copied().chain([day]).collect();
    Some(Hours { days: days.into_iter().collect(), from, to, ..hours.clone() })
}

impl Permission {
    /// Adds limits that all the cases pass and little else does. They ask, except for reads, which cannot.
    pub(super) fn pin(&mut self, cases: &[Case<'_>], top: &[Limit]) -> Result<()> {
        let asks = self.classes != [Class::Read];
        let risk = cases.iter().filter_map(|case| case.action.risk).max().filter(|&risk| asks && risk < Risk::High);
        risk.into_iter().for_each(|risk| self.tighten(Test::Risk(risk).into()));
        let facts = [Fact::Resource, Fact::Contact, Fact::Category, Fact::Country];
        for fact in facts.iter().filter(|&fact| asks || *fact == Fact::Resource) {
            let Some(test) = seen(fact, cases).map(|set| Test::Among(fact.clone(), set)).filter(can_be_written) else {
                continue;
            };
            let judge = Judge::of(&test)?;
            if cases.iter().try_fold(true, |all, &case| judge.passes(case).map(|passes| all && passes))? {
                self.tighten(Limit { test, asks });
            }
        }
        if self.classes.contains(&Class::Purchase) {
            self.pin_money(cases, top);
        }
        Ok(())
    }

    /// A budget that is there stays: a log cannot tell what a month will need.
    fn pin_money(&mut self, cases: &[Case<'_>], top: &[Limit]) {
        let Some(mut costs) =
            cases.iter().map(|it| Some((it.at, it.action.cost.as_ref()?))).collect::<Option<Vec<_>>>()
        else {
            return;
        };
        let all = || top.iter().chain(&self.limits);
        let codes = costs.iter().map(|(_, cost)| &*cost.currency).chain(all().filter_map(crate::currency::currency));
        let [currency] = Vec::from_iter(codes.collect::<BTreeSet<_>>())[..] else { return };
        let currency = currency.to_owned();
        let has_budget =
            all().any(|limit| matches!(&limit.test, Test::Budget(it) if it.unit != USES && it.each.is_none()));
        let dearest = Test::Per(Money::new(costs.iter().map(|(_, cost)| cost.amount).max().unwrap_or(0), &currency));
        if !all().any(|limit| limit.test.implies(&dearest)) {
            self.tighten(dearest.into());
        }
        if !has_budget {
            costs.sort_by_key(|&(at, _)| at);
            let monthly = Budget::new(currency, busiest_month(&costs), Period::Month);
            self.limits.push(
                Test::Budget(Budget { name: Some(self.name.clone()), of: Some(HOLDER.into()), ..monthly }).into(),
            );
        }
    }

    /// Puts `new` in the place of the limit that a file would write with the same key, if that is no loosening.
    fn tighten(&mut self, new: Limit) {
        let Some(old) = self.limits.iter_mut().find(|old| old.asks == new.asks && old.test.is_like(&new.test)) else {
            return self.limits.push(new);
        };
        let test = match (&old.test, new.test) {
            (Test::Among(_, old), Test::Among(fact, new)) => {
                let set = Set::new(new.only, old.except.clone(), fact.matching());
                Test::Among(fact, set)
            }
            (_, new) => new,
        };
        if test.implies(&old.test) {
            old.test = test;
        }
    }
}

/// The most that any 31 days cost.
fn busiest_month(costs: &[(i64, &Money)]) -> i64 {
    let mut earlier = costs.iter().peekable();
    let sums = costs.iter().scan(0_i64, |sum, (at, cost)| {
        *sum = sum.saturating_add(cost.amount);
        while let Some((_, cost)) = earlier.next_if(|(then, _)| *then < at - 31 * DAY) {
            *sum -= cost.amount;
        }
        Some(*sum)
    });
    sums.max().unwrap_or(0)
}

/// The values that the cases have, if all of them state the fact and a person could read the list.
fn seen(fact: &Fact, cases: &[Case<'_>]) -> Option<Set> {
    let mut names = BTreeSet::new();
    for &case in cases {
        for value in values(fact, case.action)? {
            names.extend(names_for(&value, case)?);
        }
    }
    if *fact == Fact::Resource {
        // A service's own names, such as `order/17`, differ every time.
        let kind = |name: String| match name.split_once('/') {
            Some((kind, _)) if !is_path_pattern(&name) && !name.contains("://") => format!("{kind}/*"),
            _ => name,
        };
        names = names.into_iter().map(kind).collect();
        if names.len() > READABLE {
            names = folders(&names);
        }
    }
    let is_readable = !names.is_empty() && (*fact != Fact::Resource || names.len() <= READABLE);
    is_readable.then(|| Set::new(Some(names.into_iter().collect()), None, fact.matching()))
}

/// The folders that hold these paths, without those that lie in another.
fn folders(names: &BTreeSet<String>) -> BTreeSet<String> {
    let folder = |name: &String| match name.rsplit_once('/') {
        Some((folder, _)) if is_path_pattern(name) && folder.len() > 1 => format!("{folder}/*"),
        _ => name.clone(),
    };
    let all: BTreeSet<_> = names.iter().map(folder).collect();
    let is_inner = |name: &str| {
        let mut outer = name.match_indices('/').map(|(end, _)| format!("{}/*", &name[..end]));
        outer.any(|outer| outer != name && all.contains(&outer))
    };
    all.iter().filter(|name| !is_inner(name)).cloned().collect()
}

/// How a list names a value. An agent chose it, so it must not turn into a pattern; nor is half of one any use.
fn names_for(value: &str, Case { action, folders, .. }: Case<'_>) -> Option<Vec<String>> {
    if folders.iter().any(|folder| value.strip_suffix("/*") == Some(folder) && !folder.contains('*')) {
        return Some(vec![value.into()]);
    }
    let paths = action.paths.as_ref().and_then(|paths| paths.meanings.get(value)).filter(|all| !all.is_empty());
    let names: Vec<String> = paths.map_or(vec![value.into()], |all| all.iter().cloned().collect());
    names.iter().all(|name| !name.contains(['*', '…']) && !name.contains("[redacted]")).then_some(names)
}

fn values(fact: &Fact, action: &Action) -> Option<Vec<String>> {
    match fact {
        Fact::Resource => action.resources.clone(),
        Fact::Contact => action.contacts.clone(),
        Fact::Category => action.category.clone().map(|category| vec![category]),
        Fact::Country => action.country.clone().map(|country| vec![country]),
        Fact::Argument(name) => {
            let text = |item: &Value| item.as_str().map_or_else(|| item.to_compact(), Into::into);
            Some(items(action.args.get(name)?).iter().map(text).collect())
        }
    }
}

fn with_only(fact: &Fact, value: &str, action: &Action) -> Action {
    let action = action.clone();
    match fact {
        Fact::Resource => action.resources([value]),
        Fact::Contact => action.contacts([value]),
        Fact::Category | Fact::Country => action,
        Fact::Argument(name) => action.arg(name, value),
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or(std::slice::from_ref(value))
}

pub(super) fn can_be_written(test: &Test) -> bool {
    let line = notation::lines(&[test.clone().into()], TOP).join("\n");
    Policy::compile(&format!("write = 'allow'\n{line}"), Options::at(0)).is_ok()
}

/// A permission's name that none of `taken` has.
pub(super) fn fresh_name(wish: &str, taken: &[Permission]) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c.to_ascii_lowercase() } else { '-' };
    let stem: String = wish.chars().map(plain).take(32).collect();
    let names = std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem:.28}-{n}")));
    names.into_iter().find(|name| taken.iter().all(|other| other.name != *name)).unwrap_or(stem)
}
