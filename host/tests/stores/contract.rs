//! What one caller can see.

use fastrand::Rng;
use parley_protocol_core::json::{self, from_value};
use parley_protocol_host::Store;
use parley_protocol_machines::sql::CONTRACT;
use parley_protocol_machines::store::{Batch, Expect, Keep, LogQuery, Memory, Read, Row, SWEEP_ROWS, Write};

use crate::{entry, must, page};

pub(crate) async fn examples(store: &Store) {
    assert!(CONTRACT.lines().count() > 100);
    for line in CONTRACT.lines() {
        let step = json::parse(line).unwrap();
        let field = |name| step.get(name).unwrap();
        if let Some(batch) = step.get("batch") {
            let answer = store.apply(&from_value(batch).unwrap()).await;
            let outcome = answer.as_ref().map_or("failed", |&applied| if applied { "applied" } else { "refused" });
            assert_eq!(Some(outcome), field("outcome").as_str(), "{answer:?}: {line}");
        } else {
            let rows: Vec<Row> = from_value(field("rows")).unwrap();
            assert_eq!(sorted(store, &from_value(field("read")).unwrap()).await, rows, "{line}");
        }
    }
}

async fn sorted(store: &Store, read: &Read) -> Vec<Row> {
    let mut rows = store.read(read).await.unwrap();
    if matches!(read, Read::Keys(_)) {
        rows.sort_by(|a, b| a.key.cmp(&b.key));
    }
    rows
}

pub(crate) async fn sweeps_are_bounded(store: &Store) {
    let keys: Vec<String> = (0..10 * SWEEP_ROWS).map(|n| format!("many/{n}")).collect();
    must(store, keys.iter().map(|key| Write::insert(key.clone(), String::new(), Keep::Until(5)))).await;
    must(store, [Write::Sweep { now: 5 }]).await;
    assert_eq!(store.read(&Read::Keys(keys)).await.unwrap().len(), 9 * SWEEP_ROWS);
}

/// An empty store answers random batches and reads exactly as `Memory` does.
pub(crate) async fn agrees_with_memory(store: &Store) {
    let mut random = Rng::with_seed(1);
    let mut model = Memory::default();
    let mut outcomes = [0; 3];
    for step in 0..1500 {
        // Fresh keys now and then, because a permanent row never changes again.
        let prefix = format!("{}/", step / 50);
        let mut batch = Batch::from((0..random.u8(..4)).map(|_| write(&mut random, &prefix)));
        let batch = match random.u8(..20) {
            0 => Batch::from([Write::Sweep { now: random.i64(0..9) }]),
            1..10 => {
                batch.log.push(entry(["x", "y"][random.usize(..2)], step + random.i64(-20..20), &step.to_string()));
                batch
            }
            _ => batch,
        };
        let outcome = model.apply(&batch).ok();
        assert_eq!(store.apply(&batch).await.ok(), outcome, "step {step}: {batch:?}");
        outcomes[outcome.map_or(2, usize::from)] += 1;

        let query = LogQuery {
            agent: random.bool().then(|| "x".into()),
            since: random.bool().then(|| random.i64(-9..=step)),
            until: random.bool().then(|| random.i64(-9..=step)),
            past: random.bool().then(|| random.i64(-1..=step / 4)),
            newest_first: random.bool(),
            ..page(random.u32(..40))
        };
        for read in [Read::Range { prefix, after: None, limit: 99 }, Read::Log(query)] {
            assert_eq!(sorted(store, &read).await, model.read(&read), "step {step}: {read:?}");
        }
    }
    assert!(outcomes.iter().all(|&count| count > 50), "{outcomes:?}");
}

fn write(random: &mut Rng, prefix: &str) -> Write {
    let key = format!("{prefix}{}", random.u8(..8));
    let until = random.bool().then(|| random.i64(0..9));
    let values = ["0", "1", "2", "02", "-1", "", "1\n", "9999999999999999", "99999999999999999"];
    let value = random.choice(values).unwrap().to_owned();
    let expect = random.choice([Expect::Any, Expect::Any, Expect::Absent, Expect::Equals(value.clone())]).unwrap();
    match random.u8(..40) {
        0 => Write::Put { key, value, keep: Keep::Permanently, expect },
        1..14 => Write::Put { key, value, keep: until.map_or(Keep::Indefinitely, Keep::Until), expect },
        14..18 => Write::Check { key, expect },
        18..24 => Write::Delete { key, expect },
        _ => Write::Add { key, amount: random.i64(-2..4), max: random.bool().then(|| random.i64(-1..6)), until },
    }
}
