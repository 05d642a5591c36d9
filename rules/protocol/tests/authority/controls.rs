use parley_protocol_core::{Claim, json};
use parley_protocol_machines::authority::{Control, Level, State, Verification};

use crate::rig::*;

fn widening() -> Vec<Control> {
    let agent = id(AGENT);
    let statement = Claim::Approver(id(SPARE)).sign(&key(PERSON), START, START + 999).unwrap();
    vec![
        Control::Enrol {},
        Control::Resume { agent },
        Control::Unrestrict { agent },
        Control::Reconnect { service: "shop0".into() },
        Control::Payments { enabled: true },
        Control::Create { agent: id(SPARE), name: None, primary: false },
        Control::Grant { replace: false, restore: vec!["buy".into()], amends: None, spent: Default::default() },
        Control::Replace { agent, with: id(SPARE) },
        Control::rotate(id(AUTHORITY), id(PERSON), &key(SPARE), START).unwrap(),
        Control::Pair { statement, name: None },
        Control::Release { hash: "h".into() },
    ]
}

#[test]
fn each_switch_stops_what_it_should_three_levels_down() {
    let (world, grant) = World::with_agent(policy());
    let deep = delegate(&delegate(&delegate(&grant, AGENT, 3), 3, 4), 4, 5);
    let agent = id(AGENT);
    let service = || "shop0".to_owned();
    let cases = [
        (Control::Pause { agent }, "paused", Control::Resume { agent }),
        (Control::Restrict { agent }, "restricted", Control::Unrestrict { agent }),
        (Control::Disconnect { service: service() }, "disconnected", Control::Reconnect { service: service() }),
        (Control::Payments { enabled: false }, "payments_disabled", Control::Payments { enabled: true }),
    ];
    for (stop, reason, lift) in cases {
        assert!(world.control(PERSON, stop.clone()).unwrap().changed);
        assert!(!world.control(PERSON, stop).unwrap().changed);
        assert_eq!((world.act(&grant, 1), world.act(&deep, 1)), (reason, reason));
        world.control(PERSON, lift).unwrap();
        assert_eq!(world.act(&deep, 1), "granted");
    }
    let outcome = world.control(PERSON, Control::Revoke { agent, compromised: true }).unwrap();
    assert_eq!((outcome.state, world.act(&deep, 1)), (Some(State::Compromised), "revoked"));
    assert_eq!(code(world.control(PERSON, Control::Resume { agent })), "conflict");
    assert_eq!(code(world.record(&issue(PERSON, AGENT, policy()))), "conflict");
}

#[test]
fn an_agent_goes_through_its_life() {
    let world = World::new();
    let state = || world.status(PERSON).agents[0].state;
    world.vouch(PERSON, false);
    world.control(PERSON, Control::Create { agent: id(AGENT), name: None, primary: true }).unwrap();
    assert_eq!(state(), State::Created);
    let grant = issue(PERSON, AGENT, policy());
    world.record(&grant).unwrap();
    assert_eq!((state(), world.act(&grant, 1), world.act(&grant, 0)), (State::Unverified, "unverified", "granted"));

    let found =
        &Verification { issuer: "https://id".into(), subject: "7".into(), confidence: 90, expires: START + 100 };
    let authority = &world.authority;
    let identify =
        |who| code(world.run(AT_AUTHORITY, |io| async move { authority.identify(&io, id(who), found).await }));
    assert_eq!(
        (identify(PERSON), state(), world.status(PERSON).identity.level),
        ("ok", State::Active, Level::Verified)
    );
    world.ordering(STRANGER, STRANGER, Control::Enrol {}, &[]).finish().unwrap();
    assert_eq!(identify(STRANGER), "conflict", "one human being has one key");
    world.pass(100);
    assert_eq!((state(), world.act(&grant, 1)), (State::Unverified, "unverified"));
}

#[test]
fn a_commit_that_races_a_stop_either_ran_before_it_or_not_at_all() {
    for head_start in 0..8 {
        let (world, grant) = World::with_agent(policy());
        let mut commit = world.acting(&grant, 500);
        let early = (0..head_start).find_map(|_| commit.step());
        let counted_before = world.status(PERSON).agents[0].grants[0].budgets[0].used;
        world.control(PERSON, Control::Pause { agent: id(AGENT) }).unwrap();
        let reason = early.unwrap_or_else(|| commit.finish());
        assert_eq!(reason, if counted_before == 500 { "granted" } else { "paused" }, "{head_start}");
    }
}

#[test]
fn one_of_fifty_becomes_primary() {
    let world = World::new();
    let create =
        |who| world.ordering(PERSON, PERSON, Control::Create { agent: id(who), name: None, primary: true }, &[]);
    let results = interleave(1, (100..150).map(create).collect());
    assert_eq!(results.iter().filter(|result| result.is_ok()).count(), 1);
    assert!(results.into_iter().filter_map(Result::err).all(|fault| fault.message.contains("only one")));
    assert_eq!(world.status(PERSON).agents.len(), 1);
}

#[test]
fn an_edit_kills_the_old_grant_and_keeps_budgets_and_revoked_permissions() {
    let (world, old) = World::with_agent(policy());
    let below = delegate(&old, AGENT, HELPER);
    assert_eq!(world.act(&below, 7000), "granted");
    let new = issue(PERSON, AGENT, policy());
    world.record(&new).unwrap();
    assert_eq!([world.act(&old, 1), world.act(&below, 1), world.act(&new, 3001)], ["revoked", "revoked", "meter"]);
    assert_eq!(code(world.record(&old)), "conflict");

    let revoke = |permission: &str| {
        world.control(PERSON, Control::RevokePermission { agent: id(AGENT), permission: permission.into() })
    };
    assert!(revoke("by").unwrap_err().message.ends_with("it has: buy, write"));
    revoke("buy").unwrap();
    let newer = issue(PERSON, AGENT, policy());
    let newest = issue(PERSON, AGENT, policy());
    world.record(&newer).unwrap();
    assert_eq!((world.act(&newer, 1), world.act(&newer, 0)), ("permission_revoked", "granted"));
    world
        .ordering(
            PERSON,
            PERSON,
            Control::Grant { replace: true, restore: vec!["buy".into()], amends: None, spent: Default::default() },
            &[&newest],
        )
        .finish()
        .unwrap();
    assert_eq!(world.act(&newest, 3000), "granted");
}

#[test]
fn a_replacement_takes_over_the_role_and_the_total() {
    let total = || js!([{"spend": {"max": 10000, "currency": "USD"}}]);
    let (world, old) = World::with_agent(total());
    assert_eq!(world.act(&old, 7000), "granted");
    let new = issue(PERSON, SPARE, total());
    world.ordering(PERSON, PERSON, Control::Replace { agent: id(AGENT), with: id(SPARE) }, &[&new]).finish().unwrap();
    assert_eq!([world.act(&delegate(&old, AGENT, HELPER), 1), world.act(&new, 3001)], ["revoked", "spend"]);
    let agents = world.status(PERSON).agents;
    let seen: Vec<_> = agents.iter().map(|it| (it.agent, it.primary, it.recorded_state())).collect();
    assert_eq!(seen, [(id(SPARE), true, State::Active), (id(AGENT), false, State::Revoked)]);
    assert_eq!(agents[0].grants[0].budgets[0].left, 3000);
}

#[test]
fn a_replacement_lifts_no_stop() {
    let agent = id(AGENT);
    for (stop, state) in [(Control::Pause { agent }, State::Paused), (Control::Restrict { agent }, State::Restricted)] {
        let (world, _) = World::with_agent(policy());
        world.control(PERSON, stop).unwrap();
        let replace = Control::Replace { agent, with: id(SPARE) };
        world.ordering(PERSON, PERSON, replace, &[&issue(PERSON, SPARE, policy())]).finish().unwrap();
        let new = &world.status(PERSON).agents[0];
        assert_eq!((new.agent, new.recorded_state()), (id(SPARE), state));
    }
}

#[test]
fn rotation_kills_the_old_key_and_moves_budgets_and_stops() {
    let (world, old) = World::with_agent(policy());
    assert_eq!(world.act(&old, 7000), "granted");
    world.control(PERSON, Control::Pause { agent: id(HELPER) }).unwrap();
    let Control::Rotate { proof, .. } = Control::rotate(id(AUTHORITY), id(PERSON), &key(STRANGER), START).unwrap()
    else {
        unreachable!()
    };
    assert_eq!(code(world.control(PERSON, Control::Rotate { to: id(SPARE), proof })), "unauthorized");

    let new = issue(SPARE, AGENT, policy());
    let rotate = Control::rotate(id(AUTHORITY), id(PERSON), &key(SPARE), START).unwrap();
    world.ordering(PERSON, PERSON, rotate, &[&new]).finish().unwrap();
    assert_eq!([world.act(&old, 1), world.act(&issue(PERSON, STRANGER, js!([])), 1)], ["revoked", "revoked"]);
    assert_eq!(
        [world.act(&new, 3001), world.act(&delegate(&new, AGENT, HELPER), 1), world.act(&new, 3000)],
        ["meter", "paused", "granted"]
    );
    assert!(world.status(SPARE).agents[0].primary);
    assert_eq!(code(world.control(PERSON, Control::Payments { enabled: true })), "forbidden");
    let old_log = |who| code(world.call(who, "audit", js!({"principal": id(PERSON)})));
    assert_eq!([old_log(SPARE), old_log(PERSON)], ["ok", "forbidden"]);

    world.vouch(PERSON, false);
    assert_eq!(world.status(SPARE).identity.level, Level::Unverified, "a new key escapes no withdrawal");
}

#[test]
fn only_the_principal_can_widen() {
    let (world, grant) = World::with_agent(policy());
    world.pair();
    world.vouch(STRANGER, true);
    for who in [AGENT, PHONE, STRANGER] {
        for control in widening() {
            assert_eq!(
                code(world.ordering(who, PERSON, control.clone(), &[&grant]).finish()),
                "forbidden",
                "{who} {control:?}"
            );
        }
    }
    let pause = Control::Pause { agent: id(AGENT) };
    assert_eq!(
        [AGENT, STRANGER, PHONE].map(|who| code(world.control(who, pause.clone()))),
        ["forbidden", "forbidden", "ok"]
    );
    world.control(PERSON, Control::Revoke { agent: id(PHONE), compromised: false }).unwrap();
    assert_eq!(code(world.control(PHONE, pause)), "forbidden");

    let statement = Claim::Approver(id(AGENT)).sign(&key(PERSON), START, START + 999).unwrap();
    assert_eq!(code(world.control(PERSON, Control::Pair { statement, name: None })), "conflict");
}

#[test]
fn an_agent_revokes_only_what_it_signed() {
    let (world, grant) = World::with_agent(policy());
    let below = delegate(&grant, AGENT, HELPER);
    let revoke = |who, grant| code(world.ordering(who, PERSON, Control::RevokeGrant {}, &[grant]).finish());
    assert_eq!(
        [revoke(HELPER, &below), revoke(AGENT, &grant), revoke(AGENT, &below)],
        ["forbidden", "forbidden", "ok"]
    );
    assert_eq!((world.act(&below, 1), world.act(&grant, 1)), ("revoked", "granted"));
}

#[test]
fn a_control_works_once_here_and_now() {
    let (world, grant) = World::with_agent(policy());
    let next = || world.call(PERSON, "sequence", js!({"principal": id(PERSON)})).unwrap().as_integer().unwrap();
    let resume = |at| {
        Control::Resume { agent: id(AGENT) }.sign(&key(PERSON), id(at), id(PERSON), next(), &[], world.now()).unwrap()
    };
    let send = |signed| code(world.call(AGENT, "control", json::to_value(&signed).unwrap()));
    let used = resume(AUTHORITY);
    assert_eq!(send(used.clone()), "ok");
    let held_back = resume(AUTHORITY);
    world.control(PERSON, Control::Pause { agent: id(AGENT) }).unwrap();
    assert_eq!([send(used), send(held_back), send(resume(STRANGER))], ["conflict", "conflict", "unauthorized"]);
    let stale = resume(AUTHORITY);
    world.pass(300);
    assert_eq!((send(stale), world.act(&grant, 1)), ("expired", "paused"));
}

#[test]
fn nobody_else_reads_a_persons_records() {
    let (world, _) = World::with_agent(policy());
    world.pair();
    world.vouch(STRANGER, true);
    for op in ["status", "grants", "inbox", "audit", "export"] {
        let input = || {
            if op == "grants" {
                js!({"principal": id(PERSON), "agent": id(AGENT)})
            } else {
                js!({"principal": id(PERSON)})
            }
        };
        let seen = [PERSON, PHONE, AGENT, STRANGER].map(|who| code(world.call(who, op, input())));
        assert_eq!(seen, ["ok", "ok", "forbidden", "forbidden"], "{op}");
        let authority = &world.authority;
        let unsigned = json::Object::new().with("input", input()).into();
        assert_eq!(
            code(world.run(AT_AUTHORITY, |io| async move { authority.handle(&io, op, &unsigned).await })),
            "unauthorized"
        );
    }
}

#[test]
fn the_tree_is_whole_across_pages() {
    let (world, grant) = World::with_agent(policy());
    let middle = delegate(&grant, AGENT, HELPER);
    for who in 100..220 {
        world.call(HELPER, "introduce", js!({"grant": delegate(&middle, HELPER, who).token()})).unwrap();
    }
    assert_eq!(code(world.call(STRANGER, "introduce", js!({"grant": middle.token()}))), "unauthorized");
    world.control(PERSON, Control::Pause { agent: id(HELPER) }).unwrap();
    let seen: Vec<_> = world.status(PERSON).agents.iter().map(|it| (it.depth, it.recorded_state())).collect();
    assert_eq!(seen, [vec![(0, State::Active), (1, State::Paused)], vec![(2, State::Paused); 120]].concat());
}
