//! What a handler returns, and how it goes wrong.

use parley_protocol::json::Value;
use parley_protocol::{Ask, Capability, Context, Effect, Handler, Intent, Kind, Plan, Service, Store};
use serde_json::json;

use crate::till::{self, HTTP, TCP, Till, client, outcome, pay, person, propose};

fn bare() -> Service {
    Service::new("bare.example", "Bare").store(Store::memory()).trust([person().public_key()])
}

#[tokio::test]
async fn a_panic_or_an_error_costs_one_request_and_tells_the_agent_nothing() {
    for (url, then) in [(TCP, "panic"), (TCP, "fail"), (HTTP, "panic")] {
        let till = Till::new();
        let listener = till.listen(url).await;
        let agent = client(2).connect(listener.url()).await.unwrap();
        let read = agent.ask("read", json!({"then": then})).await;
        assert!(outcome(&read) == "internal" && !read.frame.to_compact().contains("1234"), "{read}");

        let proposal = propose(&agent, json!({"then": then})).await;
        for _ in 0..2 {
            let reply = agent.commit(&proposal).await;
            assert!(reply.lens.contains("in doubt") && !reply.frame.to_compact().contains("1234"), "{reply}");
        }
        assert_eq!(till.effects(), [proposal]);
        assert_eq!(outcome(&pay(&agent, json!({})).await), "RECEIPT");
        assert_eq!(outcome(&pay(&agent, json!({})).await), "consent_required");
    }
}

#[tokio::test]
async fn a_panic_before_the_future_exists_is_caught_too() {
    let eager = Ask::new("eager", |_: Value, _| -> std::future::Ready<Result<(), _>> { panic!("at once") });
    let listener = bare().ask(eager).listen(TCP).await.unwrap();
    assert_eq!(outcome(&client(1).connect(listener.url()).await.unwrap().ask("eager", ()).await), "internal");
}

#[tokio::test]
async fn a_refusal_reaches_the_agent_and_gives_the_money_back() {
    let till = Till::new();
    let listener = till.listen(TCP).await;
    let agent = client(1).connect(listener.url()).await.unwrap();
    assert_eq!(pay(&agent, json!({"then": "refuse"})).await.lens, "✗ conflict: the till is shut");
    let paid = pay(&agent, json!({})).await;
    assert_eq!(agent.undo(paid.receipt().unwrap()).await.data().as_str(), Some("not done"));
}

#[tokio::test]
async fn another_services_error_passed_on_is_no_promise_that_nothing_happened() {
    let till = Till::new();
    let upstream = till.listen(TCP).await;
    let supplier = client(1).connect(upstream.url()).await.unwrap();
    let plan = |_: Value, _| async { Ok(Plan::new("Resell").effect(Effect::create("order"))) };
    let resell = move |_: Value, _| {
        let supplier = supplier.clone();
        async move { Ok(pay(&supplier, json!({"then": "refuse"})).await.require_ok()?.lens) }
    };
    let listener = bare().intent(Intent::new("pay", plan, resell)).listen(TCP).await.unwrap();
    let reply = pay(&client(1).connect(listener.url()).await.unwrap(), json!({})).await;
    assert!(reply.lens.contains("in doubt"), "{reply}");
}

#[tokio::test]
async fn a_commit_that_takes_too_long_is_in_doubt() {
    let till = Till::new();
    let listener = till::service(Store::memory(), till.file("effects")).timeout(1).listen(TCP).await.unwrap();
    let reply = pay(&client(1).connect(listener.url()).await.unwrap(), till.gated()).await;
    assert!(reply.lens.contains("in doubt"), "{reply}");
}

#[tokio::test]
async fn types_that_do_not_fit_are_refused_before_the_handler_runs() {
    #[derive(serde::Deserialize)]
    struct Small {
        n: u8,
    }
    let plan =
        |small: Small, _| async move { Ok(Plan::new(small.n.to_string()).effect(Effect::create("x")).payload("1234")) };
    let intent = Intent::new("pay", plan, |small: Small, _| async move { Ok(small.n) }).param("n", "int");
    let listener = bare().intent(intent).listen(TCP).await.unwrap();
    let agent = client(1).connect(listener.url()).await.unwrap();
    assert_eq!(outcome(&agent.intent("pay", json!({"n": 300})).await), "invalid_params");
    let reply = pay(&agent, json!({"n": 3})).await;
    assert_eq!(reply.lens, "✗ internal: the service cannot read its own payload; nothing was changed");
}

#[tokio::test]
async fn a_capability_can_be_declared_at_run_time() {
    let mut capability = Capability::new("pay", Kind::Intent);
    capability.undo = true;
    let handler = |cx: Context| async move {
        Ok(match cx.handler {
            Handler::Plan => json!({"summary": cx.goal, "effects": [{"op": "create", "target": "x"}], "payload": 7}),
            handler => json!(format!("{handler:?} {} {}", cx.payload, cx.principal == Some(person().public_key()))),
        })
    };
    let listener = bare().capability(capability, handler).listen(TCP).await.unwrap();
    let agent = client(1).connect(listener.url()).await.unwrap();
    let done = agent.intent("pay", ()).goal("Make an x").auto().await;
    assert!(done.lens.starts_with("✓ Make an x") && done.data().as_str() == Some("Commit 7 true"), "{done}");
    assert_eq!(agent.undo(done.receipt().unwrap()).await.data().as_str(), Some("Undo 7 true"));
}

#[tokio::test]
async fn a_bad_declaration_or_address_is_named() {
    let ask = || Ask::new("menu", |_: Value, _| async { Ok(()) });
    let problem = |result: parley_protocol::Result<_>| result.unwrap_err().to_string();
    assert!(problem(bare().ask(ask()).ask(ask()).listen(TCP).await).contains("twice"));
    assert!(problem(bare().ask(ask().param("size", "integer")).listen(TCP).await).contains("size"));
    assert!(problem(bare().listen("parleys://127.0.0.1:0").await).contains("certificate"));
    let taken = bare().listen(TCP).await.unwrap();
    assert!(problem(bare().listen(taken.url()).await).contains(taken.url()));
}
