//! Replies on their way to one peer. Posting never waits, so a slow reader cannot hold up a commit.

use std::sync::Arc;

use parley_protocol_machines::limits::MAX_FRAME_BYTES;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::Server;

/// How many bytes of events may wait to be written. Further ones are dropped.
const EVENT_BYTES: usize = 2 * MAX_FRAME_BYTES;

/// A frame, and the room that it takes up until it has been written.
pub(super) struct Outgoing {
    pub(super) frame: String,
    pub(super) is_final: bool,
    _room: Option<OwnedSemaphorePermit>,
}

#[derive(Clone)]
pub(super) struct Outbox {
    queue: mpsc::UnboundedSender<Outgoing>,
    event_room: Arc<Semaphore>,
}

impl Outbox {
    pub(super) fn new() -> (Self, mpsc::UnboundedReceiver<Outgoing>) {
        let (queue, outgoing) = mpsc::unbounded_channel();
        (Self { queue, event_room: Arc::new(Semaphore::new(EVENT_BYTES)) }, outgoing)
    }

    /// Handles a frame to its end, whether or not anybody is left to read the replies.
    pub(super) async fn answer(self, server: Server, frame: Vec<u8>, place: Option<OwnedSemaphorePermit>) {
        let reply = server.handle(&frame, |event| self.event(event.frame)).await;
        self.reply(reply, place);
    }

    pub(super) fn reply(&self, frame: String, place: Option<OwnedSemaphorePermit>) {
        let _ = self.queue.send(Outgoing { frame, is_final: true, _room: place });
    }

    fn event(&self, frame: String) {
        let bytes = u32::try_from(frame.len()).unwrap_or(u32::MAX);
        if let Ok(room) = self.event_room.clone().try_acquire_many_owned(bytes) {
            let _ = self.queue.send(Outgoing { frame, is_final: false, _room: Some(room) });
        }
    }
}
