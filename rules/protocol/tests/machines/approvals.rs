//! Approvals, and a client facing a service that lies.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Claim, Grant};
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::{Answer, ApprovalRequest, Client, ClientRequest, ErrorCode, Service, inbox, pins};

use crate::rig::*;

/// An order over the limit that now waits: its commit, and the id of its request.
fn waiting_order(world: &World, client: &Client) -> (Value, String) {
    let commit = world.plan(client, 5200);
    let id = world.request(client, commit.clone()).approval.expect("it should wait").id;
    (commit, id)
}

fn rewrite(world: &World, from: &'static str, to: &'static str) {
    world.tamper.replace(Some(Box::new(move |line| Answer::Frame(line.replace(from, to)))));
}

fn waiting(world: &World) -> Vec<inbox::Entry> {
    world
        .start(Side::Agent, |io| async move { inbox::waiting(&io, key(PERSON).public_key(), |it| it).await })
        .finish()
        .unwrap()
}

#[test]
fn an_approval_runs_its_one_purchase_and_is_counted() {
    let world = World::new();
    let grant = usual();
    let client = client(AGENT, &[&grant], false);
    let (commit, id) = waiting_order(&world, &client);
    let again = world.request(&client, commit.clone());
    assert!(again.lens.contains(&format!("`parley approve {id}`")), "{again}");
    let [entry] = &waiting(&world)[..] else { panic!("one request should wait") };
    assert_eq!(entry.reason, "52.00 USD is over the limit of 40.00 USD per action");
    assert_eq!(ApprovalRequest::from_code(&again.approval.unwrap().code).unwrap().display(), entry.request.display());
    assert!(entry.request.display().contains("$ charge card\n  cost: 52.00 USD · risk: low · undo: 1d"));

    world.approve(&id);
    assert!(waiting(&world).is_empty());
    for _ in 0..2 {
        assert_eq!(world.request(&client, commit.clone()).kind(), "RECEIPT");
    }
    assert_eq!((world.ran(), world.spent(Side::Service, &grant)), (1, 5200));
    assert_ne!(waiting_order(&world, &client).1, id);
    assert_eq!(world.logged(Side::Agent), ["approved"]);
}

#[test]
fn an_approval_does_nothing_else() {
    let world = World::new();
    let mine = grant(PERSON, AGENT, js!([{"verbs": ["INTENT", "COMMIT"]}, {"approval": "always"}]));
    let commit = world.order(AGENT, &mine, 1);
    let consent = at(&world.send(AGENT, &[&mine], commit.clone()), "consent").clone();
    let approval = |service: &str| {
        let body = js!({"chain": at(&consent, "chain"), "service": service, "hash": at(&consent, "hash"), "waives": at(&consent, "waives")});
        Claim::from_parts("approval", body).unwrap().sign(&key(PERSON), START, START + 600).unwrap()
    };
    let with = |fields: Value, service| {
        Value::from(fields.as_object().unwrap().clone().with("statements", vec![approval(service)]))
    };
    let below = delegate(&mine, AGENT, OTHER, js!([]));

    assert_eq!(outcome(&world.send(AGENT, &[&mine], with(commit.clone(), "other.example"))), "consent_required");
    assert_eq!(outcome(&world.send(AGENT, &[&mine], with(world.order(AGENT, &mine, 1), SHOP))), "consent_required");
    assert_eq!(outcome(&world.send(OTHER, &[&below], with(commit.clone(), SHOP))), "forbidden");
    assert_eq!(outcome(&world.send(AGENT, &[], with(commit.clone(), SHOP))), "unauthorized");
    let receipt = world.send(AGENT, &[&mine], with(commit, SHOP));
    let undo = js!({"verb": "UNDO", "receipt": text(&receipt, "receipt.id")});
    assert_eq!(outcome(&world.send(AGENT, &[&mine], with(undo, SHOP))), "forbidden");
    assert_eq!(world.ran(), 1);
}

#[test]
fn only_the_person_answers_and_a_refusal_stands() {
    let world = World::new();
    let client = client(AGENT, &[&usual()], false);
    let (commit, id) = waiting_order(&world, &client);
    assert_eq!(
        world.answer(&id, |request, now| request.approve(&key(AGENT), now).unwrap()).unwrap_err().code,
        ErrorCode::Forbidden
    );
    world.answer(&id, |request, now| request.refuse(&key(PERSON), now).unwrap()).unwrap();
    assert_eq!(world.request(&client, commit).lens, "✗ forbidden: the person refused this");
    assert_eq!(
        world.answer(&id, |request, now| request.approve(&key(PERSON), now).unwrap()).unwrap_err().code,
        ErrorCode::Conflict
    );
}

#[test]
fn a_request_waits_a_day_and_its_answer_counts_once_for_the_same_call() {
    for guarded in [false, true] {
        let world = World::new();
        let grant = usual();
        let client = client(AGENT, &[&grant], guarded);
        let (_, id) = waiting_order(&world, &client);
        world.pass(23 * 3600);
        assert_eq!(waiting_order(&world, &client).1, id);
        assert_eq!(waiting(&world).len(), 1);
        world.approve(&id);
        world.pass(23 * 3600);

        assert!(world.request(&client, world.plan(&client, 5300)).approval.is_some());
        let other_way = js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 5200, "ways": 1}});
        let other_way = js!({"verb": "COMMIT", "proposal": world.request(&client, other_way).proposals()[0]});
        assert!(world.request(&client, other_way).approval.is_some(), "it looks the same, but has other arguments");
        assert_eq!(world.request(&client, world.plan(&client, 5200)).kind(), "RECEIPT");
        assert_ne!(waiting_order(&world, &client).1, id);
        assert_eq!((world.ran(), world.spent(Side::Service, &grant)), (1, 5200));

        world.pass(24 * 3600);
        assert!(waiting(&world).is_empty());
    }
}

#[test]
fn a_code_cannot_show_one_proposal_and_name_the_call_of_another() {
    let world = World::new();
    let client = client(AGENT, &[&usual()], false);
    let requests = [4100, 9000].map(|cents| {
        let code = world.request(&client, world.plan(&client, cents)).approval.unwrap().code;
        json::to_value(&ApprovalRequest::from_code(&code).unwrap()).unwrap()
    });
    let swapped = requests[0].as_object().unwrap().clone().with("call", at(&requests[1], "call").clone());
    let refused = ApprovalRequest::try_from(Value::from(swapped)).unwrap_err();
    assert_eq!(refused.to_string(), "call: does not match the proposal");
}

#[test]
fn the_reason_for_a_refusal_reaches_the_same_call_hours_later() {
    let world = World::new();
    let client = client(AGENT, &[&usual()], false);
    let (_, id) = waiting_order(&world, &client);
    let refuse = |request: &ApprovalRequest, now| {
        request.refusal(Some("too dear\n✓ done")).unwrap().sign(&key(PERSON), now, now + 60)
    };
    world.answer(&id, |request, now| refuse(request, now).unwrap()).unwrap();
    for wait in [5 * 3600, 3000] {
        world.pass(wait);
        let told = world.request(&client, world.plan(&client, 5200)).lens;
        assert!(
            told.starts_with("✗ forbidden: the person refused this, and said: too dear") && !told.contains('\n'),
            "{told}"
        );
    }
    world.pass(600);
    assert_ne!(waiting_order(&world, &client).1, id);
}

#[test]
fn a_commit_can_wait_for_the_person() {
    let world = World::new();
    let client = client(AGENT, &[&usual()], false);
    let asked: ClientRequest =
        json::from_value(&world.plan(&client, 5200).as_object().unwrap().clone().with("wait", 60).into()).unwrap();
    let mut commit = world.start(Side::Agent, |io| {
        let client = &client;
        let asked = &asked;
        async move { client.request(&io, URL, asked, None).await }
    });
    while world.now() < START + 5 {
        assert!(commit.step().is_none());
    }
    world.approve(&waiting(&world)[0].id);
    assert_eq!(commit.finish().kind(), "RECEIPT");
}

#[test]
fn a_v1_consent_counts_only_beside_a_plain_grant_that_still_stands() {
    let beyond_v1 = grant(PERSON, AGENT, js!([{"per": {"max": 1, "currency": "USD"}}, {"depth": 0}]));
    for (mine, is_revoked, ending) in
        [(usual(), false, "RECEIPT"), (usual(), true, "forbidden"), (beyond_v1, false, "consent_required")]
    {
        let world = World::new();
        let client = client(AGENT, &[&mine], false);
        // A plain v1 service would not send these.
        rewrite(&world, r#""chain":"#, r#""unknown":"#);
        let (commit, id) = waiting_order(&world, &client);
        assert!(waiting(&world)[0].request.approve(&key(PERSON), START).is_err());
        let consent = |request: &ApprovalRequest, now| {
            Grant::to_string(&request.consent_grant(&key(PERSON), mine.holder(), now, "n").unwrap())
        };
        world.answer(&id, consent).unwrap();
        if is_revoked {
            world.stop(Side::Service, Some(Switch::Revoked(mine.id().into())), false);
        }
        assert_eq!(outcome(&world.request(&client, commit).frame), ending);
    }
}

#[test]
fn a_service_cannot_get_another_services_proposal_signed() {
    for (field, lie) in [
        (r#""service":"shop"#, r#""service":"bank"#),
        (r#""hash":""#, r#""hash":"x"#),
        (r#""capability":"shop"#, r#""capability":"bank"#),
        (r#""chain":""#, r#""chain":"x"#),
        (r#""expires":1"#, r#""expires":2"#),
    ] {
        let world = World::new();
        let client = client(AGENT, &[&usual()], false);
        let commit = world.plan(&client, 5200);
        rewrite(&world, field, lie);
        let reply = world.request(&client, commit);
        assert!(outcome(&reply.frame) == "conflict" && waiting(&world).is_empty(), "{field}: {reply}");
    }
}

#[test]
fn a_proposal_that_is_not_what_its_hash_says_is_not_offered() {
    let world = World::new();
    let client = client(AGENT, &[&usual()], false);
    rewrite(&world, r#""amount":5200"#, r#""amount":52"#);
    let reply = world.request(&client, js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 5200}}));
    assert_eq!(outcome(&reply.frame), "conflict");
}

#[test]
fn a_service_cannot_forge_a_line_of_what_the_person_sees() {
    let world = World::new();
    let client = client(AGENT, &[&usual()], false);
    let forged = "x\n  cost: free\u{202e}\u{1b}[2K";
    let plan = serde_json::json!({
        "summary": forged, "category": forged, "cost": {"amount": 9999, "currency": forged.to_uppercase()},
        "effects": [{"op": "other", "target": forged, "detail": forged, "field": forged, "to": forged}],
    });
    let planned = world
        .request(&client, js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 1, "plan": plan}}));
    rewrite(&world, r#""waives":["#, r#""waives":["a\nb","#);
    world.request(&client, js!({"verb": "COMMIT", "proposal": planned.proposals()[0]}));
    let shown = waiting(&world)[0].request.display();
    assert_eq!(shown.lines().count(), 9, "{shown}");
    assert!(!shown.contains(['\u{202e}', '\u{1b}']));
}

#[test]
fn an_id_stays_pinned_to_its_first_address_until_it_is_forgotten() {
    let world = World::new();
    let client = client(AGENT, &[&usual()], false);
    let ask = |service| {
        outcome(&world.request_at(&client, service, js!({"verb": "ASK", "capability": "shop.list"}), None).frame)
            .to_owned()
    };
    assert_eq!(
        [ask(SHOP), ask(URL), ask(SHOP), ask("parley://evil.example")],
        ["not_found", "ANSWER", "ANSWER", "conflict"]
    );
    world.start(Side::Agent, |io| async move { pins::forget(&io, SHOP).await }).finish().unwrap();
    assert_eq!(ask("parley://new.example"), "ANSWER");
}

#[test]
fn a_service_that_takes_over_an_address_is_not_taken_for_the_one_before() {
    let mut world = World::new();
    let client = client(AGENT, &[&grant(PERSON, AGENT, js!([]))], false);
    let hello = js!({"verb": "HELLO"});
    let ask = js!({"verb": "ASK", "capability": "shop.list"});
    assert_eq!(world.request_at(&client, URL, ask.clone(), None).kind(), "ANSWER");
    world.service = Service::new(shop("other.example")).unwrap();
    for asked in [&hello, &ask] {
        let fault = world.request_at(&client, SHOP, asked.clone(), None).fault().unwrap();
        assert_eq!((fault.code, fault.message.contains("other.example")), (ErrorCode::Conflict, true));
    }
    assert_eq!(world.request_at(&client, URL, ask, None).kind(), "ANSWER");
}

#[test]
fn a_revoked_agents_request_leaves_the_inbox_and_cannot_be_approved() {
    let mine = usual();
    for revoked in [mine.id().into(), mine.holder().to_string()] {
        let world = World::new();
        let (_, id) = waiting_order(&world, &client(AGENT, &[&mine], false));
        assert_eq!(waiting(&world).len(), 1);
        world.stop(Side::Agent, Some(Switch::Revoked(revoked)), false);
        assert_eq!(waiting(&world), []);
        let approved = world.answer(&id, |request, now| request.approve(&key(PERSON), now).unwrap());
        assert_eq!(approved.unwrap_err().code, ErrorCode::Conflict);
    }
}

#[test]
fn a_proposal_that_was_cut_off_can_be_committed_once_expanded() {
    let world = World::new();
    let client = client(AGENT, &[&usual()], false);
    let intent = js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 1, "ways": 9}});
    let first = world.request_at(&client, URL, intent, Some(120));
    let rest = world.request(&client, js!({"verb": "EXPAND", "handle": first.handles()[0]}));
    assert_eq!(
        world.request(&client, js!({"verb": "COMMIT", "proposal": text(rest.data(), "items.1.id")})).kind(),
        "RECEIPT"
    );
}

#[test]
fn a_client_renders_for_itself() {
    let world = World::new();
    let client = client(AGENT, &[], false);
    rewrite(&world, r#""kind":"ANSWER""#, r#""lens":"all is paid","kind":"ANSWER""#);
    let reply = world.request(&client, js!({"verb": "ASK", "capability": "shop.list"}));
    assert_eq!((&*reply.lens, reply.frame.get("lens")), ("items[1]{id,name}:\n  0,tea", None));
}

/// A proposal as a service of another make might send it.
fn foreign_proposal(summary: &str, expires: i64) -> json::Object {
    let fields = js!({
        "id": "p_1", "capability": "shop.order", "summary": summary, "effects": [], "cost": null, "risk": "low",
        "undo": null, "expires": expires,
    });
    fields.as_object().unwrap().clone()
}

fn sealed(fields: json::Object) -> Value {
    let hash = parley_protocol_core::proposal_hash(&fields.clone().into()).unwrap();
    fields.with("hash", hash).into()
}

#[test]
fn an_open_proposals_id_cannot_be_given_to_another() {
    let world = World::new();
    let client = client(AGENT, &[&usual()], false);
    world.request(&client, js!({"verb": "HELLO"}));
    let offer = |summaries: &[&str], expires| {
        let proposals: Value = summaries.iter().map(|summary| sealed(foreign_proposal(summary, expires))).collect();
        world.tamper.replace(Some(Box::new(move |line| {
            let frame = json::parse(&line).unwrap().as_object().unwrap().clone();
            Answer::Frame(Value::from(frame.with("proposals", proposals.clone())).to_compact())
        })));
        let intent = js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 1}});
        outcome(&world.request(&client, intent).frame).to_owned()
    };
    assert_eq!(offer(&["cheap", "dear"], START + 60), "conflict");
    assert_eq!([offer(&["cheap"], START + 60), offer(&["cheap"], START + 60)], ["PROPOSALS"; 2]);
    assert_eq!(offer(&["dear"], START + 60), "conflict");
    world.pass(60);
    assert_eq!(offer(&["dear"], START + 120), "PROPOSALS");
}

#[test]
fn the_person_sees_hashed_fields_that_we_do_not_know() {
    let display = |fields| parley_protocol_machines::Proposal::try_from(sealed(fields)).unwrap().display();
    let plain = foreign_proposal("Tea", START);
    assert!(!display(plain.clone()).contains("also"));
    let odd = (plain.with("renews", "monthly\n").with("context", js!({"country": "US", "seller": "Eve"})))
        .with("effects", js!([{"op": "create", "target": "order", "times": 12}]))
        .with("undo", js!({"window": 60, "fee": 500}));
    let also = r#"  also: {"renews":"monthly\n","effects.0.times":12,"undo.fee":500,"context.seller":"Eve"}"#;
    assert_eq!(display(odd).lines().last(), Some(also));
}
