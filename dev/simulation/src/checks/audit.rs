//! Once every doubt is settled, each ledger's log holds all that happened and nothing else, and its counters add up.

use parley_protocol_machines::ledger::{AuditEntry, Ledger};
use parley_protocol_machines::store::Read;

use super::{Promise, Scope, Violation};
use crate::cast::usd;
use crate::history::order_of;
use crate::world::World;

/// An entry about a run, and the order that it names.
struct Line<'a> {
    order: usize,
    is_undo: bool,
    entry: &'a AuditEntry,
}

pub(super) fn check(world: &World) -> Result<(), Violation> {
    for scope in Scope::all(world) {
        let (store, ledger) = scope.ledger(world);
        let log = world.log(store);
        let lines: Vec<_> =
            log.iter().filter(|entry| entry.ledger.as_ref() == Some(&ledger)).filter_map(line).collect();
        for order in (0..world.history.orders.len()).filter(|&order| scope.covers(world, order)) {
            accounts_for(world, scope, &lines, order, false)?;
            if let Scope::Shop(_) = scope {
                accounts_for(world, scope, &lines, order, true)?;
            }
        }
        counters_add_up(world, scope, &lines)?;
    }
    has_the_persons_decisions(world)
}

fn line(entry: &AuditEntry) -> Option<Line<'_>> {
    let order = order_of(entry.summary.as_deref()?)?;
    Some(Line { order, is_undo: entry.verb.as_deref() == Some("UNDO"), entry })
}

fn accounts_for(world: &World, scope: Scope, lines: &[Line], number: usize, is_undo: bool) -> Result<(), Violation> {
    let broken = |detail: &str| Err(Promise::Audit.broken(Some(number), format_args!("the log of {scope:?} {detail}")));
    let entries = || lines.iter().filter(|line| (line.order, line.is_undo) == (number, is_undo)).map(|line| line.entry);
    let count = |event: &str| entries().filter(|entry| entry.event == event).count() as i64;
    let counted = count("allowed") - count("released");
    let done = count("done");
    let happened = i64::from(world.history.deed(number, is_undo).is_some());
    // A clearance stays counted whether or not it is used.
    let is_right = counted == done && if scope == Scope::Authority { done >= happened } else { done == happened };
    if !is_right {
        return broken(&format!("has {counted} counted and {done} done, but {happened} happened"));
    }
    let order = &world.history.orders[number];
    let cost = ((order.cents > 0 || order.is_undescribed) && !is_undo).then(|| usd(order.cents));
    let facts = (Some(world.cast.agents[order.agent].grant.holder()), Some(order.place.to_string()), cost);
    // Until the person has answered, nobody knows what an undescribed order costs.
    let is_unpriced = |entry: &AuditEntry| {
        entry.undescribed && entry.cost.is_none() && ["approval_required", "denied", "refused"].contains(&&*entry.event)
    };
    match entries()
        .find(|entry| !is_unpriced(entry) && (entry.agent, entry.service.clone(), entry.cost.clone()) != facts)
    {
        Some(entry) => broken(&format!("has the wrong agent, service or cost in {entry:?}")),
        None => Ok(()),
    }
}

fn counters_add_up(world: &World, scope: Scope, lines: &[Line]) -> Result<(), Violation> {
    let (store, ledger) = scope.ledger(world);
    for (number, agent) in world.cast.agents.iter().enumerate() {
        let is_charged =
            |line: &&Line| world.cast.agents[world.history.orders[line.order].agent].chain.contains(&number);
        let total = |event: &str| -> i64 {
            let entries = lines.iter().filter(is_charged).map(|line| line.entry).filter(|entry| entry.event == event);
            entries.filter_map(|entry| entry.cost.as_ref()).map(|cost| cost.amount).sum()
        };
        let logged = total("allowed") - total("released");
        let row = Ledger::new(&ledger).counter_key(agent.grant.chain_id());
        let counter = world.stores[&store].read(&Read::Keys(vec![row])).pop().map_or("0".into(), |row| row.value);
        if counter != logged.to_string() {
            let detail =
                format!("in {scope:?} agent{number} has spent {counter} by its counter and {logged} by the log");
            return Err(Promise::Audit.broken(None, detail));
        }
    }
    Ok(())
}

fn has_the_persons_decisions(world: &World) -> Result<(), Violation> {
    let log = world.log(world.cast.authority_store());
    let decisions = &world.history.decisions;
    let is_missing = |event: &&&str| {
        log.iter().filter(|entry| entry.event == **event).count() < decisions.iter().filter(|it| it == event).count()
    };
    if let Some(event) = decisions.iter().find(is_missing) {
        return Err(Promise::Audit.broken(None, format_args!("the log lacks an entry {event}")));
    }
    match &world.history.exported {
        Some(Ok(entries)) if *entries == log.len() as i64 => Ok(()),
        other => Err(Promise::Audit.broken(None, format_args!("the export of {} entries gave {other:?}", log.len()))),
    }
}
