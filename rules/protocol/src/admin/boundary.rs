//! A user's ops as JSON text in and JSON text out, for the bindings.

use std::sync::Arc;

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Class, Money, Result};
use parley_protocol_policy::Source;
use serde::Deserialize;

use super::grants::amount;
use super::{Always, LogFilter, User};
use crate::boundary::{Job, Machine, read};
use crate::gates::{self, ToolCall};
use crate::inbox::Answer;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Granting {
    policy: Value,
    values: Option<Object>,
    fresh: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Renewal {
    seconds: Option<u32>,
}

/// What the ops about one request, lasting approval or doubt take.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct About {
    id: String,
    #[serde(default, deserialize_with = "amount")]
    cost: Option<Money>,
    reason: Option<String>,
    seconds: Option<u32>,
    kind: Option<Class>,
    folder: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settling {
    id: String,
    happened: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answering {
    call: ToolCall,
    approve: bool,
    reason: Option<String>,
}

/// Starts one of these, whose result is `{ok}` or `{error}`, a [`Fault`](crate::Fault); or else an op of the user's guard.
///
/// | Op | Input | `ok` |
/// |---|---|---|
/// | `grant` | `{policy, values?, fresh?}` | the grant's token |
/// | `amend` | [`Changes`](super::Changes) | the same |
/// | `renew` | `{seconds?}` | the same |
/// | `pause`, `resume`, `revoke` | ignored | null |
/// | `requests` | ignored | each [`Request`](super::Request) |
/// | `approve` | `{id, cost?}` | null |
/// | `refuse` | `{id, reason?}` | null |
/// | `always` | `{id, seconds?, kind?, folder?}` | a [`Lasting`](super::Lasting) |
/// | `lasting` | ignored | each of those |
/// | `forget` | `{id}` | null |
/// | `answer_call` | `{call, approve, reason?}`, where `call` is a [`ToolCall`] | whether its request was waiting |
/// | `status` | ignored | a [`Status`](super::Status) |
/// | `log` | a [`LogFilter`] | a [`Log`](super::Log) |
/// | `doubts` | ignored | each [`Doubt`](crate::ledger::Doubt) |
/// | `settle_doubt` | `{id, happened}` | null |
/// | `agent_key` | ignored | its seed, at the first step |
pub fn start(user: Arc<User>, op: &str, input: &[u8], seed: [u8; 32]) -> Result<Job> {
    macro_rules! job {
        ($io:ident => $work:expr) => {
            Job::fallible(seed, |$io| async move { $work })
        };
    }
    Ok(match op {
        "grant" => {
            let Granting { policy, values, fresh } = read(input)?;
            let mut source = Source::new(policy);
            source.values = values;
            job!(io => user.grant(&io, &source, fresh == Some(true)).await.map(|grant| grant.to_string()))
        }
        "amend" => {
            let changes = read(input)?;
            job!(io => user.amend(&io, changes).await.map(|grant| grant.to_string()))
        }
        "renew" => {
            let Renewal { seconds } = read(input)?;
            job!(io => user.renew(&io, seconds).await.map(|grant| grant.to_string()))
        }
        "pause" => job!(io => user.pause(&io).await),
        "resume" => job!(io => user.resume(&io).await),
        "revoke" => job!(io => user.revoke(&io).await),
        "requests" => job!(io => user.requests(&io).await),
        "approve" => {
            let About { id, cost, .. } = read(input)?;
            job!(io => user.approve(&io, &id, cost).await)
        }
        "refuse" => {
            let About { id, reason, .. } = read(input)?;
            job!(io => user.refuse(&io, &id, reason).await)
        }
        "always" => {
            let About { id, seconds, kind, folder, .. } = read(input)?;
            job!(io => user.always(&io, &id, Always { seconds, kind, folder }).await)
        }
        "lasting" => job!(io => user.lasting(&io).await),
        "forget" => {
            let About { id, .. } = read(input)?;
            job!(io => user.forget(&io, &id).await)
        }
        "answer_call" => {
            let Answering { call, approve, reason } = read(input)?;
            let answer = if approve { Answer::Approve(None) } else { Answer::Refuse(reason) };
            job!(io => user.answer_call(&io, &call.deed()?, answer).await)
        }
        "status" => job!(io => user.status(&io).await),
        "log" => {
            let filter: LogFilter = read(input)?;
            job!(io => user.log(&io, filter).await)
        }
        "doubts" => job!(io => user.doubts(&io).await),
        "settle_doubt" => {
            let Settling { id, happened } = read(input)?;
            job!(io => user.settle(&io, &id, happened).await)
        }
        "agent_key" => job!(_io => Ok(user.agent_key().expose_seed())),
        _ => return gates::boundary::start(&Machine::Guard(user.guard().clone()), op, input, seed),
    })
}
