//! What a person is told, and how often.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Grant, Money};
use parley_protocol_machines::authority::Control;
use parley_protocol_machines::inbox;
use parley_protocol_machines::notify::channels::{Channel, Kind, Order};
use parley_protocol_machines::notify::{self, Abilities, Delivery, Patience, Post};
use parley_protocol_machines::store::{LogQuery, Read};
use parley_protocol_machines::{Deed, Fault, Guard, Guarded, Outcome, Plan};

use crate::rig::*;
use crate::rows;

const URL: &str = "https://ana:hunter2@secret-host.example/secret-path";
const NATIVE: Abilities = Abilities { push: true, public_only: true };
const DAY: i64 = 86_400;

fn order(world: &World, who: u8, order: Order) -> Result<Value, Fault> {
    world.call(who, "channels", js!({"principal": id(PERSON), "order": order}))
}

fn add(world: &World, kind: Kind) {
    order(world, PERSON, Order::Add { channel: Channel::new(kind, URL, [1; 32]).unwrap() }).unwrap();
}

fn subscribe(world: &World) {
    world.pair();
    let [endpoint, p256dh, auth] = ["https://push.example/x".into(), "A".repeat(87), "A".repeat(22)];
    order(world, PHONE, Order::Subscribe { endpoint, p256dh, auth }).unwrap();
}

fn with_webhook(caveats: Value) -> (World, Grant) {
    let (world, grant) = World::with_agent(caveats);
    let authority = &world.authority;
    world.run(AT_AUTHORITY, |io| async move { authority.open(&io).await }).unwrap();
    add(&world, Kind::Webhook);
    (world, grant)
}

fn guard(grant: &Grant) -> Guard {
    Guard::new(json::from_value(&js!({"key": key(AGENT).expose_seed(), "grants": [grant.token()]})).unwrap()).unwrap()
}

/// Over 10,000 cents, it asks.
fn buy(world: &World, store: usize, grant: &Grant, cents: i64) -> Guarded {
    let guard = &guard(grant);
    let deed = &Deed::act("shop0", "order", Plan::new(format!("Rare tea no. {cents}")).cost(Money::new(cents, "USD")));
    world.run(store, |io| async move { guard.reserve(&io, deed, guard.unattended()).await })
}

fn ask(world: &World, grant: &Grant, number: i64) -> String {
    buy(world, AT_AUTHORITY, grant, 20_000 + number).approval.unwrap().id
}

fn end(world: &World, store: usize, grant: &Grant, bought: Guarded, outcome: Outcome) {
    let guard = &guard(grant);
    world.run(store, |io| async move { guard.settle(&io, &bought.ticket.unwrap(), outcome).await }).unwrap();
}

fn refuse(world: &World, request: &str) {
    let entry = world.run(AT_AUTHORITY, |io| async move { inbox::find(&io, id(PERSON), request).await }).unwrap();
    let answer = entry.request.refuse(&key(PERSON), world.now()).unwrap();
    world.call(PERSON, "answer", js!({"principal": id(PERSON), "id": request, "answer": answer})).unwrap();
}

fn due(world: &World, store: usize) -> Vec<Post> {
    world.run(store, |io| async move { notify::due(&io, NATIVE).await }).unwrap().posts
}

fn send(world: &World, store: usize, status: u16) -> Vec<Post> {
    let posts = due(world, store);
    for post in &posts {
        world.run(store, |io| async move { notify::sent(&io, &post.claim, Delivery::Status(status)).await }).unwrap();
    }
    posts
}

/// The first line of each webhook that arrives now.
fn told(world: &World) -> Vec<String> {
    let text = |post: &Post| json::parse(&post.body).unwrap().get("text").unwrap().as_str().unwrap().to_owned();
    send(world, AT_AUTHORITY, 200).iter().map(|post| text(post).lines().next().unwrap().into()).collect()
}

fn header<'a>(post: &'a Post, wanted: &str) -> &'a str {
    &post.headers.iter().find(|(name, _)| name == wanted).unwrap().1
}

/// Carries the home's reports to the authority, and gives its answers.
fn report(world: &World) -> Vec<&'static str> {
    let carry = |post: Post| {
        assert_eq!(post.url, "http://authority/v1/report");
        code(world.call(STRANGER, "report", json::parse(&post.body).unwrap().get("input").unwrap().clone()))
    };
    send(world, HOME, 200).into_iter().map(carry).collect()
}

#[test]
fn a_thousand_requests_in_a_minute_make_two_messages() {
    let (world, _) = with_webhook(policy());
    // One grant may file only 200 in ten minutes.
    let grants: Vec<_> = (0..5).map(|_| issue(PERSON, AGENT, policy())).collect();
    let mut messages = Vec::new();
    for number in 0..1000 {
        ask(&world, &grants[number as usize % 5], number);
        if number % 17 == 0 {
            messages.extend(told(&world));
            world.pass(1);
        }
    }
    assert_eq!(messages, ["Ana's asks for your approval."]);
    world.pass(1);
    assert_eq!(told(&world), ["Ana's asks for 999 approvals."]);
    world.pass(600);
    assert_eq!(told(&world), [""; 0]);
}

#[test]
fn processes_that_race_send_a_message_once() {
    for seed in 0..50 {
        let (world, grant) = with_webhook(policy());
        ask(&world, &grant, 0);
        let racer = |_| world.start(AT_AUTHORITY, |io| async move { notify::due(&io, NATIVE).await.unwrap().posts });
        assert_eq!(interleave(seed, (0..4).map(racer).collect()).concat().len(), 1);
    }
}

#[test]
fn an_answer_ends_the_quiet_and_an_answered_request_is_not_told() {
    let (world, grant) = with_webhook(policy());
    let first = ask(&world, &grant, 0);
    assert_eq!(told(&world).len(), 1);
    let second = ask(&world, &grant, 1);
    ask(&world, &grant, 2);
    refuse(&world, &second);
    assert_eq!(told(&world), [""; 0]);
    refuse(&world, &first);
    assert_eq!(told(&world), ["Ana's asks for your approval."]);
}

#[test]
fn a_failure_is_retried_ever_more_slowly_and_so_is_a_crash() {
    let (world, grant) = with_webhook(policy());
    ask(&world, &grant, 0);
    let crashed = due(&world, AT_AUTHORITY).remove(0);
    let mut tries = Vec::new();
    for second in 0..100 {
        for post in send(&world, AT_AUTHORITY, 503) {
            assert_eq!(header(&post, "webhook-id"), header(&crashed, "webhook-id"));
            tries.push(second);
        }
        world.pass(1);
    }
    assert_eq!(tries, [20, 25, 35, 55, 95]);
    let listed = order(&world, PERSON, Order::List {}).unwrap().to_compact();
    assert!(listed.contains("HTTP status 503"), "{listed}");
    world.pass(80);
    assert_eq!((told(&world).len(), told(&world).len()), (1, 0));
}

#[test]
fn only_web_push_says_what_is_asked_and_no_secret_is_logged_or_listed() {
    for kind in [Kind::Webhook, Kind::Ntfy] {
        let (world, grant) = World::with_agent(policy());
        add(&world, kind);
        subscribe(&world);
        let request = ask(&world, &grant, 0);
        let (push, plain): (Vec<_>, Vec<_>) =
            due(&world, AT_AUTHORITY).into_iter().partition(|it| it.sealing.is_some());
        assert!(push[0].body.contains("200.00 USD at shop0: Rare tea"), "{}", push[0].body);
        let sent = format!("{} {:?}", plain[0].body, plain[0].headers);
        assert!(["tea", "shop0", "USD", &request].iter().all(|word| !sent.contains(word)), "{sent}");
        assert_eq!(plain[0].url, "https://secret-host.example/secret-path");
        assert_eq!(header(&plain[0], "Authorization"), "Basic YW5hOmh1bnRlcjI=");

        let query = LogQuery { principal: id(PERSON).to_string(), limit: 100, ..LogQuery::default() };
        let log = format!("{:?}", world.stores[AT_AUTHORITY].borrow().read(&Read::Log(query)));
        assert!(log.contains("channel_added") && !log.contains("secret-") && !log.contains("whsec"), "{log}");
        let listed = order(&world, PHONE, Order::List {}).unwrap().to_compact();
        assert!(["secret-path", "hunter2", "whsec"].iter().all(|word| !listed.contains(word)), "{listed}");
    }
}

#[test]
fn a_device_manages_only_its_own_push_which_ends_with_it() {
    let (world, grant) = with_webhook(policy());
    let channel = Channel::new(Kind::Webhook, URL, [1; 32]).unwrap();
    subscribe(&world);
    assert_eq!(code(order(&world, PHONE, Order::Remove { id: channel.id.clone() })), "not_found");
    assert_eq!(code(order(&world, PHONE, Order::Add { channel })), "forbidden");
    for who in [AGENT, STRANGER] {
        assert_eq!(code(order(&world, who, Order::List {})), "forbidden");
    }
    ask(&world, &grant, 0);
    let plain = world.run(AT_AUTHORITY, |io| async move { notify::due(&io, Abilities::default()).await }).unwrap();
    assert_eq!(plain.posts.len(), 0, "what was added over the network goes only to public addresses");
    world.control(PERSON, Control::Revoke { agent: id(PHONE), compromised: false }).unwrap();
    assert_eq!(told(&world).len(), 1);
}

#[test]
fn a_subscription_that_is_gone_is_forgotten() {
    let (world, grant) = World::with_agent(policy());
    subscribe(&world);
    ask(&world, &grant, 0);
    assert_eq!(send(&world, AT_AUTHORITY, 410).len(), 1);
    assert_eq!(order(&world, PERSON, Order::List {}).unwrap().to_compact(), "[]");
}

#[test]
fn a_budget_a_doubt_and_an_expiry_are_each_told_once() {
    let end_of_grant = js!({"exp": START + 10 * DAY});
    let (world, grant) = with_webhook(policy().as_array().unwrap().iter().cloned().chain([end_of_grant]).collect());
    let spend = |cents, outcome| {
        end(&world, AT_AUTHORITY, &grant, buy(&world, AT_AUTHORITY, &grant, cents), outcome);
        world.pass(60);
        told(&world)
    };
    assert_eq!(spend(7999, Outcome::Happened), [""; 0]);
    assert_eq!(spend(1, Outcome::Happened), ["Ana's has used 80% of a budget."]);
    assert_eq!(spend(2, Outcome::Unknown), ["Ana's has an action in doubt."]);
    assert_eq!(spend(3, Outcome::Happened), [""; 0]);

    assert!(buy(&world, AT_AUTHORITY, &grant, 4).ticket.is_some());
    world.pass(3600);
    assert_eq!(told(&world), ["Ana's has an action in doubt."], "its process has crashed");
    world.pass(START + 9 * DAY - 60 - world.now());
    assert_eq!(told(&world), [""; 0]);
    world.pass(60);
    assert_eq!(told(&world), ["Ana's has a grant that is about to expire."]);
    world.pass(3600);
    assert_eq!(told(&world), [""; 0]);
}

#[test]
fn a_linked_home_is_heard_through_its_authority() {
    let (world, grant) = with_webhook(tied());
    let step = || {
        world.pass(60);
        (report(&world), told(&world))
    };
    assert!(buy(&world, HOME, &grant, 20_000).approval.is_some());
    assert_eq!(step(), (vec![], vec!["Ana's asks for your approval.".into()]));
    end(&world, HOME, &grant, buy(&world, HOME, &grant, 8000), Outcome::Happened);
    assert_eq!(step(), (vec!["ok"], vec!["Ana's has used 80% of a budget.".into()]), "both ledgers have counted it");
    assert_eq!(step(), (vec![], vec![]));
    end(&world, HOME, &grant, buy(&world, HOME, &grant, 1), Outcome::Unknown);
    assert_eq!(step(), (vec!["ok"], vec!["Ana's has an action in doubt.".into()]));

    end(&world, HOME, &grant, buy(&world, HOME, &grant, 2), Outcome::Unknown);
    world.control(PERSON, Control::Revoke { agent: id(AGENT), compromised: false }).unwrap();
    assert_eq!(step(), (vec!["forbidden"], vec![]));
}

#[test]
fn a_call_is_held_only_if_someone_can_be_reached_or_a_wait_is_chosen() {
    for (store, caveats) in [(AT_AUTHORITY, policy()), (HOME, tied())] {
        let (world, grant) = World::with_agent(caveats);
        let asked = &buy(&world, store, &grant, 20_000);
        let guard = &guard(&grant);
        let held = |wait| {
            let began = world.now();
            let is_answered =
                world.run(store, |io| async move { guard.hold(&io, asked, Patience::new(wait, began)).await });
            (is_answered, world.now() - began)
        };
        assert_eq!([held(None), held(Some(100))], [(false, 0), (false, 100)]);
        world.pair();
        assert_eq!([held(None), held(Some(0))], [(false, 45), (false, 0)]);
        refuse(&world, &asked.approval.as_ref().unwrap().id);
        assert_eq!(held(None), (true, 0));
    }
}

#[test]
fn a_url_is_taken_as_it_is_pasted_and_never_repeated() {
    let read = |kind, url| Channel::new(kind, url, [1; 32]).map(|it| it.url).map_err(|error| error.to_string());
    assert_eq!(read(Kind::Ntfy, "\u{feff} \"https://ntfy.example/topic/\"\r\n").unwrap(), "https://ntfy.example/topic");
    for url in
        ["secret", "ftp://secret.example/a", "https://secret.example", "https://a.example/secret\nhttps://b.example/c"]
    {
        assert!(!read(Kind::Ntfy, url).unwrap_err().contains("secret"));
    }
}

#[test]
fn stored_channels_and_queues_are_still_sent() {
    let world = World::stored();
    *world.stores[AT_AUTHORITY].borrow_mut() = rows::load(&["notify"]);
    *world.stores[HOME].borrow_mut() = rows::load(&["notify-agent"]);
    world.run(AT_AUTHORITY, |io| async move { notify::watch(&io).await }).unwrap();
    assert_eq!(world.run(HOME, |io| async move { notify::take_duty(&io).await }), Ok(true));
    assert_eq!(report(&world), ["ok"]);
    let posts = send(&world, AT_AUTHORITY, 200);
    assert_eq!(posts.iter().map(|post| post.sealing.is_some()).filter(|is_push| *is_push).count(), 1);
    assert_eq!(posts.len(), 2);
    for post in posts {
        assert!(["2 approvals", "in doubt", "80%"].iter().all(|words| post.body.contains(words)), "{}", post.body);
        assert!(post.sealing.is_some() || post.body.contains("https://parley.example"), "{}", post.body);
    }
}
