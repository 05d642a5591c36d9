//! A task's use of its store. A store that fails, fails the request.

use parley_protocol_core::json;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Batch, Keep, Read, Row, Write};
use crate::{Answer, ErrorCode, Fault, Io, Need};

/// Often enough that sweeping outpaces writing, with no timer and no state.
const SWEEP_ONE_IN: u32 = 32;
const PAGE_ROWS: u32 = 500;

impl Io {
    /// Reads the store.
    pub async fn read(&self, read: Read) -> Result<Vec<Row>, Fault> {
        match self.ask(Need::Read { read }).await {
            Answer::Rows(rows) => Ok(rows),
            _ => Err(store_is_down()),
        }
    }

    /// The values of these keys, read at one moment.
    pub async fn get<const N: usize>(&self, keys: [&str; N]) -> Result<[Option<String>; N], Fault> {
        let mut rows = self.read(Read::Keys(keys.map(String::from).into())).await?;
        Ok(keys.map(|key| rows.iter().position(|row| row.key == key).map(|at| rows.swap_remove(at).value)))
    }

    /// The record under `key`.
    pub async fn load<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Fault> {
        let [text] = self.get([key]).await?;
        text.as_deref().map(decode).transpose()
    }

    /// Every row whose key starts with `prefix`, in order.
    pub async fn list(&self, prefix: &str) -> Result<Vec<Row>, Fault> {
        let mut rows: Vec<Row> = Vec::new();
        loop {
            let after = rows.last().map(|row| row.key.clone());
            let page = self.read(Read::Range { prefix: prefix.into(), after, limit: PAGE_ROWS }).await?;
            let is_last = page.len() < PAGE_ROWS as usize;
            rows.extend(page);
            if is_last {
                return Ok(rows);
            }
        }
    }

    /// Applies a batch, and says whether its guards held. After an error it may or may not have been applied.
    pub async fn apply(&self, batch: impl Into<Batch>) -> Result<bool, Fault> {
        let batch = batch.into();
        let expires = |write: &Write| matches!(write, Write::Put { keep: Keep::Until(_), .. });
        if batch.writes.iter().any(expires) && self.one_in(SWEEP_ONE_IN) {
            self.ask(Need::Apply { batch: [Write::Sweep { now: self.now() }].into() }).await;
        }
        match self.ask(Need::Apply { batch }).await {
            Answer::Applied(applied) => Ok(applied),
            _ => Err(store_is_down()),
        }
    }
}

/// A record as a row's value.
pub fn encode(record: &impl Serialize) -> Result<String, Fault> {
    let value = json::to_value(record);
    value
        .map(|value| value.to_compact())
        .map_err(|error| ErrorCode::Internal.because(format_args!("cannot store {error}")))
}

/// A row's value as a record.
pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    let record = json::parse(text).and_then(|value| json::from_value(&value));
    record.map_err(|error| ErrorCode::Internal.because(format_args!("a stored record is damaged: {error}")))
}

/// The fault of a guarded write that lost its race too many times.
pub(crate) fn contended() -> Fault {
    ErrorCode::Unavailable.because("the store is too busy, so nothing was done").retry_in(1)
}

fn store_is_down() -> Fault {
    ErrorCode::Unavailable.because("the store is down or full").retry_in(5)
}
