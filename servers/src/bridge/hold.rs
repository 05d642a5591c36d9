//! Holding a call until the person answers.

use parley_protocol::Reply;
use parley_protocol_host::now;
use parley_protocol_machines::notify::Patience;
use tokio_util::sync::CancellationToken;

use super::directory::Directory;

/// How long one call may be held.
pub(super) struct Hold {
    patience: Patience,
    /// The client has cancelled the call, or has left.
    ends: [CancellationToken; 2],
}

impl Hold {
    pub(super) fn new(wait: Option<u32>, ends: [CancellationToken; 2]) -> Self {
        Self { patience: Patience::new(wait, now()), ends }
    }

    /// Whether `reply` asked the person, who has answered while the client still waits. If so, the call is made again.
    pub(super) async fn is_answered(&self, directory: &Directory, reply: &Reply) -> bool {
        let [cancelled, left] = &self.ends;
        let holding =
            directory.driver().run(|io| async move { directory.client.hold(&io, reply, self.patience).await });
        tokio::select! {
            biased;
            () = cancelled.cancelled() => false,
            () = left.cancelled() => false,
            is_answered = holding => is_answered,
        }
    }
}
