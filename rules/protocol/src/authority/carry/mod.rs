//! Carrying what has been spent from an agent's old grants to its new ones, in every ledger of the store.

mod each;
mod sources;

use std::collections::{BTreeMap, BTreeSet};

use parley_protocol_core::terms::{Notes, PlacedBudget};
use parley_protocol_core::{Allowance, Grant};
use sources::{Budgeted, Measures, Source, Totals, are_twins, sum};

use crate::authority::LEDGER;
use crate::authority::counters::{Counters, Ledgers};
use crate::authority::records::{put, row};
use crate::ledger::{AGENT_LEDGER, heirs};
use crate::store::{Keep, MAX_NUMBER, Read, Write, decode, key};
use crate::{Fault, Io};

/// As long as a ledger keeps a counter after its window.
const GRACE: i64 = 2 * 86_400;
const MAX_DORMANT: usize = 4;
/// Among the dormant grants, those after this were replaced by those before it.
const EARLIER: &str = "";

/// What a home has counted, by counter, for an authority that has not seen it spent.
pub type Spent = BTreeMap<String, i64>;

/// The writes by which one agent's `grants` take over from those that they replace. They guard what they have read.
pub(crate) async fn carry(io: &Io, replaced: &[Grant], grants: &[Grant], spent: &Spent) -> Result<Vec<Write>, Fault> {
    let (now, Some(first)) = (io.now(), grants.first()) else { return Ok(Vec::new()) };
    let ledgers = Ledgers::load(io).await?.including(&[AGENT_LEDGER, LEDGER]);
    let new = Budgeted::all(grants, now);
    if !replaced.is_empty() && replaced.iter().all(|old| old.id() != first.id()) && Notes::of(first).fresh {
        // The agent's own meters are on a new account, and a `spend` is on a new block.
        let shared = budgets(&new).filter(|budget| budget.is_shared);
        let mut rows = BTreeSet::new();
        for Allowance { counter, each, .. } in shared.map(|budget| &budget.allowance) {
            rows.extend(ledgers.keys(counter));
            for start in each.iter().flat_map(|_| ledgers.keys(&format!("{counter}/"))).collect::<Vec<_>>() {
                rows.extend(io.list(&start).await?.into_iter().map(|row| row.key));
            }
        }
        return Ok(rows.into_iter().chain([dormant_row(first)]).map(Write::delete).collect());
    }
    let woken = dormant(io, replaced).await?;
    let mut counted = measures(replaced, now);
    let mut old = Budgeted::all(replaced, now);
    for generation in &woken {
        old.extend(Budgeted::all(generation, now).into_iter().map(|block| block.behind(&counted)));
        counted.extend(measures(generation, now));
    }
    let sources: Vec<Vec<_>> = new.iter().map(|new| old.iter().map(|old| Source::new(old, new)).collect()).collect();
    let succession = Succession { old: &old, new: &new, sources, holder: first.holder().to_string() };
    let mut writes = Vec::new();
    for ledger in ledgers.each() {
        writes.extend(succession.in_ledger(io, ledger, Some(spent).filter(|_| ledger.is_named(LEDGER))).await?);
    }
    let mut asleep = Vec::new();
    let mut room = MAX_DORMANT;
    for generation in [replaced].into_iter().chain(woken.iter().map(Vec::as_slice)) {
        let kept: Vec<_> = generation.iter().filter(|grant| has_other_unit(grant, grants, now)).take(room).collect();
        room -= kept.len();
        asleep.extend((!kept.is_empty() && !asleep.is_empty()).then_some(EARLIER));
        asleep.extend(kept.into_iter().map(Grant::token));
    }
    if !asleep.is_empty() || !woken.is_empty() {
        writes.push(put(dormant_row(first), &asleep)?);
    }
    Ok(writes)
}

/// Holds the last grants that counted in a currency, or by an argument, that the agent's present ones do not, so that a
/// grant with no budget between two that have one gives nothing back.
fn dormant_row(grant: &Grant) -> String {
    row("dormant", grant.principal(), &[&grant.holder().to_string()])
}

/// By generation, the latest first.
async fn dormant(io: &Io, replaced: &[Grant]) -> Result<Vec<Vec<Grant>>, Fault> {
    let Some(row) = replaced.first().map(dormant_row) else { return Ok(Vec::new()) };
    let tokens = io.load::<Vec<String>>(&row).await?.unwrap_or_default();
    let woken = |tokens: &[String]| -> Vec<Grant> {
        let grants = tokens.iter().filter_map(|token| token.parse().ok());
        grants.filter(|grant| has_other_unit(grant, replaced, io.now())).collect()
    };
    Ok(tokens.split(|token| token == EARLIER).map(woken).filter(|grants| !grants.is_empty()).collect())
}

fn measures(grants: &[Grant], now: i64) -> Measures {
    grants.iter().flat_map(|grant| grant.allowances(now)).map(|it| (it.unit, it.each)).collect()
}

fn has_other_unit(grant: &Grant, others: &[Grant], now: i64) -> bool {
    !measures(std::slice::from_ref(grant), now).is_subset(&measures(others, now))
}

fn budgets<'a>(blocks: &'a [Budgeted<'a>]) -> impl Iterator<Item = &'a PlacedBudget<'a>> {
    blocks.iter().flat_map(|block| &block.budgets)
}

struct Succession<'a> {
    old: &'a [Budgeted<'a>],
    new: &'a [Budgeted<'a>],
    /// For each of `new`.
    sources: Vec<Vec<Source<'a>>>,
    holder: String,
}

impl<'a> Succession<'a> {
    /// Each new budget, and how the old blocks stand to its own.
    fn successors(&self) -> impl Iterator<Item = (&PlacedBudget<'a>, &[Source<'a>])> {
        let blocks = self.new.iter().zip(&self.sources);
        blocks.flat_map(|(new, sources)| new.budgets.iter().map(move |budget| (budget, &sources[..])))
    }

    async fn in_ledger(&self, io: &Io, ledger: Counters<'_>, spent: Option<&Spent>) -> Result<Vec<Write>, Fault> {
        // What a shared meter stood at when this agent left it. That much of the agent's later counts came from it.
        // For a budget for each value, what it stood at when the total beside it went dormant. That has as much already.
        let parted = |counter: &str| key(&["parted", &ledger.key(counter), &self.holder]);
        let counters = budgets(self.old).chain(budgets(self.new)).map(|budget| &budget.allowance.counter);
        let keys: BTreeSet<_> = counters.flat_map(|counter| [ledger.key(counter), parted(counter)]).collect();
        let mut rows = BTreeMap::<String, i64>::new();
        for row in if keys.is_empty() { Vec::new() } else { io.read(Read::Keys(keys.into_iter().collect())).await? } {
            rows.insert(row.key, decode(&row.value)?);
        }
        let values = self.values(io, ledger).await?;
        let stored = |key: &str| rows.get(key).copied().unwrap_or(0);
        let told = |counter: &str| spent.and_then(|spent| spent.get(counter)).map_or(0, |&told| told.min(MAX_NUMBER));
        let total = |counter: &str| stored(&ledger.key(counter)).max(told(counter)).max(values.sum(counter));

        let mut checks = BTreeMap::new();
        let mut writes = BTreeMap::new();
        let mut copies = BTreeMap::<_, Vec<_>>::new();
        let mut of_values = values.guards.clone();
        for (budget, sources) in self.successors().filter(|(budget, _)| budget.allowance.each.is_none()) {
            let counter = &budget.allowance.counter;
            let found = self.earlier(budget, sources, &total);
            of_values.extend(found.keys().flat_map(|source| values.checks(ledger, source)));
            for source in found.keys().filter(|&source| source != counter).map(|source| ledger.key(source)) {
                let expect = rows.get(&source).map(i64::to_string).into();
                checks.insert(source.clone(), Write::Check { key: source, expect });
            }
            let joins = budget.is_shared && !budgets(self.old).any(|old| old.is_shared && are_twins(old, budget));
            let others = if joins { (total(counter) - stored(&parted(counter))).max(0) } else { 0 };
            let key = ledger.key(counter);
            let mut dormant = self.old.iter().filter(|old| old.is_dormant).flat_map(|old| &old.budgets);
            let wakes = dormant.any(|old| are_twins(old, budget) && found.contains_key(&*old.allowance.counter));
            let by_value = found.iter().filter(|(source, _)| wakes && values.sum(source) > 0);
            let twice: i64 = by_value.map(|(source, &total)| stored(&parted(source)).min(total)).sum();
            let wanted = (sum(&found) - twice + others).max(total(counter)).min(MAX_NUMBER);
            if let amount @ 1.. = wanted - stored(&key) {
                let until = budget.allowance.resets.map(|resets| resets + GRACE);
                if total(counter) == 0 && twice == 0 {
                    let is_whole =
                        |(source, sum): &(&str, i64)| self.ends(source) && *sum == stored(&ledger.key(source));
                    for (source, _) in found.into_iter().filter(is_whole) {
                        copies.entry(ledger.key(source)).or_default().push(key.clone());
                    }
                }
                writes.insert(key.clone(), Write::Add { key, amount, max: None, until });
            }
        }
        for (source, copies) in copies {
            let write = heirs::bequeath(&source, &copies)?;
            writes.insert(write.key().unwrap_or_default().into(), write);
        }
        for write in of_values.into_iter().chain(self.for_each_value(ledger, &values)) {
            let kind = if matches!(write, Write::Check { .. }) { &mut checks } else { &mut writes };
            kind.insert(write.key().unwrap_or_default().into(), write);
        }
        for (budget, sources) in self.successors().filter(|(budget, _)| self.outlasts_a_total(budget)) {
            let key = parted(&budget.allowance.counter);
            let keep = budget.allowance.resets.map_or(Keep::Indefinitely, Keep::Until);
            if let carried @ 1.. = sum(&self.earlier(budget, sources, &|counter| values.sum(counter))) {
                writes.insert(key.clone(), Write::put(key, carried.to_string(), keep));
            }
        }
        let is_left = |old: &&PlacedBudget<'_>| !budgets(self.new).any(|new| new.is_shared && are_twins(old, new));
        for left in budgets(self.old)
            .filter(|old| old.is_shared && old.allowance.each.is_none())
            .filter(is_left)
            .map(|old| &old.allowance)
        {
            if let total @ 1.. = total(&left.counter) {
                let key = parted(&left.counter);
                let keep = left.resets.map_or(Keep::Indefinitely, Keep::Until);
                writes.insert(key.clone(), Write::put(key, total.to_string(), keep));
            }
        }
        checks.append(&mut writes);
        Ok(checks.into_values().collect())
    }

    /// Whether `counter` is the `spend` of a block that is now revoked.
    fn ends(&self, counter: &str) -> bool {
        let outlives = |new: &Budgeted<'_>, old: &Budgeted<'_>| {
            new.grant.principal() != old.grant.principal() || new.grant.blocks().any(|it| it.id() == old.block.id())
        };
        let last = self.old.iter().filter(|old| !old.is_dormant && old.block.id() == old.grant.chain_id());
        let mut ending = last.filter(|old| !self.new.iter().any(|new| outlives(new, old))).flat_map(|old| &old.budgets);
        ending.any(|budget| budget.allowance.name.is_none() && budget.allowance.counter == counter)
    }

    /// The blocks of one grant count the same actions, and two grants count different ones.
    fn earlier(&self, budget: &PlacedBudget<'_>, sources: &[Source<'a>], total: &impl Fn(&str) -> i64) -> Totals<'a> {
        let mut by_grant = BTreeMap::<&str, (bool, Totals<'a>)>::new();
        for source in sources {
            let found = (source.old.has_twin_of(budget), source.of(budget, total));
            let best = by_grant.entry(source.old.grant.chain_id()).or_default();
            if (found.0, sum(&found.1)) >= (best.0, sum(&best.1)) {
                *best = found;
            }
        }
        let each = by_grant.into_values().map(|(_, totals)| totals);
        let is_one_grant = self.new.windows(2).all(|pair| pair[0].grant.chain_id() == pair[1].grant.chain_id());
        if is_one_grant { each.flatten().collect() } else { each.max_by_key(sum).unwrap_or_default() }
    }
}
