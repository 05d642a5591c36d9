//! Runs suites or linters whatever fails, and sums up.

use std::io::{Read as _, Seek as _};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;
use std::{env, fs, panic, thread};

use anyhow::{Context as _, Result, anyhow};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike as _;

use crate::context::{Context, Missing};

const SUMMARY: &str = "\n=== summary ===\n";

/// Steps spend much of their time waiting, for a server or for another's build, so three keep two cores busy.
const AT_ONCE: usize = 3;

pub(crate) struct Step {
    name: &'static str,
    pub(crate) run: fn(&Context) -> Result<()>,
    is_optimised: bool,
}

impl Step {
    pub(crate) const fn new(name: &'static str, run: fn(&Context) -> Result<()>) -> Self {
        Self { name, run, is_optimised: false }
    }

    /// A step whose packages are built as a release ships them, unless `PARLEY_PROFILE` says otherwise.
    pub(crate) const fn optimised(name: &'static str, run: fn(&Context) -> Result<()>) -> Self {
        Self { name, run, is_optimised: true }
    }

    /// Runs it, and returns its line of the summary.
    fn attempt(&self) -> String {
        println!("\n=== {} ===", self.name);
        let profile = if self.is_optimised { &env::var("PARLEY_PROFILE").unwrap_or("release".into()) } else { "dev" };
        let start = Instant::now();
        let cpu_before = cpu_seconds();
        let run = || (self.run)(&Context::new(profile)?);
        let result = panic::catch_unwind(run).unwrap_or_else(|_| Err(anyhow!("panicked")));
        let line = self.line(result, start.elapsed().as_secs_f64(), cpu_seconds() - cpu_before);
        print!("{line}");
        line
    }

    /// Runs it in a process of its own, so that its output can be shown in one piece.
    fn attempt_apart(&self, xtask: &Path, task: &str) -> Result<String> {
        println!("Started {}", self.name);
        let mut log = tempfile::tempfile()?;
        let mut command = Command::new(xtask);
        let status = command.args([task, self.name]).stdout(log.try_clone()?).stderr(log.try_clone()?).status()?;
        let mut bytes = Vec::new();
        log.rewind()?;
        log.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let (output, summary) = text.rsplit_once(SUMMARY).unwrap_or((&text, ""));
        println!("{output}");
        let (line, _totals) = summary.trim_end().rsplit_once('\n').with_context(|| format!("it died: {status}"))?;
        Ok(format!("{line}\n"))
    }

    fn line(&self, result: Result<()>, seconds: f64, cpu: f64) -> String {
        let outcome = Outcome::of(&result, env::var_os("CI").is_some());
        let why = result.err().map(|error| format!("  {error:#}").replace('\n', "\n  ")).unwrap_or_default();
        format!("{:<8}{:<16}{seconds:>7.1} s{cpu:>7.1} s of CPU{why}\n", outcome.label(), self.name)
    }

    pub(crate) fn names(steps: &[Self]) -> String {
        steps.iter().map(|step| step.name).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Passed,
    Failed,
    Skipped,
}

impl Outcome {
    fn of(result: &Result<()>, in_ci: bool) -> Self {
        match result {
            Ok(()) => Self::Passed,
            Err(error) if error.is::<Missing>() && !in_ci => Self::Skipped,
            Err(_) => Self::Failed,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Passed => "ok",
            Self::Failed => "FAILED",
            Self::Skipped => "SKIPPED",
        }
    }
}

/// Runs the steps that `names` chooses, or all of them. True if none failed.
pub(crate) fn run(all: &[Step], names: &[String]) -> Result<bool> {
    let summary: String = choose(all, names)?.into_iter().map(Step::attempt).collect();
    Ok(sum_up(&summary))
}

/// Runs every step of `task`, a few at a time, starting them in order. True if none failed.
pub(crate) fn run_together(task: &str, all: &[Step]) -> Result<bool> {
    // Building the workspace replaces this program.
    let folder = tempfile::tempdir()?;
    let xtask = folder.path().join("xtask");
    fs::copy(env::current_exe()?, &xtask)?;
    let waiting = Mutex::new(all.iter());
    let summary = Mutex::new(String::new());
    let next = || waiting.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                while let Some(step) = next() {
                    let line = step.attempt_apart(&xtask, task).unwrap_or_else(|error| step.line(Err(error), 0.0, 0.0));
                    summary.lock().unwrap().push_str(&line);
                }
            });
        }
    });
    Ok(sum_up(&summary.into_inner().unwrap()))
}

/// What the programs that this process has waited for have used.
fn cpu_seconds() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN);
    usage.map_or(0.0, |usage| (usage.user_time() + usage.system_time()).num_milliseconds() as f64 / 1000.0)
}

fn sum_up(summary: &str) -> bool {
    let count = |outcome: Outcome| summary.lines().filter(|line| line.starts_with(outcome.label())).count();
    let passed = count(Outcome::Passed);
    let failed = count(Outcome::Failed);
    let skipped = match count(Outcome::Skipped) {
        0 => String::new(),
        skipped => format!(", {skipped} skipped"),
    };
    println!("{SUMMARY}{summary}{passed} passed, {failed} failed{skipped}");
    failed == 0
}

fn choose<'a>(all: &'a [Step], names: &[String]) -> Result<Vec<&'a Step>> {
    if names.is_empty() {
        return Ok(all.iter().collect());
    }
    let find = |name: &String| {
        let step = all.iter().find(|step| step.name == name);
        step.with_context(|| format!("{name:?} is not one of: {}", Step::names(all)))
    };
    names.iter().map(find).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn a_missing_program_is_skipped_except_in_ci() {
        let missing = Context::new("dev").unwrap().require("no-such-program", "nothing").map(drop).context("a suite");
        assert_eq!(Outcome::of(&missing, false), Outcome::Skipped);
        assert_eq!(Outcome::of(&missing, true), Outcome::Failed);
    }

    #[test]
    fn a_failure_fails_the_run_but_does_not_end_it() {
        static RAN: AtomicBool = AtomicBool::new(false);
        let last = |_: &Context| {
            RAN.store(true, Ordering::Relaxed);
            Ok(())
        };
        let steps = [Step::new("bad", |_| Err(anyhow!("wrong"))), Step::new("good", last)];
        assert!(!run(&steps, &[]).unwrap());
        assert!(RAN.load(Ordering::Relaxed));
        assert!(run(&steps, &["good".into()]).unwrap());
        assert!(run(&steps, &["goood".into()]).is_err());
    }
}
