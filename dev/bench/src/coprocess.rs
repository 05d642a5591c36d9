//! Decisions through `parley call`, in that process's CPU time.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, thread};

use anyhow::{Context, Result};
use parley_protocol_core::{Request, json};

use crate::clock::CpuClock;
use crate::harness::Case;

const RELEASE_BUILD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/release/parley");

/// Sends `requests` in turn down a full pipe to one process: the release build, or the program that `PARLEY` names.
pub fn case(name: &str, requests: &[Request]) -> Result<Case> {
    let line = |request| Ok(format!("authorize {}\n", json::to_value(request)?));
    let lines = requests.iter().map(line).collect::<Result<Vec<_>>>()?;
    let mut places = (0..lines.len()).cycle();
    let mut parley = Parley::start()?;
    let clock = CpuClock::of(&parley.child)?;
    Ok(Case::external(name, lines.len(), move |times| {
        let batch: String = places.by_ref().take(times).map(|place| lines[place].as_str()).collect();
        clock.time(|| parley.expect_allowed(&batch, times))
    }))
}

struct Parley {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Parley {
    fn start() -> Result<Self> {
        let program = env::var_os("PARLEY").unwrap_or_else(|| RELEASE_BUILD.into());
        let child = Command::new(&program).arg("call").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let advice = || format!("cannot run {}; run `cargo build --release` at the root", program.display());
        let mut child = child.with_context(advice)?;
        let answers = BufReader::new(child.stdout.take().context("no pipe from parley")?);
        Ok(Self { child, answers })
    }

    fn expect_allowed(&mut self, batch: &str, count: usize) {
        let input = self.child.stdin.as_mut().expect("a pipe to parley");
        let answers: Vec<_> = thread::scope(|scope| {
            scope.spawn(|| input.write_all(batch.as_bytes()).expect("parley reads its input"));
            (&mut self.answers).lines().take(count).map_while(Result::ok).collect()
        });
        let allowed = answers.iter().filter(|answer| answer.starts_with(r#"{"ok":{"decision":"ALLOW""#));
        assert_eq!(allowed.count(), count, "{:?}", answers.first());
    }
}

impl Drop for Parley {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        _ = self.child.wait();
    }
}
