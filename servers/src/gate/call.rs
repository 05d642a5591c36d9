//! One request, from the client to the server and back.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_host::Failure;
use parley_protocol_machines::gates::mcp::explain;
use parley_protocol_machines::ledger::Span;
use parley_protocol_machines::{Deed, ErrorCode, Fault, Fix, digest, in_key_order, names};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::gate::lock;
use crate::gate::message::{self, CANCELLED, LISTEN, at, revision, text};
use crate::gate::relay::{End, Pending, Relay};
use crate::gate::server::can_be_mirrored;

/// Allowed calls for which the server wants more input, by what their next round will say.
pub(crate) type Paused = Mutex<HashMap<String, oneshot::Sender<Call>>>;

/// How an allowed call ended, and its last round if that is still to be answered.
struct Ran {
    outcome: Result<(), Failure>,
    last: Option<(Call, End)>,
}

/// A request whose id is taken until it is dropped.
pub(crate) struct Call {
    relay: Arc<Relay>,
    paused: Arc<Paused>,
    id: Value,
    request: Value,
    end: oneshot::Receiver<End>,
}

impl Drop for Call {
    fn drop(&mut self) {
        lock(&self.relay.calls).remove(&self.id.to_compact());
    }
}

impl Call {
    pub(crate) fn open(
        relay: &Arc<Relay>,
        paused: &Arc<Paused>,
        id: &Value,
        request: Value,
    ) -> Result<Self, &'static str> {
        if relay.is_full() {
            return Err("too many requests are in flight");
        }
        let (tell, end) = oneshot::channel();
        let is_subscription = text(&request, &["method"]) == Some(LISTEN);
        let pending = Pending { tell: Some(tell), is_subscription, is_counted: false, is_cancelled: false };
        match lock(&relay.calls).entry(id.to_compact()) {
            std::collections::hash_map::Entry::Vacant(entry) => drop(entry.insert(pending)),
            _ => return Err("a request with this id is in flight"),
        }
        Ok(Self { relay: relay.clone(), paused: paused.clone(), id: id.clone(), request, end })
    }

    /// Hands the request to the server, unless it has ended meanwhile.
    pub(crate) fn send(&mut self) -> Result<(), End> {
        match self.end.try_recv() {
            Ok(End::Cancelled) => Err(End::Cancelled),
            Ok(End::Lost { why, .. }) => Err(End::Lost { why, was_sent: false }),
            Ok(End::Answered(_)) => Err(End::Lost { why: "the server answered too soon".into(), was_sent: false }),
            Err(_) => (self.relay.to_server.try_send(self.request.clone()))
                .map_err(|_| End::Lost { why: "the server is not reading".into(), was_sent: false }),
        }
    }

    /// Answers a request that needs no judging.
    pub(crate) async fn pass(mut self, sent: Result<(), End>, is_tool_list: bool) {
        match self.wait(sent).await {
            End::Answered(line) if is_tool_list => {
                let shown = self.hide_tools(&line).await.unwrap_or_else(|fault| self.refusal(&fault));
                self.reply(shown.to_compact()).await;
            }
            End::Answered(line) => {
                let line = self.uncached(&line).unwrap_or(line);
                self.reply(line).await;
            }
            end => self.finish(end).await,
        }
    }

    /// A client answers a repeated read from its cache for `ttlMs`, where no control or log would see it.
    fn uncached(&self, line: &str) -> Option<String> {
        let answer = line.contains("cacheScope").then(|| json::parse(line).ok())??;
        // A task has a `ttlMs` too, with another meaning and no scope.
        let result = answer.get("result")?.as_object().filter(|result| result.get("cacheScope").is_some())?;
        let may_be_kept = result.get("ttlMs").and_then(Value::as_integer) != Some(0);
        may_be_kept.then(|| message::response(&self.id, "result", result.clone().with("ttlMs", 0)).to_compact())
    }

    pub(crate) async fn judge(mut self, mut deed: Deed) {
        let relay = self.relay.clone();
        // A retry follows its cancellation at once, and must find the first call in doubt.
        while relay.has_unrecorded_doubt() {
            sleep(Duration::from_millis(1)).await;
        }
        deed.disk.clone_from(&lock(&relay.disk));
        let guarded = relay.gate.guarding.reserve(deed.clone(), Span::Renewed).await;
        let Some(ticket) = guarded.ticket else {
            return self
                .refuse(&guarded.fault.unwrap_or_else(|| ErrorCode::Internal.because("it was not judged")))
                .await;
        };
        let is_read = ticket.is_read();
        let attendance = relay.gate.guarding.attend(ticket);
        if is_read {
            attendance.end(Ok(())).await;
            let sent = self.send();
            return self.pass(sent, false).await;
        }

        let _counted = relay.counted.token();
        let Ran { outcome, last } = self.run(&deed).await;
        attendance.end(outcome).await;
        match last {
            Some((call, End::Lost { why, was_sent: true })) => {
                let advice = Fix::new("do not repeat it before you know whether it happened");
                let why = format!("{why}, so the call may or may not have run. It stays counted");
                call.refuse(&ErrorCode::Unavailable.because(why).fix(advice)).await;
            }
            Some((call, end)) => call.finish(end).await,
            None => {}
        }
    }

    /// Runs an allowed call through all its rounds. A server's request for input is part of the same action, so that
    /// it costs one approval and one charge, but a control stops the next round.
    async fn run(mut self, deed: &Deed) -> Ran {
        let relay = self.relay.clone();
        let paused = self.paused.clone();
        let mut has_begun = false;
        loop {
            lock(&relay.calls).entry(self.id.to_compact()).and_modify(|call| call.is_counted = true);
            let sent = self.send();
            let is_sent = sent.is_ok();
            let mut end = self.wait(sent).await;
            let Some((next, line)) = self.pause(&end) else {
                if let End::Lost { was_sent, .. } = &mut end {
                    *was_sent |= has_begun;
                }
                return Ran { outcome: end.outcome(is_sent, has_begun), last: Some((self, end)) };
            };
            self.reply(line).await;
            let next = timeout(relay.gate.timeout, next).await.ok().and_then(Result::ok);
            lock(&paused).retain(|_, waiting| !waiting.is_closed());
            let Some(next) = next else {
                return Ran {
                    outcome: Err("the client never gave the input that the server asked for".into()),
                    last: None,
                };
            };
            let guarding = &relay.gate.guarding;
            if let Err(fault) = guarding.drive(|io| async move { guarding.guard().allow_more(&io, deed).await }).await {
                next.refuse(&fault).await;
                return Ran { outcome: Err(format!("it was stopped between two rounds: {fault}").into()), last: None };
            }
            self = next;
            has_begun = true;
        }
    }

    /// If the server has asked for input: where the next round will arrive, and that answer.
    fn pause(&self, end: &End) -> Option<(oneshot::Receiver<Self>, String)> {
        let End::Answered(line) = end else { return None };
        let answer = line.contains("input_required").then(|| json::parse(line).ok())??;
        let result = answer.get("result").filter(|result| text(result, &["resultType"]) == Some("input_required"))?;
        let (tell, next) = oneshot::channel();
        lock(&self.paused).insert(self.round_key(result.get("requestState")), tell);
        Some((next, line.clone()))
    }

    /// Gives this request to the paused call whose next round it is. If there is none, it comes back.
    pub(crate) fn resume_paused(self) -> Option<Self> {
        let [state, input] = ["requestState", "inputResponses"].map(|name| at(&self.request, &["params", name]));
        let paused = state.or(input).and_then(|_| lock(&self.paused).remove(&self.round_key(state)));
        match paused {
            Some(paused) => paused.send(self).err(),
            None => Some(self),
        }
    }

    fn round_key(&self, state: Option<&Value>) -> String {
        let [name, arguments] = ["name", "arguments"].map(|name| at(&self.request, &["params", name]));
        let parts = [self.request.get("method"), name, arguments, state];
        digest(&parts.into_iter().map(|part| part.map(in_key_order)).collect::<Value>().to_compact())
    }

    async fn wait(&mut self, sent: Result<(), End>) -> End {
        if let Err(end) = sent {
            return end;
        }
        let method = text(&self.request, &["method"]);
        if method == Some(LISTEN) {
            return (&mut self.end).await.unwrap_or(End::Cancelled);
        }
        let limit = self.relay.gate.timeout;
        timeout(limit, &mut self.end).await.ok().and_then(Result::ok).unwrap_or_else(|| {
            // MCP forbids cancelling `initialize`.
            if method != Some("initialize") {
                let params = Object::new().with("requestId", self.id.clone());
                let _ = self.relay.to_server.try_send(message::request(None, CANCELLED, Some(params.into())));
            }
            End::lost(format!("the server did not answer in {} s", limit.as_secs()))
        })
    }

    async fn hide_tools(&self, line: &str) -> Result<Value, Fault> {
        let garbled =
            |error| ErrorCode::Unavailable.because(format_args!("the server's tools cannot be read: {error}"));
        let answer = json::parse(line).map_err(garbled)?;
        let Some(mut page) = answer.get("result").and_then(Value::as_object).cloned() else { return Ok(answer) };
        let mut tools: Vec<Value> = json::from_value(page.get("tools").unwrap_or(&Value::Null)).map_err(garbled)?;
        if self.relay.is_over_http && revision(&self.request).is_some() {
            tools.retain(can_be_mirrored);
        }
        let gate = &self.relay.gate;
        let outline = |tool| gate.tools.outline(&gate.service, text(tool, &["name"]).unwrap_or_default());
        let outlines: Vec<_> = tools.iter().map(outline).collect();
        let guard = gate.guarding.guard();
        let covered = gate.guarding.drive(|io| async move {
            // The list is worth giving even if the store is too full to note it.
            let _ =
                names::note(&io, &gate.service, &Vec::from_iter(outlines.iter().map(|tool| &*tool.capability))).await;
            guard.covers(&io, &gate.service, &outlines).await
        });
        let offered = tools.into_iter().zip(covered.await?).filter_map(|(tool, is_covered)| is_covered.then_some(tool));
        page.insert("tools", offered.collect::<Value>());
        // The list is now this agent's own, and changes with its grants.
        if revision(&self.request).is_some() {
            page = page.with("cacheScope", "private").with("ttlMs", 0);
        }
        Ok(message::response(&self.id, "result", page))
    }

    /// For a tool it is a result, which the model reads. Anything else gets an error, as does a call that asks for a task.
    pub(crate) fn refusal(&self, fault: &Fault) -> Value {
        if text(&self.request, &["method"]) != Some("tools/call") || at(&self.request, &["params", "task"]).is_some() {
            return message::error(&self.id, message::INTERNAL_ERROR, explain(fault));
        }
        let content = Object::new().with("type", "text").with("text", explain(fault));
        let mut result = Object::new().with("content", vec![content]).with("isError", true);
        if revision(&self.request).is_some() {
            result.insert("resultType", "complete");
        }
        message::response(&self.id, "result", result)
    }

    async fn finish(self, end: End) {
        match end {
            End::Answered(line) => self.reply(line).await,
            End::Lost { why, .. } => self.refuse(&ErrorCode::Unavailable.because(why)).await,
            End::Cancelled => {}
        }
    }

    async fn refuse(self, fault: &Fault) {
        let line = self.refusal(fault).to_compact();
        self.reply(line).await;
    }

    /// Frees the id first, since the client may use it again at once.
    async fn reply(self, line: String) {
        let client = self.relay.to_client.clone();
        drop(self);
        let _ = client.send(line).await;
    }
}
