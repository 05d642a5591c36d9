//! A guard with all that it reaches: its store, its authority and the disk.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt as _;
use parley_protocol_core::json::Value;
use parley_protocol_machines::ledger::Span;
use parley_protocol_machines::limits::{CLOSING_SECONDS, RECORD_SECONDS};
use parley_protocol_machines::{Deed, ErrorCode, Fault, Guard, Guarded, Hooked, HookedCall, Io, Ticket};
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use crate::{Clock, Connections, Driver, Failure, Store, courier, disk, warn};

/// Reserves actions, and sees to it that their outcomes are recorded.
#[derive(Clone, Debug)]
pub struct Guarding {
    guard: Arc<Guard>,
    store: Store,
    clock: Clock,
    connections: Arc<Connections>,
    recording: TaskTracker,
}

/// An action that is running. If this is dropped, the action is in doubt.
#[derive(Debug)]
pub struct Attendance {
    tell: oneshot::Sender<Result<Value, Failure>>,
    task: JoinHandle<Result<(), Fault>>,
    is_read: bool,
}

impl Guarding {
    /// `connections` reach the authority that a grant names, if it names one.
    pub fn new(guard: Guard, store: Store, connections: Connections) -> Self {
        let (guard, connections) = (guard.into(), connections.into());
        Self { guard, store, clock: Clock::default(), connections, recording: TaskTracker::new() }
    }

    /// Sets its clock.
    #[must_use]
    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Another guard that reaches the same. Closing either waits for both.
    #[must_use]
    pub fn beside(&self, guard: Arc<Guard>) -> Self {
        Self { guard, ..self.clone() }
    }

    /// Its rules.
    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    /// Runs work that calls no handler.
    pub async fn drive<T, F: Future<Output = T> + Send>(&self, work: impl FnOnce(Io) -> F) -> T {
        Driver::new(&self.store).clock(self.clock.clone()).connections(&self.connections).run(work).await
    }

    /// Judges and reserves a deed, after whatever look-ups its paths need.
    pub async fn reserve(&self, deed: Deed, span: Span) -> Guarded {
        self.judge(deed, Some(span)).await
    }

    /// The same as a dry run.
    pub async fn check(&self, deed: Deed) -> Guarded {
        self.judge(deed, None).await
    }

    async fn judge(&self, mut deed: Deed, span: Option<Span>) -> Guarded {
        loop {
            let brought = &deed;
            let judge = |io| async move {
                match span {
                    Some(span) => self.guard.reserve(&io, brought, span).await,
                    None => self.guard.check(&io, brought).await,
                }
            };
            let mut guarded = self.drive(judge).await;
            let Some((lookups, disk)) = guarded.look_up.take().zip(deed.disk.as_mut()) else { return guarded };
            match spawn_blocking(|| disk::look_up(lookups)).await {
                Ok(found) => disk.found = Some(found),
                Err(error) => return ErrorCode::Internal.because(error).into(),
            }
        }
    }

    /// Judges and counts a call that a hook was shown, after whatever look-ups its paths need.
    pub async fn before(&self, call: &mut HookedCall) -> Result<Hooked, Fault> {
        loop {
            let brought = &*call;
            let hooked = self.drive(|io| async move { self.guard.before(&io, brought).await }).await?;
            let Hooked::LookUp(wanted) = hooked else { return Ok(hooked) };
            for (place, lookups) in wanted {
                let Some(disk) = &mut call.deeds[place].disk else { return Ok(Hooked::LookUp(vec![(place, lookups)])) };
                // A hook has nothing else to do meanwhile.
                disk.found = Some(disk::look_up(lookups));
            }
        }
    }

    /// Keeps the lease of `ticket`, in a task of its own, until it is told how the action ended.
    pub fn attend(&self, ticket: Ticket) -> Attendance {
        let (tell, ended) = oneshot::channel();
        let is_read = ticket.is_read();
        let Self { guard, store, clock, .. } = self.clone();
        let mut ended = Some(ended);
        let task = self.recording.spawn(async move {
            let hear = move |_| {
                let ended = ended.take();
                async move { ended.ok_or("an action ends once")?.await.map_err(|_| "it was dropped while it ran")? }
            };
            Driver::new(&store)
                .clock(clock)
                .handler(hear)
                .run(|io| async move { guard.attend(&io, &ticket).await })
                .await
        });
        Attendance { tell, task, is_read }
    }

    /// Waits until every outcome that is known has been recorded, and the messages that are due have been tried.
    pub async fn close(&self) {
        self.recording.close();
        if timeout(Duration::from_secs(CLOSING_SECONDS.into()), self.recording.wait()).await.is_err() {
            warn(format_args!("{} outcomes are not recorded, and will be in doubt", self.recording.len()));
        }
        courier::finish(&self.store).await;
    }
}

impl Attendance {
    /// Runs `action`, unless its time is up first.
    pub async fn during<T>(&mut self, action: impl Future<Output = T>) -> Result<T, Fault> {
        tokio::select! {
            biased;
            result = action => Ok(result),
            ended = &mut self.task => {
                Err(ended.ok().and_then(Result::err).unwrap_or_else(|| ErrorCode::Internal.because("it was not attended")))
            }
        }
    }

    /// Says how the action ended. A [`Fault`] promises that nothing happened, and any other error leaves that in doubt.
    /// If the store is slow to record it, that goes on in the background.
    pub async fn end(self, outcome: Result<(), Failure>) {
        self.end_with(outcome.map(|()| Value::Null)).await;
    }

    /// The same, with what the handler of [`Guard::attend`] may return.
    pub async fn end_with(self, outcome: Result<Value, Failure>) {
        let has_happened = outcome.is_ok();
        let _ = self.tell.send(outcome);
        if self.is_read {
            return;
        }
        match timeout(Duration::from_secs(RECORD_SECONDS.into()), self.task.map(Result::ok)).await {
            Err(_) => warn("the store has not yet recorded how an action ended; it is tried until it does"),
            Ok(Some(Err(fault))) if has_happened => {
                warn(format_args!("an action ran, but that was not recorded: {fault}"))
            }
            Ok(_) => {}
        }
    }
}
