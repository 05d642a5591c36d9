//! A bounded cache that never makes a caller wait.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::sync::Arc;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use spin::RwLock;

/// Maps whole tokens to what was learnt from them. While another thread writes, a lookup misses and an insertion is
/// skipped: that costs time and never changes an answer, and no thread, interrupt or fork can deadlock on the lock.
pub(crate) struct Cache<V> {
    capacity: usize,
    contents: RwLock<Contents<V>>,
}

struct Contents<V> {
    // Ordered, not hashed: callers choose the keys, and the core has no randomness to seed a hash with.
    entries: BTreeMap<Arc<str>, Entry<V>>,
    oldest_first: VecDeque<Arc<str>>,
    key_bytes: usize,
}

struct Entry<V> {
    value: V,
    was_used: AtomicBool,
}

impl<V: Clone> Cache<V> {
    /// Holds keys of `capacity` bytes in all.
    pub(crate) const fn new(capacity: usize) -> Self {
        let contents = Contents { entries: BTreeMap::new(), oldest_first: VecDeque::new(), key_bytes: 0 };
        Self { capacity, contents: RwLock::new(contents) }
    }

    pub(crate) fn get(&self, key: &str) -> Option<V> {
        let contents = self.contents.try_read()?;
        let entry = contents.entries.get(key)?;
        entry.was_used.store(true, Relaxed);
        Some(entry.value.clone())
    }

    pub(crate) fn insert(&self, key: &str, value: V) {
        let Some(room) = self.capacity.checked_sub(key.len()) else { return };
        let Some(mut contents) = self.contents.try_write() else { return };
        contents.shrink_to(room);
        let key = Arc::<str>::from(key);
        if contents.entries.insert(key.clone(), Entry { value, was_used: AtomicBool::new(false) }).is_none() {
            contents.key_bytes += key.len();
            contents.oldest_first.push_back(key);
        }
    }
}

impl<V> Contents<V> {
    /// An entry that was used gets a second chance, so a flood of one-off tokens does not push out the busy ones.
    fn shrink_to(&mut self, key_bytes: usize) {
        while self.key_bytes > key_bytes
            && let Some(key) = self.oldest_first.pop_front()
        {
            if self.entries.get(&key).is_some_and(|entry| entry.was_used.swap(false, Relaxed)) {
                self.oldest_first.push_back(key);
            } else {
                self.entries.remove(&key);
                self.key_bytes -= key.len();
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
            cache.insert(&format!("{n:04}"), n);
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
