//! An agent has the whole of its own budget, and gets none of it back with a new grant.

use super::{Promise, Violation};
use crate::actors::household::{BUDGET_CENTS, FRUGAL};
use crate::world::World;

pub(super) fn check(world: &World) -> Result<(), Violation> {
    let household = &world.history.household;
    if let Some(member) = household.iter().find(|member| member.paid.iter().sum::<i64>() > BUDGET_CENTS) {
        return Err(Promise::Budgets.broken(None, format_args!("one agent paid {:?} of {BUDGET_CENTS}", member.paid)));
    }
    if household[FRUGAL].met_its_budget {
        return Err(Promise::Budgets.broken(None, "an agent that never tried to pass its budget was stopped by it"));
    }
    Ok(())
}
