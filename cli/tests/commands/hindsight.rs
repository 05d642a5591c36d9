//! `why`, `policy suggest`, `policy try --log` and the worst case, on a home that has been used.

use std::fs;

use crate::common::{User, text};

fn order(user: &User, quantity: u32, status: i32) -> serde_json::Value {
    user.run(&format!("do shop.example shop.order sku=s7 quantity={quantity} --json")).exits(status).json()
}

#[test]
fn why_gives_a_command_that_lets_the_action_run() {
    let user = User::ready();
    let _shop = user.shop();
    user.run("why").exits(1).says("nothing has been refused");
    let id = text(&order(&user, 4, 3)["approval"]["id"]);
    let why = user.run(&format!("why {id}")).exits(0).says("52.00 USD is over the limit of 25.00 USD");
    let command = why.out.lines().find_map(|line| line.strip_prefix("  parley ")).unwrap();
    assert!(command.starts_with("grant --per 52.00USD --to "), "{command}");
    user.run(command).exits(0);
    user.run("why").exits(0).says("The present grant allows it as it is.");
    order(&user, 4, 0);

    order(&user, 4, 3);
    let n = user.json("audit --event approval_required -n 1")[0]["n"].clone();
    user.run(&format!("why {n}")).exits(0).says("--spend 104.00USD").says("alone: 104.00 USD in all");
    user.run("why 1").exits(1).says("is no refusal");
    user.run("why 9999").exits(1).says("no entry 9999");
    user.run("why a_000000000000").exits(1).says("no request");
    user.run("pause").exits(0);
    user.run("do shop.example shop.order sku=s7 quantity=1").exits(1);
    user.run("why").exits(0).says("`parley resume`");
}

#[test]
fn a_refusal_names_its_permission_and_why_gives_the_line() {
    let user = User::ready();
    let _shop = user.shop();
    // "In a day", or "in all" if the grant ends in the month in which it begins.
    user.run("grant --preset balanced").exits(0).says("alone: 100.00 USD in a").says("with approvals: NO BOUND");
    user.run("status").exits(0).says("alone: 100.00 USD in a");
    user.run("do shop.example shop.order sku=s7 quantity=4").exits(3).says("per action in the permission \"purchase\"");
    let edit = "  in the permission \"purchase\":\n  - per_action = \"25.00 USD\"\n  + per_action = \"52.00 USD\"\n";
    user.run("why").exits(0).says(edit);
}

#[test]
fn a_suggested_policy_can_be_tried_and_granted() {
    let user = User::ready();
    let _shop = user.shop();
    user.run("grant --preset balanced").exits(0);
    user.run("policy suggest").exits(1).says("the log holds nothing");
    order(&user, 1, 0);
    let id = text(&order(&user, 4, 3)["approval"]["id"]);
    user.run(&format!("approve {id} --refuse --yes")).exits(0);

    assert_eq!(user.json("policy try balanced --log")["changes"], serde_json::json!([]));
    user.run("policy try cautious --log").exits(0).says("allowed → asked").says("ask about 2 and deny 0; 1 would");
    user.run("policy try autonomous --log").exits(0).says("asked → allowed").says("YOU REFUSED THIS");

    let draft = user.run("policy suggest").exits(0).says("per_action = \"13.00 USD\"").out;
    fs::write(user.path("mine.toml"), draft).unwrap();
    assert_eq!(user.json("policy try mine.toml --log")["changes"], serde_json::json!([]));
    user.run("grant --policy mine.toml").exits(0);
    user.run("status").exits(0).says("87.00 USD left");
    user.run("ask shop.example shop.orders").exits(0);
    order(&user, 1, 0);
    order(&user, 2, 3);
}

#[test]
fn a_lasting_approval_counts_in_the_worst_case_and_raises_no_limit_of_a_draft() {
    let user = User::ready();
    let _shop = user.shop();
    user.run("grant --preset cautious").exits(0).says("alone: nothing");
    let id = text(&order(&user, 1, 3)["approval"]["id"]);
    user.run(&format!("approve {id} --always --yes")).exits(0).says("No budget bounds the total");
    user.run("status").exits(0).says("alone: NO BOUND").says("each purchase may cost 13.00 USD");
    let status = user.json("status");
    let worst = &status["worst_cases"][text(&status["agents"][0]["grants"][0]["id"])];
    assert_eq!(worst["alone"]["unbounded"]["per_action"]["amount"], 1300);
    user.run("grant --exp 9d").exits(0).says("alone: NO BOUND");
    user.run("policy suggest").exits(0).says("shop.order, which will ask again").says("alone: nothing");
    user.run("grant --per 5USD").exits(0).says("alone: nothing");
}

#[test]
fn a_budget_for_each_value_asks_for_that_value_alone() {
    let user = User::ready();
    let _shop = user.shop();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("policy.toml");
    fs::write(&file, "read = 'allow'\nwrite = 'allow'\npurchase.budget = '30 USD for each sku'").unwrap();
    user.run(&format!("grant --policy {}", file.display())).exits(0).says("NO BOUND").says("counts for each sku");
    order(&user, 2, 0);
    let id = text(&order(&user, 1, 3)["approval"]["id"]);
    user.run("do shop.example shop.order sku=s1").exits(0);
    user.run("status").exits(0).says("up to 30.00 USD in all for each sku");
    user.run("why").exits(0).says("with 4.00 USD left").says("+ budget = \"39.00 USD in total for each sku\"");
    user.run(&format!("approve {id} --always --yes")).says("only be approved once");
    user.run(&format!("approve {id} --yes")).exits(0);
    order(&user, 1, 0);
    user.run("grant --exp 9d").exits(0);
    order(&user, 1, 3);
}
