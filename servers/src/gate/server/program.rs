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
#[cfg(unix)]
use super::family::Family;
use crate::wire::lines::{self, Line};

/// How long a server has to exit by itself, once its input is closed, and again once it is told to stop.
const GRACE: Duration = Duration::from_secs(1);

pub(super) fn start(words: &[String]) -> Result<Child> {
    let (program, arguments) = words.split_first().ok_or_else(|| Error::new("the server's command is empty"))?;
    let mut command = Command::new(program);
    #[cfg(unix)]
    command.process_group(0);
    let child = command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
    child.map_err(|error| Error::new(format_args!("cannot run {program}: {error}")))
}

pub(super) async fn serve(mut child: Child, messages: mpsc::Receiver<Value>, news: mpsc::Sender<News>) {
    #[cfg(unix)]
    let family = Family::of(&child);
    let (Some(input), Some(output)) = (child.stdin.take(), child.stdout.take()) else { return };
    let mut output = BufReader::with_capacity(64 << 10, output);
    let mut reading = std::pin::pin!(async {
        while let Some(line) = lines::read(&mut output).await? {
            let told = match line {
                Line::Whole(line) => News::Line(String::from_utf8_lossy(&line).into()),
                Line::TooLong(head) => News::TooLong(head),
            };
            let _ = news.send(told).await;
        }
        std::io::Result::Ok(())
    });
    let read = tokio::select! {
        read = &mut reading => Some(read),
        _ = lines::write(input, messages, |message| message.to_compact()) => None,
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
    #[cfg(unix)]
    if let Some(family) = family {
        family.end(&mut child, GRACE).await;
    }
    let _ = child.kill().await;
    let _ = news.send(News::Closed(why)).await;
}
