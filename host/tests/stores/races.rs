//! What must hold when two stores, which share nothing but their database, are used at once.

use parley_protocol_host::{Error, Store};
use parley_protocol_machines::store::{Batch, Expect, Keep, Read, Write};

use crate::{add, entry, get, must, page, put};

pub(crate) async fn all(stores: [Store; 2]) {
    a_cap_is_never_passed(&stores).await;
    one_insert_wins(&stores).await;
    a_check_holds_for_a_row_that_does_not_exist(&stores).await;
    opposite_orders_do_not_deadlock_and_no_read_sees_half(&stores).await;
    a_failure_spoils_no_other_batch(&stores).await;
}

async fn race(stores: &[Store; 2], batches: impl IntoIterator<Item = Batch>) -> Vec<Result<bool, Error>> {
    let start = |(batch, store): (Batch, Store)| tokio::spawn(async move { store.apply(&batch).await });
    let running: Vec<_> = batches.into_iter().zip(stores.iter().cloned().cycle()).map(start).collect();
    let mut outcomes = Vec::new();
    for task in running {
        outcomes.push(task.await.unwrap());
    }
    outcomes
}

async fn winners(stores: &[Store; 2], batches: impl IntoIterator<Item = Batch>) -> usize {
    race(stores, batches).await.into_iter().map(Result::unwrap).filter(|&applied| applied).count()
}

async fn a_cap_is_never_passed(stores: &[Store; 2]) {
    let spend = Batch::from([add("spent", Some(100))]).logging(entry("x", 1, "{}"));
    assert_eq!(winners(stores, vec![spend; 200]).await, 100);
    assert_eq!(get(&stores[1], "spent").await.unwrap(), "100");

    // These share nothing but their log.
    assert_eq!(winners(stores, vec![Batch::default().logging(entry("y", 1, "{}")); 100]).await, 100);
    let log = stores[0].read(&Read::Log(page(999))).await.unwrap();
    assert!(log.into_iter().map(|row| row.key).eq((1..=200).map(|number| number.to_string())));
}

async fn one_insert_wins(stores: &[Store; 2]) {
    let claim = |n: i32| Batch::from([Write::insert(format!("primary/{}", n / 50), n.to_string(), Keep::Indefinitely)]);
    assert_eq!(winners(stores, (0..500).map(claim)).await, 10);
}

/// Each of a pair writes the row that the other needs to be absent, so whichever is second must be refused.
async fn a_check_holds_for_a_row_that_does_not_exist(stores: &[Store; 2]) {
    let side = |n: i32| {
        let other = Write::Check { key: format!("pair/{}", n ^ 1), expect: Expect::Absent };
        Batch::from([other, put(&format!("pair/{n}"), "")])
    };
    assert_eq!(winners(stores, (0..400).map(side)).await, 200);
}

async fn opposite_orders_do_not_deadlock_and_no_read_sees_half(stores: &[Store; 2]) {
    let keys = ["ring/a", "ring/b", "ring/c"];
    let turn = |n: usize| match n % 10 {
        0 => Batch::from([Write::Sweep { now: 0 }]),
        _ => Batch::from((n..n + 3).map(|n| add(keys[n % 3], None))),
    };
    let watch = async {
        for _ in 0..300 {
            let rows = stores[0].read(&Read::Keys(keys.map(String::from).into())).await.unwrap();
            assert!(rows.len() % 3 == 0 && rows.iter().all(|row| row.value == rows[0].value), "{rows:?}");
        }
    };
    assert_eq!(tokio::join!(winners(stores, (0..200).map(turn)), watch).0, 200);
    assert_eq!(get(&stores[0], "ring/b").await.unwrap(), "180");
}

async fn a_failure_spoils_no_other_batch(stores: &[Store; 2]) {
    must(&stores[0], [Write::insert("fixed".into(), String::new(), Keep::Permanently)]).await;
    let batch = |n: usize| match n % 3 {
        0 => Batch::from([add("mixed", None), put("fixed", "changed")]),
        1 => Batch::from([add("mixed", None), add("nothing", Some(0))]),
        _ => Batch::from([add("mixed", None)]),
    };
    let outcomes = race(stores, (0..90).map(batch)).await;
    assert!(outcomes.into_iter().map(Result::ok).eq([None, Some(false), Some(true)].repeat(30)));
    assert_eq!(get(&stores[1], "mixed").await.unwrap(), "30");
}

/// Many stores find the same database empty.
pub(crate) async fn creation(place: &str) {
    let open =
        |place: String| tokio::spawn(async move { must(&Store::open(place).await.unwrap(), [add("n", None)]).await });
    for opening in Vec::from_iter((0..12).map(|_| open(place.into()))) {
        opening.await.unwrap();
    }
    assert_eq!(get(&Store::open(place).await.unwrap(), "n").await.unwrap(), "12");
}
