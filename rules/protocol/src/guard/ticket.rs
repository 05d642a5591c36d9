//! From an action's reservation to the record of how it ended.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Deed, Guard, Guarded, once};
use crate::ledger::{Ended, Running, Span, in_doubt};
use crate::service::no_params;
use crate::{Call, ErrorCode, Fault, Handler, Io, activity};

/// Leave for one action to run. It is text, so that another process on the same store can settle it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
#[must_use = "an action that is never settled stays counted, and is in doubt"]
pub struct Ticket(String);

impl Ticket {
    const READ: &str = "read";

    pub(super) fn new(running: Option<&Running>) -> Self {
        Self(running.filter(|running| !running.run.done).map_or(Self::READ, Running::row).into())
    }

    /// Whether nothing is held for it, as for a read, so that nobody need wait until it is settled.
    #[doc(hidden)]
    pub fn is_read(&self) -> bool {
        self.0 == Self::READ
    }

    /// What its agent is told if the action fails, and nobody knows how far it got.
    #[doc(hidden)]
    pub fn unknown_outcome(&self) -> Fault {
        if self.is_read() { ErrorCode::Internal.because("the read failed") } else { in_doubt() }
    }

    fn running(&self, now: i64) -> Result<Option<Running>, Fault> {
        match Running::from_row(&self.0, now) {
            None if !self.is_read() => Err(ErrorCode::InvalidParams.because("this is not a whole ticket")),
            running => Ok(running),
        }
    }
}

impl From<String> for Ticket {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// How an action ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It stays counted.
    Happened,
    /// Its charges, and its approval, are given back.
    DidNotHappen,
    /// It stays counted, and is in doubt.
    Unknown,
}

impl Guard {
    /// Records how the action of `ticket` ended. While the store is down, it keeps trying.
    pub async fn settle(&self, io: &Io, ticket: &Ticket, outcome: Outcome) -> Result<(), Fault> {
        let Some(running) = ticket.running(io.now())? else {
            self.reads.write(io).await;
            return Ok(());
        };
        match outcome {
            Outcome::Happened => running.finish(io, running.run.record.clone(), None).await,
            Outcome::DidNotHappen => running.release(io, "its owner says that it did not happen").await,
            Outcome::Unknown => {
                running.doubt(io, "its owner does not know whether it happened").await;
                Ok(())
            }
        }
    }

    /// [`reserve`](Self::reserve) and [`attend`](Self::attend), with the action itself as the handler.
    pub async fn run(&self, io: &Io, deed: &Deed) -> Guarded {
        let mut guarded = self.reserve(io, deed, Span::Renewed).await;
        if let Some(ticket) = guarded.ticket.take() {
            guarded.fault = self.attend(io, &ticket).await.err();
        }
        guarded
    }

    /// Keeps the lease of `ticket` until the handler has ended, and then settles it. The handler may be the action, or
    /// only wait to hear how that ended. An error means that the action failed, or took too long.
    ///
    /// For a deed with an idempotency key, the handler may return `{result}`, for that to be given again, or
    /// `{suspended: true}`, for the same key to go on with it later.
    pub async fn attend(&self, io: &Io, ticket: &Ticket) -> Result<(), Fault> {
        let mut running = ticket.running(io.now())?;
        let call = match running.as_ref().and_then(|running| running.run.allowed.capability.as_deref()) {
            Some(capability) => Call::new(Handler::Commit, capability, no_params()),
            None => Call::new(Handler::Ask, "", no_params()),
        };
        match (activity::run(io, call, self.timeout, "guard", running.as_mut()).await, running) {
            (Ended::Refused(fault), Some(running)) => running.release(io, &fault.message).await.and(Err(fault)),
            (Ended::Unknown(why), Some(running)) => {
                running.doubt(io, &why).await;
                Err(in_doubt())
            }
            (Ended::Returned(said), Some(running)) => once::end(io, &running, &said).await,
            (ended, None) => {
                self.reads.write(io).await;
                match ended {
                    Ended::Returned(_) => Ok(()),
                    Ended::Refused(fault) => Err(fault),
                    Ended::Unknown(why) => Err(ErrorCode::Internal.because(why)),
                }
            }
        }
    }
}
