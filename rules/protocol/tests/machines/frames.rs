//! Frames, reads, budgets and handles.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::lens;
use parley_protocol_machines::Address;
use parley_protocol_machines::boundary::{Machine, rule};
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::limits::{MAX_FRAME_BYTES, MAX_IN_FLIGHT};

use crate::rig::*;

fn list(count: i64, budget: i64) -> Value {
    js!({"verb": "ASK", "capability": "shop.list", "params": {"count": count}, "budget": budget})
}

fn expand_of(reply: &Value) -> Value {
    js!({"verb": "EXPAND", "handle": text(reply, "more.0.handle"), "budget": 300})
}

#[test]
fn what_is_not_a_frame_gets_bad_frame_under_its_id_if_it_has_one() {
    let world = World::new();
    let huge = format!(r#"{{"parley":1,"id":"a","verb":"HELLO","x":"{}"}}"#, "a".repeat(MAX_FRAME_BYTES));
    let cases: [(&[u8], &str); 9] = [
        (b"", "?"),
        (b"\xff", "?"),
        (b"[]", "?"),
        (br#"{"parley":1,"id":7,"verb":"HELLO"}"#, "?"),
        (huge.as_bytes(), "?"),
        (br#"{"parley":2,"id":"a","verb":"HELLO"}"#, "a"),
        (br#"{"parley":1,"id":"a","verb":"hello"}"#, "a"),
        (br#"{"parley":1,"id":"a","verb":"COMMIT","proposal":"p"}"#, "a"),
        (br#"{"parley":1,"id":"a","verb":"HELLO","grants":"pg1."}"#, "a"),
    ];
    for (frame, re) in cases {
        let reply = world.serve(frame).finish();
        assert_eq!((outcome(&reply), text(&reply, "re")), ("bad_frame", re));
    }
    assert_eq!(outcome(&world.anonymous(js!({"verb": "HELLO", "budget": "lots", "unknown": 1}))), "BRIEF");
}

#[test]
fn any_text_can_be_an_id() {
    let world = World::new();
    let grant = usual();
    for id in ["\0/../%", &"é".repeat(5000)] {
        for request in [
            js!({"verb": "COMMIT", "proposal": id, "hash": id}),
            js!({"verb": "UNDO", "receipt": id}),
            js!({"verb": "EXPAND", "handle": id}),
        ] {
            assert_eq!(outcome(&world.send(AGENT, &[&grant], request)), "not_found");
        }
    }
}

#[test]
fn a_read_is_open_unless_the_service_or_the_grant_says_otherwise() {
    let mut closed = shop(SHOP);
    closed.require_grant = true;
    let narrow = grant(PERSON, AGENT, js!([{"can": ["other"]}]));
    let foreign = grant(STRANGER, AGENT, js!([]));
    for (world, without_grant) in [(World::new(), "ANSWER"), (World::of(closed), "unauthorized")] {
        assert_eq!(outcome(&world.anonymous(list(1, 0))), without_grant);
        assert_eq!(outcome(&world.send(AGENT, &[&foreign], list(1, 0))), without_grant);
        assert_eq!(outcome(&world.send(AGENT, &[&foreign, &usual()], list(1, 0))), "ANSWER");
        assert_eq!(outcome(&world.send(AGENT, &[&narrow], list(1, 0))), "forbidden");
        assert_eq!(outcome(&world.send(OTHER, &[&usual()], list(1, 0))), "unauthorized");
        let stale = world.frame(AGENT, &[&usual()], list(1, 0));
        world.pass(301);
        assert_eq!(outcome(&world.serve(stale).finish()), "unauthorized");
    }
}

#[test]
fn a_read_whose_resources_are_unknown_fails_a_res_caveat() {
    let world = World::new();
    let grant = grant(PERSON, AGENT, js!([{"res": {"in": ["work/*"]}}]));
    let read = |params| {
        outcome(&world.send(AGENT, &[&grant], js!({"verb": "ASK", "capability": "shop.read", "params": params})))
            .to_owned()
    };
    assert_eq!(read(js!({"path": "work/a"})), "ANSWER");
    assert_eq!(read(js!({"path": "home/a"})), "forbidden");
    assert_eq!(read(js!({})), "forbidden");
    assert_eq!(outcome(&world.send(AGENT, &[&grant], list(1, 0))), "forbidden");
}

/// Follows a list to its end, and gives how many bytes the store was sent.
fn page_through(count: i64) -> usize {
    let world = World::new();
    let mut reply = world.anonymous(list(count, 2000));
    let mut rows = at(&reply, "data").as_array().unwrap().to_vec();
    while reply.get("more").is_some() {
        assert!((1800..=2000).contains(&lens::estimate(&lens::display_reply(&reply).unwrap())));
        reply = world.anonymous(js!({"verb": "EXPAND", "handle": text(&reply, "more.0.handle")}));
        rows.extend_from_slice(at(&reply, "data.items").as_array().unwrap());
    }
    assert!(rows.iter().map(|row| at(row, "id").as_integer().unwrap()).eq(0..count));
    world.bytes_written.get()
}

#[test]
fn following_handles_gives_the_whole_list_at_a_cost_in_step_with_its_length() {
    assert!(page_through(40_000) < 13 * page_through(4_000));
}

#[test]
fn a_handle_is_its_agents_while_it_may_read_and_for_half_an_hour() {
    let world = World::new();
    let mine = usual();
    let expand = expand_of(&world.send(AGENT, &[&mine], list(500, 100)));
    assert_eq!(outcome(&world.anonymous(expand.clone())), "unauthorized");
    assert_eq!(outcome(&world.send(OTHER, &[&grant(PERSON, OTHER, js!([]))], expand.clone())), "forbidden");
    for _ in 0..2 {
        assert_eq!(outcome(&world.send(AGENT, &[&mine], expand.clone())), "ANSWER");
        world.pass(899);
    }
    world.pass(2);
    assert_eq!(outcome(&world.send(AGENT, &[&mine], expand)), "expired");

    let expand = expand_of(&world.send(AGENT, &[&mine], list(500, 100)));
    world.stop(Side::Service, Some(Switch::Revoked(mine.id().into())), false);
    assert_eq!(outcome(&world.send(AGENT, &[&mine], expand.clone())), "forbidden");
    assert_eq!(outcome(&world.send(AGENT, &[], expand)), "unauthorized");
}

#[test]
fn strangers_share_a_quota_that_does_not_touch_anyone_else() {
    let world = World::new();
    let plan = serde_json::json!({"summary": "s", "effects": [], "data": "a ".repeat(450_000)});
    let intent = js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 1, "plan": plan}});
    let accepted = (0..200).take_while(|_| outcome(&world.anonymous(intent.clone())) == "PROPOSALS").count();
    assert!((60..80).contains(&accepted), "{accepted}");
    assert_eq!(outcome(&world.anonymous(intent.clone())), "limit");
    assert_eq!(outcome(&world.send(AGENT, &[&usual()], intent.clone())), "PROPOSALS");
    world.pass(600);
    assert_eq!(outcome(&world.anonymous(intent)), "PROPOSALS");
}

#[test]
fn requests_in_flight_are_limited_and_an_abandoned_one_frees_its_place() {
    let world = World::new();
    let mut waiting: Vec<_> = (0..MAX_IN_FLIGHT)
        .map(|_| world.serve(r#"{"parley":1,"id":"a","verb":"ASK","capability":"shop.list"}"#))
        .collect();
    assert!(waiting.iter_mut().all(|request| request.step().is_none()));
    assert_eq!(outcome(&world.anonymous(list(1, 0))), "limit");
    waiting.pop();
    assert_eq!(outcome(&world.anonymous(list(1, 0))), "ANSWER");
}

#[test]
fn an_address_has_one_spelling() {
    for (typed, spelled) in [
        ("PARLEY://Shop.example/", "parley://shop.example:7447"),
        ("parleys://[::1]", "parleys://[::1]:7448"),
        ("http://localhost:80", "http://localhost:80/parley"),
        ("https://a.example/v1/p?x=1", "https://a.example/v1/p?x=1"),
        ("stdio:node  'my shop.js'", "stdio:node 'my shop.js'"),
    ] {
        assert_eq!(typed.parse::<Address>().unwrap().to_string(), spelled);
    }
    for bad in
        ["shop.example", "ftp://a", "parley://a:99999", "parley://a/b", "https://me:secret@a", "stdio:", "stdio:'"]
    {
        assert!(bad.parse::<Address>().is_err(), "{bad}");
    }
}

#[test]
fn http_requests_are_routed() {
    let route = |method, target, content_type: Option<&str>| {
        let head = js!({"method": method, "target": target, "content_type": content_type, "endpoint": "/parley"});
        json::parse(&rule("route", &head.to_compact()).unwrap()).unwrap()
    };
    assert_eq!(route("POST", "/parley", Some("Application/JSON; charset=utf-8")), js!({"route": "frame"}));
    assert_eq!(at(&route("GET", "/.well-known/parley?a=1&budget=50", None), "budget"), &50.into());
    for (method, target, status) in [("POST", "/parley", 415), ("PUT", "/parley", 405), ("GET", "/", 404)] {
        assert_eq!(at(&route(method, target, Some("text/plain")), "status"), &status.into());
    }
}

#[test]
fn a_job_crosses_the_boundary_as_json() {
    let service =
        Machine::new("service", r#"{"id": "a", "name": "A", "capabilities": [{"name": "a.b", "kind": "ask"}]}"#)
            .unwrap();
    for (answer, ending) in [(r#"{"returned": 7}"#, "ANSWER"), (r#"{"returned": null}"#, "ANSWER"), ("{", "internal")] {
        let mut job =
            service.start("handle", br#"{"parley":1,"id":"c","verb":"ASK","capability":"a.b"}"#, [0; 32]).unwrap();
        let need = json::parse(&job.resume(START, br#""nothing""#).unwrap()).unwrap();
        assert_eq!((text(&need, "need"), text(&need, "call.handler")), ("call", "ask"));
        let done = json::parse(&job.resume(START, answer.as_bytes()).unwrap()).unwrap();
        assert_eq!(outcome(&json::parse(text(&done, "done")).unwrap()), ending);
        assert!(job.resume(START, br#""nothing""#).is_err());
    }
}
