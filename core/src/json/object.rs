//! JSON objects, held in display order.

use alloc::vec::{self, Vec};
use core::mem;

use super::{Text, Value};
use crate::sort::{sort, sort_by};

/// Entries with distinct keys, in ECMAScript's order: array indices ascending, then the rest as they arrived.
///
/// Finding a key scans the entries. To build a large object, `collect()` it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object(pub(super) Vec<(Text, Value)>);

impl Object {
    /// An object with no entries.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// The object, and a key that was given more than once, if any. Its last value wins, in its first place.
    pub(super) fn from_entries(mut entries: Vec<(Text, Value)>) -> (Self, Option<Text>) {
        let repeated = Self::put_in_order(&mut entries);
        (Self(entries), repeated)
    }

    /// Makes `entries` those of that object.
    #[inline]
    pub(super) fn put_in_order(entries: &mut Vec<(Text, Value)>) -> Option<Text> {
        if is_plainly_in_order(entries) {
            return None;
        }
        let repeated = if surely_distinct(entries) { None } else { merge_repeats(entries) };
        if entries.iter().any(|(key, _)| array_index(key).is_some()) {
            *entries = in_rank_order(mem::take(entries));
        }
        repeated
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.iter().find_map(|(name, value)| (name == key).then_some(value))
    }

    /// The value under `key`, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.iter_mut().find_map(|(name, value)| (name == key).then_some(value))
    }

    /// Sets `key`, which keeps its place if it has one.
    pub fn insert(&mut self, key: &str, value: impl Into<Value>) {
        match self.get_mut(key) {
            Some(slot) => *slot = value.into(),
            None => {
                let place = self.0.partition_point(|(name, _)| rank(name) <= rank(key));
                self.0.insert(place, (key.into(), value.into()));
            }
        }
    }

    /// The object with `key` set.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.insert(key, value);
        self
    }

    /// Takes `key` out.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let place = self.keys().position(|name| name == key)?;
        Some(self.0.remove(place).1)
    }

    /// The entries, in display order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> + Clone {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// The entries, with values to change.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (&str, &mut Value)> {
        self.0.iter_mut().map(|(key, value)| (key.as_str(), value))
    }

    /// The keys, in display order.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.iter().map(|(key, _)| key)
    }

    /// The values, in display order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &Value> + Clone {
        self.iter().map(|(_, value)| value)
    }
}

/// The last value of a repeated key wins.
impl<K: Into<Text>> FromIterator<(K, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        Self::from_entries(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()).0
    }
}

impl IntoIterator for Object {
    type Item = (Text, Value);
    type IntoIter = vec::IntoIter<(Text, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Whether no key starts with a digit, and lengths and ends alone tell the keys apart, as they usually do.
fn is_plainly_in_order(entries: &[(Text, Value)]) -> bool {
    let mut seen = 0_u64;
    entries.iter().all(|(key, _)| {
        let (Some(&first), Some(&last)) = (key.as_bytes().first(), key.as_bytes().last()) else { return false };
        let mark = 1 << ((key.len() % 64 + usize::from(first) * 5 + usize::from(last) * 11) % 64);
        let is_new = seen & mark == 0;
        seen |= mark;
        is_new && !first.is_ascii_digit()
    })
}

/// Comparing every pair is quickest for the usual small object.
fn surely_distinct(entries: &[(Text, Value)]) -> bool {
    let is_new = |(place, (key, _)): (usize, &(Text, Value))| entries.iter().take(place).all(|(other, _)| other != key);
    if entries.len() <= 16 { entries.iter().enumerate().all(is_new) } else { hashes_differ(entries) }
}

/// Hashes (FNV-1a) sort far faster than keys. Keys chosen to collide gain nothing: they are then sorted themselves.
fn hashes_differ(entries: &[(Text, Value)]) -> bool {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let mut hashes: Vec<u64> = entries.iter().map(|(key, _)| key.bytes().fold(0xcbf2_9ce4_8422_2325, mix)).collect();
    sort(&mut hashes);
    hashes.is_sorted_by(|a, b| a < b)
}

fn merge_repeats(entries: &mut Vec<(Text, Value)>) -> Option<Text> {
    let mut by_key: Vec<(usize, &mut (Text, Value))> = entries.iter_mut().enumerate().collect();
    sort_by(&mut by_key, |(_, (a, _)), (_, (b, _))| (a.len(), a).cmp(&(b.len(), b)));

    let mut repeated = None;
    let mut spare_places = Vec::new();
    for same_key in by_key.chunk_by_mut(|(_, (a, _)), (_, (b, _))| a == b) {
        let Some(((_, (key, value)), later)) = same_key.split_first_mut() else { continue };
        for (place, (_, later_value)) in later {
            *value = mem::take(later_value);
            spare_places.push(*place as u64);
            repeated.get_or_insert_with(|| key.clone());
        }
    }
    sort(&mut spare_places);
    let mut places = 0..;
    entries.retain(|_| places.next().is_some_and(|place| spare_places.binary_search(&place).is_err()));
    repeated
}

fn in_rank_order(mut entries: Vec<(Text, Value)>) -> Vec<(Text, Value)> {
    let ranked = entries.iter().zip(0..).map(|((key, _), place)| u64::from(rank(key)) << 32 | place);
    let mut order: Vec<u64> = ranked.collect();
    sort(&mut order);
    order.into_iter().filter_map(|ranked| entries.get_mut(ranked as u32 as usize).map(mem::take)).collect()
}

/// Every key that is not an array index has the same rank, after them all.
fn rank(key: &str) -> u32 {
    array_index(key).unwrap_or(u32::MAX)
}

#[inline]
fn array_index(key: &str) -> Option<u32> {
    match key.as_bytes() {
        [b'0'] | [b'1'..=b'9', ..] => key.parse().ok().filter(|&index| index < u32::MAX),
        _ => None,
    }
}
