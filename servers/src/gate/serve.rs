//! Sorting the messages of both sides.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use parley_protocol_core::json::{self, Value};
use parley_protocol_host::warn;
use parley_protocol_machines::gates::mcp::{Route, passes_notification};
use parley_protocol_machines::limits::CLOSING_SECONDS;
use parley_protocol_machines::{Disk, Fault};
use tokio::io::{AsyncRead, BufReader};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use crate::gate::call::{Call, Paused};
use crate::gate::relay::{End, Relay};
use crate::gate::server::{Connection, News};
use crate::gate::{Gate, Server};
use crate::lock;
use crate::wire::lines::{self, Unreadable, too_long};
use crate::wire::message::{self, CANCELLED, Kind, LISTEN, PROGRESS, at, compact, text};
use crate::wire::{skim, stdio};

/// How long requests in flight may go on once the gate is closing.
const DRAIN: Duration = Duration::from_secs(5);
/// The same for a call that is counted, whose outcome would otherwise be in doubt.
const CLOSING: Duration = Duration::from_secs(CLOSING_SECONDS as u64);
/// How many of the client's roots are remembered.
const MAX_FOLDERS: usize = 64;

struct Session {
    relay: Arc<Relay>,
    paused: Arc<Paused>,
}

impl Gate {
    /// Serves the client on standard input until it leaves, or `stop` comes. An error says why either side was lost.
    pub async fn serve(self, server: &Server, stop: impl Future<Output = ()>) -> io::Result<()> {
        let (input, output) = stdio::open()?;
        let Connection { outbox, mut news, closing } = server.connect().map_err(io::Error::other)?;
        let (to_client, replies) = mpsc::channel(16);
        let writing = tokio::spawn(lines::write(output, replies, |line| line));
        let folders = server.folders();
        let relay = Arc::new(Relay {
            gate: self,
            disk: Mutex::new(folders.disk()),
            folders,
            taking_no_amount: Default::default(),
            is_over_http: matches!(server, Server::Http { .. }),
            to_server: outbox,
            to_client,
            calls: Mutex::default(),
            tasks: TaskTracker::new(),
            counted: TaskTracker::new(),
        });
        let session = Session { relay, paused: Arc::default() };
        let serving = async {
            let ended = tokio::select! {
                ended = session.hear_client(input) => ended,
                () = stop => Ok(()),
            };
            session.drain().await;
            ended
        };
        let ended = tokio::select! {
            ended = serving => ended,
            why = session.hear_server(&mut news) => Err(io::Error::other(why)),
        };
        session.abandon(&ended.as_ref().map_or_else(ToString::to_string, |()| "the gate has stopped".into())).await;
        session.relay.gate.guarding.close().await;
        drop((session, news));
        let _ = timeout(DRAIN, async { tokio::join!(closing, writing) }).await;
        ended
    }
}

impl Session {
    async fn hear_client(&self, input: impl AsyncRead + Unpin) -> io::Result<()> {
        let mut input = BufReader::with_capacity(64 << 10, input);
        while let Some(line) = lines::read(&mut input).await? {
            let refusal = match line.message() {
                Ok(message) | Err(Unreadable::Response(message)) => self.take(&message).map(|it| it.to_compact()),
                Err(Unreadable::Request(error)) => Some(error),
            };
            if let Some(refusal) = refusal {
                let _ = self.relay.to_client.send(refusal).await;
            }
        }
        Ok(())
    }

    /// Waits for the answers that are still to come.
    async fn drain(&self) {
        lock(&self.paused).clear();
        for (tasks, patience) in [(&self.relay.tasks, DRAIN), (&self.relay.counted, CLOSING - DRAIN)] {
            tasks.close();
            let _ = timeout(patience, tasks.wait()).await;
        }
    }

    /// Confines the roots in an answer of the client's, and notes them, since a server may take a relative path from any.
    fn take_roots(&self, answer: &mut Value) {
        self.relay.folders.confine(answer);
        let roots = answer.get("roots").and_then(Value::as_array).unwrap_or_default();
        if let Some(Disk { folders, .. }) = &mut *lock(&self.relay.disk) {
            for root in roots.iter().filter_map(|root| text(root, &["uri"])).take(MAX_FOLDERS) {
                if !folders.iter().any(|known| known == root) {
                    folders.push(root.into());
                }
            }
        }
    }

    /// Starts on a message from the client, unless it is refused at once.
    fn take(&self, message: &Value) -> Option<Value> {
        let id = message.get("id").filter(|id| matches!(id, Value::String(_) | Value::Number(_)));
        let params = message.get("params").filter(|params| !params.is_null()).cloned();
        let outcome = ["result", "error"].into_iter().find_map(|name| Some((name, message.get(name)?)));
        match (message.get("method").and_then(Value::as_str), id, outcome) {
            (Some(method), Some(id), _) => return self.request(id, method, params),
            (Some(method), None, _) if passes_notification(method) => {
                let _ = self.relay.to_server.try_send(message::request(None, method, params));
                if let Some(id) = at(message, &["params", "requestId"]).filter(|_| method == CANCELLED) {
                    self.relay.end(&id.to_compact(), End::Cancelled);
                }
            }
            (Some(method), None, _) => warn(format_args!("the client's notification {method:.100} was not forwarded")),
            (None, Some(id), Some((name, body))) => {
                let mut body = body.clone();
                self.take_roots(&mut body);
                let _ = self.relay.to_server.try_send(message::response(id, name, body));
            }
            _ => {
                let id = id.unwrap_or(&Value::Null);
                return Some(message::error(id, message::INVALID_REQUEST, "expected one JSON-RPC message"));
            }
        }
        None
    }

    fn request(&self, id: &Value, method: &str, mut params: Option<Value>) -> Option<Value> {
        // In the stateless revisions a client's answers come with its next request.
        if let Some(Value::Object(params)) = &mut params
            && let Some(Value::Object(answers)) = params.get_mut("inputResponses")
        {
            let taken = std::mem::take(answers).into_iter().map(|(name, mut answer)| {
                self.take_roots(&mut answer);
                (name, answer)
            });
            *answers = taken.collect();
        }
        let route =
            self.relay.gate.tools.route(&self.relay.gate.service, method, params.as_ref().unwrap_or(&Value::Null));
        if route == Ok(Route::Unknown) {
            let why = format!("the Parley gate cannot judge {method:.100}, so it does not forward it");
            return Some(message::error(id, message::METHOD_NOT_FOUND, why));
        }
        let mut call = match Call::open(&self.relay, &self.paused, id, message::request(Some(id), method, params)) {
            Ok(call) => call,
            Err(why) => return Some(message::error(id, message::INVALID_REQUEST, why)),
        };
        let task = match route {
            Err(error) => return Some(call.refusal(&Fault::from(error))),
            Ok(Route::Judge(mut deed)) => {
                if let Some(plan) = deed.plan.as_mut().filter(|plan| plan.undescribed) {
                    plan.may_cost = !crate::lock(&self.relay.taking_no_amount).contains(&deed.capability);
                }
                Box::pin(call.resume_paused()?.judge(*deed)) as Task
            }
            Ok(route) => {
                // At once, so that a notification cannot overtake `initialize`.
                let sent = call.send();
                Box::pin(call.pass(sent, route == Route::ListTools))
            }
        };
        // A subscription has no end to wait for.
        drop(if method == LISTEN { tokio::spawn(task) } else { self.relay.tasks.spawn(task) });
        None
    }

    /// Passes the server's messages on, and at last says why there are no more.
    async fn hear_server(&self, news: &mut mpsc::Receiver<News>) -> String {
        loop {
            match news.recv().await {
                Some(News::Line(line)) => self.hear_line(line).await,
                Some(News::TooLong(head)) => self.fail(Kind::broken(&head), End::lost(too_long().to_string())),
                Some(News::Lost { id, lost }) => self.relay.end(&id, End::Lost(lost)),
                Some(News::Closed(why)) => return why,
                None => return "the server has gone".into(),
            }
        }
    }

    async fn hear_line(&self, line: String) {
        match Kind::of(&line) {
            Kind::Response { id, is_valid: true } => self.relay.end(&id, End::Answered(line)),
            Kind::Response { id, .. } => {
                self.relay.end(&id, End::lost("the server's answer has neither a result nor an error"));
            }
            Kind::Other => {
                self.heed(&line);
                let _ = self.relay.to_client.send(line).await;
            }
            Kind::Noise => warn(format_args!("the server printed: {line:.2000}")),
            broken @ Kind::Broken { .. } => self.fail(broken, End::Garbled(line)),
        }
    }

    /// Ends the one request that a message was meant to answer or to make.
    fn fail(&self, broken: Kind, end: End) {
        warn("the server sent a message that is malformed or too long");
        match broken {
            Kind::Broken { id, is_request: false } => self.relay.end(&id, end),
            Kind::Broken { id, .. } => {
                let id = json::parse(&id).unwrap_or_default();
                let _ = self.relay.to_server.try_send(message::error(&id, message::PARSE_ERROR, "it cannot be read"));
            }
            _ => {}
        }
    }

    /// Acts on a notification of the server's.
    fn heed(&self, notice: &str) {
        let param = |name| skim::at(notice, &["params", name]).and_then(compact);
        let is_subscription = |id: &String| lock(&self.relay.calls).get(id).is_some_and(|call| call.is_subscription);
        match skim::at(notice, &["method"]).and_then(|method| serde_json::from_str::<String>(method).ok()).as_deref() {
            Some(PROGRESS) => param("progressToken").iter().for_each(|token| self.relay.note_progress(token)),
            // This is how a server ends a subscription. Any other id is that of a request of its own.
            Some(CANCELLED) => {
                param("requestId").filter(is_subscription).iter().for_each(|id| self.relay.end(id, End::Cancelled));
            }
            _ => {}
        }
    }

    /// Ends every call, and waits until each has been recorded.
    async fn abandon(&self, why: &str) {
        let ids: Vec<_> = lock(&self.relay.calls).keys().cloned().collect();
        ids.iter().for_each(|id| self.relay.end(id, End::lost(why)));
        let paused = std::mem::take(&mut *lock(&self.paused));
        drop(paused);
        self.relay.tasks.close();
        let _ = timeout(DRAIN, self.relay.tasks.wait()).await;
    }
}

type Task = std::pin::Pin<Box<dyn Future<Output = ()> + Send>>;
