//! The same, for hosts that speak JSON.

use parley_protocol_core::json::{self, Object, Value, from_value, to_value};
use parley_protocol_core::{Error, Result};
use serde::Deserialize;

use crate::sql::{Dialect, Transaction};
use crate::store::{Batch, Read, Row};

/// Runs `op` on JSON text. The answer is `{"ok": value}` or `{"error": {"code", "message"}}`.
///
/// | Op | Input | `ok` |
/// |---|---|---|
/// | `open` | `{dialect, row?}` | an [`Opening`](crate::sql::Opening) |
/// | `read` | `{dialect, read}` | a [`Statement`](crate::sql::Statement) |
/// | `apply` | `{dialect, batch}` | a [`Plan`](crate::sql::Plan) |
/// | `transaction` | anything | PostgreSQL's [`Transaction`] |
///
/// ```
/// let answer = parley_protocol_machines::sql::call("read", r#"{"dialect": "sqlite", "read": {"keys": ["b", "a", "b"]}}"#);
/// assert!(answer.ends_with(r#""params":["[\"a\",\"b\"]"]}}"#));
///
/// let answer = parley_protocol_machines::sql::call("open", r#"{"dialect": "postgres", "row": {"key": "version", "value": "9"}}"#);
/// assert!(answer.starts_with(r#"{"error":"#) && answer.contains("schema version 9"));
/// ```
pub fn call(op: &str, json: &str) -> String {
    match json::parse(json).and_then(|input| run(op, &input)) {
        Ok(value) => Value::from(Object::new().with("ok", value)).to_compact(),
        Err(error) => error.to_answer(),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Input {
    dialect: Dialect,
    row: Option<Row>,
    read: Option<Read>,
    batch: Option<Batch>,
}

fn run(op: &str, input: &Value) -> Result<Value> {
    if op == "transaction" {
        return to_value(Transaction::get());
    }
    let Input { dialect, row, read, batch } = from_value(input)?;
    match (op, read, batch) {
        ("open", None, None) => to_value(&dialect.open(row.as_ref()).map_err(Error::new)?),
        ("read", Some(read), None) => to_value(&dialect.read(&read)),
        ("apply", None, Some(batch)) => to_value(&dialect.apply(&batch).map_err(Error::new)?),
        _ => Err(Error::new("expected the op transaction, open, read with a read, or apply with a batch")),
    }
}
