//! Lasting approvals that a phone gives at an authority, and the key that may only pause.

use parley_protocol_core::{Claim, Grant, json};
use parley_protocol_machines::Client;
use parley_protocol_machines::authority::Control;
use parley_protocol_machines::inbox::Entry;
use parley_protocol_machines::lasting::Kept;

use crate::rig::*;

fn with_per(cents: i64) -> json::Value {
    tied().as_array().unwrap().iter().cloned().chain([js!({"per": {"max": cents, "currency": "USD"}})]).collect()
}

fn listed(world: &World) -> Vec<Kept> {
    json::from_value(&world.call(PERSON, "lasting", js!({"principal": id(PERSON)})).unwrap()).unwrap()
}

/// The phone has always approved 20 USD at the first shop, and the agent has not asked since.
fn always_approved() -> (World, Grant, Client) {
    let (world, grant) = World::with_agent(with_per(1000));
    world.pair();
    let agent = client(AGENT, &grant, true);
    assert!(world.buy(&agent, 0, 2000).approval.is_some());
    let waiting: Vec<Entry> =
        json::from_value(&world.call(PHONE, "inbox", js!({"principal": id(PERSON)})).unwrap()).unwrap();
    let Entry { id: asked, request, .. } = &waiting[0];
    let answer =
        Claim::Lasting(request.always(None, None).unwrap().into()).sign(&key(PHONE), START, START + 3600).unwrap();
    world.call(PHONE, "answer", js!({"principal": id(PERSON), "id": asked, "answer": answer})).unwrap();
    (world, grant, agent)
}

fn buys(world: &World, agent: &Client, cents: i64) -> bool {
    let reply = world.buy(agent, 0, cents);
    assert_eq!(reply.kind() == "RECEIPT", reply.approval.is_none(), "{reply}");
    reply.approval.is_none()
}

#[test]
fn it_reaches_the_agent_with_a_like_request_and_is_counted() {
    let (world, _, agent) = always_approved();
    assert_eq!([1900, 1500, 2001].map(|cents| buys(&world, &agent, cents)), [true, true, false]);
    assert!(world.buy(&agent, 1, 1500).approval.is_some());
    assert_eq!(world.status(PERSON).agents[0].grants[0].budgets[0].used, 3400);
}

#[test]
fn it_ends_when_it_is_forgotten_or_its_device_is_removed() {
    for removes_device in [false, true] {
        let (world, _, agent) = always_approved();
        assert!(buys(&world, &agent, 1500));
        let forget = Control::Forget { approval: listed(&world)[0].statement.clone() };
        let control = if removes_device { Control::Revoke { agent: id(PHONE), compromised: false } } else { forget };
        world.control(PHONE, control).unwrap();
        assert!(!buys(&world, &agent, 1600) && listed(&world).is_empty());
        world.pass(61);
        assert!(!buys(&world, &agent, 1700));
    }
}

#[test]
fn it_outlives_a_renewal_but_not_a_change_and_back() {
    let (world, _, _) = always_approved();
    let renewed = |per, days: i64| {
        let dated = [js!({"exp": START + days * 86_400})];
        let grant = issue(PERSON, AGENT, with_per(per).as_array().unwrap().iter().cloned().chain(dated).collect());
        world.record(&grant).unwrap();
        client(AGENT, &grant, true)
    };
    assert!(buys(&world, &renewed(1000, 30), 1500));
    assert!(!buys(&world, &renewed(1100, 31), 1500));
    assert!(!buys(&world, &renewed(1000, 32), 1500) && listed(&world).is_empty());
}

#[test]
fn a_watchdog_may_pause_and_nothing_else() {
    let (world, grant) = World::with_agent(policy());
    let agent = id(AGENT);
    assert_eq!(code(world.control(STRANGER, Control::Pause { agent })), "forbidden");
    world.control(PERSON, Control::Watchdog { key: id(STRANGER) }).unwrap();
    world.control(STRANGER, Control::Pause { agent }).unwrap();
    assert_eq!(world.act(&grant, 100), "paused");
    let others = [
        Control::Resume { agent },
        Control::Revoke { agent, compromised: false },
        Control::Payments { enabled: false },
        Control::Watchdog { key: agent },
    ];
    for (who, control) in [STRANGER, AUTHORITY].into_iter().flat_map(|who| others.clone().map(|it| (who, it))) {
        assert_eq!(code(world.control(who, control)), "forbidden");
    }
    assert_eq!(code(world.call(STRANGER, "inbox", js!({"principal": id(PERSON)}))), "forbidden");
    world.control(PERSON, Control::Revoke { agent: id(STRANGER), compromised: false }).unwrap();
    assert_eq!(code(world.control(STRANGER, Control::Pause { agent })), "forbidden");
}
