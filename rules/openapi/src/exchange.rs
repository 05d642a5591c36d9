//! Running a handler: at most one write, sent once, and an honest account of how it ended.

use std::fmt;

use parley_protocol_core::json::{self, Value};
use parley_protocol_machines::{Answer, ErrorCode, Fault, Fix, Handler};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::Adapter;
use crate::adapter::Target;
use crate::credentials::{Client, TokenSource};
use crate::http::{Failure, MAX_REDIRECTS, Request, Response, refusal, shown};
use crate::operation::Filling;
use crate::reply::{self, Secrets};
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
#[derive(Serialize, Deserialize)]
pub struct Sent {
    operation: usize,
    request: Request,
    /// The URL before any redirect.
    asked: Url,
    redirects: u8,
    stage: Stage,
}

#[derive(Serialize, Deserialize)]
enum Stage {
    /// The request is the API's own. A token that was kept from before may have been withdrawn since.
    Api { has_old_token: bool },
    /// It asks for the OAuth token that `waiting` needs.
    Token { waiting: Box<Request>, is_secret_in_body: bool },
}

impl Sent {
    /// What to send.
    pub fn request(&self) -> &Request {
        &self.request
    }
}

impl fmt::Debug for Sent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.request.fmt(f)
    }
}

impl Adapter {
    /// Starts the handler that the service called, with that call's capability, parameters, payload and idempotency key.
    /// `now` is the time in unix seconds.
    pub fn begin(
        &self,
        handler: Handler,
        capability: &str,
        params: &Value,
        payload: &Value,
        key: Option<&str>,
        now: i64,
    ) -> Turn {
        self.try_begin(handler, capability, params, payload, key, now).unwrap_or_else(refused)
    }

    fn try_begin(
        &self,
        handler: Handler,
        capability: &str,
        params: &Value,
        payload: &Value,
        key: Option<&str>,
        now: i64,
    ) -> Result<Turn, Fault> {
        let returned = |value| Ok(Turn::Done(Answer::Returned(value)));
        let unknown = || ErrorCode::UnknownCapability.because(format_args!("{} cannot do that", excerpt(capability)));
        let place = match self.target(capability).ok_or_else(unknown)? {
            Target::Operation(place) => place,
            _ if handler != Handler::Ask => return Err(unknown()),
            Target::Search => return returned(self.search(params)),
            Target::Describe => return returned(self.describe(params)?),
        };
        let (operation, _) = self.operation(place);
        let params = &operation.template.with_defaults(params);
        let draft = |filling| operation.template.draft(&operation.filled(params, filling), &self.upstream);
        match (handler, operation.tool.only_reads()) {
            (Handler::Plan, false) => returned(json::to_value(&operation.plan(&draft(Filling::Shown)?, params)?)?),
            (Handler::Commit, false) if draft(Filling::Shown)?.fingerprint() != *payload => Err(ErrorCode::Conflict
                .because("the API's description or address has changed since this was proposed; propose it again")),
            (Handler::Ask, true) | (Handler::Commit, false) => {
                let request = self.upstream.request(draft(Filling::Sent { key })?, &operation.access);
                let asked = request.url.clone();
                let sent =
                    Sent { operation: place, request, asked, redirects: 0, stage: Stage::Api { has_old_token: false } };
                Ok(match self.oauth(&sent).map(|(client, source)| client.token(source, now)) {
                    None => Turn::Send(sent.into()),
                    Some(Some(token)) => with_token(sent, &token, true),
                    Some(None) => self.ask_for_token(sent, false),
                })
            }
            _ => Err(unknown()),
        }
    }

    /// Takes what came of a request. `now` is the time in unix seconds.
    pub fn resume(&self, mut sent: Sent, outcome: Result<Response, Failure>, now: i64) -> Turn {
        let secrets = &self.upstream.secrets_after(&sent.request);
        let outcome = outcome.map(|response| response.decompressed(sent.request.max_bytes));
        let is_read = self.operation(sent.operation).0.tool.only_reads();
        let no_answer =
            |sent: &Sent, failure| unavailable(format!("{} gave no answer: {failure}", shown(&sent.request.url)));
        let turn = match (std::mem::replace(&mut sent.stage, Stage::Api { has_old_token: false }), outcome) {
            (Stage::Token { waiting, is_secret_in_body }, Ok(response)) => {
                self.after_token(Sent { request: *waiting, ..sent }, is_secret_in_body, &response, secrets, now)
            }
            (Stage::Api { .. }, Err(Failure::Interrupted(why))) if !is_read => {
                Turn::Done(Answer::Failed(format!("the request was sent, and then: {why}")))
            }
            (_, Err(failure)) => Turn::Done(no_answer(&sent, failure)),
            // A 401 proves that nothing ran, so even a write may be sent again.
            (Stage::Api { has_old_token: true }, Ok(Response { status: 401, .. })) => {
                self.oauth(&sent).into_iter().for_each(|(client, source)| client.expire(source));
                sent.request.headers.retain(|(name, _)| name != "Authorization");
                self.ask_for_token(sent, false)
            }
            (_, Ok(response)) if is_read => self.after_read(sent, &response, secrets, now),
            (_, Ok(response)) => Turn::Done(self.after_write(&sent, &response, secrets, now)),
        };
        // Everything that the API or the network said leaves through here.
        match turn {
            Turn::Done(Answer::Returned(mut data)) => {
                secrets.scrub(&mut data);
                Turn::Done(Answer::Returned(data))
            }
            Turn::Done(Answer::Refused(mut fault)) => {
                fault.message = secrets.scrubbed(&fault.message);
                refused(fault)
            }
            Turn::Done(Answer::Failed(why)) => Turn::Done(Answer::Failed(secrets.scrubbed(&why))),
            other => other,
        }
    }

    fn oauth(&self, sent: &Sent) -> Option<(&Client, &TokenSource)> {
        self.upstream.credentials.client.as_ref().zip(self.operation(sent.operation).0.access.token_source.as_ref())
    }

    fn ask_for_token(&self, sent: Sent, is_secret_in_body: bool) -> Turn {
        let Some((client, source)) = self.oauth(&sent) else { return Turn::Send(sent.into()) };
        let request = client.ask(source, self.upstream.bare_post(source.url.clone()), is_secret_in_body);
        let stage = Stage::Token { waiting: sent.request.into(), is_secret_in_body };
        Turn::Send(Sent { request, stage, ..sent }.into())
    }

    /// The token's server is followed nowhere, since the secret would go along.
    fn after_token(&self, sent: Sent, was_in_body: bool, response: &Response, secrets: &Secrets, now: i64) -> Turn {
        match self.oauth(&sent).map(|(client, source)| client.take(source, response, secrets, now)) {
            Some(Ok(token)) => with_token(sent, &token, false),
            Some(Err(_)) if !was_in_body && matches!(response.status, 400 | 401 | 403) => {
                self.ask_for_token(sent, true)
            }
            Some(Err(fault)) if fault.code == ErrorCode::Forbidden => refused(self.advised(&sent, fault)),
            Some(Err(fault)) => refused(fault),
            None => Turn::Send(sent.into()),
        }
    }

    fn after_read(&self, sent: Sent, response: &Response, secrets: &Secrets, now: i64) -> Turn {
        let Some(next) = response.redirect(&sent.request.url) else {
            return Turn::Done(match (response.status, unreadable(response)) {
                (200..=299, Some(why)) => unavailable(why),
                (200..=299 | 304, _) => {
                    self.data(&sent, response, secrets, now).map_or_else(Answer::Refused, Answer::Returned)
                }
                _ => Answer::Refused(self.fault(&sent, response, secrets, now)),
            });
        };
        let request = self.upstream.redirected(sent.request, next, response.status, secrets);
        match refusal(&request.url, request.public_only)
            .or((sent.redirects >= MAX_REDIRECTS).then_some("there were too many"))
        {
            Some(why) => Turn::Done(unavailable(format!("the API's redirect was not followed: {why}"))),
            None => Turn::Send(Sent { request, redirects: sent.redirects + 1, ..sent }.into()),
        }
    }

    /// A write never follows a redirect: the person approved this request and no other.
    fn after_write(&self, sent: &Sent, response: &Response, secrets: &Secrets, now: i64) -> Answer {
        let fault = || self.fault(sent, response, secrets, now);
        match (response.status, unreadable(response)) {
            (200..=299, Some(why)) if self.replies(sent.operation).has_verdict() => Answer::Failed(why),
            (200..=299, Some(why)) => Answer::Returned(reply::status(response).with("note", why).into()),
            (200..=299, None) => match self.data(sent, response, secrets, now) {
                Ok(data) => Answer::Returned(data),
                Err(fault) if fault.code == ErrorCode::Unavailable => Answer::Failed(fault.message),
                Err(fault) => Answer::Refused(fault),
            },
            (303, _) => Answer::Returned(reply::status(response).into()),
            (301 | 307 | 308, _) => {
                let location = secrets.scrubbed(response.header("location").unwrap_or("nowhere"));
                unavailable(format!(
                    "the API has moved this to {}, and a write is not sent elsewhere",
                    excerpt(&location)
                ))
            }
            // Some servers give a 408 when their own work takes too long.
            (400..=407 | 409..=499, _) => Answer::Refused(fault()),
            _ => Answer::Failed(fault().message),
        }
    }

    /// The data of a success, unless its body says that it is none.
    fn data(&self, sent: &Sent, response: &Response, secrets: &Secrets, now: i64) -> Result<Value, Fault> {
        let (operation, capability) = self.operation(sent.operation);
        let declared = self.replies(sent.operation);
        let content = reply::content(response);
        if let Some(body) = content.as_ref().filter(|body| declared.is_failure(body, operation.tool.only_reads())) {
            let fault = reply::declared_fault(response, body, secrets, now);
            return Err(if fault.code == ErrorCode::Forbidden { self.advised(sent, fault) } else { fault });
        }
        let data = reply::data(response, content, operation.fields.as_ref());
        let pages = reply::pagination(response, (&sent.asked, &sent.request.url), &operation.template, capability);
        Ok(reply::beside(data, [("headers", declared.headers(response)), ("pagination", pages)]))
    }

    fn fault(&self, sent: &Sent, response: &Response, secrets: &Secrets, now: i64) -> Fault {
        let fault = reply::fault(response, secrets, now);
        let is_lacking = self.operation(sent.operation).0.access.is_lacking;
        if response.status == 401 || is_lacking && matches!(response.status, 400 | 403) {
            self.advised(sent, fault)
        } else {
            fault
        }
    }

    fn advised(&self, sent: &Sent, fault: Fault) -> Fault {
        fault.fix(Fix::new(self.operation(sent.operation).0.access.advice(self.upstream.secrets.has_credential)))
    }
}

fn with_token(mut sent: Sent, token: &str, has_old_token: bool) -> Turn {
    sent.request.headers.push(("Authorization".into(), format!("Bearer {token}")));
    Turn::Send(Sent { stage: Stage::Api { has_old_token }, ..sent }.into())
}

fn refused(fault: Fault) -> Turn {
    Turn::Done(Answer::Refused(fault))
}

fn unavailable(why: String) -> Answer {
    Answer::Refused(ErrorCode::Unavailable.because(why))
}

/// Why a response's body cannot be used.
fn unreadable(response: &Response) -> Option<String> {
    if response.body.len() > MAX_RESPONSE_BYTES {
        return Some(format!("the API's reply is longer than {} MiB; ask for less", MAX_RESPONSE_BYTES >> 20));
    }
    response.coding().map(|coding| format!("the API's reply cannot be decompressed from {}", excerpt(coding)))
}
