//! The way to a store: slow, sometimes down, and not always truthful about a failure.

use parley_protocol_machines::Answer;
use parley_protocol_machines::ledger::AuditEntry;
use parley_protocol_machines::store::{Batch, LogQuery, Read, decode};

use crate::actors::stop_something;
use crate::cast::Store;
use crate::host::Who;
use crate::trace::Event;
use crate::world::World;

const LONGEST_OUTAGE_MS: i64 = 15_000;
const LATEST_BATCH_MS: i64 = 3000;

impl World {
    pub(crate) fn read(&mut self, who: Who, read: Read) {
        self.within(self.weather.store_ms, move |world| {
            let answer = match world.store_fails(who) {
                true => failed(),
                false => Answer::Rows(world.stores[&world.cast.store_of(who.process)].read(&read)),
            };
            // A reservation follows its read of the standing so closely that a stop would hardly ever fall between them.
            let is_standing = matches!(&read, Read::Keys(keys) if keys.iter().any(|key| key.starts_with("standing/")));
            let is_stormy = world.weather.store_ms > 0;
            if is_standing && is_stormy && who.order.is_some() && world.chance(15) {
                stop_something(world);
                return world
                    .after(1000 + 100 * world.weather.store_ms, move |world| world.answer_from_store(who, answer));
            }
            world.answer_from_store(who, answer);
        });
    }

    /// A batch that has left lands even if its task has crashed since.
    pub(crate) fn apply(&mut self, who: Who, batch: Batch) {
        self.history.begin_work(who.order);
        self.within(self.weather.store_ms, move |world| {
            if !world.store_fails(who) {
                let applied = world.land(who, &batch, None);
                if let Some(seen) = world.tasks.seen(who).filter(|_| applied) {
                    seen.wrote = world.now;
                }
                return world.answer_from_store(who, Answer::Applied(applied));
            }
            match world.random.usize(..4) {
                0 => drop(world.land(who, &batch, Some(Event::AppliedButFailed))),
                1 => world.within(LATEST_BATCH_MS, move |world| {
                    world.land(who, &batch, Some(Event::AppliedLate));
                }),
                _ => world.history.end_work(who.order),
            }
            world.answer_from_store(who, failed());
        });
    }

    /// A store's whole log, the oldest first.
    pub(crate) fn log(&self, store: Store) -> Vec<AuditEntry> {
        let query = LogQuery { principal: self.cast.principal.to_string(), limit: u32::MAX, ..LogQuery::default() };
        self.stores[&store].read(&Read::Log(query)).iter().map(|row| decode(&row.value).expect("an entry")).collect()
    }

    fn land(&mut self, who: Who, batch: &Batch, mishap: Option<Event>) -> bool {
        self.history.end_work(who.order);
        let store = self.stores.entry(self.cast.store_of(who.process)).or_default();
        let applied = store.apply(batch).expect("a batch that keeps the store's contract");
        if !applied {
            self.note(Event::LostRace, who.order, who);
            return false;
        }
        for entry in &batch.log {
            let AuditEntry { event, reason, .. } = decode(&entry.text).expect("an entry");
            let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
            self.say(who.order, format_args!("{who}: logs {event}{reason}"));
        }
        if let Some(mishap) = mishap {
            self.note(mishap, who.order, who);
        }
        true
    }

    fn store_fails(&mut self, who: Who) -> bool {
        let store = self.cast.store_of(who.process);
        if self.chance(self.weather.outage) {
            self.outages.insert(store, self.now.ms + self.random.i64(0..LONGEST_OUTAGE_MS));
        }
        let is_down = self.outages.get(&store).is_some_and(|&until| self.now.ms < until);
        let fails = is_down || self.chance(self.weather.store_failure);
        if fails {
            self.note(Event::StoreFailed, who.order, who);
        }
        fails
    }

    fn answer_from_store(&mut self, who: Who, answer: Answer) {
        self.within(self.weather.store_ms, move |world| world.resume(who, answer));
    }
}

fn failed() -> Answer {
    Answer::Failed("the store failed".into())
}
