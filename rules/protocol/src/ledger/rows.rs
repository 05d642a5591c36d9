//! The rows that one judgement reads. Those that it expects to need go with its first read, which saves round trips.

use std::collections::BTreeMap;

use crate::store::Read;
use crate::{Fault, Io};

#[derive(Default)]
pub(super) struct Rows {
    expected: Vec<String>,
    known: BTreeMap<String, Option<String>>,
}

impl Rows {
    /// Adds these keys to the next read.
    pub(super) fn expect(&mut self, keys: impl IntoIterator<Item = String>) {
        self.expected.extend(keys);
    }

    /// Reads those of these keys that have not been read.
    pub(super) async fn fetch(&mut self, io: &Io, mut keys: Vec<String>) -> Result<(), Fault> {
        keys.retain(|key| !self.known.contains_key(key));
        if !keys.is_empty() {
            keys.append(&mut self.expected);
            self.known.extend(keys.iter().map(|key| (key.clone(), None)));
            self.known.extend(io.read(Read::Keys(keys)).await?.into_iter().map(|row| (row.key, Some(row.value))));
        }
        Ok(())
    }

    /// The value of a key that has been fetched.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.known[key].as_deref()
    }
}
