//! The play: a calm start, a storm, and a calm in which everything is cleared up.

mod agents;
pub(crate) mod household;
mod operator;
mod person;

pub(crate) use person::stop_something;

use crate::trace::Event;
use crate::weather::Weather;
use crate::world::World;

const BURSTS: usize = 6;
/// Orders begin in this time. Their retries, and the person and the operators, go on for longer.
const ORDERING_MS: i64 = 60_000;
const STORM_MS: i64 = 130_000;
/// Until every proposal has expired.
const AFTERMATH_MS: i64 = 900_000;

pub(crate) fn play(world: &mut World) {
    world.say(None, format!("{}; {:?}", world.cast, world.storm));
    person::set_up(world);

    world.weather = world.storm;
    world.reset_clocks();
    for _ in 0..BURSTS {
        world.within(ORDERING_MS, agents::place_orders);
    }
    for _ in 0..3 {
        world.within(ORDERING_MS + 20_000, person::read_inbox);
        world.within(STORM_MS, operator::look_into_doubts);
    }
    world.within(ORDERING_MS, person::stop_something);
    for _ in 0..2 {
        world.after(ORDERING_MS, |world| world.within(STORM_MS - ORDERING_MS, person::release_a_clearance));
    }
    if world.storm.skew_ms > 0 {
        world.within(ORDERING_MS, |world| {
            world.reset_clocks();
            world.note(Event::ClockJumped, None, "everywhere");
        });
    }
    world.run_until_quiet();

    world.weather = Weather::default();
    world.reset_clocks();
    world.say(None, "the storm is over");
    for clear_up in [operator::look_into_doubts, person::lift_all, agents::fetch_receipts, person::export_log] {
        world.after(AFTERMATH_MS, clear_up);
        world.run_until_quiet();
    }
    household::play(world);
}
