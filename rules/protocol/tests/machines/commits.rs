//! What a service guarantees about proposals, commits and undoing.

use parley_protocol_core::json::Value;
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::{Answer, ErrorCode, Progress};

use crate::rig::*;

fn undo_of(receipt: &Value) -> Value {
    js!({"verb": "UNDO", "receipt": text(receipt, "receipt.id")})
}

fn auto(id: &str, capability: &str, cents: i64) -> Value {
    js!({"id": id, "verb": "INTENT", "capability": capability, "params": {"cents": cents}, "auto": true})
}

#[test]
fn a_commit_runs_once_and_is_undone_once() {
    let world = World::new();
    let grant = usual();
    let commit = world.order(AGENT, &grant, 1250);
    assert_eq!(world.ran(), 0);
    let receipt = world.send(AGENT, &[&grant], commit.clone());
    assert_eq!(at(&receipt, "receipt.undo.until").as_integer(), Some(START + 86_400));
    assert!(!receipt.to_compact().contains("secret"));

    world.pass(86_400);
    let again = world.send(AGENT, &[&grant], commit);
    assert_eq!((at(&again, "receipt"), at(&again, "replay")), (at(&receipt, "receipt"), &true.into()));

    let undone = world.send(AGENT, &[&grant], undo_of(&receipt));
    assert_eq!(at(&undone, "receipt.undoes"), at(&receipt, "receipt.id"));
    assert_eq!(text(&undone, "receipt.effects.1.op"), "delete");
    world.pass(1);
    assert_eq!(at(&world.send(AGENT, &[&grant], undo_of(&receipt)), "receipt"), at(&undone, "receipt"));
    assert_eq!(outcome(&world.send(AGENT, &[&grant], undo_of(&undone))), "forbidden");

    assert_eq!(*world.effects.borrow(), [r#"Commit "secret" null"#, r#"Undo "secret" {"order":1}"#]);
    assert_eq!(world.spent(Side::Service, &grant), 1250);
    assert_eq!(world.logged(Side::Service), ["allowed", "done", "allowed", "done"]);
}

#[test]
fn a_proposal_expires_on_the_minute_and_an_undo_after_its_window() {
    let world = World::new();
    let grant = usual();
    let early = world.order(AGENT, &grant, 1);
    let late = world.order(AGENT, &grant, 1);
    world.pass((START + 600 + 59) / 60 * 60 - START - 1);
    let receipt = world.send(AGENT, &[&grant], early);
    world.pass(1);
    assert_eq!(outcome(&world.send(AGENT, &[&grant], late)), "expired");
    world.pass(86_400);
    assert_eq!(outcome(&world.send(AGENT, &[&grant], undo_of(&receipt))), "expired");
    assert_eq!(world.ran(), 1);
}

#[test]
fn only_the_planning_agent_commits_and_only_under_the_same_principal() {
    let world = World::new();
    let mine = usual();
    let commit = world.order(AGENT, &mine, 1);
    assert_eq!(outcome(&world.send(OTHER, &[&grant(PERSON, OTHER, js!([]))], commit.clone())), "forbidden");
    assert_eq!(outcome(&world.send(OTHER, &[&mine], commit.clone())), "unauthorized");
    assert_eq!(outcome(&world.send(AGENT, &[&grant(SECOND_PERSON, AGENT, js!([]))], commit.clone())), "forbidden");
    assert_eq!(outcome(&world.send(AGENT, &[&grant(STRANGER, AGENT, js!([]))], commit.clone())), "unauthorized");
    assert_eq!(outcome(&world.anonymous(commit.clone())), "unauthorized");

    let wrong = world.send(AGENT, &[&mine], commit.as_object().unwrap().clone().with("hash", "x").into());
    assert_eq!(outcome(&wrong), "conflict");
    assert!(!wrong.to_compact().contains(text(&commit, "hash")));

    let public = world.anonymous(js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 1}}));
    assert_eq!(outcome(&world.send(AGENT, &[&mine], commit_of(&public))), "forbidden");
    assert_eq!(world.ran(), 0);
}

#[test]
fn a_replay_is_checked_for_scope_but_not_for_money() {
    let world = World::new();
    let mine = usual();
    let commit = world.order(AGENT, &mine, 4000);
    world.send(AGENT, &[&mine], commit.clone());
    let replay = |caveats| world.send(AGENT, &[&grant(PERSON, AGENT, caveats)], commit.clone());
    let tiny = serde_json::json!({"per": {"max": 1, "currency": "USD"}});
    assert_eq!(outcome(&replay(js!([tiny]))), "RECEIPT");
    assert_eq!(outcome(&replay(js!([{"or_deny": tiny}]))), "RECEIPT");
    assert_eq!(outcome(&replay(js!([{"or_deny": tiny}, {"can": ["other"]}]))), "forbidden");
    world.stop(Side::Service, None, true);
    assert_eq!(outcome(&replay(js!([]))), "RECEIPT");
    world.stop(Side::Service, Some(Switch::Paused(key(AGENT).public_key())), false);
    assert_eq!(outcome(&replay(js!([]))), "forbidden");
    assert_eq!(world.ran(), 1);
}

#[test]
fn racing_commits_never_pass_the_cap_and_duplicates_run_once() {
    for seed in 0..8 {
        let world = World::new();
        let grant = usual();
        let frames: Vec<_> = (0..8).map(|_| world.frame(AGENT, &[&grant], world.order(AGENT, &grant, 2500))).collect();
        let replies = interleave(seed, frames.iter().chain(&frames).map(|frame| world.serve(&**frame)).collect());
        let count = |wanted| replies.iter().filter(|reply| outcome(reply) == wanted).count();
        assert_eq!((count("RECEIPT"), count("consent_required")), (8, 8), "seed {seed}");
        assert_eq!((world.ran(), world.spent(Side::Service, &grant)), (4, 10_000));
    }
}

#[test]
fn a_stop_that_has_returned_beats_a_commit_that_was_already_judged() {
    let grant = usual();
    let stops = [Switch::Revoked(grant.id().into()), Switch::Paused(grant.holder()), Switch::Disconnected(SHOP.into())];
    for switch in stops {
        let below = delegate(&grant, AGENT, OTHER, js!([]));
        for steps in 0.. {
            let world = World::new();
            let mut commit = world.serve(world.frame(OTHER, &[&below], world.order(OTHER, &below, 1)));
            (0..steps).for_each(|_| drop(commit.step()));
            if world.spent(Side::Service, &grant) > 0 {
                assert!(steps > 2);
                break;
            }
            world.stop(Side::Service, Some(switch.clone()), false);
            assert_eq!((outcome(&commit.finish()), world.ran()), ("forbidden", 0));
        }
    }
}

#[test]
fn a_refusal_releases_and_anything_else_stays_counted() {
    let world = World::new();
    let grant = usual();
    let commit = world.order(AGENT, &grant, 100);
    world.mishap.replace(Some(vec![Answer::Refused(ErrorCode::Conflict.because("sold out"))]));
    assert_eq!(outcome(&world.send(AGENT, &[&grant], commit.clone())), "conflict");
    assert_eq!(world.spent(Side::Service, &grant), 0);

    world.mishap.replace(Some(vec![Answer::Failed("password=hunter2".into())]));
    for _ in 0..2 {
        let reply = world.send(AGENT, &[&grant], commit.clone());
        assert!(text(&reply, "message").contains("in doubt") && !reply.to_compact().contains("hunter2"));
    }
    assert_eq!((world.ran(), world.spent(Side::Service, &grant)), (2, 100));

    world.settle(Side::Service, false);
    assert_eq!(world.spent(Side::Service, &grant), 0);
    world.mishap.replace(Some(Vec::new()));
    assert_eq!(outcome(&world.send(AGENT, &[&grant], commit.clone())), "unavailable");
    world.settle(Side::Service, true);
    let receipt = world.send(AGENT, &[&grant], commit);
    assert_eq!((at(&receipt, "receipt.undo"), world.ran(), world.spent(Side::Service, &grant)), (&Value::Null, 3, 100));
    assert!(world.doubts(Side::Service).is_empty());
}

#[test]
fn a_slow_commit_keeps_its_lease_and_sends_events() {
    let world = World::new();
    let grant = usual();
    let frame = world.frame(AGENT, &[&grant], world.order(AGENT, &grant, 1));
    let progress = Answer::Progress(Progress { message: "paying".into(), progress: Some(0.5), data: None });
    world
        .mishap
        .replace(Some([vec![progress], vec![Answer::Nothing; 40], vec![Answer::Returned(Value::Null)]].concat()));
    let mut commit = world.serve(frame);
    let receipt = loop {
        assert!(world.doubts(Side::Service).is_empty());
        if let Some(receipt) = commit.step() {
            break receipt;
        }
    };
    assert_eq!((outcome(&receipt), world.now()), ("RECEIPT", START + 40));
    assert_eq!(*world.events.borrow(), ["… paying (50%)"]);
}

#[test]
fn auto_commits_exactly_what_is_allowed_outright_and_can_be_undone() {
    let world = World::new();
    let grant = usual();
    assert_eq!(outcome(&world.send(AGENT, &[&grant], auto("a", "shop.order", 4001))), "PROPOSALS");
    assert_eq!(outcome(&world.send(AGENT, &[&grant], auto("b", "shop.tip", 1))), "PROPOSALS");
    assert_eq!(outcome(&world.anonymous(auto("c", "shop.order", 1))), "PROPOSALS");
    let plan = serde_json::json!({"summary": "s", "effects": [], "undo_window": 0});
    let instant = js!({"id": "d", "verb": "INTENT", "capability": "shop.order", "params": {"cents": 1, "plan": plan}, "auto": true});
    assert_eq!(outcome(&world.send(AGENT, &[&grant], instant)), "PROPOSALS");
    assert_eq!(world.ran(), 0);
    assert_eq!(at(&world.send(AGENT, &[&grant], auto("e", "shop.order", 4000)), "auto"), &true.into());
    assert_eq!(world.ran(), 1);
}

#[test]
fn an_auto_id_is_used_up_whatever_its_reply_was() {
    let world = World::new();
    let grant = usual();
    let first = world.send(AGENT, &[&grant], auto("a", "shop.order", 4001));
    world.pass(899);
    assert_eq!(at(&world.send(AGENT, &[&grant], auto("a", "shop.order", 1)), "proposals"), at(&first, "proposals"));

    let frame = world.frame(AGENT, &[&grant], auto("b", "shop.order", 1));
    let replies = interleave(1, (0..5).map(|_| world.serve(&*frame)).collect());
    assert!(replies.iter().all(|reply| at(reply, "receipt") == at(&replies[0], "receipt")));
    assert_eq!(world.ran(), 1);
}

#[test]
fn beyond_v1_an_agent_undoes_only_its_own_commits_and_those_below_it() {
    let world = World::new();
    let parent = grant(PERSON, AGENT, js!([{"depth": 3}]));
    let child = delegate(&parent, AGENT, OTHER, js!([]));
    let sibling = grant(PERSON, STRANGER, js!([]));
    let undo = |who, grant, receipt| outcome(&world.send(who, &[grant], undo_of(receipt))).to_owned();
    let above = world.buy(AGENT, &parent, 1);
    let below = world.buy(OTHER, &child, 1);
    let plain = world.buy(STRANGER, &sibling, 1);
    assert_eq!(undo(OTHER, &child, &above), "forbidden");
    assert_eq!(undo(STRANGER, &sibling, &above), "forbidden");
    assert_eq!(undo(AGENT, &parent, &plain), "forbidden");
    let foreign = grant(SECOND_PERSON, OTHER, js!([]));
    let v1 = usual();
    assert_eq!(undo(OTHER, &foreign, &below), "forbidden");
    assert_eq!(undo(AGENT, &parent, &below), "RECEIPT");
    assert_eq!(undo(AGENT, &v1, &plain), "RECEIPT");
}

#[test]
fn a_plan_that_would_slip_past_a_limit_is_the_services_own_fault() {
    let world = World::new();
    for (plan, problem) in [
        (serde_json::json!({"summary": "s", "effects": [{"op": "charge", "target": "card"}]}), "cost: is required"),
        (serde_json::json!({"summary": "s", "effects": [{"op": "Send", "target": "a@b"}]}), "effects[0].op"),
        (serde_json::json!({"summary": "s", "effects": [], "costs": 1}), "costs"),
        (serde_json::json!({"summary": "s", "effects": [], "cost": {"amount": -1, "currency": "USD"}}), "negative"),
        (serde_json::json!({"summary": "s", "effects": [], "cost": {"amount": 1, "currency": "jpy"}}), "cost.currency"),
    ] {
        let reply =
            world.anonymous(js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 1, "plan": plan}}));
        assert!(outcome(&reply) == "internal" && text(&reply, "message").contains(problem), "{reply}");
    }
}

#[test]
fn a_result_that_cannot_be_cut_to_a_frame_does_not_cost_the_receipt() {
    let world = World::new();
    let grant = usual();
    let wide: parley_protocol_core::json::Object = (0..1200).map(|n| (format!("{n:k>1000}"), n.into())).collect();
    let auto = js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 1}, "auto": true});
    for request in [world.order(AGENT, &grant, 1), auto] {
        world.mishap.replace(Some(vec![Answer::Returned(wide.clone().into())]));
        let [first, again] = [(); 2].map(|()| world.send(AGENT, &[&grant], request.clone()));
        assert_eq!([outcome(&first), outcome(&again)], ["RECEIPT"; 2]);
        assert_eq!(at(&first, "receipt"), at(&again, "receipt"));
    }
    assert_eq!(world.ran(), 2);
}

#[test]
fn nothing_runs_whose_receipt_would_not_fit_a_frame() {
    let world = World::new();
    let grant = usual();
    let intent = |id: &str, bytes| {
        let plan = js!({"summary": "x".repeat(bytes), "effects": [{"op": "create", "target": "note"}]});
        let params = js!({"cents": 0, "plan": plan});
        world.send(
            AGENT,
            &[&grant],
            js!({"verb": "INTENT", "capability": "shop.order", "params": params, "auto": true, "id": id}),
        )
    };
    assert_eq!((outcome(&intent("c_1", (1 << 20) - 2000)), world.ran()), ("internal", 0));
    assert_eq!((outcome(&intent("c_2", (1 << 20) - 5000)), world.ran()), ("RECEIPT", 1));
}

#[test]
fn a_proposal_carries_its_parameters_only_for_an_authority_to_clear() {
    let cleared = grant(PERSON, AGENT, js!([{"cleared": {"by": key(OTHER).public_key().to_string()}}]));
    for (grant, has_params) in [(usual(), false), (cleared, true)] {
        let intent = js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 1}});
        let offer = World::new().send(AGENT, &[&grant], intent);
        assert_eq!(at(&offer, "proposals.0").get("context").is_some(), has_params, "{offer}");
    }
}
