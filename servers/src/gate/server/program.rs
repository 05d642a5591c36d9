//! A server that the gate runs as its child.

use std::process::Stdio;
use std::time::Duration;

use parley_protocol_core::json::Value;
use parley_protocol_core::{Error, Result};
use tokio::io::BufReader;
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::News;
use crate::gate::message::{read_line, write_lines};

/// How long a server has to exit by itself, once its input is closed, and again once it is told to stop.
const GRACE: Duration = Duration::from_secs(1);

pub(super) fn start(words: &[String]) -> Result<Child> {
    let (program, arguments) = words.split_first().ok_or_else(|| Error::new("the server's command is empty"))?;
    let child =
        Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
    child.map_err(|error| Error::new(format_args!("cannot run {program}: {error}")))
}

pub(super) async fn serve(mut child: Child, messages: mpsc::Receiver<Value>, news: mpsc::Sender<News>) {
    let (Some(input), Some(output)) = (child.stdin.take(), child.stdout.take()) else { return };
    let mut output = BufReader::with_capacity(64 << 10, output);
    let mut reading = std::pin::pin!(async {
        while let Some(line) = read_line(&mut output).await? {
            let _ = news.send(News::Line(String::from_utf8_lossy(&line).into())).await;
        }
        std::io::Result::Ok(())
    });
    let read = tokio::select! {
        read = &mut reading => Some(read),
        _ = write_lines(input, messages, |message| message.to_compact()) => None,
        _ = child.wait() => None,
        () = news.closed() => None,
    };
    // Its last answers may still be in the pipe.
    let read = match read {
        Some(read) => read,
        None => timeout(GRACE, reading).await.unwrap_or(Ok(())),
    };
    let why = match (read, timeout(GRACE, child.wait()).await) {
        (Err(error), _) => format!("the server cannot be read: {error}"),
        (_, Ok(Ok(status))) => format!("the server has stopped ({status})"),
        _ => "the server has closed its input or output".into(),
    };
    stop(&mut child).await;
    let _ = news.send(News::Closed(why)).await;
}

/// SIGTERM comes first: a server cannot clean up after SIGKILL, and a launcher such as `docker run` cannot pass it on.
async fn stop(child: &mut Child) {
    #[cfg(unix)]
    if let Some(pid) = child.id().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::TERM);
        let _ = timeout(GRACE, child.wait()).await;
    }
    let _ = child.kill().await;
}
