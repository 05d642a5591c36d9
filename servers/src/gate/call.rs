//! One request, from the client to the server and back.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use parley_protocol_core::json::{self, Object, Value};
use parley_protocol_host::{Failure, now, warn};
use parley_protocol_machines::ledger::Span;
use parley_protocol_machines::notify::Patience;
use parley_protocol_machines::{Deed, ErrorCode, Fault, Fix, Guarded, digest, in_key_order};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::gate::Gate;
use crate::gate::listing::with_result;
use crate::gate::relay::{End, GARBLED, Lost, Pending, Relay};
use crate::lock;
use crate::wire::message::{self, CANCELLED, Kind, LISTEN, at, revision, text};
use crate::wire::skim;

/// How long a request may take, whatever its progress. The guard attends an action for no longer.
const LONGEST: Duration = Duration::from_secs(3600);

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
        let pending = Pending {
            tell: Some(tell),
            progress_token: at(&request, &["params", "_meta", "progressToken"]).map(Value::to_compact),
            progressed: None,
            is_subscription,
            is_counted: false,
            is_cancelled: false,
        };
        match lock(&relay.calls).entry(id.to_compact()) {
            std::collections::hash_map::Entry::Vacant(entry) => drop(entry.insert(pending)),
            _ => return Err("a request with this id is in flight"),
        }
        Ok(Self { relay: relay.clone(), paused: paused.clone(), id: id.clone(), request, end })
    }

    /// Hands the request to the server, unless it has ended meanwhile.
    pub(crate) fn send(&mut self) -> Result<(), End> {
        match self.end.try_recv() {
            Ok(end) => Err(unsent(end)),
            Err(_) => (self.relay.to_server.try_send(self.request.clone()))
                .map_err(|_| End::Lost(Lost::unsent("the server is not reading"))),
        }
    }

    /// Answers a request that needs no judging.
    pub(crate) async fn pass(mut self, sent: Result<(), End>, is_tool_list: bool) {
        match self.wait(sent).await {
            End::Answered(line) | End::Garbled(line) if is_tool_list && skim::at(&line, &["result"]).is_some() => {
                match self.relay.hide_tools(&line, revision(&self.request).is_some()).await {
                    Ok(shown) if matches!(Kind::of(&shown), Kind::Response { .. }) => self.reply(shown).await,
                    Ok(_) => self.finish(End::Garbled(line)).await,
                    Err(fault) => self.refuse(&fault).await,
                }
            }
            End::Answered(line) => self.finish(End::Answered(uncached(&line).unwrap_or(line))).await,
            end => self.finish(end).await,
        }
    }

    pub(crate) async fn judge(mut self, mut deed: Deed) {
        let relay = self.relay.clone();
        // A retry follows its cancellation at once, and must find the first call in doubt.
        while relay.has_unrecorded_doubt() {
            sleep(Duration::from_millis(1)).await;
        }
        match self.follows_task().await {
            Ok(true) => return self.forward().await,
            Ok(false) => {}
            Err(fault) => return self.refuse(&fault).await,
        }
        deed.disk.clone_from(&lock(&relay.disk));
        let guarded = match self.reserve(&deed).await {
            Ok(guarded) => guarded,
            Err(end) => return self.finish(end).await,
        };
        let Some(ticket) = guarded.ticket else {
            return self
                .refuse(&guarded.fault.unwrap_or_else(|| ErrorCode::Internal.because("it was not judged")))
                .await;
        };
        let is_read = ticket.is_read();
        let attendance = relay.gate.guarding.attend(ticket);
        if is_read {
            attendance.end(Ok(())).await;
            return self.forward().await;
        }

        let _counted = relay.counted.token();
        let Ran { outcome, last } = self.run(&deed).await;
        attendance.end(outcome).await;
        match last {
            Some((call, End::Lost(Lost { why, was_sent: true, .. }))) => call.refuse(&in_doubt(&why)).await,
            Some((call, End::Garbled(_))) => call.refuse(&in_doubt(GARBLED)).await,
            Some((call, end)) => call.finish(end).await,
            None => {}
        }
    }

    /// Judges a call, and again after each answer of the person's. While it is held nothing is reserved, so it can end
    /// at any time.
    async fn reserve(&mut self, deed: &Deed) -> Result<Guarded, End> {
        let Gate { guarding, wait, .. } = &self.relay.gate;
        let patience = Patience::new(*wait, now());
        loop {
            let guarded = guarding.reserve(deed.clone(), Span::Renewed).await;
            if guarded.approval.is_none() {
                return Ok(guarded);
            }
            let asked = &guarded;
            let is_answered = tokio::select! {
                biased;
                end = &mut self.end => return Err(unsent(end.unwrap_or(End::Cancelled))),
                is_answered = guarding.drive(|io| async move { guarding.guard().hold(&io, asked, patience).await }) => is_answered,
            };
            if !is_answered {
                return Ok(guarded);
            }
        }
    }

    async fn forward(mut self) {
        let sent = self.send();
        self.pass(sent, false).await;
    }

    async fn follows_task(&self) -> Result<bool, Fault> {
        let Gate { guarding, tools, service, .. } = &self.relay.gate;
        let request = &self.request;
        guarding.drive(|io| async move { guarding.guard().follows_task(&io, tools, service, request).await }).await
    }

    /// If this is the call of a tool, and `answer` gives a task, notes that task before the client can ask for it.
    async fn note_task(&self, answer: &str) {
        let is_call = text(&self.request, &["method"]) == Some("tools/call") && answer.contains("taskId");
        let Some(tool) = text(&self.request, &["params", "name"]).filter(|_| is_call) else { return };
        let task = skim::at(answer, &["result", "task", "taskId"]).or_else(|| skim::at(answer, &["result", "taskId"]));
        let Some(task) = task.and_then(|task| serde_json::from_str::<String>(task).ok()) else { return };
        let Gate { guarding, service, .. } = &self.relay.gate;
        let noted = guarding.drive(|io| async move { guarding.guard().note_task(&io, service, &task, tool).await });
        if let Err(fault) = noted.await {
            warn(format_args!("a task was not noted, so fetching it is judged as a read: {fault}"));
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
                if let End::Lost(Lost { was_sent, .. }) = &mut end {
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
        let result = line.contains("input_required").then(|| skim::at(line, &["result"]))??;
        let field = |name| json::parse(skim::at(result, &[name])?).ok();
        field("resultType").filter(|kind| kind.as_str() == Some("input_required"))?;
        let (tell, next) = oneshot::channel();
        lock(&self.paused).insert(self.round_key(field("requestState").as_ref()), tell);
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
        let began = Instant::now();
        let mut heard = began;
        loop {
            if let Ok(end) = timeout_at((heard + limit).min(began + LONGEST), &mut self.end).await {
                return end.unwrap_or(End::Cancelled);
            }
            match lock(&self.relay.calls).get(&self.id.to_compact()).and_then(|call| call.progressed) {
                Some(progressed) if progressed > heard && began.elapsed() < LONGEST => heard = progressed,
                _ => break,
            }
        }
        // MCP forbids cancelling `initialize`.
        if method != Some("initialize") {
            let params = Object::new().with("requestId", self.id.clone());
            let _ = self.relay.to_server.try_send(message::request(None, CANCELLED, Some(params.into())));
        }
        End::lost(format!("the server did not answer in {} s", (heard - began + limit).min(LONGEST).as_secs()))
    }

    pub(crate) fn refusal(&self, fault: &Fault) -> Value {
        message::refusal(&self.request, fault)
    }

    async fn finish(self, end: End) {
        match end {
            End::Answered(line) => {
                self.note_task(&line).await;
                self.reply(line).await;
            }
            End::Garbled(_) => self.refuse(&ErrorCode::Unavailable.because(GARBLED)).await,
            End::Lost(Lost { why, advice, .. }) => {
                let fault = advice.into_iter().map(Fix::new).fold(ErrorCode::Unavailable.because(why), Fault::fix);
                self.refuse(&fault).await;
            }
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

/// A client answers a repeated read from its cache for `ttlMs`, where no control or log would see it.
fn uncached(answer: &str) -> Option<String> {
    // A task has a `ttlMs` too, with another meaning and no scope.
    answer.contains("cacheScope").then(|| skim::at(answer, &["result", "cacheScope"]))??;
    Some(with_result(answer, &[("ttlMs", "0")]))
}

/// What an end means for a request that the server has not been given.
fn unsent(end: End) -> End {
    match end {
        End::Cancelled => End::Cancelled,
        End::Lost(lost) => End::Lost(Lost::unsent(lost.why)),
        End::Answered(_) | End::Garbled(_) => End::Lost(Lost::unsent("the server answered too soon")),
    }
}

fn in_doubt(why: &str) -> Fault {
    let fault =
        ErrorCode::Unavailable.because(format_args!("{why}, so the call may or may not have run. It stays counted"));
    fault.fix(Fix::new("do not repeat it before you know whether it happened"))
}
