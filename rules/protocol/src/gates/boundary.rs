//! The gates as JSON text in and JSON text out, for the bindings.

use parley_protocol_core::json::{self, Object, Value, from_value};
use parley_protocol_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::boundary::{self, Job, Machine};
use crate::gates::x402::Payments;
use crate::gates::{Tool, a2a};
use crate::ledger::Span;
use crate::{Deed, Disk, Fault, Guard, Guarded, Io};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    service: String,
    capability: String,
    tool: Tool,
    arguments: Object,
    disk: Option<Disk>,
    #[serde(default)]
    wait: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pay {
    payments: Payments,
    required: Value,
    offer: Value,
    #[serde(default)]
    wait: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Choose {
    payments: Payments,
    version: i64,
    offers: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Attach {
    sender: a2a::Sender,
    message: Option<a2a::Message>,
    webhook: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Check {
    receiver: a2a::Receiver,
    message: a2a::Message,
    context: Option<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Checked {
    Authority(a2a::Authority),
    Fault(Fault),
}

/// Starts a job: one of the machine's own, or one of these on a guard.
///
/// | Op | Input | Result |
/// |---|---|---|
/// | `tool` | `{service, capability, tool, arguments, disk?, wait?}`; see [`Tool`] | a [`Guarded`], whose ticket must be attended |
/// | `x402` | `{payments, required, offer, wait?}`; see [`Payments`] | a [`Guarded`], for a payment that is counted as done |
/// | `a2a_attach` | `{sender, message?, webhook?}`; see [`a2a::Sender`] | the same, and `context` if it has a message and no fault |
/// | `a2a_follow` | an [`a2a::Sender`] | a [`Guarded`] with a fault, or with nothing |
/// | `a2a_check` | `{receiver, message, context}`; see [`a2a::Receiver`] | `{authority}`, an [`a2a::Authority`], or `{fault}` |
pub fn start(machine: &Machine, op: &str, input: &[u8], seed: [u8; 32]) -> Result<Job> {
    let Machine::Guard(guard) = machine.clone() else { return machine.start(op, input, seed) };
    Ok(match op {
        "tool" => {
            let Call { service, capability, tool, arguments, disk, wait } = read(input)?;
            let mut deed = tool.deed(&service, &capability, arguments.into());
            deed.iter_mut().for_each(|deed| deed.disk.clone_from(&disk));
            Job::new(seed, |io| async move { reserve(&io, &guard, deed, wait, Span::Renewed).await })
        }
        "x402" => {
            let Pay { payments, required, offer, wait } = read(input)?;
            let deed = payments.deed(&required, &offer);
            Job::new(
                seed,
                |io| async move { reserve(&io, &guard, deed, wait, Span::Instant("reserved for signing")).await },
            )
        }
        "a2a_attach" => {
            let Attach { sender, message, webhook } = read(input)?;
            Job::new(seed, |io| async move { sender.attach(&io, &guard, message.as_ref(), webhook.as_deref()).await })
        }
        "a2a_follow" => {
            let sender: a2a::Sender = read(input)?;
            Job::new(
                seed,
                |io| async move { sender.follow(&io, &guard).await.err().map(Guarded::from).unwrap_or_default() },
            )
        }
        "a2a_check" => {
            let Check { receiver, message, context } = read(input)?;
            Job::new(seed, |io| async move {
                let checked = receiver.check(&io, &guard, &message, context.as_ref().and_then(Value::as_str)).await;
                checked.map_or_else(Checked::Fault, Checked::Authority)
            })
        }
        _ => return machine.start(op, input, seed),
    })
}

/// A rule that needs no job: one of [`boundary::rule`]'s, or this.
///
/// | Op | Input | Result |
/// |---|---|---|
/// | `x402_choices` | `{payments, version, offers}` | the places of the offers that a client should choose from |
pub fn rule(op: &str, input: &str) -> Result<String> {
    if op != "x402_choices" {
        return boundary::rule(op, input);
    }
    let Choose { payments, version, offers } = read(input.as_bytes())?;
    Ok(json::to_value(&payments.choices(version, &offers))?.to_compact())
}

async fn reserve(io: &Io, guard: &Guard, deed: Result<Deed>, wait: u32, span: Span) -> Guarded {
    match deed {
        Ok(deed) => guard.reserve(io, &deed.wait(wait), span).await,
        Err(error) => Fault::from(error).into(),
    }
}

fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    from_value(&json::parse(str::from_utf8(bytes).map_err(|_| Error::new("the JSON is not valid UTF-8"))?)?)
}
