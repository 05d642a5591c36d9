//! Fitting replies to their budgets, and keeping what was cut for `EXPAND`.
//!
//! A long rest is stored once, in pieces. A handle holds only the piece that is being read, so paging through a list
//! writes it about twice in all, and not once a page.

use parley_protocol_core::json::Value;
use parley_protocol_core::lens::{self, Cut, Fitted, Rest};
use parley_protocol_core::{Action, Error, Grant, PublicKey, Verb};
use serde::{Deserialize, Serialize};

use super::{Request, Service, handler_fault};
use crate::frame::Body;
use crate::limits::{ANONYMOUS_QUOTA, MAX_HELD_BYTES, PRINCIPAL_QUOTA};
use crate::store::{Keep, Write, charge_quota, encode, key, over_quota};
use crate::{Call, ErrorCode, Fault, Fix, Handler, Io};

const HANDLE_SECONDS: i64 = 30 * 60;
/// Pieces outlive their first handle, so that the handles that follow from it have their time too.
const PIECE_SECONDS: i64 = 4 * HANDLE_SECONDS;
const PIECE_BYTES: usize = 16 << 10;

/// For whom a reply was made.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Reader {
    pub(super) agent: Option<PublicKey>,
    pub(super) principal: Option<PublicKey>,
    /// Empty for a `BRIEF`.
    capability: String,
}

impl Reader {
    pub(super) fn new(agent: Option<PublicKey>, grant: Option<&Grant>, capability: &str) -> Self {
        Self { agent, principal: grant.map(Grant::principal), capability: capability.into() }
    }

    pub(super) fn call(&self, handler: Handler, params: Value) -> Call {
        Call { agent: self.agent, principal: self.principal, ..Call::new(handler, &self.capability, params) }
    }
}

#[derive(Serialize, Deserialize)]
struct Held {
    reader: Reader,
    expires: i64,
    rest: Rest,
    next: Option<Piece>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Piece {
    first_handle: String,
    number: usize,
    expires: i64,
}

impl Service {
    pub(super) async fn fit(&self, io: &Io, reply: Body, budget: usize, reader: &Reader) -> Result<Body, Fault> {
        self.hold(io, lens::fit(reply.0.into(), budget, &mut || new_handle(io)), reader, None).await
    }

    pub(super) async fn expand(&self, io: &Io, request: &Request, handle: &str) -> Result<Body, Fault> {
        let gone =
            || ErrorCode::Expired.because("this handle has expired").fix(Fix::new("send the first request again"));
        let Some(Held { reader, expires, mut rest, mut next }) = io.load(&key(&["handle", self.id(), handle])).await?
        else {
            return Err(ErrorCode::NotFound
                .because("there is no such handle")
                .fix(Fix::new("send the first request again")));
        };
        self.check_reader(io, request, handle, &reader).await?;
        if io.now() >= expires {
            return Err(gone());
        }
        while let Some(piece) = next.as_mut().filter(|_| rest.needs_more(request.budget)) {
            rest.append(io.load(&self.piece_key(piece)).await?.ok_or_else(gone)?).map_err(handler_fault)?;
            piece.number += 1;
        }
        self.hold(io, lens::expand(rest, request.budget, &mut || new_handle(io)), &reader, next).await
    }

    /// What was cut for an agent is that agent's, for as long as it may read it.
    async fn check_reader(&self, io: &Io, request: &Request, handle: &str, reader: &Reader) -> Result<(), Fault> {
        let Some(owner) = reader.agent else { return Ok(()) };
        let action = Action::new(self.id(), Verb::Expand, &reader.capability).target(handle);
        let visitor = self.visitor(io, request, &action)?;
        match visitor.agent {
            None => {
                return Err(
                    ErrorCode::Unauthorized.because("this handle needs a proof from the key that it was made for")
                );
            }
            Some(agent) if agent != owner => {
                return Err(ErrorCode::Forbidden.because("this handle was made for another agent"));
            }
            Some(_) => {}
        }
        let Some(principal) = reader.principal else { return Ok(()) };
        let mut caller = visitor.caller.ok_or_else(|| ErrorCode::Unauthorized.because("this handle needs a grant"))?;
        caller.retain(|grant| grant.principal() == principal);
        self.ledger.require(io, &caller, action).await.map(drop)
    }

    /// Stores the cuts of a fitted reply. A partial one goes on at the piece `next`.
    async fn hold(
        &self,
        io: &Io,
        fitted: Result<Fitted, Error>,
        reader: &Reader,
        next: Option<Piece>,
    ) -> Result<Body, Fault> {
        let Fitted { reply: Value::Object(reply), cuts, .. } = fitted.map_err(handler_fault)? else {
            return Err(handler_fault("the reply is not an object"));
        };
        let mut writes = Vec::new();
        for Cut { handle, rest, .. } in cuts {
            let (rest, next) =
                if rest.is_partial() { (rest, next.clone()) } else { self.split(io, &handle, rest, &mut writes)? };
            let expires = (io.now() + HANDLE_SECONDS).min(next.as_ref().map_or(i64::MAX, |piece| piece.expires));
            let held = encode(&Held { reader: reader.clone(), expires, rest, next })?;
            writes.push(Write::insert(key(&["handle", self.id(), &handle]), held, Keep::Until(expires)));
        }
        self.keep(io, writes, reader).await?;
        Ok(Body(reply))
    }

    /// The first piece of `rest`, and where the others are written.
    fn split(
        &self,
        io: &Io,
        handle: &str,
        rest: Rest,
        writes: &mut Vec<Write>,
    ) -> Result<(Rest, Option<Piece>), Fault> {
        let mut pieces = rest.split(PIECE_BYTES).into_iter();
        let first = pieces.next().ok_or_else(|| handler_fault("nothing was cut"))?;
        let next = Piece { first_handle: handle.into(), number: 0, expires: io.now() + PIECE_SECONDS };
        for (number, rest) in pieces.enumerate() {
            writes.push(Write::put(
                self.piece_key(&Piece { number, ..next.clone() }),
                encode(&rest)?,
                Keep::Until(next.expires),
            ));
        }
        let next = first.is_partial().then_some(next);
        Ok((first, next))
    }

    fn piece_key(&self, piece: &Piece) -> String {
        key(&["piece", self.id(), &piece.first_handle, &piece.number.to_string()])
    }

    /// Stores rows for a while, within the reader's quota.
    pub(super) async fn keep(&self, io: &Io, mut writes: Vec<Write>, reader: &Reader) -> Result<(), Fault> {
        let size = |write: &Write| if let Write::Put { key, value, .. } = write { key.len() + value.len() } else { 0 };
        let bytes = writes.iter().map(size).sum();
        if bytes == 0 {
            return Ok(());
        }
        if bytes > MAX_HELD_BYTES {
            return Err(ErrorCode::Limit.because("the reply is too large to hold").fix(Fix::new("ask for less")));
        }
        let (owner, max) =
            reader.principal.map_or(("anonymous".into(), ANONYMOUS_QUOTA), |key| (key.to_string(), PRINCIPAL_QUOTA));
        writes.push(charge_quota(&["held", self.id(), &owner], bytes, max, io.now()));
        if io.apply(writes).await? { Ok(()) } else { Err(over_quota("proposals and handles", io.now())) }
    }
}

fn new_handle(io: &Io) -> String {
    io.random_id("h_", 12)
}
