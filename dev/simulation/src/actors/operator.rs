//! Operators. They settle doubts truthfully, but take their time.

use std::sync::Arc;

use parley_protocol_machines::ledger::{Doubt, doubts, settle};

use crate::cast::{Cast, Process};
use crate::history::order_of;
use crate::trace::Event;
use crate::world::World;

const LONGEST_PAUSE_MS: i64 = 8000;

pub(super) fn look_into_doubts(world: &mut World) {
    for operator in world.cast.stores().into_iter().map(Process::Operator) {
        let work = async |io, _: Arc<Cast>| doubts(&io).await;
        world.spawn(operator, None, work, move |world, _, listed| {
            listed.and_then(Result::ok).into_iter().flatten().for_each(|doubt| look_into(world, operator, doubt));
        });
    }
}

fn look_into(world: &mut World, operator: Process, Doubt { id, allowed, .. }: Doubt) {
    let order = allowed.summary.as_deref().and_then(order_of).expect("a doubt is about an order");
    let happened = world.history.deed(order, allowed.verb.as_deref() == Some("UNDO")).is_some();
    // Nobody can say that it did not happen while a stalled process or a delayed request may yet do it.
    if !happened && world.history.orders[order].under_way > 0 {
        return;
    }
    world.history.orders[order].was_looked_into = true;
    world.say(
        Some(order),
        format_args!("{operator}: finds that {id} {}", if happened { "happened" } else { "did not" }),
    );
    world.within(LONGEST_PAUSE_MS, move |world| {
        let work = async move |io, _: Arc<Cast>| settle(&io, &id, happened).await;
        world.spawn(operator, Some(order), work, move |world, who, settled| {
            if settled == Some(Ok(())) {
                world.note(if happened { Event::SettledAsDone } else { Event::SettledAsNotDone }, Some(order), who);
            }
        });
    });
}
