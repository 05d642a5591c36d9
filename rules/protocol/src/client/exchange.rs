//! One frame out, and its replies back.

use parley_protocol_core::json::{self, Object, Value};

use super::{Client, Reply};
use crate::activity::TICK_MS;
use crate::ledger::Running;
use crate::limits::{MAX_FRAME_BYTES, is_too_deep};
use crate::{Address, Answer, ErrorCode, Event, Exchange, Fault, Io, Need};

/// A request that is ready to go.
pub(super) struct Outgoing {
    pub(super) id: String,
    pub(super) fields: Object,
}

impl Outgoing {
    pub(super) fn new(io: &Io, verb: &str, budget: Option<u32>) -> Self {
        let id = io.random_id("c_", 16);
        let request = Self { fields: Object::new().with("parley", 1).with("id", &*id).with("verb", verb), id };
        match budget {
            Some(budget) => request.with("budget", i64::from(budget)),
            None => request,
        }
    }

    pub(super) fn with(self, name: &str, value: impl Into<Value>) -> Self {
        Self { fields: self.fields.with(name, value), ..self }
    }
}

/// How a request ended.
pub(super) struct Exchanged {
    pub(super) reply: Reply,
    /// That a copy may have reached the service without its answer reaching us.
    pub(super) is_uncertain: bool,
    /// That the last copy left at all.
    pub(super) was_sent: bool,
}

enum Failure {
    Unsent(Fault),
    Broken(String),
    Unanswered(Fault),
}

impl Client {
    /// Sends a request, and once more if the connection breaks. Every verb is safe to repeat.
    pub(super) async fn exchange(
        &self,
        io: &Io,
        address: &Address,
        request: Outgoing,
        mut lease: Option<&mut Running>,
    ) -> Exchanged {
        let mut is_uncertain = false;
        let mut was_sent = false;
        let reply = match to_exchange(address, request) {
            Err(fault) => fault.into(),
            Ok(exchange) => loop {
                match self.send_once(io, exchange.clone(), lease.as_deref_mut()).await {
                    Ok(reply) => {
                        was_sent = true;
                        break reply;
                    }
                    Err(Failure::Unsent(fault)) => break fault.into(),
                    Err(Failure::Broken(_)) if !is_uncertain => is_uncertain = true,
                    Err(Failure::Broken(why)) => {
                        break ErrorCode::Unavailable.because(format_args!("{address} did not answer: {why}")).into();
                    }
                    Err(Failure::Unanswered(fault)) => {
                        is_uncertain = true;
                        break fault.into();
                    }
                }
            },
        };
        Exchanged { reply, is_uncertain, was_sent }
    }

    async fn send_once(&self, io: &Io, exchange: Exchange, mut lease: Option<&mut Running>) -> Result<Reply, Failure> {
        let id = exchange.id.clone();
        let deadline = io.now() + i64::from(self.timeout);
        let mut need = Need::Send { exchange, wait_ms: TICK_MS };
        loop {
            match io.ask(need).await {
                Answer::Refused(fault) => return Err(Failure::Unsent(fault)),
                Answer::Failed(why) => return Err(Failure::Broken(why)),
                Answer::Frame(line) => match read_reply(&line, &id).map_err(Failure::Unanswered)? {
                    reply if reply.kind() != "EVENT" => return Ok(reply),
                    Reply { frame, lens, .. } => {
                        drop(io.ask(Need::Emit { event: Event { frame: frame.to_compact(), lens } }).await)
                    }
                },
                _ => {}
            }
            if io.now() > deadline {
                return Err(Failure::Unanswered(
                    ErrorCode::Unavailable.because(format_args!("no answer came in {} s", self.timeout)),
                ));
            }
            if let Some(running) = &mut lease {
                running.renew(io).await;
            }
            need = Need::Wait { wait_ms: TICK_MS };
        }
    }
}

fn to_exchange(address: &Address, Outgoing { id, fields }: Outgoing) -> Result<Exchange, Fault> {
    if fields.values().any(is_too_deep) {
        return Err(ErrorCode::InvalidParams.because("params nest too deep"));
    }
    let frame = Value::from(fields).to_compact();
    if frame.len() > MAX_FRAME_BYTES {
        return Err(ErrorCode::BadFrame.because(format_args!("a frame is at most {MAX_FRAME_BYTES} bytes")));
    }
    Ok(Exchange { address: address.clone(), id, frame })
}

fn read_reply(line: &str, id: &str) -> Result<Reply, Fault> {
    let invalid = |why: &dyn std::fmt::Display| {
        ErrorCode::Internal.because(format_args!("the service's reply is not a Parley frame: {why}"))
    };
    let frame = json::parse_exact(line).or_else(|_| json::parse(line).and_then(|_| json::parse_keeping_digits(line)));
    let frame = frame.map_err(|error| invalid(&error))?;
    let is_ours = frame.get("re").and_then(Value::as_str).is_some_and(|re| re == id || re == "?");
    if !is_ours || frame.get("parley").and_then(Value::as_integer) != Some(1) {
        return Err(invalid(&"it does not answer this request"));
    }
    Reply::new(frame).map_err(|error| invalid(&error))
}
