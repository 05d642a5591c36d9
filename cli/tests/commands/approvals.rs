use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::{Ran, User, text, words};

/// Orders 52 USD of tea, and gives the command that commits it and what waits for the person.
fn over_the_limit(agent: &User, shop: &str) -> (String, Value) {
    let held = agent.run(&format!("do {shop} shop.order sku=s7 quantity=4 --json")).exits(3).json();
    (format!("commit {shop} {}", text(&held["consent"]["proposal"])), held["approval"].clone())
}

fn orders(user: &User) -> usize {
    user.json("ask shop.example shop.orders")["data"].as_array().unwrap().len()
}

#[test]
fn an_approval_buys_one_order_once() {
    let user = User::ready();
    let _shop = user.shop();
    assert_eq!(user.run("approve").exits(0).says("Nothing waits").out, "");
    let (commit, approval) = over_the_limit(&user, "shop.example");
    let (twin, _) = over_the_limit(&user, "shop.example");
    let id = text(&approval["id"]);
    user.run(&commit).exits(3).says(&format!("`parley approve {id}`"));
    user.run("approve")
        .exits(0)
        .says(&format!("{id}  52.00 USD at shop.example: Order 4 x Ceylon 250 g · the first agent\n"));
    assert_eq!(orders(&user), 0);

    user.run(&format!("approve {id} --yes")).exits(0).says("cost: 52.00 USD · risk: low · undo: 1h");
    user.run(&format!("approve {id} --yes")).exits(1).says("already been approved");
    user.run(&commit).exits(0).says("✓ Order 4").says("… charging the card (50%)");
    user.run(&commit).exits(0).says("(replay)");
    user.run(&twin).exits(3);
    assert_eq!((orders(&user), user.json("approve").as_array().unwrap().len()), (1, 1));
}

#[test]
fn the_same_order_again_uses_the_approval_and_is_one_action_in_the_log() {
    let user = User::ready();
    let _shop = user.shop();
    user.run(&format!("approve {} --yes", text(&over_the_limit(&user, "shop.example").1["id"]))).exits(0);
    user.run("do shop.example shop.order sku=s7 quantity=4").exits(0);
    assert_eq!(user.run("audit").exits(0).says("approved by you").out.matches("Order 4").count(), 1);
}

#[test]
fn a_refusal_is_final() {
    let user = User::ready();
    let _shop = user.shop();
    let (commit, approval) = over_the_limit(&user, "shop.example");
    assert_eq!(user.json(&format!("approve {} --refuse --yes", text(&approval["id"])))["state"], "refused");
    user.run(&commit).exits(1).says("the person refused");
    user.run(&format!("approve {} --yes", text(&approval["id"]))).exits(1).says("already been refused");
    user.run("approve a_000000000000 --yes").exits(1).says("no request");
    assert_eq!((orders(&user), user.json("approve")), (0, json!([])));
}

#[test]
fn always_covers_the_like_until_it_is_forgotten_or_the_grant_changes() {
    let user = User::ready();
    user.run("grant --spend 1000USD").exits(0);
    let _shop = user.shop();
    let order = |quantity: u32| user.run(&format!("do shop.example shop.order sku=s7 quantity={quantity}"));
    let always = |flags: &str| {
        let id = text(&over_the_limit(&user, "shop.example").1["id"]);
        user.run(&format!("approve {id} --always {flags}--yes")).exits(0).says("for up to 52.00 USD each time");
        order(4).exits(0);
        text(&user.json("approve --always")[0]["id"])
    };
    let id = always("--for 1h ");
    user.run("approve --always").exits(0).says(&id).says("never past a budget or a stop");
    user.run("grant --exp 60d").exits(0);
    order(4).exits(0);
    order(3).exits(0);
    order(5).exits(3);
    user.run(&format!("approve --forget {id}")).exits(0);
    user.run(&format!("approve --forget {id}")).exits(1).says("no lasting approval");
    order(3).exits(3);

    let twins = [0; 2].map(|_| text(&over_the_limit(&user, "shop.example").1["id"]));
    let given = twins.map(|id| text(&user.json(&format!("approve {id} --always --yes"))["lasting"]));
    user.run(&format!("approve --forget {}", given[0])).exits(0);
    always("--for 2h ");
    user.run("grant --per 20USD").exits(0);
    order(4).exits(3);
    assert_eq!((orders(&user), user.json("approve --always")), (4, json!([])));
}

#[test]
fn like_requests_are_folded_and_refused_together_with_a_reason() {
    let user = User::ready();
    user.run("grant --spend 1000USD").exits(0);
    let _shop = user.shop();
    let order = |quantity: u32| user.run(&format!("do shop.example shop.order sku=s7 quantity={quantity}"));
    (2..14).for_each(|quantity| drop(order(quantity).exits(3)));
    assert_eq!(user.run("approve").exits(0).says("and 2 more like it").out.lines().count(), 11);
    let id = text(&user.json("approve")[0]["id"]);
    assert_eq!(user.run(&format!("approve {id} --alike")).exits(0).out.lines().count(), 12);
    user.run_with(&["approve", &id, "--alike", "--refuse", "--reason", "we have tea", "--yes"], "")
        .exits(0)
        .says("refused 12");
    assert_eq!(user.json("approve"), json!([]));
    order(8).exits(1).says("the person refused this, and said: we have tea");
}

#[test]
fn a_commit_can_wait_for_the_person() {
    let user = User::ready();
    let _shop = user.shop();
    let mut order = user.command(&words("do shop.example shop.order sku=s7 quantity=4 --wait 100"));
    let mut order = order.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while user.json("approve") == json!([]) && order.try_wait().unwrap().is_none() {
        sleep(Duration::from_millis(50));
    }
    let id = text(&user.json("approve")[0]["id"]);
    user.run(&format!("approve {id} -y")).exits(0);
    Ran::from(order.wait_with_output().unwrap()).exits(0).says(&id).says("✓ Order 4");
}

#[test]
fn a_code_reaches_a_person_on_another_machine() {
    let person = User::ready();
    let agent = User::new();
    let shop = person.shop();
    let key = text(&agent.json("init --agent-only")["agent"]);
    let grant = person.json(&format!("grant --to {key} --per 25USD"));
    agent.run(&format!("grant-import {}", text(&grant["token"]))).exits(0);

    for flags in [String::new(), format!(" --v1 --to {key}")] {
        let (commit, approval) = over_the_limit(&agent, &shop.urls[0]);
        let code = text(&approval["code"]);
        User::ready().run(&format!("approve {code} --yes")).exits(1).says("another person");
        person.run(&format!("approve {} --yes", &code[..code.len() - 9])).exits(2);
        person.run(&format!("approve {code} --yes --v1")).exits(2).says("--to");

        let wrapped = format!("{}\r\n  {}\r\n", &code[..70], &code[70..]);
        let signed = person.run_with(&words(&format!("approve - --yes{flags}")), &wrapped).exits(0).says("anyone can");
        assert_eq!(signed.err.contains("counts it in no budget"), !flags.is_empty());
        agent.run(&commit).exits(3);
        agent.run_with(&["grant-import", "-"], &signed.out).exits(0);
        agent.run(&commit).exits(0);
    }
    assert_eq!(orders(&person), 2);
}

#[test]
fn a_code_that_is_in_the_inbox_is_answered_there() {
    let user = User::ready();
    let _shop = user.shop();
    let (commit, approval) = over_the_limit(&user, "shop.example");
    assert_eq!(user.json(&format!("approve {} --yes", text(&approval["code"])))["id"], approval["id"]);
    user.run(&commit).exits(0);
}
