//! `Admin`, and a guard that has no home.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};

use futures_util::future::join_all;
use parley_protocol::admin::LogFilter;
use parley_protocol::policy::Source;
use parley_protocol::{Admin, Deed, Effect, Guard, Money, Plan, Store, Verdict};

use crate::till::{Till, agent, cap, grant, person};

fn refund() -> Deed {
    Deed::act("shop", "refund", Plan::new("Refund").effect(Effect::charge("till")).cost(Money::new(4000, "USD")))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_runs_once_across_an_application_and_its_worker() {
    let till = Till::new();
    let store = || Store::open(till.file("app.db"));
    let ana = Admin::new(person(), store().await.unwrap()).unwrap().user("ana").unwrap();
    ana.grant(&Source::new("purchase.budget = '50 USD a day'")).await.unwrap();
    let worker = Guard::builder().key(ana.agent_key().clone()).store(store().await.unwrap()).build().await.unwrap();

    let ran = AtomicUsize::new(0);
    let act = || async { Ok(format!("refund {}", ran.fetch_add(1, Ordering::Relaxed))) };
    let guards = [ana.guard(), &worker];
    let all = join_all((0..8).map(|n| guards[n % 2].run_once("order 7", refund().label("ticket", "7"), act))).await;
    let all: Vec<_> = all.into_iter().map(Result::unwrap).collect();
    assert!(all.iter().all(|done| done.result == "refund 0"));
    assert_eq!(all.iter().filter(|done| done.replayed).count(), 7);
    assert_eq!(ana.status().await.unwrap().budgets[0].left, 1000);
    assert_eq!(ana.log(LogFilter::default()).await.unwrap().entries[0].labels["ticket"], "7");
}

#[tokio::test]
async fn a_test_moves_its_own_clock() {
    let now = Arc::new(AtomicI64::new(1_600_000_000));
    let told = now.clone();
    let admin = Admin::new(person(), Store::memory()).unwrap().clock(move || told.load(Ordering::Relaxed));
    let ana = admin.user("ana").unwrap();
    ana.grant(&Source::new("purchase.budget = '50 USD a day'")).await.unwrap();
    ana.guard().run(refund(), || async { Ok(()) }).await.unwrap();
    assert_eq!(ana.guard().check(refund()).await.unwrap().decision, Verdict::RequireApproval);
    assert!(ana.requests().await.unwrap().is_empty());
    now.fetch_add(86_400, Ordering::Relaxed);
    assert_eq!(ana.guard().check(refund()).await.unwrap().decision, Verdict::Allow);
}

#[tokio::test]
async fn a_guard_with_its_own_key_and_grants_must_be_given_its_store() {
    let error = Guard::builder().key(agent()).grant(grant([cap(1)])).build().await.unwrap_err();
    assert!(error.to_string().starts_with("store: is required"), "{error}");
}
