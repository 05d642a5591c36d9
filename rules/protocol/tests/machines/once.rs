//! Idempotency keys, dry runs and labels.

use parley_protocol_core::Verdict;
use parley_protocol_machines::gates::ToolCall;
use parley_protocol_machines::ledger::standing::Switch;
use parley_protocol_machines::{Answer, Deed, ErrorCode, Guard, Guarded, Need, Step, Task};

use crate::guard::{ending, guard, pay, start};
use crate::rig::*;

fn keyed(key: &str, cents: i64) -> Deed {
    let mut deed = pay(cents, js!({}));
    deed.idempotency_key = Some(key.into());
    deed
}

fn run(world: &World, guard: &Guard, deed: Deed, news: Answer) -> Guarded {
    world.mishap.replace(Some(vec![news]));
    start(world, guard, deed).finish()
}

fn paid() -> Answer {
    Answer::Returned(js!({"result": {"payment": 7}}))
}

fn suspended() -> Answer {
    Answer::Returned(js!({"suspended": true}))
}

#[test]
fn a_key_runs_once_and_gives_its_first_result_in_any_order_of_steps() {
    for seed in 0..40 {
        let world = World::new();
        // One call fills the budget, so a repeat that was judged afresh would ask.
        let grant = grant(PERSON, AGENT, js!([{"spend": {"max": 4000, "currency": "USD"}}]));
        let guard = guard(&[&grant]);
        world.mishap.replace(Some(vec![paid()]));
        let all = interleave(seed, (0..5).map(|_| start(&world, &guard, keyed("k", 4000))).collect());
        let replays = Vec::from_iter(all.iter().filter_map(|guarded| Some(guarded.replayed.clone()?.result)));
        assert_eq!(replays, vec![js!({"payment": 7}); 4], "seed {seed}: {all:?}");
        assert_eq!((world.ran(), world.spent(Side::Agent, &grant)), (1, 4000));
        assert_eq!(world.logged(Side::Agent), ["allowed", "done"]);
    }
}

#[test]
fn a_key_is_one_agents_and_one_calls() {
    let world = World::new();
    let ours = guard(&[&usual()]);
    drop(run(&world, &ours, keyed("k", 100), paid()));
    let other_call = run(&world, &ours, keyed("k", 200), paid()).fault.unwrap();
    assert_eq!(other_call.to_string(), "conflict: this idempotency key has been used for another call");

    let config = js!({"key": key(OTHER).expose_seed(), "grants": [grant(PERSON, OTHER, js!([])).token()]});
    let theirs = Guard::new(parley_protocol_core::json::from_value(&config).unwrap()).unwrap();
    assert!(run(&world, &theirs, keyed("k", 100), paid()).replayed.is_none());
    assert_eq!(world.ran(), 2);
    assert_eq!(ending(&run(&world, &ours, keyed("", 100), paid())), "invalid_params");
}

#[test]
fn only_what_certainly_did_not_happen_frees_its_key() {
    let world = World::new();
    let guard = guard(&[&usual()]);
    let again = |news| ending(&run(&world, &guard, keyed("k", 100), news)).to_owned();
    assert_eq!(again(Answer::Refused(ErrorCode::NotFound.because("no payee"))), "not_found");
    assert_eq!([again(Answer::Failed("reset".into())), again(paid())], ["unavailable"; 2]);
    world.settle(Side::Agent, true);
    assert_eq!((again(paid()), world.ran()), ("conflict".into(), 2));
}

#[test]
fn a_result_too_large_to_keep_still_uses_its_key() {
    let world = World::new();
    let guard = guard(&[&usual()]);
    let large = || Answer::Returned(js!({"result": "x".repeat(1 << 20)}));
    assert_eq!(ending(&run(&world, &guard, keyed("k", 100), large())), "ran");
    assert!(run(&world, &guard, keyed("k", 100), large()).fault.unwrap().message.contains("has already run"));
}

#[test]
fn a_suspended_call_goes_on_with_no_second_count_unless_it_is_stopped() {
    let world = World::new();
    let grant = grant(PERSON, AGENT, js!([{"spend": {"max": 4000, "currency": "USD"}}]));
    let guard = guard(&[&grant]);
    for key_and_news in [("k", suspended()), ("k", suspended()), ("k", paid())] {
        let guarded = run(&world, &guard, keyed(key_and_news.0, 2000), key_and_news.1);
        assert_eq!(guarded.report.unwrap().decision, Verdict::Allow);
        world.pass(7200);
        assert!(world.doubts(Side::Agent).is_empty());
    }
    assert!(run(&world, &guard, keyed("k", 2000), paid()).replayed.is_some());
    assert_eq!((world.ran(), world.spent(Side::Agent, &grant)), (3, 2000));

    drop(run(&world, &guard, keyed("left", 2000), suspended()));
    world.stop(Side::Agent, Some(Switch::Paused(key(AGENT).public_key())), false);
    assert_eq!(ending(&run(&world, &guard, keyed("left", 2000), paid())), "forbidden");
    world.pass(86_400);
    assert_eq!((world.ran(), world.doubts(Side::Agent).len(), world.spent(Side::Agent, &grant)), (4, 1, 4000));
}

#[test]
fn a_call_that_is_suspended_without_a_key_is_in_doubt() {
    let world = World::new();
    assert_eq!(ending(&run(&world, &guard(&[&usual()]), pay(100, js!({})), suspended())), "unavailable");
    assert_eq!(world.doubts(Side::Agent).len(), 1);
}

#[test]
fn a_dry_run_writes_nothing_and_agrees_with_the_run() {
    let world = World::new();
    let guard = &guard(&[&usual()]);
    let mut random = fastrand::Rng::with_seed(1);
    let mut verdicts = Vec::new();
    for n in 0..20 {
        let deed = &pay(random.i64(1..5000), js!({"n": n}));
        let before = world.bytes_written.get();
        let checked = world.start(Side::Agent, |io| async move { guard.check(&io, deed).await }).finish();
        assert_eq!((world.bytes_written.get(), checked.ticket, checked.fault), (before, None, None));
        let (foreseen, real) = (checked.report.unwrap(), start(&world, guard, deed.clone()).finish().report.unwrap());
        assert_eq!((foreseen.decision, foreseen.message), (real.decision, real.message));
        verdicts.push(real.decision);
    }
    assert!(verdicts.contains(&Verdict::Allow) && verdicts.contains(&Verdict::RequireApproval));
}

#[test]
fn asking_files_one_request_and_counts_nothing() {
    let world = World::new();
    let grant = usual();
    let guard = &guard(&[&grant]);
    let ask = |cents| world.start(Side::Agent, |io| async move { guard.ask(&io, &keyed("k", cents)).await }).finish();
    assert_eq!((ask(100).approval, ask(100).ticket), (None, None));
    let id = ask(5200).approval.unwrap().id;
    assert_eq!(ask(5200).approval.unwrap().id, id);
    let has_asked =
        |key| world.start(Side::Agent, |io| async move { guard.check(&io, &keyed(key, 5200)).await.has_asked });
    assert_eq!(["k", "other"].map(|key| has_asked(key).finish()), [true, false]);
    world.approve(&id);
    assert_eq!((ask(5200).approval, world.spent(Side::Agent, &grant)), (None, 0));
    assert_eq!(ending(&run(&world, guard, keyed("k", 5200), paid())), "ran");
    assert!(ask(5200).replayed.is_some());
}

#[test]
fn a_provider_that_repeats_an_id_gets_a_key_for_each_call() {
    let key_of = |arguments| {
        let call = js!({"service": "s", "capability": "c", "tool": {}, "arguments": arguments, "call_id": "call_0"});
        parley_protocol_core::json::from_value::<ToolCall>(&call).unwrap().deed().unwrap().idempotency_key.unwrap()
    };
    let parse = |text| parley_protocol_core::json::parse(text).unwrap();
    assert_eq!(key_of(parse(r#"{"a": 1, "b": 2}"#)), key_of(parse(r#"{"b": 2, "a": 1}"#)));
    assert_ne!(key_of(parse(r#"{"a": 1}"#)), key_of(parse(r#"{"a": 2}"#)));
}

#[test]
fn a_default_that_changes_does_not_disguise_a_replay() {
    let world = World::new();
    let guard = guard(&[&usual()]);
    let [first, replay] = [1, 2].map(|default| {
        let call = js!({"service": "s", "capability": "c", "tool": {"class": "write"}, "call_id": "call_0",
            "arguments": {"a": 1, "at": default}, "sent": {"a": 1}});
        run(&world, &guard, parley_protocol_core::json::from_value::<ToolCall>(&call).unwrap().deed().unwrap(), paid())
    });
    assert_eq!((ending(&first), world.ran()), ("ran", 1));
    assert!(replay.fault.unwrap().message.starts_with("this call has already begun once"));
}

#[test]
fn a_wait_ends_although_the_clock_stands_still() {
    let mut task = Task::new([0; 32], |io| async move {
        while io.now() < 103 {
            io.sleep(250).await;
        }
    });
    let waits = (0..100).take_while(|_| matches!(task.resume(100, Answer::Nothing), Step::Needs(Need::Wait { .. })));
    assert_eq!(waits.count(), 12);
}

#[test]
fn a_retry_under_a_new_key_finds_the_approval() {
    let world = World::new();
    let guard = guard(&[&usual()]);
    world.approve(&run(&world, &guard, keyed("first", 5200), paid()).approval.unwrap().id);
    let endings = ["second", "third"].map(|key| ending(&run(&world, &guard, keyed(key, 5200), paid())).to_owned());
    assert_eq!(endings, ["ran", "consent_required"]);
}
