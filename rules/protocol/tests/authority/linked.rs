//! An agent whose shops never call the authority.

use parley_protocol_core::{Grant, Proof, json};
use parley_protocol_machines::authority::Control;
use parley_protocol_machines::inbox::{Entry, State};
use parley_protocol_machines::{Deed, Guard, Reply};

use crate::rig::*;

fn said(reply: &Reply) -> String {
    reply.fault().map_or(reply.kind().into(), |fault| fault.to_string())
}

fn used(world: &World) -> i64 {
    world.status(PERSON).agents[0].grants[0].budgets[0].used
}

fn answer(world: &World, who: u8, approve: bool) -> &'static str {
    let waiting: Vec<Entry> =
        json::from_value(&world.call(PERSON, "inbox", js!({"principal": id(PERSON)})).unwrap()).unwrap();
    let [Entry { id: request, request: asked, .. }] = &waiting[..] else { panic!("{waiting:?}") };
    let token =
        if approve { asked.approve(&key(who), world.now()) } else { asked.refuse(&key(who), world.now()) }.unwrap();
    code(world.call(who, "answer", js!({"principal": id(PERSON), "id": request, "answer": token})))
}

#[test]
fn standing_is_fetched_kept_and_refreshed() {
    let (world, grant) = World::with_agent(tied());
    let agent = client(AGENT, &grant, false);
    let fetches = || world.calls.borrow().iter().filter(|op| *op == "standing").count();
    assert_eq!(
        (said(&world.buy(&agent, 0, 100)), said(&world.buy(&agent, 1, 100)), fetches()),
        ("RECEIPT".into(), "RECEIPT".into(), 1)
    );
    world.control(PERSON, Control::Pause { agent: id(AGENT) }).unwrap();
    assert!(said(&world.buy(&agent, 0, 100)).contains("paused"), "a purchase is stopped at once, by its clearance");
    world.pass(31);
    assert!(said(&world.plan(&agent, 0, 0).unwrap_err()).contains("paused"));
    world.control(PERSON, Control::Resume { agent: id(AGENT) }).unwrap();
    assert_eq!(said(&world.buy(&agent, 0, 100)), "RECEIPT");
}

#[test]
fn an_agent_that_hoards_its_standing_is_refused_within_max_age() {
    let (world, grant) = World::with_agent(tied());
    let hoarded = world.call(AGENT, "standing", js!({"grant": grant.token()})).unwrap();
    world.control(PERSON, Control::Pause { agent: id(AGENT) }).unwrap();
    let guard = &Guard::new(json::from_value(&js!({"trust": [id(PERSON)]})).unwrap()).unwrap();
    let read = || {
        let proof = Proof::sign(&key(AGENT), "shop0", "ASK", "list", world.now()).unwrap();
        let shown =
            json::from_value(&js!({"grants": [grant.token()], "statements": [hoarded], "proof": proof})).unwrap();
        let action = parley_protocol_core::Action::ask("shop0", "list");
        world
            .run(0, |io| async move { guard.reserve_for(&io, &shown, None, action).await })
            .report
            .unwrap()
            .reason
            .as_str()
    };
    world.pass(60);
    assert_eq!(read(), "granted");
    world.pass(1);
    assert_eq!(read(), "checked");
    assert_eq!(code(world.call(STRANGER, "standing", js!({"grant": grant.token()}))), "unauthorized");
}

#[test]
fn with_the_authority_down_it_fails_closed_and_says_why() {
    let (world, grant) = World::with_agent(tied());
    let agent = client(AGENT, &grant, false);
    assert_eq!(said(&world.buy(&agent, 0, 100)), "RECEIPT");
    world.is_down.set(true);
    world.pass(40);
    let down = "the authority at http://authority did not answer: connection refused";
    assert_eq!(
        said(&world.buy(&agent, 0, 100)),
        format!("unavailable: nothing was bought, because the grant needs a clearance: {down}")
    );
    world.pass(21);
    assert_eq!(
        said(&world.buy(&agent, 0, 100)),
        format!("unavailable: nothing was sent, because the grant needs fresh standing: {down}")
    );
    assert_eq!(world.effects.get(), 1);
}

#[test]
fn a_budget_holds_across_three_shops_under_concurrent_orders() {
    for (seed, guarded) in [(1, false), (2, false), (3, true)] {
        let (world, grant) = World::with_agent(tied());
        let agent = client(AGENT, &grant, guarded);
        let proposals: Vec<_> = (0..12).map(|n| (n % 3, world.plan(&agent, n % 3, 3000).unwrap())).collect();
        let twice =
            proposals.iter().chain(&proposals).map(|(shop, proposal)| world.committing(&agent, *shop, proposal));
        let replies = interleave(seed, twice.collect());
        assert_eq!((world.effects.get(), used(&world)), (3, 9000), "{seed}");
        assert_eq!(replies.iter().filter(|reply| reply.receipt().is_some()).count(), 6, "{seed}");
        assert_eq!(replies.iter().filter(|reply| reply.approval.is_some()).count(), 18, "{seed}");
    }
}

#[test]
fn a_phone_approves_at_the_authority_once() {
    let (world, grant) = World::with_agent(tied());
    world.pair();
    let agent = client(AGENT, &grant, false);
    let proposal = world.plan(&agent, 0, 20_000).unwrap();
    let mut waiting = world.request(&agent, 0, js!({"verb": "COMMIT", "proposal": proposal, "wait": 100}));
    while world.calls.borrow().iter().filter(|op| *op == "request").count() < 3 {
        assert_eq!(waiting.step(), None);
    }
    assert_eq!([answer(&world, AGENT, true), answer(&world, PHONE, true)], ["forbidden", "ok"]);
    assert_eq!(said(&waiting.finish()), "RECEIPT");
    assert_eq!(said(&world.committing(&agent, 0, &proposal).finish()), "RECEIPT");
    assert_eq!((world.effects.get(), used(&world)), (1, 20_000));

    let next = world.plan(&agent, 0, 20_000).unwrap();
    assert!(world.committing(&agent, 0, &next).finish().approval.is_some());
    assert_eq!(answer(&world, PERSON, false), "ok");
    assert_eq!(said(&world.committing(&agent, 0, &next).finish()), "forbidden: the person refused this");
}

#[test]
fn only_the_person_answers_a_request_and_only_once() {
    let (world, grant) = World::with_agent(tied());
    world.vouch(STRANGER, true);
    let agent = client(AGENT, &grant, false);
    let [first, second] = [(); 2].map(|()| world.plan(&agent, 0, 20_000).unwrap());
    let waits = |proposal: &str| world.committing(&agent, 0, proposal).finish().approval.is_some();
    let waiting = || -> Entry {
        let inbox = world.call(PERSON, "inbox", js!({"principal": id(PERSON)})).unwrap();
        json::from_value(&inbox.as_array().unwrap()[0]).unwrap()
    };
    let send = |who, entry: &Entry, token: &str| {
        code(world.call(who, "answer", js!({"principal": id(PERSON), "id": entry.id, "answer": token})))
    };
    assert!(waits(&first));
    let entry = waiting();
    let poll = |who| code(world.call(who, "request", js!({"principal": id(PERSON), "id": entry.id})));
    assert_eq!([PERSON, AGENT, STRANGER].map(poll), ["ok", "ok", "forbidden"]);

    let [own, genuine] = [AGENT, PERSON].map(|who| entry.request.approve(&key(who), world.now()).unwrap());
    let mut forged = entry.clone();
    forged.state = State::Approved;
    forged.answers = vec![own.clone()];
    world.call(AGENT, "file", js!({"entry": forged})).unwrap();
    assert_eq!([send(PERSON, &entry, &own), send(STRANGER, &entry, &genuine)], ["forbidden"; 2]);
    assert!(waits(&first) && waiting() == entry);

    assert_eq!([send(PERSON, &entry, &genuine), send(PERSON, &entry, &genuine)], ["ok", "conflict"]);
    assert!(!waits(&first) && waits(&second));
    assert_eq!((send(PERSON, &waiting(), &genuine), world.effects.get()), ("invalid_params", 1));
}

#[test]
fn standing_names_a_removed_phone_and_a_disconnected_shop() {
    let (world, grant) = World::with_agent(tied());
    world.pair();
    world.control(PERSON, Control::Revoke { agent: id(PHONE), compromised: false }).unwrap();
    world.control(PERSON, Control::Disconnect { service: "shop/é".into() }).unwrap();
    let token = world.call(AGENT, "standing", js!({"grant": grant.token()})).unwrap();
    let body = parley_protocol_core::Statement::verify(token.as_str().unwrap()).unwrap().claim().to_parts().unwrap().1;
    let listed = |name| body.get("standing").unwrap().get(name).unwrap().clone();
    assert_eq!((listed("revoked"), listed("disconnected")), (js!([id(PHONE)]), js!(["shop/é"])));
}

fn guarded(world: &World, grant: &Grant, cents: i64) -> parley_protocol_machines::Guarded {
    let guard =
        Guard::new(json::from_value(&js!({"key": key(AGENT).expose_seed(), "grants": [grant.token()]})).unwrap())
            .unwrap();
    let plan = serde_json::json!({"summary": "Pay", "cost": {"amount": cents, "currency": "USD"}, "effects": [{"op": "charge", "target": "card"}]});
    let deed: Deed = json::from_value(&js!({"service": "till", "capability": "pay", "plan": plan})).unwrap();
    world.run(HOME, |io| async move { guard.run(&io, &deed).await })
}

#[test]
fn a_guard_shares_the_budget_and_the_inbox() {
    let (world, grant) = World::with_agent(tied());
    assert_eq!(said(&world.buy(&client(AGENT, &grant, false), 0, 6000)), "RECEIPT");
    assert_eq!(guarded(&world, &grant, 3000).fault, None);
    assert!(guarded(&world, &grant, 2000).approval.is_some());
    assert_eq!(answer(&world, PERSON, true), "ok");
    assert_eq!((guarded(&world, &grant, 2000).fault, used(&world)), (None, 11_000));
}

#[test]
fn the_person_releases_a_clearance_once_it_is_useless() {
    let (world, grant) = World::with_agent(tied());
    let hash = guarded(&world, &grant, 3000).hash.unwrap();
    let release = || world.control(PERSON, Control::Release { hash: hash.clone() });
    assert_eq!((code(release()), used(&world)), ("conflict", 3000));
    world.pass(60);
    assert_eq!((release().unwrap().changed, release().unwrap().changed, used(&world)), (true, false, 0));
}

#[test]
fn a_shop_is_not_told_which_others_are_disconnected() {
    let (world, grant) = World::with_agent(tied());
    let agent = client(AGENT, &grant, false);
    world.control(PERSON, Control::Disconnect { service: "shop1".into() }).unwrap();
    let token = world.call(AGENT, "standing", js!({"grant": grant.token(), "service": "shop0"})).unwrap();
    let statement = parley_protocol_core::Statement::verify(token.as_str().unwrap()).unwrap();
    assert!(!statement.claim().to_parts().unwrap().1.to_compact().contains("shop1"));
    assert!(statement.claim().standing_for("shop1").is_none());
    for _ in 0..2 {
        assert_eq!(
            [0, 1, 2].map(|shop| world.buy(&agent, shop, 100).kind().to_owned()),
            ["RECEIPT", "ERROR", "RECEIPT"]
        );
    }
}
