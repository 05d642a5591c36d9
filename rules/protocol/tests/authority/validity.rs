//! The authority calls a grant valid exactly when `authorize()` would let something be done under it.

use std::collections::BTreeSet;

use fastrand::Rng;
use parley_protocol_core::{Action, Class, Engine, Grant, Money, Request, Risk, Standing, Verb, Verdict, json, terms};
use parley_protocol_machines::authority::{AuthorityClient, Control, State};
use parley_protocol_machines::link::{Question, Verified};
use serde_json::{Value, json};

use crate::rig::*;

/// The ops sign whatever they are given, which the typed API will not.
fn signed(op: &str, input: Value) -> Grant {
    let answer: Value = serde_json::from_str(&Engine::new().call(op, input.to_string())).unwrap();
    answer["ok"].as_str().unwrap().parse().unwrap()
}

fn root(caveats: Value) -> Grant {
    let seed = key(PERSON).expose_seed();
    signed("issue", json!({"seed": seed, "holder": id(AGENT), "caveats": caveats, "iat": START, "nonce": "n"}))
}

fn ask(world: &World, grant: &Grant) -> Verified {
    let authority_client = AuthorityClient::local(&world.authority, id(STRANGER));
    let question: Question = json::from_value(&js!({"about": "delegation", "grant": grant.token()})).unwrap();
    world.run(AT_AUTHORITY, |io| async move { authority_client.verify(&io, &question).await }).unwrap()
}

fn pick(rng: &mut Rng, choices: Value) -> Value {
    rng.choice(choices.as_array().unwrap()).unwrap().clone()
}

fn limit(rng: &mut Rng) -> Value {
    let limits = json!([
        {"exp": START}, {"exp": START + 1}, {"nbf": START}, {"nbf": START + 1},
        {"hours": {"days": [1], "from": 0, "to": 1440, "offsets": [[0, 0]]}},
        {"hours": {"days": [2], "from": 0, "to": 1440, "offsets": [[0, 0]]}},
        {"per": {"max": 0, "currency": "USD"}}, {"risk": "low"}, {"res": {"in": []}}, {"args": {"n": {"max": 3}}},
        {"contact": {"in": ["ana@example.com"]}}, {"category": {"in": ["tea"]}},
        {"meter": {"name": "m", "unit": "uses", "max": 0, "every": "day"}},
    ]);
    let limit = pick(rng, limits);
    pick(
        rng,
        json!([limit, limit, {"or_ask": limit}, {"or_deny": limit}, {"approval": "always"}, {"approval": "blocked"}]),
    )
}

fn selector(rng: &mut Rng) -> (&'static str, Value) {
    match rng.bool() {
        true => ("svc", pick(rng, json!([["a"], ["b"], ["a", "b"], []]))),
        false => ("can", pick(rng, json!([["x.*"], ["x.one"], ["x.one", "y"], ["*"]]))),
    }
}

fn permission(rng: &mut Rng, id: u8) -> Value {
    let limits: Vec<_> = (0..rng.u8(..3)).map(|_| limit(rng)).collect();
    let class = pick(rng, json!([["read"], ["write"], ["purchase"], ["read", "send", "delete"]]));
    let mut permission = json!({"id": format!("p{id}"), "class": class, "limits": limits});
    for _ in 0..rng.u8(..3) {
        let (name, list) = selector(rng);
        permission[name] = list;
    }
    permission
}

fn caveats(rng: &mut Rng) -> Value {
    let caveat = |rng: &mut Rng| match rng.u8(..20) {
        0..9 => json!({"permit": (0..rng.u8(1..4)).map(|id| permission(rng, id)).collect::<Vec<_>>()}),
        9..12 => Value::Object([selector(rng)].map(|(name, list)| (name.into(), list)).into_iter().collect()),
        12..14 => json!({"verbs": pick(rng, json!([["ASK"], ["COMMIT"], ["INTENT"], ["UNDO", "EXPAND"], ["FLY"]]))}),
        14..16 => pick(rng, json!([{"depth": 0}, {"only": "h"}, {"tomorrow": 1}, {"exp": "soon"}])),
        _ => limit(rng),
    };
    (0..rng.u8(1..3)).map(|_| caveat(rng)).collect()
}

/// Tries every service, capability, verb and class that the generator can tell apart.
fn can_be_used(engine: &Engine, grant: &Grant, standing: &Standing) -> bool {
    let names = ["a", "b", "c"].into_iter().flat_map(|service| ["x.one", "x.two", "y", "z"].map(|can| (service, can)));
    let mut actions = names.flat_map(|(service, capability)| {
        let action = Action::commit(service, capability, "h", Risk::Low).cost(Money::new(0, "USD")).arg("n", 1);
        let action = action.resources([""; 0]).contacts(["ana@example.com"]).category("tea");
        let commits =
            [Class::Write, Class::Send, Class::Delete, Class::Purchase].map(|it| action.clone().classes([it]));
        commits.into_iter().chain([Verb::Ask, Verb::Intent, Verb::Undo, Verb::Expand].map(|verb| {
            let mut other = action.clone();
            other.verb = verb;
            other
        }))
    });
    actions.any(|action| {
        let request = Request::new(START, action).trust(id(PERSON)).grant(grant).holder(grant.holder());
        engine.authorize(&request.standing(standing.clone()).usage([])).unwrap().verdict() != Verdict::Deny
    })
}

#[test]
fn the_authority_and_authorize_agree_on_which_grants_are_dead() {
    let engine = Engine::new();
    let mut reasons = BTreeSet::new();
    let mut valid = 0;
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let world = World::new();
        let mut standing = Standing::new(id(PERSON));
        let mut grant = root(caveats(&mut rng));
        world.record(&grant).unwrap();
        let control = Control::RevokePermission { agent: id(AGENT), permission: "p0".into() };
        if rng.u8(..4) == 0 && world.control(PERSON, control).is_ok() {
            standing.revoked.insert(format!("{}/p0", grant.id()));
        }
        if rng.u8(..4) == 0 {
            world.control(PERSON, Control::Disconnect { service: "a".into() }).unwrap();
            standing.disconnected.insert("a".into());
        }
        let is_active = world.status(PERSON).agents[0].recorded_state() == State::Active;
        assert_eq!(is_active, can_be_used(&engine, &grant, &standing), "seed {seed}");
        if rng.u8(..3) == 0 {
            let seed = key(AGENT).expose_seed();
            let caveats = caveats(&mut rng);
            let input =
                json!({"seed": seed, "token": grant.token(), "holder": id(HELPER), "caveats": caveats, "iat": START});
            grant = signed("delegate", input);
        }
        let finding = ask(&world, &grant).finding;
        let is_usable = can_be_used(&engine, &grant, &standing);
        assert_eq!(finding.answer, if is_usable { "valid" } else { "invalid" }, "seed {seed}: {finding:?}");
        assert!(!(is_usable && terms::has_ended(&grant, START)), "seed {seed}");
        valid += usize::from(is_usable);
        reasons.extend(finding.reason);
    }
    assert!((150..450).contains(&valid) && reasons.len() >= 11, "{valid} are valid; the others fail as {reasons:?}");
}

#[test]
fn a_dead_grant_says_why_and_its_agent_is_not_active() {
    let only = |limit: Value| json!([{"permit": [{"id": "a", "svc": ["shop0"], "limits": [limit]}]}]);
    let cases = [
        (json!([{"exp": START}]), "exp", State::Expired),
        (json!([{"or_deny": {"exp": START}}]), "exp", State::Expired),
        (only(json!({"exp": START})), "exp", State::Expired),
        (only(json!({"nbf": START + 1})), "nbf", State::Idle),
        (json!([{"tomorrow": 1}]), "unknown_caveat", State::Idle),
        (json!([{"exp": "soon"}]), "malformed_caveat", State::Idle),
    ];
    for (caveats, reason, state) in cases {
        let world = World::new();
        let grant = root(caveats);
        world.record(&grant).unwrap();
        let finding = ask(&world, &grant).finding;
        assert_eq!((finding.reason.as_deref(), finding.state), (Some(reason), Some(state.to_string())));
        assert_eq!(world.status(PERSON).agents[0].state, state);
    }
}

#[test]
fn valid_lasts_no_longer_than_the_last_permission_or_the_hours() {
    let hours = json!({"hours": {"days": [1], "from": 0, "to": 854, "offsets": [[0, 0]]}});
    for (limit, seconds) in [(json!({"or_deny": {"exp": START + 7}}), 7), (hours, 40)] {
        let world = World::new();
        let grant = root(json!([{"permit": [{"id": "a", "limits": [limit]}]}]));
        world.record(&grant).unwrap();
        let answer = ask(&world, &grant);
        assert_eq!((&*answer.finding.answer, answer.expires - START), ("valid", seconds));
        world.pass(seconds);
        assert_eq!(ask(&world, &grant).finding.answer, "invalid");
    }
}
