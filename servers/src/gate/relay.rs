//! What all the calls to one server share.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use parley_protocol_core::json::{self, Value};
use parley_protocol_host::Failure;
use parley_protocol_machines::gates::mcp::proves_nothing_ran;
use parley_protocol_machines::limits::MAX_IN_FLIGHT;
use parley_protocol_machines::{Disk, ErrorCode};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::Gate;
use super::roots::Folders;
use crate::lock;

pub(crate) const GARBLED: &str = "the server's answer is not valid JSON";

pub(crate) struct Relay {
    pub(crate) gate: Gate,
    /// Where the server's paths lie, if that is on this machine.
    pub(crate) disk: Mutex<Option<Disk>>,
    pub(crate) folders: Folders,
    /// The listed tools whose schemas have no argument that may be an amount of money.
    pub(crate) taking_no_amount: Mutex<HashSet<String>>,
    pub(crate) is_over_http: bool,
    pub(crate) to_server: mpsc::Sender<Value>,
    pub(crate) to_client: mpsc::Sender<String>,
    /// The client's requests that have no answer yet, by id.
    pub(crate) calls: Mutex<HashMap<String, Pending>>,
    pub(crate) tasks: TaskTracker,
    /// Those of `tasks` that the server is running and that are counted.
    pub(crate) counted: TaskTracker,
}

pub(crate) struct Pending {
    /// Told once how the request ended.
    pub(crate) tell: Option<oneshot::Sender<End>>,
    pub(crate) progress_token: Option<String>,
    /// When the server last told of its progress.
    pub(crate) progressed: Option<Instant>,
    pub(crate) is_subscription: bool,
    pub(crate) is_counted: bool,
    pub(crate) is_cancelled: bool,
}

/// How a request ended.
pub(crate) enum End {
    Answered(String),
    /// The answer is not JSON.
    Garbled(String),
    Cancelled,
    Lost(Lost),
}

/// Why a request has no answer.
pub(crate) struct Lost {
    pub(crate) why: String,
    /// That the server may have acted on it.
    pub(crate) was_sent: bool,
    /// What the model can do about it.
    pub(crate) advice: Option<String>,
}

impl Lost {
    pub(crate) fn sent(why: impl Into<String>) -> Self {
        Self { why: why.into(), was_sent: true, advice: None }
    }

    pub(crate) fn unsent(why: impl Into<String>) -> Self {
        Self { was_sent: false, ..Self::sent(why) }
    }
}

impl End {
    pub(crate) fn lost(why: impl Into<String>) -> Self {
        Self::Lost(Lost::sent(why))
    }

    /// What it proves of an allowed call: that it ran, with a fault that it did not, or neither.
    pub(crate) fn outcome(&self, is_sent: bool, has_begun: bool) -> Result<(), Failure> {
        let never_ran = |why: &str| Err(ErrorCode::Unavailable.because(why).into());
        let is_turned_away =
            |line: &str| line.contains("error") && json::parse(line).is_ok_and(|it| proves_nothing_ran(&it));
        match self {
            Self::Answered(line) if !has_begun && is_turned_away(line) => never_ran("the server turned it away"),
            Self::Answered(_) => Ok(()),
            Self::Cancelled if !is_sent && !has_begun => never_ran("it was cancelled before it was sent"),
            Self::Cancelled => Err("the client cancelled it".into()),
            Self::Garbled(_) => Err(GARBLED.into()),
            Self::Lost(Lost { why, was_sent: false, .. }) => never_ran(why),
            Self::Lost(Lost { why, was_sent: true, .. }) => Err(why.as_str().into()),
        }
    }
}

impl Relay {
    pub(crate) fn end(&self, id: &str, end: End) {
        if let Some(call) = lock(&self.calls).get_mut(id)
            && let Some(tell) = call.tell.take()
        {
            call.is_cancelled = matches!(end, End::Cancelled);
            let _ = tell.send(end);
        }
    }

    pub(crate) fn note_progress(&self, token: &str) {
        for call in lock(&self.calls).values_mut().filter(|call| call.progress_token.as_deref() == Some(token)) {
            call.progressed = Some(Instant::now());
        }
    }

    /// Whether some call has just been cancelled, and the store may not know yet that it is in doubt.
    pub(crate) fn has_unrecorded_doubt(&self) -> bool {
        lock(&self.calls).values().any(|call| call.is_cancelled && call.is_counted)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.tasks.len().max(lock(&self.calls).len()) >= MAX_IN_FLIGHT
    }
}
