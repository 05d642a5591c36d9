//! The batches that every store takes. Any other is a failure, and the same failure on each.

use std::collections::BTreeSet;

use super::{Batch, Keep, MAX_KEY_BYTES, Write};

/// The highest total of a counter, and the greatest size of any amount or time: every host's numbers hold it exactly.
pub(crate) const MAX_NUMBER: i64 = (1 << 53) - 1;

/// Two names share one entry of an index, which PostgreSQL limits to about 2,700 bytes.
const MAX_NAME_BYTES: usize = 1024;

impl Write {
    /// The key of the row that it names. A sweep has none.
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Check { key, .. } | Self::Put { key, .. } | Self::Delete { key, .. } | Self::Add { key, .. } => {
                Some(key)
            }
            Self::Sweep { .. } => None,
        }
    }
}

impl Batch {
    /// Says how the batch breaks the contract, if it does. Every store asks this first.
    pub fn validate(&self) -> Result<(), String> {
        let mut named = BTreeSet::new();
        for write in &self.writes {
            match write.key() {
                None if self.writes.len() + self.log.len() > 1 => {
                    return Err("a sweep must be alone in its batch".into());
                }
                Some(key) if key.len() > MAX_KEY_BYTES || !key.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {
                    return Err(format!("a key must be printable ASCII of at most {MAX_KEY_BYTES} bytes"));
                }
                Some(key) if !named.insert(key) => return Err(format!("the batch names the key {key} twice")),
                _ => {}
            }
            match write {
                Write::Put { value, keep, .. } => {
                    text(value)?;
                    if let Keep::Until(until) = keep {
                        number(*until)?;
                    }
                }
                Write::Add { amount, until, .. } => until.iter().chain([amount]).copied().try_for_each(number)?,
                Write::Sweep { now } => number(*now)?,
                Write::Check { .. } | Write::Delete { .. } => {}
            }
        }
        self.log.iter().try_for_each(|entry| {
            entry.agent.iter().chain([&entry.principal]).try_for_each(|who| name(who))?;
            number(entry.at)?;
            text(&entry.text)
        })
    }
}

fn text(text: &str) -> Result<(), String> {
    if text.contains('\0') { Err("a store cannot keep text that holds NUL".into()) } else { Ok(()) }
}

fn name(name: &str) -> Result<(), String> {
    if name.len() > MAX_NAME_BYTES {
        return Err(format!("a principal or agent in the log must be at most {MAX_NAME_BYTES} bytes"));
    }
    text(name)
}

fn number(number: i64) -> Result<(), String> {
    if (-MAX_NUMBER..=MAX_NUMBER).contains(&number) { Ok(()) } else { Err(format!("{number} is too large to store")) }
}
