//! What a request offers to approve always, and what that then covers.

use parley_protocol_core::json::Value;
use parley_protocol_core::{Claim, Class, Error, Money};
use parley_protocol_machines::gates::Tools;
use parley_protocol_machines::{ApprovalRequest, Deed, Guarded, inbox, lasting_in_words};

use crate::rig::*;

const TOOLS: &str = "[tools]
mail = { class = 'send', contacts = 'to' }
pay = { class = 'purchase', price = { argument = 'n', unit = 'major', currency = 'USD' } }";

fn deed(name: &str, arguments: Value) -> Deed {
    Tools::parse(TOOLS).unwrap().deed("s", name, arguments).unwrap()
}

fn request(held: &Guarded) -> ApprovalRequest {
    ApprovalRequest::from_code(&held.approval.as_ref().expect("it should wait").code).unwrap()
}

/// Gives the words of the card.
fn always(world: &World, held: &Guarded, kind: Option<Class>) -> Result<String, Error> {
    let request = request(held);
    let approval = request.always(kind, None)?;
    let words = lasting_in_words(&approval).join("\n");
    let now = world.now.get();
    let token = &Claim::Lasting(approval.into()).sign(&key(PERSON), now, now + 3600)?;
    let id = &held.approval.as_ref().unwrap().id;
    world.drive(|io| async move { inbox::answer(&io, key(PERSON).public_key(), id, token, None).await }).unwrap();
    Ok(words)
}

#[test]
fn it_pins_the_contact_and_ends_on_time() {
    let world = World::new("send = 'ask'");
    let mail = |to: &str, text: &str| world.run(&deed("mail", js!({"to": to, "text": text})));
    let card = always(&world, &mail("Ana@example.com", "one"), None).unwrap();
    assert!(card.contains("contacting only \"ana@example.com\""), "{card}");
    for text in ["one", "one", "two"] {
        assert_eq!(reason(&mail("ana@example.com", text)), "approved");
    }
    assert_eq!(reason(&mail("bo@example.com", "one")), "approval");
    world.now.set(START + 3600);
    assert_eq!(reason(&mail("ana@example.com", "three")), "approval");
}

#[test]
fn it_is_charged_and_stops_at_the_budget() {
    let world = World::new("[purchase]\nper_action = '10 USD'\nbudget = '50 USD a month'");
    let pay = |dollars: i64| world.run(&deed("pay", js!({"n": dollars})));
    assert!(always(&world, &pay(20), None).unwrap().contains("for up to 20.00 USD each time"));
    assert_eq!([20, 21, 15, 16].map(|dollars| pay(dollars).fault.is_none()), [true, false, true, false]);
    assert_eq!(world.used("USD"), 3500);
    let over_both = pay(17);
    assert!(over_both.fault.as_ref().unwrap().message.contains("would pass the budget"));
    assert!(always(&world, &over_both, None).unwrap_err().to_string().contains("a budget"));
}

#[test]
fn an_undescribed_tool_needs_a_kind_and_no_hint_of_money() {
    let world = World::new("write = 'allow'\ndelete = 'deny'\n[purchase]\nor_deny.budget = '50 USD a month'");
    let call = |name: &str, arguments| world.run(&deed(name, arguments));
    let held = call("note", js!({"text": "a"}));
    assert!(always(&world, &held, None).unwrap_err().to_string().contains("say which kind it is: write"));
    assert!(always(&world, &held, Some(Class::Delete)).is_err());
    always(&world, &held, Some(Class::Write)).unwrap();
    for text in ["a", "a", "b"] {
        assert_eq!(reason(&call("note", js!({"text": text}))), "approved");
    }
    let mut with_a_schema = deed("tag", js!({}));
    with_a_schema.plan.as_mut().unwrap().may_cost = true;
    for held in [call("note", js!({"lines": [{"amount": 5}]})), call("refundOrder", js!({})), world.run(&with_a_schema)]
    {
        assert_eq!((reason(&held), request(&held).offers()), ("undescribed", &[][..]));
    }
    world.stop(None, true);
    assert_eq!(reason(&call("note", js!({"text": "c"}))), "payments_disabled");
}

#[test]
fn the_cost_that_was_stated_for_one_call_is_not_taken_for_the_next() {
    let world = World::new("[purchase]\nor_deny.budget = '50 USD a month'");
    let call = || world.run(&deed("book", js!({})));
    let held = call();
    let token = &request(&held).approve_at_cost(&key(PERSON), Some(Money::new(4000, "USD")), START).unwrap();
    let id = &held.approval.as_ref().unwrap().id;
    world.drive(|io| async move { inbox::answer(&io, key(PERSON).public_key(), id, token, None).await }).unwrap();
    world.now.set(START + 7200);
    assert_eq!((reason(&call()), world.used("USD")), ("approved", 4000));
    assert!(request(&call()).needs_cost());
}

#[test]
fn an_answer_cannot_carry_more_than_was_offered() {
    let world = World::new("[purchase]\nper_action = '10 USD'");
    let held = world.run(&deed("pay", js!({"n": 20})));
    let mut wider = request(&held).always(None, None).unwrap();
    wider.cost = Some(Money::new(900_000, "USD"));
    let token = &Claim::Lasting(wider.into()).sign(&key(PERSON), START, START + 60).unwrap();
    let id = &held.approval.as_ref().unwrap().id;
    assert!(
        world.drive(|io| async move { inbox::answer(&io, key(PERSON).public_key(), id, token, None).await }).is_err()
    );
}
