//! Runs suites or linters whatever fails, and sums up.

use std::io::{Read as _, Seek as _};
use std::process::Command;
use std::time::Instant;
use std::{env, panic};

use anyhow::{Context as _, Result, anyhow};

use crate::context::{Context, Missing};

const SUMMARY: &str = "\n=== summary ===\n";

pub(crate) struct Step {
    name: &'static str,
    pub(crate) run: fn(&Context) -> Result<()>,
    lane: Lane,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lane {
    Main,
    /// At the same time as the main lane, so it must leave the npm package and the Python environment alone.
    Side,
    /// When both have ended.
    Last,
}

impl Step {
    pub(crate) const fn new(lane: Lane, name: &'static str, run: fn(&Context) -> Result<()>) -> Self {
        Self { name, run, lane }
    }

    /// Runs it, and returns its line of the summary.
    fn attempt(&self) -> String {
        println!("\n=== {} ===", self.name);
        let start = Instant::now();
        let result = panic::catch_unwind(|| (self.run)(&Context::new()?)).unwrap_or_else(|_| Err(anyhow!("panicked")));
        let outcome = Outcome::of(&result, env::var_os("CI").is_some());
        let why = result.err().map(|error| format!("  {error:#}").replace('\n', "\n  ")).unwrap_or_default();
        let line = format!("{:<8}{:<16}{:>7.1} s{why}\n", outcome.label(), self.name, start.elapsed().as_secs_f64());
        print!("{line}");
        line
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

/// Runs every step of `task`, two at a time, since most keep only one core busy. True if none failed.
pub(crate) fn run_in_lanes(task: &str, all: &[Step]) -> Result<bool> {
    let of = |lane| all.iter().filter(move |step| step.lane == lane);
    let side: Vec<&str> = of(Lane::Side).map(|step| step.name).collect();
    println!("Running on the side, to be shown later: {}", side.join(" "));
    let mut log = tempfile::tempfile()?;
    let mut second = Command::new(env::current_exe()?)
        .arg(task)
        .args(side)
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?)
        .spawn()?;

    let main: String = of(Lane::Main).map(Step::attempt).collect();
    second.wait()?;
    let mut bytes = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let (output, summary) = text.rsplit_once(SUMMARY).with_context(|| format!("the side lane died:\n{text}"))?;
    print!("{output}");
    let (side, _totals) = summary.trim_end().rsplit_once('\n').context("the side lane ran nothing")?;
    let last: String = of(Lane::Last).map(Step::attempt).collect();
    Ok(sum_up(&format!("{side}\n{main}{last}")))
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
        let missing = Context::new().unwrap().require("no-such-program", "nothing").map(drop).context("a suite");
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
        let steps = [Step::new(Lane::Main, "bad", |_| Err(anyhow!("wrong"))), Step::new(Lane::Main, "good", last)];
        assert!(!run(&steps, &[]).unwrap());
        assert!(RAN.load(Ordering::Relaxed));
        assert!(run(&steps, &["good".into()]).unwrap());
        assert!(run(&steps, &["goood".into()]).is_err());
    }
}
