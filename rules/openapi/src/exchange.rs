//! Running a handler: at most one write, sent once, and an honest account of how it ended.

use parley_protocol_core::json::{self, Value};
use parley_protocol_machines::{Answer, ErrorCode, Fault, Handler};
use serde::{Deserialize, Serialize};

use crate::Adapter;
use crate::adapter::Target;
use crate::http::{Failure, MAX_REDIRECTS, Request, Response, refusal, shown};
use crate::reply;
use crate::text::excerpt;
use crate::upstream::MAX_RESPONSE_BYTES;

/// Where a handler has got to.
#[derive(Debug)]
pub enum Turn {
    /// Send its request, and pass what comes of it to [`Adapter::resume`].
    Send(Box<Sent>),
    /// `Returned`; `Refused` if it certainly had no effect; or `Failed` if a write is in doubt.
    Done(Answer),
}

/// A handler that is waiting for a response.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sent {
    capability: String,
    request: Request,
    is_read: bool,
    redirects: u8,
}

impl Sent {
    /// What to send.
    pub fn request(&self) -> &Request {
        &self.request
    }
}

impl Adapter {
    /// Starts the handler that the service called, with that call's capability, parameters, payload and idempotency key.
    pub fn begin(
        &self,
        handler: Handler,
        capability: &str,
        params: &Value,
        payload: &Value,
        key: Option<&str>,
    ) -> Turn {
        self.try_begin(handler, capability, params, payload, key)
            .unwrap_or_else(|fault| Turn::Done(Answer::Refused(fault)))
    }

    fn try_begin(
        &self,
        handler: Handler,
        capability: &str,
        params: &Value,
        payload: &Value,
        key: Option<&str>,
    ) -> Result<Turn, Fault> {
        let returned = |value| Ok(Turn::Done(Answer::Returned(value)));
        let unknown = || ErrorCode::UnknownCapability.because(format_args!("{} cannot do that", excerpt(capability)));
        let (operation, _) = match self.target(capability).ok_or_else(unknown)? {
            Target::Operation(place) => self.operation(place),
            _ if handler != Handler::Ask => return Err(unknown()),
            Target::Search => return returned(self.search(params)),
            Target::Describe => return returned(self.describe(params)?),
        };
        let draft = |key| operation.template.draft(&operation.keyed(params, key), &self.upstream);
        let is_read = operation.tool.only_reads();
        match (handler, is_read) {
            (Handler::Plan, false) => returned(json::to_value(&operation.plan(&draft(None)?, params)?)?),
            (Handler::Commit, false) if draft(None)?.fingerprint() != *payload => Err(ErrorCode::Conflict
                .because("the API's description or address has changed since this was proposed; propose it again")),
            (Handler::Ask, true) | (Handler::Commit, false) => {
                let request = self.upstream.request(draft(key)?);
                Ok(Turn::Send(Sent { capability: capability.into(), request, is_read, redirects: 0 }.into()))
            }
            _ => Err(unknown()),
        }
    }

    /// Takes what came of a request. `now` is the time in unix seconds.
    pub fn resume(&self, sent: Sent, outcome: Result<Response, Failure>, now: i64) -> Turn {
        let secrets = &self.upstream.secrets;
        let turn = match (outcome, sent.is_read) {
            (Ok(response), true) => self.after_read(sent, &response, now),
            (Ok(response), false) => Turn::Done(self.after_write(&sent, &response, now)),
            (Err(Failure::Interrupted(why)), false) => {
                Turn::Done(Answer::Failed(format!("the request was sent, and then: {why}")))
            }
            (Err(failure), _) => {
                Turn::Done(unavailable(format!("{} gave no answer: {failure}", shown(&sent.request.url))))
            }
        };
        // Everything that the API or the network said leaves through here.
        match turn {
            Turn::Done(Answer::Returned(mut data)) => {
                secrets.scrub(&mut data);
                Turn::Done(Answer::Returned(data))
            }
            Turn::Done(Answer::Refused(mut fault)) => {
                fault.message = secrets.scrubbed(&fault.message);
                Turn::Done(Answer::Refused(fault))
            }
            Turn::Done(Answer::Failed(why)) => Turn::Done(Answer::Failed(secrets.scrubbed(&why))),
            other => other,
        }
    }

    fn after_read(&self, sent: Sent, response: &Response, now: i64) -> Turn {
        let Some(next) = response.redirect(&sent.request.url) else {
            return Turn::Done(match response.status {
                200..=299 if is_too_long(response) => unavailable(format!("{}; ask for less", too_long())),
                200..=299 | 304 => Answer::Returned(self.data(&sent, response)),
                _ => Answer::Refused(reply::fault(response, &self.upstream.secrets, now)),
            });
        };
        let request = self.upstream.redirected(sent.request, next, response.status);
        match refusal(&request.url, request.public_only)
            .or((sent.redirects >= MAX_REDIRECTS).then_some("there were too many"))
        {
            Some(why) => Turn::Done(unavailable(format!("the API's redirect was not followed: {why}"))),
            None => Turn::Send(Sent { request, redirects: sent.redirects + 1, ..sent }.into()),
        }
    }

    /// A write never follows a redirect: the person approved this request and no other.
    fn after_write(&self, sent: &Sent, response: &Response, now: i64) -> Answer {
        let fault = || reply::fault(response, &self.upstream.secrets, now);
        match response.status {
            200..=299 if is_too_long(response) => {
                Answer::Returned(reply::status(response).with("note", too_long()).into())
            }
            200..=299 => Answer::Returned(self.data(sent, response)),
            303 => Answer::Returned(reply::status(response).into()),
            301 | 307 | 308 => {
                let location = self.upstream.secrets.scrubbed(response.header("location").unwrap_or("nowhere"));
                unavailable(format!(
                    "the API has moved this to {}, and a write is not sent elsewhere",
                    excerpt(&location)
                ))
            }
            400..=499 => Answer::Refused(fault()),
            _ => Answer::Failed(fault().message),
        }
    }

    fn data(&self, sent: &Sent, response: &Response) -> Value {
        let Some(Target::Operation(place)) = self.target(&sent.capability) else { return reply::data(response, None) };
        let (operation, capability) = self.operation(place);
        let data = reply::data(response, operation.fields.as_ref());
        reply::pagination(response, &sent.request.url, &operation.template, capability)
            .into_iter()
            .fold(data, reply::with_pagination)
    }
}

fn unavailable(why: String) -> Answer {
    Answer::Refused(ErrorCode::Unavailable.because(why))
}

fn is_too_long(response: &Response) -> bool {
    response.body.len() > MAX_RESPONSE_BYTES
}

fn too_long() -> String {
    format!("the API's reply is longer than {} MiB", MAX_RESPONSE_BYTES >> 20)
}
