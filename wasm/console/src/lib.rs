//! Every rule that the console's page needs: what it shows of a request, and the exact bytes that it signs. The browser
//! does the signing and the server the verifying, so no curve arithmetic ends up in the WebAssembly.

#![warn(missing_docs)]

#[cfg(target_arch = "wasm32")]
mod exports;
mod fields;
mod review;
mod text;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_core::{Claim, Error, Money, Proof, Result, Statement, proposal_hash};
use parley_protocol_machines::link::proof_target;
use parley_protocol_machines::{ApprovalRequest, lasting_in_words, pairing_code};
use parley_protocol_policy::parse_cost;
use serde::Deserialize;

/// A control is sent as soon as it is signed.
const CONTROL_SECONDS: i64 = 60;

/// The flags of the commands that the page shows.
const FLAGS: [&str; 4] = ["--v1", "--to", "--exp", "--restore"];

/// Runs `op` on JSON text, and answers `{"ok": …}` or `{"error": …}`, as the core's `call` does.
pub fn call(op: &str, input: &str) -> String {
    let answer = json::parse(input).and_then(|input| run(op, &input));
    answer.map_or_else(|error| error.to_answer(), |value| Value::from(Object::new().with("ok", value)).to_compact())
}

fn run(op: &str, input: &Value) -> Result<Value> {
    let text = |name| field::<String>(input, name);
    let number = |name| field::<i64>(input, name);
    // It travels as text, so that JavaScript never rewrites what the hash covers.
    let request = || ApprovalRequest::try_from(json::parse(&text("request")?)?);
    let always = || request()?.always(field(input, "kind")?, field(input, "folder")?);
    Ok(match op {
        "legible" => text::legible(json::from_value(input)?).into(),
        "pieces" => text::pieces(&text::legible(json::from_value(input)?)).into(),
        "amounts" => text::with_amounts(json::from_value(input)?).into(),
        "money" => text::with_amounts(&json::from_value::<Money>(input)?.to_string()).into(),
        "fields" => fields::listed(fields::of_json("", json::from_value(input)?).unwrap_or_default()),
        "code" => pairing_code(json::from_value(input)?).into(),
        "command" => command(&json::from_value::<Vec<String>>(input)?).into(),
        "hash" => proposal_hash(input)?.into(),
        "review" => review::review(&request()?),
        "target" => proof_target(input)?.into(),
        "proof" => Proof::message(&text("aud")?, &text("verb")?, &text("target")?, number("ts")?).into(),
        "covers" => lasting_in_words(&always()?).into(),
        "lasting" => {
            let now = number("now")?;
            draft(&Claim::Lasting(always()?.into()), now, now + number("seconds")?)?
        }
        "approval" | "refusal" => {
            let request = request()?;
            let now = number("now")?;
            let cost = field::<Option<&str>>(input, "cost")?.filter(|text| !text.trim().is_empty());
            let claim = match op {
                "approval" => request.approval(cost.map(parse_cost).transpose()?)?,
                _ => request.refusal(field(input, "reason")?)?,
            };
            draft(&claim, now, request.good_until(now)?)?
        }
        "control" => {
            let parts = ["aud", "principal", "seq", "control"].into_iter();
            let body = parts.fold(Object::new(), |body, name| body.with(name, input.get(name).cloned()));
            let now = number("now")?;
            draft(&Claim::Other { typ: "control".into(), body: body.into() }, now, now + CONTROL_SECONDS)?
        }
        "payload" => {
            let claim = Claim::Other { typ: text("typ")?, body: input.get("body").cloned().unwrap_or_default() };
            claim.payload(field(input, "key")?, number("iat")?, number("exp")?)?.into()
        }
        "assemble" => Statement::assemble(&text("payload")?, &text("signature")?).into(),
        _ => return Err(Error::new(format_args!("there is no op called {op:.40}"))),
    })
}

/// A line to paste into a shell. Others choose the ids in it, and no quoting is safe in every shell, so an unusual id is
/// left for the person to type.
fn command(words: &[String]) -> String {
    let is_plain = |word: &str| {
        word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:/-".contains(&byte))
            && (FLAGS.contains(&word) || word.starts_with(|first: char| first.is_ascii_alphanumeric()))
    };
    words.iter().fold("parley".into(), |line, word| line + " " + if is_plain(word) { word } else { "ID" })
}

/// A statement that lacks only its issuer: the input of `payload`.
fn draft(claim: &Claim, iat: i64, exp: i64) -> Result<Value> {
    let (typ, body) = claim.to_parts()?;
    Ok(Object::new().with("typ", typ).with("body", body).with("iat", iat).with("exp", exp).into())
}

fn field<'a, T: Deserialize<'a>>(input: &'a Value, name: &str) -> Result<T> {
    json::from_value(input.get(name).unwrap_or(&Value::Null)).map_err(|error| error.at(name))
}
