//! A receipt is true, always the same, and can be had again.

use super::{Promise, Violation};
use crate::history::Receipt;
use crate::world::World;

pub(super) fn check(world: &World) -> Result<(), Violation> {
    let history = &world.history;
    let of = |order, is_undo| history.receipts.iter().filter(move |it| (it.order, it.is_undo) == (order, is_undo));
    let broken = |order, detail: &str| Err(Promise::Receipts.broken(Some(order), detail));
    if let Some(&order) = history.lost_results.first() {
        return broken(order, "its handler returned, and its agent was told of a fault");
    }
    for &Receipt { order, is_undo, ref body, .. } in &history.receipts {
        if history.deed(order, is_undo).is_none() {
            return broken(order, "there is a receipt for what never happened");
        }
        if let Some(other) = of(order, is_undo).find(|other| other.body != *body) {
            return broken(order, &format!("the receipt {body} became {}", other.body));
        }
    }
    for deed in history.deeds.iter().filter(|deed| world.can_fetch_receipt(deed.order)) {
        if !of(deed.order, deed.is_undo).any(|receipt| receipt.is_after_storm) {
            return broken(deed.order, "it happened, but its receipt cannot be had");
        }
    }
    Ok(())
}
