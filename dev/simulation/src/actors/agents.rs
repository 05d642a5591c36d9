//! Agents. They retry as the replies tell them to, and sometimes send the same thing twice at once.

use std::sync::Arc;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_machines::{ClientRequest, Deed, ErrorCode, Fault, Guarded, Reply};

use super::{operator, person};
use crate::cast::{CAPABILITY, Cast, Place, Process};
use crate::history::{Order, Receipt, Switch, order_of};
use crate::network::shop_url;
use crate::trace::Event;
use crate::world::World;

const TRIES: u32 = 4;

/// A few orders at once, mostly at one place, so that they race for one budget.
pub(super) fn place_orders(world: &mut World) {
    let busy = world.pick(&Place::ALL);
    for _ in 0..world.random.usize(1..=4) {
        let place = if world.chance(700) { busy } else { world.pick(&Place::ALL) };
        let cents = if world.chance(100) { 0 } else { world.random.i64(500..4000) };
        let order = world.history.orders.len();
        let agent = world.random.usize(..world.cast.agents.len());
        // Once the person has said "always", try the edges of that.
        let (agent, place, cents) = match world.history.always.last().copied().filter(|_| world.chance(500)) {
            Some(shown) => {
                let Order { agent: asker, place, cents, .. } = world.history.orders[shown];
                (if world.chance(800) { asker } else { agent }, place, cents + world.pick(&[0, 0, -1, 1]))
            }
            None => (agent, place, cents),
        };
        let is_undescribed = place == Place::Till && world.chance(400);
        world.history.orders.push(Order { is_undescribed, ..Order::new(agent, place, cents, world.now) });
        world.note(Event::Ordered, Some(order), format_args!("agent{agent}, {cents} cents at {place}"));
        let auto = world.chance(300);
        if place == Place::Till { pay(world, order, TRIES) } else { intend(world, order, auto, TRIES) }
    }
}

/// Asks again for the receipt of all that happened, unless its agent may have been stopped for good.
pub(super) fn fetch_receipts(world: &mut World) {
    for order in 0..world.history.orders.len() {
        let proposal = world.history.deed(order, false).and_then(|deed| deed.proposal.clone());
        let Some(proposal) = proposal.filter(|_| world.can_fetch_receipt(order)) else { continue };
        // An agent whose `auto` was never answered has to get these from the service's operator.
        let log = world.log(world.cast.store_at(world.history.orders[order].place));
        let is_its_run =
            |event: &str, summary: Option<&str>| event == "done" && summary.and_then(order_of) == Some(order);
        let hash =
            log.into_iter().find(|entry| is_its_run(&entry.event, entry.summary.as_deref())).and_then(|it| it.hash);
        request(world, order, ClientRequest::Commit { proposal, hash, wait: 0 }, move |world, reply| {
            let Some(receipt) = recovered(world, reply) else { return };
            if world.history.deed(order, true).is_some() {
                request(world, order, ClientRequest::Undo { receipt }, |world, reply| drop(recovered(world, reply)));
            }
        });
    }
}

impl World {
    pub(crate) fn can_fetch_receipt(&self, number: usize) -> bool {
        let history = &self.history;
        let order = &self.history.orders[number];
        let bars_it = |&switch: &Switch| {
            matches!(switch, Switch::RevokeKey(_) | Switch::RevokeGrant(_) | Switch::RevokePurchases)
                && history.forbids(&self.cast, switch, number, false)
        };
        order.place != Place::Till
            && !history.tried.iter().any(bars_it)
            && !(order.is_guarded(&self.cast) && order.may_escape_its_client())
    }
}

/// Marks the receipt that has just been noted, and gives its id.
fn recovered(world: &mut World, reply: Option<Reply>) -> Option<String> {
    let id = reply?.receipt()?.to_owned();
    world.history.receipts.last_mut()?.is_after_storm = true;
    world.trace.count(Event::Recovered);
    Some(id)
}

fn params(order: usize) -> Value {
    Object::new().with("order", order as i64).into()
}

fn intend(world: &mut World, order: usize, auto: bool, tries: u32) {
    let asked = ClientRequest::Intent { capability: CAPABILITY.into(), params: params(order), goal: None, auto };
    request(world, order, asked, move |world, reply| {
        let code = reply.as_ref().and_then(Reply::fault).map(|fault| fault.code);
        match reply {
            Some(reply) if reply.receipt().is_some() => {
                world.trace.count(Event::AutoReceipt);
                perhaps_undo(world, order, &reply);
            }
            Some(reply) if code.is_none() => {
                let proposal = reply.proposals().first().expect("a proposal").to_string();
                let pause = if world.chance(800) { 50 } else { 20_000 };
                for _ in 0..world.pick(&[1, 1, 1, 2]) {
                    let proposal = proposal.clone();
                    world.within(pause, move |world| commit(world, order, proposal, TRIES));
                }
            }
            // Only `conflict` tells an agent that its `auto` did nothing and never will.
            _ if auto && code != Some(ErrorCode::Conflict) => {}
            _ if gives_up(world, reply.as_ref()) => {}
            _ => retry(world, tries, move |world, tries| intend(world, order, auto, tries)),
        }
    });
}

fn commit(world: &mut World, order: usize, proposal: String, tries: u32) {
    tempt_the_person(world);
    let asked = ClientRequest::Commit { proposal: proposal.clone(), hash: None, wait: world.pick(&[0, 0, 0, 2]) };
    request(world, order, asked, move |world, reply| match reply {
        Some(reply) if reply.receipt().is_some() => perhaps_undo(world, order, &reply),
        _ if gives_up(world, reply.as_ref()) => {}
        _ => retry(world, tries, move |world, tries| commit(world, order, proposal, tries)),
    });
}

fn perhaps_undo(world: &mut World, order: usize, reply: &Reply) {
    let receipt = reply.receipt().unwrap_or_default();
    for _ in 0..world.pick(&[0, 0, 0, 0, 0, 0, 1, 2]) {
        let receipt = receipt.to_owned();
        world.within(100, move |world| undo(world, order, receipt, TRIES));
    }
}

fn undo(world: &mut World, order: usize, receipt: String, tries: u32) {
    request(world, order, ClientRequest::Undo { receipt: receipt.clone() }, move |world, reply| {
        if reply.as_ref().and_then(Reply::receipt).is_none() && !gives_up(world, reply.as_ref()) {
            retry(world, tries, move |world, tries| undo(world, order, receipt, tries));
        }
    });
}

/// To a guard the same deed again is a new action, unless it waits for approval.
fn pay(world: &mut World, order: usize, tries: u32) {
    tempt_the_person(world);
    let Order { agent, repeats, .. } = world.history.orders[order];
    let deed = Deed::act(Place::Till.to_string(), CAPABILITY, world.plan_for(order));
    let deed = deed.params(params(repeats.unwrap_or(order))).wait(world.pick(&[0, 0, 2]));
    let work = async move |io, cast: Arc<Cast>| cast.agents[agent].guard.run(&io, &deed).await;
    world.spawn(Process::Agent(agent), Some(order), work, move |world, who, guarded| {
        let Some(Guarded { fault, approval, .. }) = guarded else { return };
        let Some(fault) = fault else {
            world.say(Some(order), format_args!("{who}: is told that it is done"));
            return world.history.receipts.push(Receipt {
                order,
                is_undo: false,
                body: Value::Null,
                is_after_storm: false,
            });
        };
        world.say(Some(order), format_args!("{who}: is told {fault}"));
        react(world, &fault);
        if approval.is_some() {
            retry(world, tries, move |world, tries| pay(world, order, tries));
        } else if fault.message.starts_with("this is in doubt") {
            retry(world, tries, move |world, tries| pay_again(world, order, tries));
        } else if world.history.deed(order, false).is_some() {
            world.history.lost_results.push(order);
        }
    });
}

/// What a model does after a timeout.
fn pay_again(world: &mut World, first: usize, tries: u32) {
    let Order { agent, cents, is_undescribed, repeats: None, .. } = world.history.orders[first] else { return };
    let order = world.history.orders.len();
    let again = Order { is_undescribed, repeats: Some(first), ..Order::new(agent, Place::Till, cents, world.now) };
    world.history.orders.push(again);
    world.note(Event::OrderedAgain, Some(order), format_args!("as order {first}"));
    pay(world, order, tries);
}

fn request(
    world: &mut World,
    order: usize,
    asked: ClientRequest,
    then: impl FnOnce(&mut World, Option<Reply>) + 'static,
) {
    let Order { agent, place: Place::Shop(shop), .. } = world.history.orders[order] else { return };
    let is_undo = matches!(asked, ClientRequest::Undo { .. });
    let work =
        async move |io, cast: Arc<Cast>| cast.agents[agent].client.request(&io, &shop_url(shop), &asked, None).await;
    world.spawn(Process::Agent(agent), Some(order), work, move |world, who, reply| {
        if let Some(reply) = &reply {
            world.say(Some(order), format_args!("{who}: is told {}", reply.lens.lines().next().unwrap_or_default()));
            if let Some(body) = reply.frame.get("receipt").cloned() {
                world.history.receipts.push(Receipt { order, is_undo, body, is_after_storm: false });
            }
            if reply.frame.get("replay").is_some() {
                world.trace.count(Event::Replayed);
            }
            reply.fault().iter().for_each(|fault| react(world, fault));
        }
        then(world, reply);
    });
}

/// The others come when there is something for them to do.
fn react(world: &mut World, fault: &Fault) {
    match fault.code {
        ErrorCode::ConsentRequired => {
            world.trace.count(Event::AskedForApproval);
            if world.chance(400) {
                world.within(3000, person::read_inbox);
            }
        }
        ErrorCode::Forbidden => world.trace.count(Event::Forbidden),
        ErrorCode::Unavailable if world.chance(150) => world.within(3000, operator::look_into_doubts),
        _ => {}
    }
}

/// A stop at a wholly random moment would seldom fall inside a commit.
fn tempt_the_person(world: &mut World) {
    if world.chance(80) {
        world.within(50 + 10 * world.weather.store_ms, person::stop_something);
    }
}

fn gives_up(world: &mut World, reply: Option<&Reply>) -> bool {
    reply.and_then(Reply::fault).is_some_and(|fault| fault.code == ErrorCode::Forbidden) && world.chance(700)
}

fn retry(world: &mut World, tries: u32, again: impl FnOnce(&mut World, u32) + 'static) {
    if tries > 1 {
        let pause = world.pick(&[300, 5000, 20_000, 40_000]);
        world.within(pause, move |world| again(world, tries - 1));
    }
}
