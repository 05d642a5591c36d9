//! Nothing commits after a stop has reached it.

use super::{Promise, Violation};
use crate::cast::Store;
use crate::history::{Deed, Stop, Switch};
use crate::world::World;

pub(super) fn check(world: &World) -> Result<(), Violation> {
    for deed in &world.history.deeds {
        if let Some((stop, how)) = deed.stops.iter().find_map(|stop| Some((stop.switch, reach(world, stop, deed)?))) {
            return Err(Promise::Stops.broken(Some(deed.order), format_args!("it ran after {stop:?}, {how}")));
        }
    }
    Ok(())
}

/// How the stop should have reached the deed, if it should have. A deed that was already reserved may run to its end, so
/// what counts is its task's last write.
fn reach(world: &World, stop: &Stop, deed: &Deed) -> Option<&'static str> {
    let cast = &world.cast;
    let order = &world.history.orders[deed.order];
    // Two clocks may be wrong in opposite ways, and each is read in whole seconds.
    let is_older_than =
        |seconds: i64| deed.seen.woke.ms - stop.returned.ms > (seconds + 1) * 1000 + 2 * world.storm.skew_ms;
    if let Switch::Release(_) = stop.switch {
        return is_older_than(0).then_some("although its clearance had run out");
    }
    let is_stopped_at_home = cast.authority_store() == Store::Home && order.is_guarded(cast);
    if cast.store_at(order.place) == cast.authority_store() && stop.returned < deed.seen.wrote {
        Some("which was in the same store")
    } else if is_stopped_at_home && deed.seen.asked.is_some_and(|asked| stop.returned < asked) {
        Some("which was in its guarded client's store")
    } else {
        cast.max_age.is_some_and(is_older_than).then_some("by more than max_age and the skew")
    }
}
