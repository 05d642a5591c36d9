use parley_protocol::json::Value;
use parley_protocol::{Effect, Failure, Home, Intent, Money, Plan, Service, Store};
use serde_json::json;

use crate::common::{User, text};

#[test]
fn a_doubt_stays_counted_until_it_is_settled() {
    let (user, runtime) = (User::ready(), tokio::runtime::Runtime::new().unwrap());
    let plan = |_: Value, _| async { Ok(Plan::new("Pay").effect(Effect::charge("card")).cost(Money::new(400, "USD"))) };
    let pay = Intent::new("bank.pay", plan, |_: Value, _| async { Err::<(), Failure>("the line went dead".into()) });
    let bank = runtime.block_on(async {
        let service =
            Service::new("bank.example", "Bank").intent(pay).store(Store::open(user.path("bank.db")).await.unwrap());
        service.trust(Home::at(user.path(".parley")).principal().unwrap()).listen("parley://127.0.0.1:0").await.unwrap()
    });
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

    pay().exits(1).says("unavailable");
    let second = doubt();
    user.run(&format!("doubts {} --happened --store bank.db", text(&second["id"]))).exits(0);
    user.run(&format!("commit bank.example {}", text(&second["run"]))).exits(0).says("(replay)");
    pay().exits(3);
    assert_eq!(doubt(), json!(null));
}
