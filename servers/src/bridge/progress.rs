//! A service's `EVENT`s, as MCP's progress notifications.

use parley_protocol::Event;
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::mpsc;

/// Events that come faster than the client reads are dropped past this many.
const BACKLOG: usize = 16;

/// A listener for one call's events, and the work of passing them on, which ends once the listener is dropped.
pub(crate) fn relay(context: RequestContext<RoleServer>) -> (impl FnMut(Event) + Send, impl Future<Output = ()>) {
    let (sender, mut events) = mpsc::channel::<Event>(BACKLOG);
    let passing = async move {
        let Some(token) = context.meta.get_progress_token() else { return };
        // MCP's figure must rise each time, and a service's need not, so this counts the events.
        let mut count = 0.0;
        while let Some(event) = context.ct.run_until_cancelled(events.recv()).await.flatten() {
            count += 1.0;
            let message = format!("{:.200}", event.lens);
            let _ = context
                .peer
                .notify_progress(ProgressNotificationParam::new(token.clone(), count).with_message(message))
                .await;
        }
    };
    (move |event| drop(sender.try_send(event)), passing)
}
