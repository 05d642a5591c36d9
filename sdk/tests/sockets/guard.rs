//! `Guard`, with real actions.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use parley_protocol::{Action, Credentials, Deed, Effect, ErrorCode, Failure, Guard, Home, Money, Plan, Risk};

use crate::till::{Till, agent, cap, grant, person};

async fn guard(till: &Till, cents: i64) -> Guard {
    let builder = Guard::builder().home(Home::at(till.file("home"))).trust([person().public_key()]);
    builder.key(agent()).grant(grant([cap(cents)])).build().await.unwrap()
}

fn cent() -> Deed {
    Deed::act("bank.example", "pay", Plan::new("Pay").effect(Effect::charge("card")).cost(Money::new(1, "USD")))
}

#[tokio::test(flavor = "multi_thread")]
async fn two_guards_of_one_home_keep_one_cap() {
    let till = Till::new();
    let ran = AtomicUsize::new(0);
    let guards = [guard(&till, 20).await, guard(&till, 20).await];
    let act = || async { Ok(ran.fetch_add(1, Ordering::Relaxed)) };
    let results = join_all((0..40).map(|n| guards[n % 2].run(cent(), act))).await;
    let waiting = results.iter().filter(|result| result.as_ref().is_err_and(|stopped| stopped.approval.is_some()));
    assert_eq!((ran.load(Ordering::Relaxed), waiting.count()), (20, 20), "{results:?}");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&till.file("home").metadata().unwrap()) & 0o777, 0o700);
}

#[tokio::test]
async fn only_a_refusal_or_a_release_gives_money_back() {
    let till = Till::new();
    let guard = guard(&till, 2).await;
    let first = || cent().params(parley_protocol::json::Object::new().with("invoice", 1));
    let fail = async |failure: Failure| guard.run(first(), || async { Err::<(), _>(failure) }).await.unwrap_err();

    assert_eq!(fail(ErrorCode::Conflict.because("declined").into()).await.to_string(), "conflict: declined");
    let unknown = fail(std::io::Error::other("reset").into()).await;
    assert!(unknown.to_string().contains("in doubt") && unknown.failure.unwrap().is::<std::io::Error>());

    let other = guard.clone();
    let panicked = tokio::spawn(async move { other.run::<(), _>(cent(), || async { panic!("oops") }).await });
    assert!(panicked.await.unwrap_err().is_panic());
    let over = guard.run(cent(), || async { Ok(()) }).await.unwrap_err();
    assert_eq!(over.fault.code, ErrorCode::ConsentRequired);

    guard.release("bank.example", &unknown.hash.unwrap()).await.unwrap();
    assert_eq!(guard.run(first(), || async { Ok(7) }).await.unwrap().result, 7);
}

#[tokio::test]
async fn another_agents_action_runs_once() {
    let till = Till::new();
    let guard = guard(&till, 5).await;
    let mut shown = Credentials::default();
    shown.grants.push(grant([cap(5)]));
    let action = Action::commit("bank.example", "pay", "HASH", Risk::Low).cost(Money::new(1, "USD"));
    let run = async |holder| guard.run_for(&shown, holder, action.clone(), || async { Ok(()) }).await;
    assert_eq!(run(None).await.unwrap_err().fault.code, ErrorCode::Unauthorized);
    assert!(run(Some(agent().public_key())).await.is_ok());
    assert_eq!(run(Some(agent().public_key())).await.unwrap_err().fault.code, ErrorCode::Conflict);
}
