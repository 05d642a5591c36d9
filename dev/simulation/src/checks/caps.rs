//! No cap is passed without an approval that names it.

use super::{Promise, Scope, Violation};
use crate::cast::{Cap, START, Span};
use crate::history::Deed;
use crate::world::World;

pub(super) fn check(world: &World) -> Result<(), Violation> {
    let is_unasked = |deed: &&Deed| world.history.orders[deed.order].is_undescribed && deed.waived.is_empty();
    if let Some(deed) = world.history.deeds.iter().find(is_unasked) {
        return Err(Promise::Caps.broken(Some(deed.order), "it could have cost anything, and ran alone"));
    }
    for (scope, cap) in Scope::all(world).flat_map(|scope| world.cast.caps.iter().map(move |cap| (scope, cap))) {
        let is_bound = |deed: &&Deed| {
            let chain = &world.cast.agents[world.history.orders[deed.order].agent].chain;
            !deed.is_undo && scope.covers(world, deed.order) && cap.holders.iter().any(|holder| chain.contains(holder))
        };
        let deeds: Vec<_> = world.history.deeds.iter().filter(is_bound).collect();
        let groups = match cap.span {
            Span::Each => deeds.iter().map(|&deed| vec![deed]).collect(),
            Span::Ever => vec![deeds],
            Span::Day => {
                let on = |day| deeds.iter().copied().filter(|deed| day_of(world, deed) == Some(day)).collect();
                vec![on(START / 86_400), on(START / 86_400 + 1)]
            }
        };
        groups.iter().try_for_each(|deeds| within(world, scope, cap, deeds))?;
    }
    Ok(())
}

/// All that was not approved must fit, on top of what had been approved and done before the last of it was ordered.
fn within(world: &World, scope: Scope, cap: &Cap, deeds: &[&Deed]) -> Result<(), Violation> {
    let order = |deed: &Deed| &world.history.orders[deed.order];
    let is_lifted =
        |deed: &Deed| cap.waiver.as_ref().is_some_and(|word| deed.waived.iter().any(|it| it.contains(word)));
    let unapproved = deeds.iter().filter(|deed| !is_lifted(deed) && order(deed).cents > 0);
    let Some(last) = unapproved.map(|deed| order(deed).placed).max() else { return Ok(()) };
    let counted: Vec<_> = deeds.iter().filter(|deed| !is_lifted(deed) || deed.at < last).collect();
    let total: i64 = counted.iter().map(|deed| order(deed).cents).sum();
    if total <= cap.cents {
        return Ok(());
    }
    let orders: Vec<_> = counted.iter().map(|deed| deed.order).collect();
    Err(Promise::Caps.broken(None, format_args!("orders {orders:?} cost {total} in {scope:?}, under {cap:?}")))
}

/// The day of a deed, if every clock agrees on it from the order to its effect.
fn day_of(world: &World, deed: &Deed) -> Option<i64> {
    let day = |ms: i64| (START * 1000 + ms) / 86_400_000;
    let from = world.history.orders[deed.order].placed.ms;
    let skew = world.storm.skew_ms;
    Some(day(from - skew)).filter(|&first| first == day(deed.at.ms + skew))
}
