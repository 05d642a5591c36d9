//! A bounded cache that never makes a caller wait.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, VecDeque, btree_map};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin::RwLock;

/// Maps whole tokens and keys to what was learnt from them. While another thread writes, a lookup misses and an insertion
/// is skipped: that costs time and never changes an answer, and no thread, interrupt or fork can deadlock on the lock.
pub(crate) struct Cache<V> {
    capacity: usize,
    contents: RwLock<Contents<V>>,
}

struct Contents<V> {
    // Ordered, not hashed: callers choose the keys, and the core has no randomness to seed a hash with.
    entries: BTreeMap<Tail, Entry<V>>,
    oldest_first: VecDeque<Tail>,
    key_bytes: usize,
}

/// The last bytes of a key, which are part of a signature or of a public key. Searching by them reads no other entry's
/// token. A hit still compares the whole key, so two keys with one tail cost only a miss.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Tail(u128);

impl Tail {
    fn of(key: &[u8]) -> Self {
        Self(key.iter().rev().take(size_of::<Self>()).fold(0, |tail, &byte| tail << 8 | u128::from(byte)))
    }
}

struct Entry<V> {
    key: Box<[u8]>,
    value: V,
    was_used: AtomicBool,
}

impl<V: Clone> Cache<V> {
    /// Holds keys of `capacity` bytes in all.
    pub(crate) const fn new(capacity: usize) -> Self {
        let contents = Contents { entries: BTreeMap::new(), oldest_first: VecDeque::new(), key_bytes: 0 };
        Self { capacity, contents: RwLock::new(contents) }
    }

    pub(crate) fn get(&self, key: impl AsRef<[u8]>) -> Option<V> {
        let key = key.as_ref();
        let contents = self.contents.try_read()?;
        let entry = contents.entries.get(&Tail::of(key)).filter(|entry| *entry.key == *key)?;
        entry.was_used.store(true, Relaxed);
        Some(entry.value.clone())
    }

    pub(crate) fn insert(&self, key: impl AsRef<[u8]>, value: V) {
        let key = key.as_ref();
        let Some(room) = self.capacity.checked_sub(key.len()) else { return };
        let Some(mut contents) = self.contents.try_write() else { return };
        contents.shrink_to(room);
        let tail = Tail::of(key);
        if let btree_map::Entry::Vacant(place) = contents.entries.entry(tail) {
            place.insert(Entry { key: key.into(), value, was_used: AtomicBool::new(false) });
            contents.key_bytes += key.len();
            contents.oldest_first.push_back(tail);
        }
    }
}

impl<V> Contents<V> {
    /// An entry that was used gets a second chance, so a flood of one-off tokens does not push out the busy ones.
    fn shrink_to(&mut self, key_bytes: usize) {
        while self.key_bytes > key_bytes
            && let Some(tail) = self.oldest_first.pop_front()
            && let btree_map::Entry::Occupied(oldest) = self.entries.entry(tail)
        {
            if oldest.get().was_used.swap(false, Relaxed) {
                self.oldest_first.push_back(tail);
            } else {
                self.key_bytes -= oldest.remove().key.len();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::format;

    use super::Cache;

    #[test]
    fn a_flood_stays_within_capacity_and_spares_a_busy_entry() {
        let cache = Cache::new(40);
        cache.insert("busy", -1);
        for n in 0..1000 {
            cache.insert(format!("{n:04}"), n);
            assert_eq!(cache.get("busy"), Some(-1));
        }
        assert_eq!(cache.contents.read().entries.len(), 10);
        assert_eq!((cache.get("0999"), cache.get("0000")), (Some(999), None));
    }

    #[test]
    fn a_key_above_the_capacity_evicts_nothing() {
        let cache = Cache::new(4);
        cache.insert("fits", 1);
        cache.insert("too long", 2);
        assert_eq!((cache.get("fits"), cache.get("too long")), (Some(1), None));
    }

    #[test]
    fn a_key_is_not_mistaken_for_another_with_the_same_tail() {
        let [first, second] = ["a", "b"].map(|start| format!("{start}{:040}", 0));
        let cache = Cache::new(100);
        cache.insert(&first, 1);
        cache.insert(&second, 2);
        assert_eq!((cache.get(&first), cache.get(&second)), (Some(1), None));
        assert_eq!(cache.contents.read().key_bytes, first.len());
    }

    #[test]
    fn a_held_lock_is_a_miss_not_a_wait() {
        let cache = Cache::new(40);
        cache.insert("a", 1);
        let writer = cache.contents.write();
        cache.insert("b", 2);
        assert_eq!(cache.get("a"), None);
        drop(writer);
        assert_eq!((cache.get("a"), cache.get("b")), (Some(1), None));
    }
}
