//! A bounded cache that never makes a caller wait.

use alloc::{boxed::Box, collections::VecDeque, vec, vec::Vec};
use core::mem;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin::RwLock;

/// Maps whole tokens and keys to what was learnt from them. While another thread writes, a lookup misses and an insertion
/// is skipped: that costs time and never changes an answer, and no thread, interrupt or fork can deadlock on the lock.
pub(crate) struct Cache<V> {
    capacity: usize,
    contents: RwLock<Contents<V>>,
}

struct Contents<V> {
    oldest_first: VecDeque<Entry<V>>,
    /// Entries are numbered as they join the queue.
    oldest_number: u32,
    /// Callers choose the keys, and the core has no randomness to seed a hash with. So a bucket never grows: keys that
    /// are made to collide slow no lookup and push nothing out, and those that do not fit are left out.
    buckets: Vec<[Slot; BUCKET_SLOTS]>,
    key_bytes: usize,
}

/// There are at least eight slots an entry, so chance fills about one bucket in 100,000.
const BUCKET_SLOTS: usize = 8;

/// It is free unless its number is in the queue.
#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    number: u32,
}

struct Entry<V> {
    hash: u32,
    key: Box<[u8]>,
    value: V,
    was_used: AtomicBool,
}

/// Of the last bytes alone, which are part of a signature or of a public key. A hit still compares the whole key.
fn hash(key: &[u8]) -> u32 {
    let short = || key.iter().fold(0, |tail, &byte| tail << 8 | u128::from(byte));
    let tail = key.last_chunk().copied().map_or_else(short, u128::from_le_bytes);
    let mix = |word: u64| (word ^ word >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(tail as u64) ^ (tail >> 64) as u64) >> 32) as u32
}

impl<V: Clone> Cache<V> {
    /// Holds keys of `capacity` bytes in all.
    pub(crate) const fn new(capacity: usize) -> Self {
        let contents = Contents { oldest_first: VecDeque::new(), oldest_number: 0, buckets: Vec::new(), key_bytes: 0 };
        Self { capacity, contents: RwLock::new(contents) }
    }

    pub(crate) fn get(&self, key: &[u8]) -> Option<V> {
        let contents = self.contents.try_read()?;
        let entry = contents.find(key)?;
        entry.was_used.store(true, Relaxed);
        Some(entry.value.clone())
    }

    /// An entry that is there already stays, and then no reader is kept out.
    pub(crate) fn insert(&self, key: &[u8], value: impl FnOnce() -> V) {
        let Some(room) = self.capacity.checked_sub(key.len()) else { return };
        let is_wanted = |contents: &Contents<V>| contents.find(key).is_none() && contents.has_slot(hash(key));
        if self.contents.try_read().is_some_and(|contents| is_wanted(&contents))
            && let Some(mut contents) = self.contents.try_write().filter(|contents| is_wanted(contents))
        {
            contents.shrink_to(room);
            contents.key_bytes += key.len();
            contents.push(Entry { hash: hash(key), key: key.into(), value: value(), was_used: AtomicBool::new(false) });
        }
    }
}

impl<V> Contents<V> {
    fn bucket(&self, hash: u32) -> usize {
        hash as usize & self.buckets.len().wrapping_sub(1)
    }

    fn entry(&self, slot: &Slot) -> Option<&Entry<V>> {
        self.oldest_first.get(slot.number.wrapping_sub(self.oldest_number) as usize)
    }

    fn find(&self, key: &[u8]) -> Option<&Entry<V>> {
        let hash = hash(key);
        let slots = self.buckets.get(self.bucket(hash))?.iter().filter(|slot| slot.hash == hash);
        slots.filter_map(|slot| self.entry(slot)).find(|entry| *entry.key == *key)
    }

    fn free_slot(&self, hash: u32) -> Option<usize> {
        self.buckets.get(self.bucket(hash))?.iter().position(|slot| self.entry(slot).is_none())
    }

    fn has_slot(&self, hash: u32) -> bool {
        self.buckets.is_empty() || self.free_slot(hash).is_some()
    }

    fn push(&mut self, entry: Entry<V>) {
        self.oldest_first.push_back(entry);
        let count = self.oldest_first.len();
        if count > self.buckets.len() {
            let free = Slot { hash: 0, number: self.oldest_number.wrapping_sub(1) };
            self.buckets = vec![[free; BUCKET_SLOTS]; count.next_power_of_two()];
            (0..count).for_each(|place| _ = self.index(place));
        } else {
            self.index(count - 1);
        }
    }

    fn index(&mut self, place: usize) -> Option<()> {
        let hash = self.oldest_first.get(place)?.hash;
        let (bucket, slot) = (self.bucket(hash), self.free_slot(hash)?);
        *self.buckets.get_mut(bucket)?.get_mut(slot)? =
            Slot { hash, number: self.oldest_number.wrapping_add(place as u32) };
        Some(())
    }

    /// An entry that was used gets a second chance, so a flood of one-off tokens does not push out the busy ones.
    fn shrink_to(&mut self, key_bytes: usize) {
        while self.key_bytes > key_bytes
            && let Some(mut oldest) = self.oldest_first.pop_front()
        {
            self.oldest_number = self.oldest_number.wrapping_add(1);
            if mem::take(oldest.was_used.get_mut()) {
                self.push(oldest);
            } else {
                self.key_bytes -= oldest.key.len();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::format;

    use super::{BUCKET_SLOTS, Cache};

    #[test]
    fn a_flood_stays_within_capacity_and_spares_a_busy_entry() {
        let cache = Cache::new(40);
        // The numbers wrap on the way, as in time they will.
        cache.contents.write().oldest_number = u32::MAX - 500;
        cache.insert(b"busy", || -1);
        for n in 0..1000 {
            cache.insert(format!("{n:04}").as_bytes(), || n);
            assert_eq!(cache.get(b"busy"), Some(-1));
        }
        assert_eq!(cache.contents.read().oldest_first.len(), 10);
        assert_eq!((cache.get(b"0999"), cache.get(b"0000")), (Some(999), None));
    }

    #[test]
    fn a_key_above_the_capacity_evicts_nothing() {
        let cache = Cache::new(4);
        cache.insert(b"fits", || 1);
        cache.insert(b"too long", || 2);
        assert_eq!((cache.get(b"fits"), cache.get(b"too long")), (Some(1), None));
    }

    #[test]
    fn keys_that_collide_are_not_mistaken_and_push_nothing_out() {
        let key = |n: usize| format!("{n:03}{:020}", 0).into_bytes();
        let cache = Cache::new(23 * 9);
        (0..100).for_each(|n| cache.insert(&key(n), || n));
        (0..100).for_each(|n| assert_eq!(cache.get(&key(n)), (n < BUCKET_SLOTS).then_some(n)));
        assert_eq!(cache.contents.read().key_bytes, 23 * BUCKET_SLOTS);
    }

    #[test]
    fn it_holds_the_newest_of_many() {
        let cache = Cache::new(5 * 3000);
        (0..10_000).for_each(|n| cache.insert(format!("{n:05}").as_bytes(), || n));
        (0..10_000).for_each(|n| assert_eq!(cache.get(format!("{n:05}").as_bytes()), (n >= 7000).then_some(n)));
    }

    #[test]
    fn a_held_lock_is_a_miss_not_a_wait() {
        let cache = Cache::new(40);
        cache.insert(b"a", || 1);
        let writer = cache.contents.write();
        cache.insert(b"b", || 2);
        assert_eq!(cache.get(b"a"), None);
        drop(writer);
        assert_eq!((cache.get(b"a"), cache.get(b"b")), (Some(1), None));
    }
}
