//! The machines as JSON text in and JSON text out, for the bindings.
//!
//! A host makes a [`Machine`], starts a [`Job`] on it for each request, and resumes that job until it is done:
//!
//! ```text
//! step = job.resume(now, "\"nothing\"")
//! while step has a "need":  step = job.resume(now, the answer)
//! ```
//!
//! A step is a [`Need`](crate::Need), such as `{"need": "read", "read": {"keys": […]}}`, or `{"done": result}`. An answer
//! is an [`Answer`]: `"nothing"`, `{"rows": […]}`, `{"applied": true}`, `{"returned": …}`, `{"failed": "why"}` and so on.
//! An `apply` that has `"notifies": true` queues a message for the person, so the host then starts a `due` job.

use std::sync::Arc;

use parley_protocol_core::json::{self, Object, Value, from_value, to_value};
use parley_protocol_core::{Action, Error, PublicKey, Result};
use serde::{Deserialize, Serialize};

use crate::admin::{self, User};
use crate::ledger::{Credentials, Span};
use crate::link::{Link, Question};
use crate::{
    Address, Answer, Client, ClientRequest, Deed, Fault, Guard, Io, Need, Service, Step, Task, Ticket, agent_file,
    http, limits, notify, patched,
};

/// A service, a client, a guard or a user. It can run any number of jobs at once.
#[derive(Clone, Debug)]
pub enum Machine {
    /// Made from a [`ServiceConfig`](crate::ServiceConfig).
    Service(Arc<Service>),
    /// Made from a [`ClientConfig`](crate::ClientConfig).
    Client(Arc<Client>),
    /// Made from a [`GuardConfig`](crate::GuardConfig).
    Guard(Arc<Guard>),
    /// Made from a [`UserConfig`](crate::admin::UserConfig). It is also the guard of that user's agent.
    User(Arc<User>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Discover {
    budget: Option<i64>,
    endpoint: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    service: String,
    asked: ClientRequest,
    budget: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunFor {
    credentials: Credentials,
    holder: Option<PublicKey>,
    action: Action,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settle {
    ticket: Ticket,
    outcome: crate::Outcome,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Release {
    service: String,
    hash: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Linking {
    url: String,
    authority: Option<PublicKey>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Verify {
    question: Question,
    url: Option<String>,
    authority: Option<PublicKey>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sent {
    claim: notify::Claim,
    delivery: notify::Delivery,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome<T> {
    Ok(T),
    Error(Fault),
}

impl Machine {
    /// Makes a `service`, `client`, `guard` or `user` from its configuration.
    pub fn new(kind: &str, config: &str) -> Result<Self> {
        match kind {
            "service" => Service::new(read(config.as_bytes())?).map(|service| Self::Service(service.into())),
            "client" => Client::new(read(config.as_bytes())?).map(|client| Self::Client(client.into())),
            "guard" => Guard::new(read(config.as_bytes())?).map(|guard| Self::Guard(guard.into())),
            "user" => User::new(read(config.as_bytes())?).map(|user| Self::User(user.into())),
            _ => Err(Error::new("must be service, client, guard or user").at("kind")),
        }
    }

    /// Starts a job. `seed` must be fresh from a secure source of randomness.
    ///
    /// | Machine | Op | Input | Result |
    /// |---|---|---|---|
    /// | service | `handle` | a frame's bytes, whatever they are | the final reply's line, as a string |
    /// | service | `oversized` | ignored | the same, for a frame that was too long to keep |
    /// | service | `discover` | `{budget?, endpoint}` | the same, for an HTTP `GET` |
    /// | client | `request` | `{service, asked, budget?}`; see [`ClientRequest`] | a [`Reply`](crate::Reply) |
    /// | client | `verify` | `{question, url?, authority?}`; see [`Question`] | `{ok}`, a [`Verified`](crate::link::Verified), or `{error}`, a [`Fault`] |
    /// | client, guard | `link` | `{url, authority?}` | `{ok}`, the [`Link`] that the store now keeps, or `{error}` |
    /// | guard | `reserve` | a [`Deed`] | a [`Guarded`](crate::Guarded) |
    /// | guard | `run` | the same | the same, with a ticket that must be attended |
    /// | guard | `check` | the same | the same, with only a `report` |
    /// | guard | `run_for` | `{credentials: {grants, statements?, proof?}, holder?, action}` | the same |
    /// | guard | `attend` | a [`Ticket`] | null, or a [`Fault`] |
    /// | guard | `settle` | `{ticket, outcome}` | the same |
    /// | guard | `release` | `{service, hash}` | the same |
    /// | user | a guard's, and [its own](crate::admin::start) | | |
    /// | any | `due` | the host's [`Abilities`](notify::Abilities) | a [`Round`](notify::Round), empty if the store is down |
    /// | any | `sent` | `{claim, delivery}`; see [`notify::sent`] | null, or a [`Fault`] |
    pub fn start(&self, op: &str, input: &[u8], seed: [u8; 32]) -> Result<Job> {
        Ok(match (self.clone(), op) {
            (Self::Service(service), "handle") => {
                let frame = input.to_vec();
                Job::new(seed, |io| async move { service.handle(&io, &frame).await })
            }
            (Self::Service(_), "oversized") => Job::new(seed, |io| async move { Service::oversized(&io) }),
            (Self::Service(service), "discover") => {
                let Discover { budget, endpoint } = read(input)?;
                Job::new(seed, |io| async move { service.discover(&io, budget, &endpoint).await })
            }
            (Self::Client(client), "request") => {
                let Request { service, asked, budget } = read(input)?;
                Job::new(seed, |io| async move { client.request(&io, &service, &asked, budget).await })
            }
            (Self::Client(_), "verify") => {
                let Verify { question, url, authority } = read(input)?;
                Job::fallible(seed, |io| async move {
                    Link::choose(&io, url.as_deref(), authority).await?.verify(&io, &question).await
                })
            }
            (Self::Client(_) | Self::Guard(_), "link") => {
                let Linking { url, authority } = read(input)?;
                Job::fallible(seed, |io| async move {
                    let link = Link::discover(&io, &url, authority).await?;
                    link.save(&io).await.map(|()| link)
                })
            }
            (Self::Guard(guard), "run" | "reserve") => {
                let deed = read::<Deed>(input)?;
                let span = if op == "run" { Span::Renewed } else { guard.unattended() };
                Job::new(seed, |io| async move { guard.reserve(&io, &deed, span).await })
            }
            (Self::Guard(guard), "check") => {
                let deed = read::<Deed>(input)?;
                Job::new(seed, |io| async move { guard.check(&io, &deed).await })
            }
            (Self::Guard(guard), "run_for") => {
                let RunFor { credentials, holder, action } = read(input)?;
                Job::new(seed, |io| async move { guard.reserve_for(&io, &credentials, holder, action).await })
            }
            (Self::Guard(guard), "attend") => {
                let ticket: Ticket = read(input)?;
                Job::new(seed, |io| async move { guard.attend(&io, &ticket).await.err() })
            }
            (Self::Guard(guard), "settle") => {
                let Settle { ticket, outcome } = read(input)?;
                Job::new(seed, |io| async move { guard.settle(&io, &ticket, outcome).await.err() })
            }
            (Self::Guard(guard), "release") => {
                let Release { service, hash } = read(input)?;
                Job::new(seed, |io| async move { Result::<(), Fault>::err(guard.release(&io, &service, &hash).await) })
            }
            (Self::User(user), _) => return admin::start(user, op, input, seed),
            (_, "due") => {
                let abilities = read(input)?;
                Job::new(seed, |io| async move { notify::due(&io, abilities).await.unwrap_or_default() })
            }
            (_, "sent") => {
                let Sent { claim, delivery } = read(input)?;
                Job::new(seed, |io| async move { notify::sent(&io, &claim, delivery).await.err() })
            }
            _ => return Err(Error::new("is not one of this machine's").at("op")),
        })
    }
}

/// One request's [`Task`].
pub struct Job(Option<Task<'static, Result<Value>>>);

impl Job {
    /// A job whose result crosses the boundary as JSON.
    pub fn new<T: Serialize, F: Future<Output = T> + Send + 'static>(
        seed: [u8; 32],
        work: impl FnOnce(Io) -> F,
    ) -> Self {
        Self(Some(Task::new(seed, |io| {
            let work = work(io);
            async move { to_value(&work.await) }
        })))
    }

    pub(crate) fn fallible<T: Serialize, F: Future<Output = Result<T, Fault>> + Send + 'static>(
        seed: [u8; 32],
        work: impl FnOnce(Io) -> F,
    ) -> Self {
        Self::new(seed, |io| {
            let work = work(io);
            async move { work.await.map_or_else(Outcome::Error, Outcome::Ok) }
        })
    }

    /// Runs it to its next step. An answer that cannot be read, such as a handler's result that nests too deep, counts
    /// as `failed`.
    pub fn resume(&mut self, now: i64, answer: &[u8]) -> Result<String> {
        let task = self.0.as_mut().ok_or_else(|| Error::new("this job is done"))?;
        let answer = read(answer).unwrap_or_else(|error| Answer::Failed(format!("the answer cannot be read: {error}")));
        Ok(match task.resume(now, answer) {
            Step::Needs(Need::Apply { batch }) if notify::is_news(&batch) => {
                let step = Object::new().with("need", "apply").with("batch", to_value(&batch)?);
                Value::from(step.with("notifies", true)).to_compact()
            }
            Step::Needs(need) => to_value(&need)?.to_compact(),
            Step::Done(result) => {
                self.0 = None;
                Value::from(Object::new().with("done", result?)).to_compact()
            }
        })
    }
}

/// The rules that need no job. The result is JSON text.
///
/// | Op | Input | Result |
/// |---|---|---|
/// | `limits` | anything | the [`limits`] that a host keeps, and the default ports and path |
/// | `address` | a URL | an [`Address`] |
/// | `agent_file` | an agent's name, or nothing | `{file, if_missing}`, as in [`agent_file`] |
/// | `route` | an [`http::Head`] | an [`http::Route`] |
/// | `patch` | `[params, patch]` | the parameters with a fix or an option applied |
pub fn rule(op: &str, input: &str) -> Result<String> {
    let input = json::parse(input)?;
    let result = match op {
        "limits" => limits::for_hosts(),
        "address" => to_value(&from_value::<&str>(&input)?.parse::<Address>()?)?,
        "agent_file" => {
            let name = from_value(&input)?;
            Object::new().with("file", agent_file::of(name)?).with("if_missing", agent_file::if_missing(name)).into()
        }
        "route" => to_value(&from_value::<http::Head<'_>>(&input)?.route())?,
        "patch" => from_value(&input).map(|(params, patch)| patched(&params, &patch))?.into(),
        _ => return Err(Error::new("must be limits, address, route or patch").at("op")),
    };
    Ok(result.to_compact())
}

pub(crate) fn read<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    from_value(&json::parse(str::from_utf8(bytes).map_err(|_| Error::new("the JSON is not valid UTF-8"))?)?)
}
