//! The gates as JSON text in and JSON text out, for the bindings.

use parley_protocol_core::json::{self, Object, Value, from_value};
use parley_protocol_core::{Error, Result};
use parley_protocol_machines::boundary::{Job, Machine};
use parley_protocol_machines::{Deed, Fault, Guard, Guarded, Io};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::x402::Payments;
use crate::{Tool, a2a};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    service: String,
    capability: String,
    tool: Tool,
    arguments: Object,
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
struct Attach {
    sender: a2a::Sender,
    message: a2a::Message,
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
/// | `tool` | `{service, capability, tool, arguments, wait?}`; see [`Tool`] | a [`Guarded`] |
/// | `x402` | `{payments, required, offer, wait?}`; see [`Payments`] | the same |
/// | `a2a_attach` | `{sender, message}`; see [`a2a::Sender`] | the same, and `context` if it has no fault |
/// | `a2a_check` | `{receiver, message, context}`; see [`a2a::Receiver`] | `{authority}`, an [`a2a::Authority`], or `{fault}` |
pub fn start(machine: &Machine, op: &str, input: &[u8], seed: [u8; 32]) -> Result<Job> {
    let Machine::Guard(guard) = machine.clone() else { return machine.start(op, input, seed) };
    Ok(match op {
        "tool" => {
            let Call { service, capability, tool, arguments, wait } = read(input)?;
            let deed = tool.deed(&service, &capability, arguments.into());
            Job::new(seed, |io| async move { run(&io, &guard, deed, wait).await })
        }
        "x402" => {
            let Pay { payments, required, offer, wait } = read(input)?;
            let deed = payments.deed(&required, &offer);
            Job::new(seed, |io| async move { run(&io, &guard, deed, wait).await })
        }
        "a2a_attach" => {
            let Attach { sender, message } = read(input)?;
            Job::new(seed, |io| async move { sender.attach(&io, &guard, &message).await })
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

async fn run(io: &Io, guard: &Guard, deed: Result<Deed>, wait: u32) -> Guarded {
    match deed {
        Ok(deed) => guard.run(io, &deed.wait(wait)).await,
        Err(error) => Fault::from(error).into(),
    }
}

fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    from_value(&json::parse(str::from_utf8(bytes).map_err(|_| Error::new("the JSON is not valid UTF-8"))?)?)
}
