//! Reads the conformance files of the Parley protocol's own repository, each of which has its own format.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::case::{Case, Expected};
use crate::read_json;

/// Fields stay as text, because Lens depends on key order and on how a number is spelled.
#[derive(Deserialize)]
struct Row(BTreeMap<String, Box<RawValue>>);

#[derive(Deserialize)]
struct GrantsFile {
    cases: Vec<Row>,
}

#[derive(Deserialize)]
struct Verdict {
    ok: bool,
    code: Option<String>,
}

pub(crate) fn read(path: &Path) -> Result<Vec<Case>> {
    let topic = path.file_stem().unwrap_or_default().to_string_lossy();
    let rows: Vec<Row> = if topic == "grants" { read_json::<GrantsFile>(path)?.cases } else { read_json(path)? };
    let case = |(index, row): (usize, &Row)| {
        let (op, input, expected) = convert(&topic, row).with_context(|| format!("case {index}"))?;
        let name = row.get("name").unwrap_or_else(|_| index.to_string());
        Ok(Case { name: format!("{name} (upstream)"), op: op.into(), input, expected })
    };
    rows.iter().enumerate().map(case).collect()
}

fn convert(topic: &str, row: &Row) -> Result<(&'static str, String, Expected)> {
    let (op, input, ok) = match topic {
        "canonical" => ("canonical", row.text("input")?, row.get("canonical")?),
        "estimate" => ("estimate", row.text("text")?, row.get("est")?),
        "hash" => ("hash", row.text("proposal")?, row.get("hash")?),
        "keys" => ("public_key", row.pick(&["seed"])?.to_string(), row.get("public")?),
        "proof" => {
            let input = row.pick(&["seed", "aud", "verb", "target", "ts"])?;
            ("prove", input.to_string(), row.pick(&["key", "ts", "sig"])?)
        }
        "lens" => match row.get::<String>("type")?.as_str() {
            "value" => ("lens", row.text("input")?, row.get("lens")?),
            "reply" => ("lens_reply", row.text("input")?, row.get("lens")?),
            other => bail!("unknown type {other:?}"),
        },
        "grants" => {
            let Verdict { ok, code } = row.get("expect")?;
            ensure!(ok == code.is_none(), "a refusal, and only a refusal, has a code");
            return Ok(("authorize", request(row)?.to_string(), Expected::DecisionCode(code)));
        }
        _ => bail!("no known format is called {topic:?}"),
    };
    Ok((op, input, Expected::Ok(ok)))
}

fn request(row: &Row) -> Result<Value> {
    let mut action: Map<String, Value> = row.get("ctx")?;
    let now = action.remove("now");
    let usage = action.remove("spent").unwrap_or_else(|| json!({}));
    if let Some(Value::Object(proposal)) = action.remove("proposal") {
        action.extend(proposal);
    }
    Ok(json!({
        "now": now,
        "trust": row.get::<Value>("trusted")?,
        "grants": [row.get::<Value>("token")?],
        "holder": row.get::<Value>("proofKey")?,
        "action": action,
        "usage": usage,
    }))
}

impl Row {
    /// A field on one line. In valid JSON a raw line break can only be white space.
    fn text(&self, key: &str) -> Result<String> {
        let raw = self.0.get(key).with_context(|| format!("no field {key:?}"))?;
        Ok(raw.get().replace(['\r', '\n'], " ").replace('\u{feff}', "\\ufeff"))
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        serde_json::from_str(&self.text(key)?).with_context(|| format!("field {key:?}"))
    }

    fn pick(&self, keys: &[&str]) -> Result<Value> {
        keys.iter().map(|&key| Ok((key, self.get::<Value>(key)?))).collect()
    }
}
