//! Whether a guarded commit and a verification answer slow down as an authority's SQLite store grows, and whether
//! exporting its log takes more memory.

use std::rc::Rc;

use anyhow::{Result, ensure};
use parley_protocol::{Action, Caveat, Grant, Money, Risk, SecretKey, Store, json};
use parley_protocol_host::{drive, now};
use parley_protocol_machines::authority::audit::{Exporting, Verifier};
use parley_protocol_machines::authority::{Authority, AuthorityClient, Control};
use parley_protocol_machines::ledger::{AuditEntry, Credentials};
use parley_protocol_machines::link::{Question, Topic};
use parley_protocol_machines::store::{Batch, Keep, Read, Write};
use parley_protocol_machines::{Fault, Guard, Io, Outcome};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

use crate::clock::CpuClock;
use crate::harness::{Case, interleave, print_header, verdict};
use crate::heap;

/// How many of the agents act. They are spread evenly over all of them.
const ACTIVE: usize = 100;
const PIECE: usize = 10_000;

fn key(number: usize) -> SecretKey {
    let mut seed = [7; 32];
    seed[..8].copy_from_slice(&number.to_le_bytes());
    SecretKey::from_seed(seed)
}

struct Records {
    store: Store,
    authority: Authority,
    guard: Guard,
    active: Vec<Grant>,
}

pub fn run() -> Result<()> {
    let runtime = Rc::new(Builder::new_current_thread().enable_all().build()?);
    let folder = TempDir::new()?;
    let filled = |agents, entries| {
        let store = runtime.block_on(Store::open(folder.path().join(format!("{entries}.db"))))?;
        runtime.block_on(fill(store, agents, entries)).map(Rc::new)
    };
    let small = filled(100, 100)?;
    let medium = filled(100, 10_000)?;
    let large = filled(100_000, 1_000_000)?;
    print_header(&["Entries exported and verified", "CPU, µs an entry", "Peak heap, KiB"]);
    for records in [&medium, &large] {
        let mut entries = Ok(0);
        let mut peak = 0;
        let took = CpuClock::THIS_PROCESS.time(|| {
            peak = heap::measure(|| entries = runtime.block_on(records.export())).peak_bytes;
        });
        let entries = entries?;
        println!("| {entries} | {:.1} | {} |", took.as_secs_f64() * 1e6 / entries as f64, peak >> 10);
    }
    println!();
    let mut cases = Vec::new();
    for records in [&small, &large] {
        cases.push(case("Guarded commit", &runtime, records, async |records, grant| records.commit(grant).await));
        cases.push(case("Answer about an action", &runtime, records, async |records, grant| {
            records.answer(grant).await
        }));
    }
    let timings = interleave(cases);
    print_header(&["Case", "100 of each, µs", "100,000 agents and 1,000,000 entries, µs", "Ratio", "Target 1.2"]);
    for (small, large) in timings[..2].iter().zip(&timings[2..]) {
        let ratio = large.over(small);
        println!(
            "| {} | {:.0} | {:.0} | {ratio:.2} | {} |",
            small.name,
            small.micros(),
            large.micros(),
            verdict(ratio <= 1.2)
        );
    }
    Ok(())
}

/// The store works on threads of its own, so the whole process is timed.
fn case(
    name: &str,
    runtime: &Rc<Runtime>,
    records: &Rc<Records>,
    job: impl AsyncFn(&Records, &Grant) -> bool + 'static,
) -> Case {
    let runtime = runtime.clone();
    let records = records.clone();
    let mut places = (0..ACTIVE).cycle();
    Case::external(name, ACTIVE, move |times| {
        CpuClock::THIS_PROCESS.time(|| {
            for place in places.by_ref().take(times) {
                assert!(runtime.block_on(job(&records, &records.active[place])), "it should be allowed");
            }
        })
    })
}

/// All the agents and entries are one person's. The controls run on a memory store, whose rows are then copied in bulk.
async fn fill(store: Store, agents: usize, entries: usize) -> Result<Records> {
    let authority = Authority::new(key(usize::MAX));
    let person = key(usize::MAX - 1);
    let memory = Store::memory();
    let own = &authority;
    let client = AuthorityClient::local(&authority, person.public_key());
    let enrol = |io: Io| {
        let person = &person;
        async move {
            own.vouch(&io, person.public_key(), true).await?;
            let mut active = Vec::new();
            for number in 0..agents {
                let agent = key(number);
                let total = Caveat::spend(Money::new(1 << 40, "USD"));
                let grant = [Grant::issue(person, agent.public_key(), [total], now(), "n")?];
                client.signing(person).control(&io, &Control::grant(), &grant).await?;
                client.signing(&agent).introduce(&io, &grant[0]).await?;
                active.extend(grant.into_iter().filter(|_| number % (agents / ACTIVE) == 0));
            }
            Ok::<_, Fault>(active)
        }
    };
    let active = drive(&memory, enrol).await?;
    let apply = async |batch: Batch| {
        ensure!(store.apply(&batch).await?, "the store refused a batch");
        Ok(())
    };
    let rows = memory.read(&Read::Range { prefix: String::new(), after: None, limit: u32::MAX }).await;
    // The memory store's log is left behind, and so are its checkpoints.
    let mut rows = rows?;
    rows.retain(|row| !row.key.starts_with("checkpoint/") && !row.key.starts_with("sealed/"));
    for piece in rows.chunks(PIECE) {
        apply(piece.iter().map(|row| Write::put(row.key.clone(), row.value.clone(), Keep::Indefinitely)).into())
            .await?;
    }
    let keys: Vec<_> = (0..agents).map(|number| key(number).public_key()).collect();
    for start in (0..entries).step_by(PIECE) {
        let entry = |number: usize| {
            let mut entry = AuditEntry::new("allowed", person.public_key(), now());
            entry.agent = Some(keys[number % agents]);
            entry.summary = Some("Order 2 x Ceylon 250 g".into());
            entry.to_log()
        };
        apply(Batch {
            writes: Vec::new(),
            log: (start..entries.min(start + PIECE)).map(entry).collect::<Result<_, _>>()?,
        })
        .await?;
    }
    let trust = json::Object::new().with("trust", vec![person.public_key().to_string()]);
    Ok(Records { store, authority, guard: Guard::new(json::from_value(&trust.into())?)?, active })
}

fn order(hash: String) -> Action {
    Action::commit("shop.example", "shop.order", hash, Risk::Low).cost(Money::new(100, "USD"))
}

impl Records {
    async fn export(&self) -> Result<i64> {
        let principal = self.active[0].principal();
        let client = AuthorityClient::local(&self.authority, principal);
        let mut verifier = Verifier::new(vec![client.authority()]);
        let mut next = Some(0);
        while let Some(after) = next {
            let piece = |io| async move { client.export(&io, &Exporting { principal, after }).await };
            let chunk = drive(&self.store, piece).await?;
            chunk.lines.split_inclusive('\n').try_for_each(|line| verifier.line(line.as_bytes()))?;
            next = chunk.next;
        }
        Ok(verifier.finish()?.entries)
    }

    async fn commit(&self, grant: &Grant) -> bool {
        let mut shown = Credentials::default();
        shown.grants.push(grant.to_string());
        let work = |io: Io| async move {
            let guarded = self.guard.reserve_for(&io, &shown, Some(grant.holder()), order(io.random_id("", 43))).await;
            match guarded.ticket {
                Some(ticket) => self.guard.settle(&io, &ticket, Outcome::Happened).await.is_ok(),
                None => false,
            }
        };
        drive(&self.store, work).await
    }

    async fn answer(&self, grant: &Grant) -> bool {
        let client = AuthorityClient::local(&self.authority, grant.principal());
        let mut question = Question::new(Topic::Action);
        question.agent = Some(grant.holder());
        question.action = Some(order(String::new()));
        drive(&self.store, |io| async move { client.verify(&io, &question).await })
            .await
            .is_ok_and(|answer| answer.positive)
    }
}
