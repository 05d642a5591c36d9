use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Claim, Standing};
use parley_protocol_machines::gates::a2a::{Attached, Authority, Message, Receiver, Sender};
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::link::Link;

use crate::rig::*;
use crate::rows;

const AUTHORITY: u8 = 9;

fn message(id: &str, parts: Value) -> Message {
    json::from_value(&js!({"messageId": id, "parts": parts})).unwrap()
}

fn hello(id: &str) -> Message {
    message(id, js!([{"text": "hello"}]))
}

fn attach(world: &World, message: &Message) -> Attached {
    let guard = &world.guard;
    world.drive(|io| async move { Sender::new("desk").attach(&io, guard, Some(message), None).await })
}

fn check(world: &World, receiver: &Receiver, message: &Message, context: &str) -> Result<Authority, String> {
    let guard = &world.guard;
    let checked = world.drive(|io| async move { receiver.check(&io, guard, message, Some(context)).await });
    checked.map_err(|fault| fault.to_string())
}

#[test]
fn a_context_holds_for_one_message_at_one_receiver_once() {
    let world = World::new("send.budget = '5 uses a day'");
    let desk = Receiver::new("desk");
    let context = attach(&world, &hello("m1")).context.unwrap();
    let refusal = |receiver, message, context: &str| check(&world, receiver, &message, context).unwrap_err();
    let other = Receiver::new("other");
    assert!(refusal(&other, hello("m1"), &context).contains("another message or receiver"));
    assert!(refusal(&desk, hello("m2"), &context).contains("another message"));
    assert!(refusal(&desk, message("m1", js!([{"text": "hello!"}])), &context).contains("another message"));
    let wider = context.replace(world.grant.token(), grant("send = 'allow'").token());
    assert!(refusal(&desk, hello("m1"), &wider).contains("another message"));
    assert!(refusal(&desk, hello("m1"), "{").starts_with("unauthorized: the message's credentials cannot be read"));

    let authority = check(&world, &desk, &hello("m1"), &context).unwrap();
    assert_eq!((authority.principal, authority.agent), (key(PERSON).public_key(), key(AGENT).public_key()));
    assert_eq!((authority.verified, world.used("uses")), (None, 1));
    assert!(authority.scope.iter().any(|words| words.contains("5 ")), "{:?}", authority.scope);
    assert!(refusal(&desk, hello("m1"), &context).contains("received already"));
    world.now.set(START + 301);
    assert!(refusal(&desk, hello("m1"), &context).contains("too old"));
}

#[test]
fn a_message_that_the_first_release_received_is_not_received_again() {
    let world = World::new("send = 'allow'");
    let desk = Receiver::new("desk");
    world.store.replace(rows::load(&["a2a"]));
    let receive = |id| check(&world, &desk, &hello(id), &attach(&world, &hello(id)).context.unwrap());
    assert!(receive("m1").unwrap_err().contains("received already"));
    receive("m2").unwrap();
}

#[test]
fn what_protobuf_changes_is_not_covered() {
    let world = World::new("send = 'allow'");
    let sent =
        js!([{"data": {"n": 9_007_199_254_740_993_u64, "k": 2}, "filename": "", "metadata": {}}, {"data": null}]);
    let context = attach(&world, &message("m", sent)).context.unwrap();
    let received = message("m", js!([{"data": {"k": 2.0, "n": 9_007_199_254_740_992.0}}, {}]));
    check(&world, &Receiver::new("desk"), &received, &context).unwrap();
}

#[test]
fn an_approval_outlasts_what_protobuf_changes() {
    let world = World::new("send = 'ask'");
    let first = js!([{"data": {"b": {"y": 9_007_199_254_740_993_u64, "x": 2}, "a": 1.5}}, {"data": null}]);
    let again = js!([{"filename": "", "data": {"a": 1.5, "b": {"x": 2.0, "y": 9_007_199_254_740_992.0}}}, {}]);
    world.approve(&attach(&world, &message("m1", first)).guarded);
    assert_eq!(attach(&world, &message("m2", again)).guarded.fault, None);
}

#[test]
fn both_ends_keep_the_persons_controls() {
    let world = World::new("send = 'ask'");
    let desk = Receiver::new("desk");
    let asked = attach(&world, &hello("m1"));
    assert_eq!(asked.context, None);
    world.approve(&asked.guarded);
    let context = attach(&world, &hello("m2")).context.unwrap();
    let stranger = World::of(js!({}), world.grant.clone());
    assert!(check(&stranger, &desk, &hello("m2"), &context).unwrap_err().starts_with("unauthorized"));
    world.stop(Some(Switch::Paused(key(AGENT).public_key())), false);
    assert!(check(&world, &desk, &hello("m2"), &context).unwrap_err().contains("paused"));
    assert_eq!(reason(&attach(&world, &hello("m3")).guarded), "paused");
}

#[test]
fn the_verified_status_is_an_authoritys_word() {
    let by = key(AUTHORITY).public_key();
    for unverified in [false, true] {
        let sender = World::new(&format!("send = 'allow'\nauthority = {{ key = '{by}', max_age = '60s' }}"));
        let link: Link = json::from_value(&js!({"url": "https://authority.example", "authority": by})).unwrap();
        sender.drive(|io| async move { link.save(&io).await }).unwrap();
        let grant = &sender.grant;
        let mut standing = Standing::new(grant.principal());
        standing.unverified = unverified;
        let claim = Claim::Standing { chain: grant.chain_id().into(), standing };
        sender.authority_says.replace(claim.sign(&key(AUTHORITY), START, START + 600).unwrap().into());
        let context = |id| attach(&sender, &hello(id)).context.unwrap();

        let receiver = World::of(js!({}), grant.clone());
        let mut desk = Receiver::new("desk");
        assert_eq!(check(&sender, &desk, &hello("m1"), &context("m1")).unwrap().verified, None);
        desk.authorities.push(by);
        assert_eq!(check(&receiver, &desk, &hello("m2"), &context("m2")).unwrap().verified, Some(!unverified));
        receiver.now.set(START + 61);
        assert!(check(&receiver, &desk, &hello("m3"), &context("m3")).unwrap_err().starts_with("forbidden"));
    }
}

#[test]
fn a_webhook_is_a_contact_and_a_stop_holds_back_every_call() {
    let world = World::new("read = 'allow'\nsend.contacts = ['desk', 'hooks.example']");
    let guard = &world.guard;
    let message = &hello("m");
    let mut asking = Sender::new("desk");
    asking.read = true;
    for (sender, message) in [(&Sender::new("desk"), Some(message)), (&asking, Some(message)), (&asking, None)] {
        let judged = |url| world.drive(|io| async move { sender.attach(&io, guard, message, Some(url)).await }).guarded;
        let urls = ["https://HOOKS.example/a", "https://hooks.example@other.example", "file:///a"];
        assert_eq!(urls.map(|url| reason(&judged(url)).to_owned()), ["granted", "contact", "invalid_params"]);
    }
    let follow = |sender: &Sender| world.drive(|io| async move { sender.follow(&io, guard).await }).is_ok();
    assert!(follow(&asking) && follow(&Sender::new("desk")));
    world.stop(Some(Switch::Paused(key(AGENT).public_key())), false);
    assert!(!follow(&asking) && !follow(&Sender::new("desk")));
}
