//! The person, who approves, stops and resumes, with their own key or with a paired phone.

use std::collections::BTreeSet;
use std::sync::Arc;

use parley_protocol_core::{Claim, Grant, SecretKey};
use parley_protocol_machines::authority::audit::{Exporting, Verifier};
use parley_protocol_machines::authority::{AuthorityClient, Control};
use parley_protocol_machines::inbox::Entry;
use parley_protocol_machines::link::Link;
use parley_protocol_machines::{Fault, Io};

use crate::cast::{AUTHORITY_LEDGER, AUTHORITY_URL, Cast, PURCHASE_PERMISSION, Place, Process, START, usd};
use crate::history::{Lift, Stop, Switch, order_of};
use crate::trace::Event;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Signer {
    Principal,
    Phone,
    Agent(usize),
}

impl Signer {
    fn key(self, cast: &Cast) -> &SecretKey {
        match self {
            Self::Principal => &cast.person,
            Self::Phone => &cast.phone,
            Self::Agent(agent) => &cast.agents[agent].key,
        }
    }
}

fn client<'a>(cast: &'a Cast, link: &'a Option<Link>, signer: Signer) -> AuthorityClient<'a> {
    let client = match link {
        Some(link) => AuthorityClient::linked(link, cast.principal),
        None => AuthorityClient::local(&cast.authority, cast.principal),
    };
    client.signing(signer.key(cast))
}

pub(super) fn set_up(world: &mut World) {
    let enrol = async |io: Io, cast: Arc<Cast>| {
        let client = client(&cast, &None, Signer::Principal);
        cast.authority.vouch(&io, cast.principal, true).await?;
        let statement = Claim::Approver(cast.phone.public_key()).sign(&cast.person, START, START + 86_400)?;
        client.control(&io, &Control::Pair { statement, name: None }, &[]).await?;
        for agent in cast.agents.iter().filter(|agent| agent.chain.len() == 1) {
            let control = Control::grant();
            client.control(&io, &control, std::slice::from_ref(&agent.grant)).await?;
        }
        Ok::<_, Fault>(())
    };
    world.spawn(Process::Person, None, enrol, |_, _, done| assert_eq!(done, Some(Ok(()))));
    if world.cast.is_linked() {
        let link = async |io: Io, _: Arc<Cast>| {
            let link = Link::discover(&io, AUTHORITY_URL, None).await?;
            link.save(&io).await.map(|()| link)
        };
        world.spawn(Process::Agent(0), None, link, |world, _, link: Option<Result<Link, Fault>>| {
            world.link = Some(link.expect("no crash").expect("a link"));
        });
    }
    world.run_until_quiet();
}

pub(super) fn read_inbox(world: &mut World) {
    let link = world.link.clone();
    let signer = world.pick(&[Signer::Principal, Signer::Phone]);
    let work = async move |io, cast: Arc<Cast>| client(&cast, &link, signer).inbox(&io, |entry| entry).await;
    world.spawn(Process::Person, None, work, move |world, _, entries| {
        for entry in entries.and_then(Result::ok).unwrap_or_default() {
            if world.chance(650) {
                answer(world, signer, entry);
            }
        }
    });
}

fn answer(world: &mut World, signer: Signer, Entry { id, request, .. }: Entry) {
    let order = order_of(request.proposal().summary()).expect("a request is about an order");
    let approves = world.chance(750);
    let now = world.clock(Process::Person);
    let link = world.link.clone();
    let always = request.always(None, None).ok().filter(|_| approves && world.chance(800));
    let key = signer.key(&world.cast);
    let cost = request.takes_cost().then(|| usd(world.history.orders[order].cents));
    let signed = if approves { request.approve_at_cost(key, cost, now) } else { request.refuse(key, now) };
    let Ok(mut token) = signed else { return };
    if let Some(always) = always {
        token = Claim::Lasting(always.into()).sign(key, now, now + 3600).expect("a statement");
        world.history.always.push(order);
        world.within(5000, super::agents::place_orders);
        world.say(Some(order), format_args!("person: always approves its like"));
    }
    if approves {
        world.history.orders[order].waived.extend(request.consent().waives.iter().flatten().cloned());
        world.say(Some(order), format_args!("person: signs away {}", request.lifted_limits().join(", ")));
    }
    let work = async move |io, cast: Arc<Cast>| client(&cast, &link, signer).answer(&io, &id, &token).await;
    world.spawn(Process::Person, Some(order), work, move |world, who, answered| {
        if let Some(Ok(_)) = answered {
            world.history.decisions.push(if approves { "approved" } else { "refused" });
            world.note(if approves { Event::Approved } else { Event::Refused }, Some(order), who);
        }
    });
}

pub(crate) fn stop_something(world: &mut World) {
    let agent = world.random.usize(..world.cast.agents.len());
    let place = world.pick(&Place::ALL);
    let switch = match world.chance(120) {
        true => world.pick(&[Switch::RevokeKey(agent), Switch::RevokeGrant(agent), Switch::RevokePurchases]),
        false => {
            world.pick(&[Switch::Pause(agent), Switch::Restrict(agent), Switch::Disconnect(place), Switch::PaymentsOff])
        }
    };
    let key = world.cast.agents[agent].key.public_key();
    let grant = world.cast.agents[agent].grant.clone();
    let (control, event) = match switch {
        Switch::Pause(_) => (Control::Pause { agent: key }, "paused"),
        Switch::Restrict(_) => (Control::Restrict { agent: key }, "restricted"),
        Switch::RevokeKey(_) => (Control::Revoke { agent: key, compromised: false }, "revoked"),
        Switch::RevokeGrant(_) => (Control::RevokeGrant {}, "grant_revoked"),
        Switch::RevokePurchases => {
            let agent = world.cast.agents[0].key.public_key();
            (Control::RevokePermission { agent, permission: PURCHASE_PERMISSION.into() }, "permission_revoked")
        }
        Switch::Disconnect(_) => (Control::Disconnect { service: place.to_string() }, "disconnected"),
        _ => (Control::Payments { enabled: false }, "payments_off"),
    };
    let (signer, grants) = match (switch, &world.cast.agents[agent].chain[..]) {
        (Switch::RevokeGrant(_), &[.., parent, _]) => (Signer::Agent(parent), vec![grant]),
        (Switch::RevokeGrant(_), _) => (Signer::Principal, vec![grant]),
        _ => (world.pick(&[Signer::Principal, Signer::Phone]), Vec::new()),
    };
    set(world, switch, signer, control, grants, event);
    let pause = world.pick(&[2000, 10_000, 40_000]);
    world.within(pause, move |world| lift(world, switch));
}

/// Gives back what the authority has counted for a purchase that has not happened.
pub(super) fn release_a_clearance(world: &mut World) {
    let unused = world.log(world.cast.authority_store()).into_iter().find_map(|entry| {
        let order = order_of(entry.summary.as_deref()?)?;
        let is_cleared = entry.ledger.as_deref() == Some(AUTHORITY_LEDGER) && entry.event == "allowed";
        (is_cleared && world.history.deed(order, false).is_none()).then_some((order, entry.hash?))
    });
    if let Some((order, hash)) = unused {
        let control = Control::Release { hash };
        set(world, Switch::Release(order), Signer::Principal, control, Vec::new(), "clearance_withdrawn");
    }
}

pub(super) fn lift_all(world: &mut World) {
    for switch in BTreeSet::from_iter(world.history.tried.clone()) {
        lift(world, switch);
        world.run_until_quiet();
    }
}

/// Exports the authority's log, and verifies it as an outsider would.
pub(super) fn export_log(world: &mut World) {
    let link = world.link.clone();
    let work = async move |io, cast: Arc<Cast>| {
        let mut verifier = Verifier::new(vec![cast.authority.public_key()]);
        let mut next = Some(0);
        while let Some(after) = next {
            let exporting = Exporting { principal: cast.principal, after };
            let chunk = client(&cast, &link, Signer::Principal).export(&io, &exporting).await?;
            chunk.lines.split_inclusive('\n').try_for_each(|line| verifier.line(line.as_bytes()))?;
            next = chunk.next;
        }
        Ok(verifier.finish()?.entries)
    };
    world.spawn(Process::Person, None, work, |world, _, exported| world.history.exported = exported);
}

fn set(world: &mut World, switch: Switch, signer: Signer, control: Control, grants: Vec<Grant>, event: &'static str) {
    let began = world.now;
    world.history.tried.push(switch);
    world.say(None, format_args!("person: orders {switch:?}, signed by {signer:?}"));
    order(world, signer, control, grants, move |world, succeeded| {
        if !succeeded {
            return;
        }
        world.history.decisions.push(event);
        // A lift that overlapped may have come second. One that failed may still arrive, but not after its signer's next.
        let may_come_after = |lift: &Lift| {
            lift.ended.is_none_or(|ended| began < ended) || (!lift.succeeded && signer != Signer::Principal)
        };
        if !world.history.lifts.iter().any(|lift| lift.switch == switch && may_come_after(lift)) {
            world.history.stops.push(Stop { switch, returned: world.now });
        }
        let is_under_way = |order: usize| {
            world.history.orders[order].under_way > 0 && world.history.forbids(&world.cast, switch, order, false)
        };
        if (0..world.history.orders.len()).any(is_under_way) {
            world.trace.count(Event::StoppedMidOrder);
        }
        let returned = if let Switch::Release(_) = switch { Event::ClearanceReleased } else { Event::Stopped };
        world.note(returned, None, format_args!("{switch:?}"));
    });
}

fn lift(world: &mut World, switch: Switch) {
    let key = |agent: usize| world.cast.agents[agent].key.public_key();
    let (control, event) = match switch {
        Switch::Pause(agent) => (Control::Resume { agent: key(agent) }, "resumed"),
        Switch::Restrict(agent) => (Control::Unrestrict { agent: key(agent) }, "unrestricted"),
        Switch::Disconnect(place) => (Control::Reconnect { service: place.to_string() }, "reconnected"),
        Switch::PaymentsOff => (Control::Payments { enabled: true }, "payments_on"),
        _ => return,
    };
    let index = world.history.lifts.len();
    world.history.lifts.push(Lift { switch, ended: None, succeeded: false });
    world.history.stops.retain(|stop| stop.switch != switch);
    world.say(None, format_args!("person: begins to lift {switch:?}"));
    order(world, Signer::Principal, control, Vec::new(), move |world, succeeded| {
        world.history.lifts[index] = Lift { switch, ended: Some(world.now), succeeded };
        if succeeded {
            world.history.decisions.push(event);
            world.note(Event::Lifted, None, format_args!("{switch:?}"));
        }
    });
}

/// `then` learns whether the control returned.
fn order(
    world: &mut World,
    signer: Signer,
    control: Control,
    grants: Vec<Grant>,
    then: impl FnOnce(&mut World, bool) + 'static,
) {
    let link = world.link.clone();
    let work = async move |io, cast: Arc<Cast>| client(&cast, &link, signer).control(&io, &control, &grants).await;
    world.spawn(Process::Person, None, work, |world, _, outcome| then(world, matches!(outcome, Some(Ok(_)))));
}
