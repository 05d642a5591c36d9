//! The gates as JSON text in and JSON text out, for the bindings.

use parley_protocol_core::Result;
use parley_protocol_core::json::{self, Value};
use serde::{Deserialize, Serialize};

use crate::boundary::{self, Job, Machine, read};
use crate::gates::x402::Payments;
use crate::gates::{Tool, ToolCall, Tools, a2a, mcp};
use crate::ledger::Span;
use crate::{Fault, Guarded};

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declaration {
    tool: Tool,
    arguments: Option<Vec<String>>,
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
/// | `tool` | a [`ToolCall`] | a [`Guarded`], whose ticket must be attended |
/// | `tool_check`, `tool_ask` | the same | a [`Guarded`], as from [`Guard::check`](crate::Guard::check) and [`ask`](crate::Guard::ask) |
/// | `x402` | `{payments, required, offer, wait?}`; see [`Payments`] | a [`Guarded`], for a payment that is counted as done |
/// | `a2a_attach` | `{sender, message?, webhook?}`; see [`a2a::Sender`] | the same, and `context` if it has a message and no fault |
/// | `a2a_follow` | an [`a2a::Sender`] | a [`Guarded`] with a fault, or with nothing |
/// | `a2a_check` | `{receiver, message, context}`; see [`a2a::Receiver`] | `{authority}`, an [`a2a::Authority`], or `{fault}` |
pub fn start(machine: &Machine, op: &str, input: &[u8], seed: [u8; 32]) -> Result<Job> {
    let Machine::Guard(guard) = machine.clone() else { return machine.start(op, input, seed) };
    Ok(match op {
        "tool" | "tool_check" | "tool_ask" => {
            let deed = read::<ToolCall>(input)?.deed();
            let op = op.to_owned();
            Job::new(seed, |io| async move {
                match (deed, &*op) {
                    (Err(error), _) => Fault::from(error).into(),
                    (Ok(deed), "tool") => guard.reserve(&io, &deed, Span::Renewed).await,
                    (Ok(deed), "tool_check") => guard.check(&io, &deed).await,
                    (Ok(deed), _) => guard.ask(&io, &deed).await,
                }
            })
        }
        "x402" => {
            let Pay { payments, required, offer, wait } = read(input)?;
            let deed = payments.deed(&required, &offer);
            Job::new(seed, |io| async move {
                match deed {
                    Ok(deed) => guard.reserve(&io, &deed.wait(wait), Span::Instant("reserved for signing")).await,
                    Err(error) => Fault::from(error).into(),
                }
            })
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

/// A rule that needs no job: one of [`boundary::rule`]'s, or of these.
///
/// | Op | Input | Result |
/// |---|---|---|
/// | `x402_choices` | `{payments, version, offers}` | the places of the offers that a client should choose from |
/// | `tool_declaration` | `{tool, arguments?}`, the names that its function takes | null |
/// | `tools_file` | its text | each [`Tool`], by name |
/// | `advice` | a [`Fault`] | what to tell a model |
pub fn rule(op: &str, input: &str) -> Result<String> {
    let result = match op {
        "x402_choices" => {
            let Choose { payments, version, offers } = read(input.as_bytes())?;
            json::to_value(&payments.choices(version, &offers))?
        }
        "tool_declaration" => {
            let Declaration { tool, arguments } = read(input.as_bytes())?;
            arguments.map(|names| tool.require_among(&names)).transpose().map(|_| Value::Null)?
        }
        "tools_file" => Tools::as_json(&read::<String>(input.as_bytes())?)?,
        "advice" => mcp::explain(&read(input.as_bytes())?).into(),
        _ => return boundary::rule(op, input),
    };
    Ok(result.to_compact())
}
