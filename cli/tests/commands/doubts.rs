use parley_protocol::json::Value;
use parley_protocol::{Effect, Failure, Home, Intent, Listener, Money, Plan, Service, Store};
use serde_json::json;

use crate::common::{User, text};

/// Its every payment ends in doubt.
async fn bank(user: &User, store: &str) -> Listener {
    let plan = |_: Value, _| async { Ok(Plan::new("Pay").effect(Effect::charge("card")).cost(Money::new(400, "USD"))) };
    let pay = Intent::new("bank.pay", plan, |_: Value, _| async { Err::<(), Failure>("the line went dead".into()) });
    let service = Service::new("bank.example", "Bank").intent(pay).store(Store::open(user.path(store)).await.unwrap());
    service.trust(Home::at(user.path(".parley")).principal().unwrap()).listen("parley://127.0.0.1:0").await.unwrap()
}

#[test]
fn a_doubt_stays_counted_until_it_is_settled() {
    let user = User::ready();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let bank = runtime.block_on(bank(&user, "bank.db"));
    let pay = || user.run(&format!("do {} bank.pay", bank.url()));
    let doubt = || user.json("doubts --store bank.db")[0].clone();
    user.run("grant --spend 5USD").exits(0);

    pay().exits(1).says("unavailable");
    pay().exits(3);
    let id = text(&doubt()["id"]);
    user.run("doubts --store bank.db").exits(0).says(&id).says("4.00 USD at bank.example: Pay");
    user.run("doubts --store bnak.db").exits(2).says("no store");
    user.run(&format!("doubts {id} --store bank.db")).exits(2);
    user.run(&format!("doubts {id} --did-not-happen --store bank.db")).exits(0);
    user.run(&format!("doubts {id} --happened --store bank.db")).exits(1);
    user.run(&format!("doubts {} --did-not-happen", text(&user.json("doubts")[0]["id"]))).exits(0);

    pay().exits(1).says("unavailable");
    let second = doubt();
    user.run(&format!("doubts {} --happened --store bank.db", text(&second["id"]))).exits(0);
    user.run(&format!("commit bank.example {}", text(&second["run"]))).exits(0).says("(replay)");
    pay().exits(3);
    assert_eq!(doubt(), json!(null));
}

#[test]
fn a_commit_that_agent_and_service_count_in_one_store_is_one_doubt() {
    let user = User::ready();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let bank = runtime.block_on(bank(&user, ".parley/parley.db"));
    let left = || user.json("status")["agents"][0]["grants"][0]["budgets"][0]["left"].clone();
    user.run("grant --spend 5USD").exits(0);
    user.run(&format!("do {} bank.pay --guarded", bank.url())).exits(1).says("unavailable");

    let doubts = user.json("doubts");
    assert_eq!((doubts.as_array().unwrap().len(), left()), (1, json!(100)));
    assert!(text(&doubts[0]["run"]).starts_with("p_"));
    user.run(&format!("doubts {} --did-not-happen", text(&doubts[0]["id"]))).exits(0);
    assert_eq!((user.json("doubts"), left()), (json!([]), json!(500)));
}
