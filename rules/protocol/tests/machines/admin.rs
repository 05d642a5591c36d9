//! An application's users.

use parley_protocol_core::json::{self, Value};
use parley_protocol_core::{Money, Reason, SecretKey};
use parley_protocol_machines::admin::{Always, Changes, LogFilter, User};
use parley_protocol_machines::authority::{Authority, State};
use parley_protocol_machines::gates::mcp::explain;
use parley_protocol_machines::inbox::Answer as Said;
use parley_protocol_machines::{Answer, Client, Deed, ErrorCode, Guarded};
use parley_protocol_policy::Source;

use crate::guard::{ending, pay, start};
use crate::rig::*;

const APPLICATION: u8 = 9;
const POLICY: &str = "[purchase]\nper_action = '50 USD'\nbudget = '100 USD in total'";

/// Runs a method of a user to its end.
macro_rules! go {
    ($world:ident, $user:ident . $method:ident ( $($argument:expr),* )) => {{
        let user = &$user;
        $world.start(Side::Agent, |io| async move { user.$method(&io, $($argument),*).await }).finish()
    }};
}

fn user(name: &str) -> User {
    User::new(json::from_value(&js!({"key": key(APPLICATION).expose_seed(), "user": name})).unwrap()).unwrap()
}

fn granted(world: &World, name: &str) -> User {
    let user = user(name);
    go!(world, user.grant(&Source::new(POLICY), false)).unwrap();
    user
}

fn buy(world: &World, user: &User, dollars: i64) -> Guarded {
    start(world, user.guard(), pay(dollars * 100, js!({"dollars": dollars}))).finish()
}

fn used(world: &World, user: &User) -> i64 {
    go!(world, user.status()).unwrap().budgets[0].used
}

#[test]
fn keys_are_derived_as_every_store_expects() {
    // From HKDF-SHA256, worked out apart from this crate.
    let world = World::new();
    let ana = user("ana");
    assert_eq!(ana.agent_key().expose_seed(), "uI_xMJLz1uDgf3avznKv-VlIOIT960ayHrKJGrtDN5Y");
    let person: SecretKey = "wQN2beW5_GmV64bLPPjdhRdNWHR85zFSrk0-8ndct-A".parse().unwrap();
    assert_eq!(go!(world, ana.grant(&Source::new(POLICY), false)).unwrap().principal(), person.public_key());
    assert!(User::new(json::from_value(&js!({"key": key(1).expose_seed(), "user": " "})).unwrap()).is_err());
}

#[test]
fn a_user_reaches_nothing_of_another() {
    let world = World::new();
    let (ana, ben) = (granted(&world, "ana"), granted(&world, "ben"));
    let id = &buy(&world, &ana, 60).approval.unwrap().id;
    world.mishap.replace(Some(vec![Answer::Failed("reset".into())]));
    drop(buy(&world, &ana, 10));
    let doubt = &go!(world, ana.doubts()).unwrap()[0].id;

    assert!(go!(world, ben.requests()).unwrap().is_empty() && go!(world, ben.doubts()).unwrap().is_empty());
    let faults = [
        go!(world, ben.approve(id, None)),
        go!(world, ben.refuse(id, None)),
        go!(world, ben.always(id, Always::default())).map(drop),
        go!(world, ben.settle(doubt, false)),
    ];
    assert_eq!(faults.map(|fault| fault.unwrap_err().code), [ErrorCode::NotFound; 4]);
    go!(world, ben.pause()).unwrap();
    assert_eq!((used(&world, &ana), used(&world, &ben), ending(&buy(&world, &ana, 1))), (1000, 0, "ran"));
    assert!(go!(world, ben.log(LogFilter::default())).unwrap().entries.iter().all(|it| it.entry.cost.is_none()));
    go!(world, ana.settle(doubt, false)).unwrap();
    assert_eq!(used(&world, &ana), 100);
}

#[test]
fn a_request_is_shown_whole_and_answered_once() {
    let world = World::new();
    let ana = granted(&world, "ana");
    let advice = explain(&buy(&world, &ana, 60).fault.unwrap());
    let [request] = &go!(world, ana.requests()).unwrap()[..] else { panic!() };
    assert!(advice.contains(&request.id) && !advice.contains("parley"), "{advice}");
    assert_eq!((&request.params, &request.cost), (&js!({"dollars": 60}), &Some(Money::new(6000, "USD"))));
    go!(world, ana.approve(&request.id, None)).unwrap();
    assert_eq!(go!(world, ana.refuse(&request.id, None)).unwrap_err().code, ErrorCode::Conflict);
    assert_eq!(ending(&buy(&world, &ana, 60)), "ran");

    let id = &buy(&world, &ana, 60).approval.unwrap().id;
    go!(world, ana.refuse(id, Some("once is enough".into()))).unwrap();
    assert_eq!(buy(&world, &ana, 60).fault.unwrap().message, "the person refused this, and said: once is enough");
}

#[test]
fn always_lasts_until_it_is_forgotten_and_lifts_no_budget() {
    let world = World::new();
    let ana = user("ana");
    go!(world, ana.grant(&Source::new(POLICY.replace("100", "190")), false)).unwrap();
    let id = &buy(&world, &ana, 60).approval.unwrap().id;
    let lasting = &go!(world, ana.always(id, Always::default())).unwrap();
    go!(world, ana.renew(None)).unwrap();
    assert_eq!(go!(world, ana.lasting()).unwrap(), std::slice::from_ref(lasting));
    let endings = [(); 4].map(|()| ending(&buy(&world, &ana, 60)).to_owned());
    assert_eq!(endings, ["ran", "ran", "ran", "consent_required"]);
    go!(world, ana.forget(&lasting.id)).unwrap();
    assert!(go!(world, ana.lasting()).unwrap().is_empty());
}

#[test]
fn no_change_of_the_grant_gives_money_back_unless_it_is_fresh() {
    let world = World::new();
    let ana = granted(&world, "ana");
    drop(buy(&world, &ana, 50));
    go!(world, ana.amend(Changes { per: Some(Money::new(1000, "USD")), ..Changes::default() })).unwrap();
    assert_eq!((ending(&buy(&world, &ana, 11)), used(&world, &ana)), ("consent_required", 5000));
    world.pass(400 * 86_400);
    assert_eq!(go!(world, ana.status()).unwrap().state, State::Expired);
    go!(world, ana.renew(None)).unwrap();
    assert_eq!((ending(&buy(&world, &ana, 10)), used(&world, &ana)), ("ran", 6000));
    go!(world, ana.revoke()).unwrap();
    assert_eq!(used(&world, &granted(&world, "ana")), 6000);
    go!(world, ana.grant(&Source::new(POLICY), true)).unwrap();
    assert_eq!(used(&world, &granted(&world, "ana")), 0);
}

#[test]
fn a_renewal_never_undoes_a_revocation() {
    for seed in 0..30 {
        let world = World::new();
        let ana = &granted(&world, "ana");
        let renew = world.start(Side::Agent, |io| async move { ana.renew(&io, None).await.is_ok() });
        let revoke = world.start(Side::Agent, |io| async move { ana.revoke(&io).await.map(|()| true).unwrap() });
        interleave(seed, vec![renew, revoke]);
        assert_eq!(go!(world, ana.status()).unwrap().state, State::Revoked, "seed {seed}");
        assert_eq!(go!(world, ana.renew(None)).unwrap_err().code, ErrorCode::NotFound);
        assert_ne!(ending(&buy(&world, ana, 1)), "ran");
    }
}

#[test]
fn a_call_during_a_renewal_is_judged_by_one_grant_or_the_other() {
    for seed in 0..40 {
        let world = World::new();
        let ana = &user("ana");
        go!(world, ana.grant(&Source::new(format!("read = 'allow'\n{POLICY}")), false)).unwrap();
        let renew = world.start(Side::Agent, |io| async move { ana.renew(&io, None).await.is_ok() });
        let call = |n: i64| {
            world.start(Side::Agent, move |io| async move {
                // The renewal has many more steps than a call.
                for _ in 0..n * 5 {
                    io.get(["nothing"]).await.unwrap();
                }
                let deed = if n % 2 == 0 { pay(100, js!({"n": n})) } else { Deed::read("bank", "balance") };
                ana.guard().run(&io, &deed).await.fault.is_none()
            })
        };
        assert_eq!(interleave(seed, (0..12).map(call).chain([renew]).collect()), [true; 13], "seed {seed}");
        assert_eq!(used(&world, ana), 600);
    }
}

/// Gives how `call` ends when a whole renewal falls after its first step, after its second, and so on.
fn around_a_renewal<T>(call: impl for<'a> Fn(&'a World, &'a User, &'a Client) -> Driver<'a, T>) -> Vec<T> {
    let mut endings = Vec::new();
    for steps in 1.. {
        let world = World::new();
        let ana = user("ana");
        go!(world, ana.grant(&Source::new(POLICY), false)).unwrap();
        let config = js!({"key": ana.agent_key().expose_seed(), "guarded": true});
        let client = Client::new(json::from_value(&config).unwrap()).unwrap();
        let mut task = call(&world, &ana, &client);
        if (0..steps).any(|_| task.step().is_some()) {
            break;
        }
        go!(world, ana.renew(None)).unwrap();
        endings.push(task.finish());
    }
    assert!(endings.len() > 1);
    endings
}

#[test]
fn nothing_that_reads_the_wallet_takes_a_renewal_for_a_revocation() {
    let resumed = around_a_renewal(|world, ana, _| {
        let mut deed = pay(100, js!({}));
        deed.idempotency_key = Some("k".into());
        world.mishap.replace(Some(vec![Answer::Returned(js!({"suspended": true}))]));
        drop(start(world, ana.guard(), deed.clone()).finish());
        world.mishap.take();
        start(world, ana.guard(), deed)
    });
    assert!(resumed.iter().all(|guarded| ending(guarded) == "ran"), "{resumed:?}");

    let continued = around_a_renewal(|world, ana, _| {
        world.start(Side::Agent, |io| async move { ana.guard().allow_more(&io, &pay(100, js!({}))).await })
    });
    assert!(continued.iter().all(Result::is_ok), "{continued:?}");

    let sent = around_a_renewal(|world, _, client| {
        let asked = js!({"verb": "INTENT", "capability": "shop.order", "params": {"cents": 100}});
        let asked = json::from_value(&asked).unwrap();
        world.start(Side::Agent, |io| async move { client.request(&io, URL, &asked, None).await })
    });
    assert!(sent.iter().all(|reply| reply.proposals().len() == 1), "{sent:?}");
}

#[test]
fn first_grants_that_race_leave_one_that_works() {
    for seed in 0..20 {
        let world = World::new();
        let ana = &user("ana");
        let grant = |_| world.start(Side::Agent, |io| async move { ana.grant(&io, &Source::new(POLICY), false).await });
        assert!(interleave(seed, (0..3).map(grant).collect()).iter().all(Result::is_ok));
        let endings = [50, 50, 1].map(|dollars| ending(&buy(&world, ana, dollars)).to_owned());
        assert_eq!(endings, ["ran", "ran", "consent_required"], "seed {seed}");
    }
}

#[test]
fn looking_at_an_unknown_user_writes_nothing_and_a_pause_outlasts_a_grant() {
    let world = World::new();
    let ana = user("ana");
    assert_eq!(go!(world, ana.status()).unwrap().state, State::Created);
    assert!(go!(world, ana.requests()).unwrap().is_empty() && go!(world, ana.revoke()).is_ok());
    assert_eq!(world.bytes_written.get(), 0);
    assert!(!explain(&buy(&world, &ana, 1).fault.unwrap()).contains("parley"));

    go!(world, ana.pause()).unwrap();
    assert_eq!(go!(world, ana.status()).unwrap().state, State::Paused);
    assert_eq!(ending(&buy(&world, &granted(&world, "ana"), 1)), "forbidden");
    go!(world, ana.resume()).unwrap();
    assert_eq!(ending(&buy(&world, &ana, 1)), "ran");
}

#[test]
fn another_applications_key_cannot_use_the_store() {
    let world = World::new();
    granted(&world, "ana");
    let ana = User::new(json::from_value(&js!({"key": key(STRANGER).expose_seed(), "user": "ana"})).unwrap()).unwrap();
    assert!(go!(world, ana.grant(&Source::new(POLICY), false)).unwrap_err().message.contains("this store belongs to"));
}

#[test]
fn a_frameworks_yes_lifts_only_what_its_call_first_asked() {
    let world = World::new();
    let ana = &granted(&world, "ana");
    let call = |key: &str| {
        let mut deed = pay(6000, js!({"order": key}));
        deed.idempotency_key = Some(key.into());
        deed
    };
    let ask = |deed: Deed| world.start(Side::Agent, |io| async move { ana.guard().ask(&io, &deed).await }).finish();
    let say_yes = |deed: Deed| go!(world, ana.answer_call(&deed, Said::Approve(None))).unwrap();
    assert!(!say_yes(call("a")), "nothing has been put to the person");
    assert!(ask(call("a")).approval.is_some() && ask(call("b")).approval.is_some());

    // By now the first proposals have expired.
    world.pass(7200);
    assert!(say_yes(call("a")) && !say_yes(call("a")));
    assert_eq!(ending(&start(&world, ana.guard(), call("a")).finish()), "ran");
    assert!(ask(call("b")).approval.is_some() && !say_yes(call("b")), "it would now pass the budget too");
    assert_eq!(
        (ending(&start(&world, ana.guard(), call("b")).finish()), used(&world, ana)),
        ("consent_required", 6000)
    );
    assert!(go!(world, ana.answer_call(&call("b"), Said::Refuse(Some("é".repeat(301))))).unwrap());
    assert_eq!((ask(call("b")).fault, ending(&start(&world, ana.guard(), call("b")).finish())), (None, "forbidden"));
}

#[test]
fn a_no_stops_its_call_whatever_comes_before_or_after() {
    let world = World::new();
    let ana = &granted(&world, "ana");
    let run = |deed| start(&world, ana.guard(), deed).finish();
    let id = &run(refund("refused", 1, 60)).approval.unwrap().id;
    go!(world, ana.refuse(id, Some("fraud".into()))).unwrap();

    let id = &run(refund("overruled", 2, 60)).approval.unwrap().id;
    go!(world, ana.approve(id, None)).unwrap();
    assert!(go!(world, ana.answer_call(&refund("overruled", 2, 60), Said::Refuse(None))).unwrap());
    assert_eq!(ending(&run(refund("a retry", 2, 60))), "forbidden");

    world.pass(7200);
    go!(world, ana.amend(Changes { per: Some(Money::new(9000, "USD")), ..Changes::default() })).unwrap();
    assert_eq!(run(refund("refused", 1, 60)).fault.unwrap().message, "the person refused this, and said: fraud");
    assert_eq!((ending(&run(refund("overruled", 2, 60))), world.ran()), ("forbidden", 0));
    assert_eq!(ending(&run(refund("a new call", 1, 60))), "ran");
}

#[test]
fn labels_are_in_every_entry_of_their_action_and_are_bounded() {
    let world = World::new();
    let ana = granted(&world, "ana");
    let labelled = |text: &str| pay(100, Value::from(json::Object::new())).label("ticket", text);
    drop(start(&world, ana.guard(), labelled("T-7")).finish());
    let log = go!(world, ana.log(LogFilter { limit: Some(2), ..LogFilter::default() })).unwrap();
    let seen = Vec::from_iter(log.entries.iter().map(|it| (&*it.entry.event, &*it.labels["ticket"])));
    assert_eq!(seen, [("done", "T-7"), ("allowed", "T-7")]);
    assert_eq!(ending(&start(&world, ana.guard(), labelled(&"x".repeat(256))).finish()), "invalid_params");
    assert!(go!(world, ana.log(LogFilter { events: vec!["alowed".into()], ..LogFilter::default() })).is_err());
}

fn refund(key: &str, order: i64, dollars: i64) -> Deed {
    let mut deed = pay(dollars * 100, js!({"order": order}));
    deed.idempotency_key = Some(key.into());
    deed
}

#[test]
fn a_stored_application_goes_on() {
    let world = World::stored_with("users");
    let ana = &user("ana");
    let run = |deed| start(&world, ana.guard(), deed).finish();
    assert_eq!(run(refund("done", 1, 40)).replayed.unwrap().result, js!("refund 1"));
    assert_eq!(ending(&run(refund("past the order's budget", 1, 40))), "consent_required");
    assert_eq!(ending(&run(refund("suspended", 2, 10))), "ran");
    assert_eq!(ending(&run(refund("in doubt", 3, 10))), "unavailable");
    assert_eq!(run(refund("its twin", 3, 10)).report.unwrap().reason, Reason::InDoubt);
    assert!(go!(world, ana.answer_call(&refund("waiting", 4, 70), Said::Approve(None))).unwrap());
    assert_eq!(ending(&run(refund("a retry", 4, 70))), "ran");
    assert_eq!(ending(&run(refund("always", 6, 46))), "ran");
    assert_eq!(used(&world, ana), 17_600);

    let person = go!(world, ana.log(LogFilter::default())).unwrap().entries[0].entry.principal;
    let authority = Authority::new(key(APPLICATION));
    assert!(go!(world, authority.may_pause(person, key(OTHER).public_key())).unwrap());
}
