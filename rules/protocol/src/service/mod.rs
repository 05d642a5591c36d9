//! The service: one request in, any number of events and one final reply out.

mod capability;
mod commit;
mod handles;
pub mod http;
mod intent;
mod nearest;
mod params;
mod receipt;
mod request;
mod schema;
mod shape;
mod undo;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use parley_protocol_core::json::{Object, Value};
use parley_protocol_core::{Action, Error, Grant, PublicKey, Reason, Verb};
use serde::{Deserialize, Serialize};

use capability::Declared;
pub use capability::{Capability, Kind};
use handles::Reader;
pub use nearest::nearest;
pub use params::patched;
use request::{Invocation, NO_ID, Request, ServiceRequest};
pub(crate) use request::{auto_target, bound_target, no_params};
pub use schema::json_schema;

use crate::frame::Body;
use crate::ledger::{Caller, Ended, Ledger};
use crate::limits::{MAX_IN_FLIGHT, MAX_VALUE_DEPTH, is_too_deep};
use crate::{Address, Call, ErrorCode, Fault, Fix, Handler, Io, activity};

/// All that a service declares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ServiceConfig {
    /// What grants and proofs call it. A domain name of yours is a good one.
    pub id: String,
    /// What people call it.
    pub name: String,
    /// What it is for, in a line.
    #[serde(default)]
    pub summary: String,
    /// The principals whose grants count.
    #[serde(default)]
    pub trust: Vec<PublicKey>,
    /// Whether reading and planning need a grant too, as committing always does.
    #[serde(default)]
    pub require_grant: bool,
    /// How many seconds a handler may take. A commit that takes longer is in doubt.
    #[serde(default = "default_timeout")]
    pub timeout: u32,
    /// What it can do.
    #[serde(default)]
    pub capabilities: Vec<Capability>,
}

pub(crate) const fn default_timeout() -> u32 {
    60
}

impl ServiceConfig {
    /// A service that trusts nobody and can do nothing yet.
    pub fn new(id: impl Into<String>, name: impl Into<String>) -> Self {
        let id = id.into();
        let name = name.into();
        let timeout = default_timeout();
        Self {
            id,
            name,
            summary: String::new(),
            trust: Vec::new(),
            require_grant: false,
            timeout,
            capabilities: Vec::new(),
        }
    }
}

/// A service's rules. All that it remembers is in its store, so any number of replicas can share one.
#[derive(Debug)]
pub struct Service {
    config: ServiceConfig,
    capabilities: Vec<Declared>,
    by_name: BTreeMap<String, usize>,
    ledger: Ledger,
    in_flight: AtomicUsize,
}

/// Who sent a request that needs no grant.
struct Visitor {
    agent: Option<PublicKey>,
    /// The agent again, if it has a grant.
    caller: Option<Caller>,
}

impl Service {
    /// Checks the declaration.
    pub fn new(mut config: ServiceConfig) -> Result<Self, Error> {
        if config.id.is_empty() || Address::is_url(&config.id) {
            return Err(Error::new("must be a name such as shop.example, and not a URL").at("id"));
        }
        let mut capabilities = Vec::new();
        let mut by_name = BTreeMap::new();
        for capability in std::mem::take(&mut config.capabilities) {
            let name = capability.name.clone();
            if by_name.insert(name.clone(), capabilities.len()).is_some() {
                return Err(Error::new("is declared twice").at(&name));
            }
            capabilities.push(Declared::new(capability).map_err(|error| error.at(&name))?);
        }
        let ledger = Ledger::new(format!("service:{}", config.id));
        Ok(Self { config, capabilities, by_name, ledger, in_flight: AtomicUsize::new(0) })
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.config.id
    }

    /// Answers one frame, whatever its bytes are. The result is the final reply: one line of JSON, with no line end.
    pub async fn handle(&self, io: &Io, frame: &[u8]) -> String {
        let request = match Request::read(frame) {
            Ok(request) => request,
            Err((re, fault)) => return Body::from(*fault).into_line(io, &re),
        };
        let reply = match Slot::take(&self.in_flight) {
            Some(_slot) => self.answer(io, &request).await,
            None => Err(ErrorCode::Limit.because("the service is too busy").retry_in(1)),
        };
        reply.unwrap_or_else(Body::from).into_line(io, &request.id)
    }

    /// The reply to a frame that passed [`MAX_FRAME_BYTES`](crate::limits::MAX_FRAME_BYTES), and so was not kept.
    pub fn oversized(io: &Io) -> String {
        Body::from(request::oversized()).into_line(io, NO_ID)
    }

    /// The answer to an HTTP `GET`: the `BRIEF`, and the path to which frames are posted.
    pub async fn discover(&self, io: &Io, budget: Option<i64>, endpoint: &str) -> String {
        let brief = self.hello(io, request::budget(budget)).await;
        brief.map_or_else(Body::from, |brief| brief.with("endpoint", endpoint)).into_line(io, "discover")
    }

    async fn answer(&self, io: &Io, request: &Request) -> Result<Body, Fault> {
        match &request.asked {
            ServiceRequest::Hello => self.hello(io, request.budget).await,
            ServiceRequest::Ask(asked) => self.ask(io, request, asked).await,
            // Boxed, so that a read does not pay for their large futures.
            ServiceRequest::Intent(intended) => Box::pin(self.intent(io, request, intended)).await,
            ServiceRequest::Commit(commit) => Box::pin(self.commit(io, request, commit)).await,
            ServiceRequest::Undo(undo) => Box::pin(self.undo(io, request, &undo.receipt)).await,
            ServiceRequest::Expand(expand) => self.expand(io, request, &expand.handle).await,
        }
    }

    /// The names of its capabilities.
    pub fn capability_names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    async fn hello(&self, io: &Io, budget: usize) -> Result<Body, Fault> {
        let ServiceConfig { id, name, summary, .. } = &self.config;
        let about = Object::new().with("id", &**id).with("name", &**name).with("summary", &**summary);
        let capabilities: Value = self.capabilities.iter().map(Declared::brief).collect();
        self.fit(
            io,
            Body::new("BRIEF").with("service", about).with("capabilities", capabilities),
            budget,
            &Reader::default(),
        )
        .await
    }

    async fn ask(&self, io: &Io, request: &Request, asked: &Invocation) -> Result<Body, Fault> {
        let action = Action::ask(self.id(), &asked.capability).target(asked.proof_target(&request.id));
        let visitor = self.visitor(io, request, &action)?;
        let (_, grant) = self.allow(io, &visitor, action, asked).await?;
        let reader = Reader::new(visitor.agent, grant.as_ref(), &asked.capability);
        let data = self.consult(io, request, reader.call(Handler::Ask, asked.params.clone())).await?;
        self.fit(io, Body::new("ANSWER").with("data", data), request.budget, &reader).await
    }

    /// The agent behind a request that needs a grant.
    fn caller(&self, io: &Io, request: &Request, action: &Action) -> Result<Caller, Fault> {
        match self.identify(io, request, action) {
            Visitor { caller: Some(caller), .. } => Ok(caller),
            Visitor { agent, .. } => Err(Fault::from(&self.ledger.turn_away(
                agent,
                &request.shown,
                &self.config.trust,
                action.clone(),
                io.now(),
            )?)),
        }
    }

    /// Whoever is behind a read or a plan. A grant from a principal unknown here is as good as none, but a broken one is an error.
    fn visitor(&self, io: &Io, request: &Request, action: &Action) -> Result<Visitor, Fault> {
        let visitor = self.identify(io, request, action);
        let shown = &request.shown;
        let is_anonymous = shown.grants.is_empty() && shown.proof.is_none();
        if visitor.caller.is_some() || (is_anonymous && !self.config.require_grant) {
            return Ok(visitor);
        }
        let report = self.ledger.turn_away(visitor.agent, shown, &self.config.trust, action.clone(), io.now())?;
        match (report.reason, visitor.agent) {
            (Reason::NoGrant | Reason::Untrusted, Some(_)) if !self.config.require_grant => Ok(visitor),
            (Reason::NoGrant, None) if !is_anonymous => {
                Err(ErrorCode::Unauthorized.because("the proof is stale, malformed or for another request"))
            }
            _ => Err(Fault::from(&report)),
        }
    }

    fn identify(&self, io: &Io, request: &Request, action: &Action) -> Visitor {
        let target = action.hash.as_ref().or(action.target.as_ref()).unwrap_or(&action.capability);
        let agent = self.ledger.prover(&request.shown, self.id(), action.verb, target, io.now());
        let caller =
            agent.map(|agent| self.ledger.admit(agent, &request.shown, &self.config.trust)).filter(Caller::has_grant);
        Visitor { agent, caller }
    }

    /// Checks an `ASK` or an `INTENT`: its capability, its parameters, and then the visitor's grants, if it has any.
    async fn allow(
        &self,
        io: &Io,
        visitor: &Visitor,
        action: Action,
        asked: &Invocation,
    ) -> Result<(&Declared, Option<Grant>), Fault> {
        let declared =
            self.capability(&asked.capability, if action.verb == Verb::Ask { Kind::Ask } else { Kind::Intent })?;
        declared.params.check(&asked.params)?;
        let Some(caller) = &visitor.caller else { return Ok((declared, None)) };
        Ok((declared, Some(self.ledger.require(io, caller, declared.facts(action, &asked.params)).await?.1)))
    }

    fn capability(&self, name: &str, kind: Kind) -> Result<&Declared, Fault> {
        let find = |name: &str| self.by_name.get(name).and_then(|&index| self.capabilities.get(index));
        let meant = match find(name) {
            Some(declared) if declared.capability.kind == kind => return Ok(declared),
            Some(declared) => Some(declared),
            None => nearest(name, self.by_name.keys().map(String::as_str)).and_then(find),
        };
        let verb = |kind| if kind == Kind::Ask { Verb::Ask } else { Verb::Intent };
        let fix = match meant.map(|declared| &declared.capability) {
            Some(meant) if meant.kind == kind => {
                Fix { capability: Some(meant.name.clone()), ..Fix::new(format_args!("use {}", meant.name)) }
            }
            Some(meant) => Fix::new(format_args!("send {} as an {}", meant.name, verb(meant.kind))),
            None => Fix::new("send HELLO for the list of capabilities"),
        };
        Err(ErrorCode::UnknownCapability
            .because(format_args!("there is no {} capability {name:.100}", verb(kind)))
            .fix(fix))
    }

    /// Runs a handler that changes nothing.
    async fn consult(&self, io: &Io, request: &Request, call: Call) -> Result<Value, Fault> {
        match activity::run(io, call, self.config.timeout, &request.id, None).await {
            Ended::Returned(value) if is_too_deep(&value) => {
                Err(handler_fault(format_args!("it nests more than {MAX_VALUE_DEPTH} deep")))
            }
            Ended::Returned(value) => Ok(value),
            Ended::Refused(fault) => Err(fault),
            Ended::Unknown(_) => {
                Err(ErrorCode::Internal.because("the handler failed or took too long; nothing was changed"))
            }
        }
    }
}

fn handler_fault(problem: impl std::fmt::Display) -> Fault {
    ErrorCode::Internal.because(format_args!("the service cannot use what its handler returned: {problem}"))
}

/// One of the places for requests in flight.
struct Slot<'a>(&'a AtomicUsize);

impl<'a> Slot<'a> {
    fn take(in_flight: &'a AtomicUsize) -> Option<Self> {
        let slot = Self(in_flight);
        (in_flight.fetch_add(1, Ordering::Relaxed) < MAX_IN_FLIGHT).then_some(slot)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
