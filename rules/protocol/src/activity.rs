//! Running the user's handler to its end.

use parley_protocol_core::json::{self, Object};

use crate::frame::{self, Body};
use crate::ledger::{Ended, Running};
use crate::{Answer, Call, Io, Need, Progress};

/// How long a task waits for news before it looks at its lease and its deadline.
pub(crate) const TICK_MS: u32 = 1000;

/// Runs a handler for at most `timeout` seconds. Its progress goes out as events that answer the frame `re`.
pub(crate) async fn run(io: &Io, call: Call, timeout: u32, re: &str, mut lease: Option<&mut Running>) -> Ended {
    let deadline = io.now() + i64::from(timeout);
    let mut need = Need::Call { call, wait_ms: TICK_MS };
    loop {
        match io.ask(need).await {
            Answer::Progress(progress) => emit(io, &progress, re).await,
            answer => {
                if let Some(ended) = Ended::from_answer(answer) {
                    return ended;
                }
            }
        }
        if io.now() > deadline {
            return Ended::Unknown(format!("the handler took more than {timeout} s"));
        }
        if let Some(running) = &mut lease {
            running.renew(io).await;
        }
        need = Need::Wait { wait_ms: TICK_MS };
    }
}

/// Progress that makes no valid frame is dropped: it is not worth failing the request for.
async fn emit(io: &Io, progress: &Progress, re: &str) {
    let body = json::to_value(progress).ok().and_then(|fields| json::from_value::<Object>(&fields).ok());
    if let Some(event) = body.and_then(|body| frame::event(io, Body::new("EVENT").with_all(body), re)) {
        io.ask(Need::Emit { event }).await;
    }
}
