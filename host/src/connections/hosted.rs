//! A service in the client's own process.

use futures_util::FutureExt as _;
use futures_util::future::BoxFuture;
use parley_protocol_machines::{Answer, Event};

use crate::Server;
use crate::driver::News;

/// Boxed, since a service is driven by the same code that calls this.
pub(super) fn exchange(server: Server, frame: String, news: News) -> BoxFuture<'static, Answer> {
    // On a task of its own, a commit outlives a client that gives up on it.
    let handling = tokio::spawn(async move {
        server.handle(frame.as_bytes(), |event: Event| drop(news.try_send(Answer::Frame(event.frame).into()))).await
    });
    handling.map(|reply| reply.map_or_else(|error| Answer::Failed(error.to_string()), Answer::Frame)).boxed()
}
